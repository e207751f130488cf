package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Proposal is a change that somebody has written: a model with another materialization, filter or schedule.
type Proposal struct {
	Model source.NodeID
	As    source.Materialization
	// Audit is that of the changed model, when it is incremental.
	Audit *incremental.Audit
	// RunsPerDay is how often it will be built. Zero means as often as now.
	RunsPerDay float64
}

// Estimate is what a Proposal saves beside the others, or why that cannot be said.
type Estimate struct {
	plan.Saving
	Unpriced string
}

// Estimates prices some proposals together, and returns one estimate for each.
func Estimates(ctx context.Context, in Input, c plan.Config, proposals []Proposal) []Estimate {
	in.Configs = maps.Clone(in.Configs)
	for _, proposal := range proposals {
		if a := proposal.Audit; a != nil {
			if in.Configs == nil {
				in.Configs = map[source.NodeID]incremental.Recommendation{}
			}
			in.Configs[proposal.Model] = incremental.Recommendation{Readiness: incremental.Ready, Strategy: a.Strategy, Spec: a.Spec, ComputesAll: a.ComputesAll}
		}
	}
	c.FullRefreshDays = 0 // a pull request schedules none
	p := newPlanner(in, c, proposals...)
	estimates := make([]Estimate, len(proposals))
	places := map[move]int{}
	for at, proposal := range proposals {
		estimate, m := p.estimate(proposal)
		estimates[at] = estimate
		if m.choice != unchanged {
			places[m] = at
		}
	}
	set := slices.SortedFunc(maps.Keys(places), func(a, b move) int { return cmp.Compare(a.node, b.node) })
	for _, m := range set {
		p.doubtful[m] = true // so that they are made in one order, the greatest saving first
	}
	steps, _ := p.steps(ctx, p.networks(), set)
	for _, s := range steps {
		saving, more := &estimates[places[s.move]].Saving, s.gains.saving()
		saving.Seconds += more.Seconds
		saving.Low += more.Low
		saving.High += more.High
	}
	return estimates
}

// estimate prices what it can by itself, and returns the move that the network must price, if there is one.
func (p *planner) estimate(proposal Proposal) (Estimate, move) {
	i, isKnown := p.index[proposal.Model]
	none := move{i, unchanged}
	unpriced := func(format string, args ...any) (Estimate, move) {
		return Estimate{Unpriced: fmt.Sprintf(format, args...)}, none
	}
	if !isKnown {
		return unpriced("It is not in the project.")
	}
	n, f := p.nodes[i], &p.facts[i]
	staysInline := proposal.As == source.AsView || proposal.As == source.AsEphemeral
	isIncremental := proposal.As == source.AsIncremental || proposal.As == source.AsSliced
	switch {
	case !staysInline && !isIncremental && proposal.As != source.AsTable:
		return unpriced("There is no way to price the materialization %s.", proposal.As)
	case !n.Inlined() && !n.Is(source.AsTable) && !n.KeepsRows():
		return unpriced("There is no way to price the materialization %s.", n.Materialized)
	case isIncremental && (proposal.Audit == nil || proposal.Audit.Verdict == incremental.Unknown):
		return unpriced("What its runs send could not be read.")
	case n.Inlined() && staysInline:
		return Estimate{}, none
	case n.Inlined() && f.work.Seconds == 0:
		return unpriced("No statement in the log computes it.")
	case isIncremental && !n.KeepsRows() && !f.trend.known:
		return unpriced("The log does not show how many of its rows change between runs.")
	case n.Inlined() && isIncremental:
		return Estimate{}, move{i, 1}
	case n.Inlined():
		return Estimate{}, move{i, 0}
	}
	s, isSeen := p.storedOf(i)
	runs := cmp.Or(proposal.RunsPerDay, s.runs)
	switch {
	case !isSeen || s.runs == 0:
		return unpriced("The log has no run of it that shows how many rows were written.")
	case staysInline:
		return Estimate{Saving: p.asView(i, s)}, none
	case !isIncremental || proposal.As == source.AsSliced && proposal.Audit.ComputesAll:
		return Estimate{Saving: s.asTable(runs)}, none
	case n.Is(source.AsTable):
		return Estimate{Saving: s.asTable(runs)}, move{i, 0}
	case proposal.Audit.Spec.Slices != nil:
		return Estimate{Saving: p.resliced(i, s, incremental.Recommendation{Spec: proposal.Audit.Spec})}, none
	case s.changed == 0 && !proposal.Audit.ComputesAll && s.share == 1:
		return unpriced("The log does not show how many of its rows change between runs.")
	}
	return Estimate{Saving: s.refiltered(runs, p.Audits[n.ID].Spec, proposal.Audit.Spec, proposal.Audit.ComputesAll)}, none
}
