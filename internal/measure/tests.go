package measure

import (
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func modelOfTest(g *lineage.Graph, test source.Consumer) lineage.Model {
	m := lineage.ModelOf(g.Node(test.Check.Tested))
	m.ID, m.Name = test.ID, test.Check.Name
	return m
}

// sparedTests finds the tests that the log shows to have stopped reading rows, for a proof.
func sparedTests(g *lineage.Graph, u *lineage.Usage) (changes []*change) {
	for _, test := range g.Project().Tests {
		use := u.Tests[test.ID]
		if !use.IsSpared() || use.LastScan.IsZero() || !proven.IsInForce(g, test.Check) {
			continue
		}
		as := g.Node(test.Check.Tested).Materialized
		c := &change{
			Change:  outcome.Change{Model: modelOfTest(g, test), Kind: plan.SkipTest, From: as, To: as, ChangedAt: use.FirstSpared},
			rollout: source.Window{From: use.FirstSpared.Add(-rolloutLead), To: use.FirstSpared.Add(rolloutTail)},
		}
		c.DaysBefore = covered(u, source.Window{From: u.First, To: c.rollout.From})
		c.DaysAfter = covered(u, source.Window{From: c.rollout.To, To: u.Last})
		c.hasRun = use.LastSpared.After(c.rollout.To)
		changes = append(changes, c)
	}
	return changes
}

// testDifferences lists the tests that a branch spares their scans, or makes scan again.
func (p *pricer) testDifferences() (found []outcome.Difference) {
	wasSpared := map[source.NodeID]bool{}
	for _, test := range p.production.Graph.Project().Tests {
		wasSpared[test.ID] = proven.IsInForce(p.production.Graph, test.Check)
	}
	for _, test := range p.branch.Graph.Project().Tests {
		was, isKnown := wasSpared[test.ID]
		if !isKnown || test.Check == nil || was == proven.IsInForce(p.branch.Graph, test.Check) {
			continue
		}
		d := outcome.Difference{Model: modelOfTest(p.branch.Graph, test), Edit: outcome.TestSpared, Hazards: []incremental.Hazard{}}
		if was {
			d.Edit = outcome.TestResumed
		}
		found = append(found, d)
	}
	return found
}

func (p *pricer) priceTest(d *outcome.Difference) {
	use := p.usage.Tests[d.ID]
	switch {
	case d.Edit == outcome.TestResumed:
		d.Basis = "Its proof no longer fits, so it reads all the rows again. The log cannot show what that takes."
	case use.Runs == 0:
		d.Basis = "The log holds no run of it."
	default:
		saved := use.Each().Seconds() * float64(use.Runs) / p.usage.ViewDays
		d.Added = addedBy(plan.Saving{Seconds: saved, Low: saved / 2, High: saved})
		d.Basis = fmt.Sprintf("It is the time of its %.1f runs a day.", float64(use.Runs)/p.usage.ViewDays)
	}
}
