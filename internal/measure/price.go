package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// pricer prices the differences between two versions.
type pricer struct {
	production, branch Version
	usage              *lineage.Usage
	// runsByTag holds the runs a day of production's models, under each of their tags, or under "" if they have none.
	runsByTag map[string][]float64
}

func (p *pricer) price(ctx context.Context, all []outcome.Difference, c plan.Config) {
	p.countRuns()
	past := Measure(p.production.Graph, p.usage).Changes
	var proposals []planner.Proposal
	var proposed []*outcome.Difference
	for i := range all {
		d := &all[i]
		switch undone := undoneBy(d, past); {
		case d.Edit == outcome.TestSpared || d.Edit == outcome.TestResumed:
			p.priceTest(d)
		case d.Edit == outcome.NewModel:
			p.priceNew(d)
		case d.Edit == outcome.RemovedModel:
			p.priceRemoved(d)
		case d.Edit == outcome.InputChanged:
			d.Added, d.Basis = addedBy(plan.Saving{}), "Its own code is the same."
		case d.Edit == outcome.Reconfigured:
			d.Basis = "Its config has changed, and the log cannot show what that does to its builds and its readers."
		case d.Edit == outcome.Rewritten:
			d.Basis = "Its SQL has changed, and the log cannot show what the new SQL takes."
		case undone != nil:
			d.Added = outcome.Added(undone.Realised)
			d.Basis = "It undoes the change of " + undone.ChangedAt.Format(time.DateOnly) + ", and so costs what that was measured to save."
		default:
			proposals, proposed = append(proposals, p.proposalOf(d)), append(proposed, d)
		}
	}
	in := planner.Input{Graph: p.production.Graph, Usage: p.usage, Audits: p.production.Audits}
	for i, estimate := range planner.Estimates(ctx, in, c, proposals) {
		d := proposed[i]
		if estimate.Unpriced != "" {
			d.Basis = estimate.Unpriced
			continue
		}
		d.Added, d.Basis = addedBy(estimate.Saving), "It is estimated from the model's work in the log."
		if runs := proposals[i].RunsPerDay; runs > 0 {
			d.Basis += fmt.Sprintf(" By its tags it will run %s.", figure.Often(runs))
		}
		if isRewritten(p.production.Graph.Node(d.ID), p.branch.Graph.Node(d.ID)) {
			d.Basis += " Other changes to its SQL are not priced."
		}
	}
}

// undoneBy returns the model's last change, if that was measured and the branch takes it back.
func undoneBy(d *outcome.Difference, past []outcome.Change) *outcome.Change {
	for i, c := range slices.Backward(past) {
		if c.ID != d.ID {
			continue
		}
		if c.From == d.To && c.To == d.From && c.Seconds != nil {
			return &past[i]
		}
		break
	}
	return nil
}

func (p *pricer) proposalOf(d *outcome.Difference) planner.Proposal {
	proposal := planner.Proposal{Model: d.ID, As: d.To}
	if audit, isAudited := p.branch.Audits[d.ID]; isAudited {
		proposal.Audit = &audit
	}
	old, n := p.production.Graph.Node(d.ID), p.branch.Graph.Node(d.ID)
	own, _ := planner.CurrentRuns(p.usage, d.ID)
	losesTag := slices.ContainsFunc(old.Tags, func(tag string) bool { return !slices.Contains(n.Tags, tag) })
	switch runs := p.runsOf(n); {
	case own == 0 || losesTag && p.runsOf(old) > runs:
		proposal.RunsPerDay = runs
	case runs > p.runsOf(old) || old.Inlined():
		proposal.RunsPerDay = max(runs, own)
	}
	return proposal
}

func (p *pricer) countRuns() {
	p.runsByTag = map[string][]float64{}
	for _, n := range p.production.Graph.Nodes() {
		runs, _ := planner.CurrentRuns(p.usage, n.ID)
		if runs == 0 {
			continue
		}
		for _, tag := range n.Tags {
			p.runsByTag[tag] = append(p.runsByTag[tag], runs)
		}
		if len(n.Tags) == 0 {
			p.runsByTag[""] = append(p.runsByTag[""], runs)
		}
	}
}

// runsOf takes a model to run as often as most that share its busiest tag, and at least as often as those with none.
func (p *pricer) runsOf(n *source.Node) (perDay float64) {
	for _, tag := range append([]string{""}, n.Tags...) {
		if runs := slices.Sorted(slices.Values(p.runsByTag[tag])); len(runs) > 0 {
			perDay = max(perDay, runs[(len(runs)-1)/2])
		}
	}
	return cmp.Or(perDay, 1)
}

func (p *pricer) priceRemoved(d *outcome.Difference) {
	runs, seconds := planner.CurrentRuns(p.usage, d.ID)
	saved := runs * seconds
	for _, day := range p.usage.Node(d.ID).Days {
		saved += day.Test.Seconds() / max(p.usage.ViewDays, p.usage.TableDays)
	}
	d.Added, d.Basis = addedBy(plan.Saving{Seconds: saved, Low: saved, High: saved}), "It is the time of its builds and tests."
	if readers := p.usage.Node(d.ID).Readers; len(readers) > 0 {
		d.Basis += fmt.Sprintf(" The log shows it being read, most of all by %s, and where those reads will go is not priced.", readers[0].User)
	}
}

// priceNew goes by the sizes of the model's inputs and the warehouse's rates, which is good to a factor of three at best.
func (p *pricer) priceNew(d *outcome.Difference) {
	g, rates := p.branch.Graph, p.usage.Rates
	n := g.Node(d.ID)
	if n.Inlined() {
		d.Basis = "A view costs what its readers compute, and the log has none."
		return
	}
	var scanned, largest float64
	for _, name := range g.Terminals(n.ID) {
		rows := g.Table(name).RowCount()
		if rows == nil {
			d.Basis = fmt.Sprintf("The size of its input %s is not known.", name.Name)
			return
		}
		scanned += float64(*rows)
		largest = max(largest, float64(*rows))
	}
	const passesOfHeavyStep, keptByFolding, factor = 2, 0.1, 3
	scanning := scanned * rates.Read.Mid
	whole := scanning + largest*rates.Read.Mid*passesOfHeavyStep*float64(g.Joins(n.ID))
	for _, parent := range g.Parents(n.ID) {
		if work := p.usage.Node(parent.ID).Work; parent.Inlined() && work != nil {
			whole += max(work.Seconds-work.ScanSeconds, 0)
		}
	}
	if g.Folds(n.ID) {
		whole += largest * (rates.Read.Mid*passesOfHeavyStep + keptByFolding*rates.Write.Mid)
	} else {
		whole += largest * rates.Write.Mid
	}
	run := lineage.Range{Low: whole / factor, Mid: whole, High: whole * factor}
	if audit, isIncremental := p.branch.Audits[n.ID]; isIncremental && !audit.ComputesAll {
		run = lineage.Range{Mid: scanning, High: whole}
	}
	runs := p.runsOf(n)
	d.Added = outcome.Added{Seconds: new(runs * run.Mid), Low: new(runs * run.Low), High: new(runs * run.High)}
	d.Basis = fmt.Sprintf("It is a rough figure for %.1f builds a day, from the %s of its inputs. Its readers are not priced.",
		runs, plural.Count(scanned, "row"))
}
