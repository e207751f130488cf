package planner

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// unread returns, for each node, the covered days since anything that depends on it was read.
func (p *planner) unread() []float64 {
	days, windows := make([]float64, len(p.nodes)), p.Usage.Windows
	if windows.Coverage.ShowsOneUser() || windows.Coverage.Days(windows.Tables) < p.config.RetireDays {
		return days
	}
	needed := p.neededOutsideLineage()
	for i, n := range p.nodes {
		since := windows.Tables
		if last := p.Usage.Node(n.ID).LastRead; last.After(since.From) {
			since.From = last
		}
		if n.Kind != source.Snapshot && !n.Public && !needed[n.ID] {
			days[i] = windows.Coverage.Days(since)
		}
	}
	// A source can name what a model builds, which no edge records and the graph's order ignores.
	for changed := true; changed; {
		changed = false
		for i, n := range slices.Backward(p.nodes) {
			needs := p.Graph.Parents(n.ID)
			if owner := p.Graph.Owner(n.Relation); n.Kind == source.Source && owner != nil {
				needs = append(needs, owner)
			}
			for _, need := range needs {
				if j := p.index[need.ID]; days[i] < days[j] {
					days[j] = days[i]
					changed = changed || j > i
				}
			}
		}
	}
	return days
}

// neededOutsideLineage finds the nodes that something names, and that dbt would not warn of deleting:
// in a view outside dbt, in a datashare, or in a model's plain SQL. Exposures count too.
func (p *planner) neededOutsideLineage() map[source.NodeID]bool {
	needed := map[source.NodeID]bool{}
	for _, e := range p.Graph.Project().Exposures {
		for _, id := range e.Parents {
			needed[id] = true
		}
	}
	boundViews := p.Graph.BoundViews()
	isOutsideDBT := func(view source.Relation) bool {
		owner := p.Graph.Owner(view)
		return owner == nil || owner.Kind == source.Source
	}
	for _, n := range p.nodes {
		isShared := p.Usage.Relation(n.Relation).IsShared
		if isShared || p.namedPlainly[n.ID] != nil || slices.ContainsFunc(boundViews[n.Relation], isOutsideDBT) {
			needed[n.ID] = true
		}
	}
	return needed
}

func (p *planner) findNamedPlainly() map[source.NodeID]*source.Node {
	byName, namers := map[string][]*source.Node{}, map[source.NodeID]*source.Node{}
	for _, n := range p.nodes {
		byName[n.Relation.Name] = append(byName[n.Relation.Name], n)
	}
	for _, n := range p.nodes {
		for _, name := range p.Graph.Parsed(n.ID).HardCoded() {
			for _, named := range byName[name.Name] {
				if named != n && (name.Schema == "" || name.Schema == named.Relation.Schema) {
					namers[named.ID] = n
				}
			}
		}
	}
	return namers
}

func (p *planner) retire(i int, days float64) (plan.Action, bool) {
	u := p.Usage.Node(p.nodes[i].ID)
	// A model that first appeared lately has not had its chance.
	young := len(u.Builds) > 0 && p.Usage.Windows.Coverage.Days(source.Window{From: u.Builds[0].Start, To: p.Usage.Windows.Tables.To}) < p.config.RetireDays-1
	if days == 0 || days < p.config.RetireDays || young {
		return plan.Action{}, false
	}
	seconds := p.buildSeconds(i)
	a := p.action(plan.Retire, i, plan.Saving{Seconds: seconds, Low: seconds, High: seconds})
	a.RunsPerDay = 0
	a.Reason = fmt.Sprintf("Nothing but dbt has read it, or any model built on it, in the %s of the log. No exposure, outside view or plain SQL names it.",
		plural.Count(days, "day"))
	assume(&a, "Nobody reads it less often than that, or through a datashare that it was added to before the log began.")
	return a, true
}
