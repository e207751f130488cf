package matadvisor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// covered returns the stretches of time from the first statement read to the last, less the gaps.
func (e *Evidence) covered() (stretches []source.Window) {
	w := source.Window{From: e.Usage.First, To: e.Usage.Last}
	for _, gap := range gapsIn(e.Usage.Windows.Coverage, w) {
		stretches, w.From = append(stretches, source.Window{From: w.From, To: gap.From}), gap.To
	}
	return slices.DeleteFunc(append(stretches, w), func(w source.Window) bool { return !w.To.After(w.From) })
}

func (e *Evidence) coverage() Coverage {
	u := e.Usage
	whole := source.Window{From: slices.MinFunc([]time.Time{u.Windows.Views.From, u.Windows.Tables.From}, time.Time.Compare), To: e.AsOf}
	c := Coverage{Statements: u.Statements, Gaps: gapsIn(u.Windows.Coverage, whole), CoveredDays: max(u.ViewDays, u.TableDays)}
	for _, n := range e.Graph.Nodes() {
		if n.Kind == source.Model {
			c.Models++
		}
	}
	if u.Statements > 0 {
		c.First, c.Last, c.MatchedShare = new(u.First.UTC()), new(u.Last.UTC()), new(u.Matched.Seconds()/cmp.Or(u.Elapsed.Seconds(), 1))
	}
	return c
}

// lineageAround lists each action's model with its parents and children.
func (e *Evidence) lineageAround(p plan.Plan) []LineageNode {
	wanted := map[source.NodeID]bool{}
	for _, a := range p.Actions {
		id := a.About()
		wanted[id] = true
		for _, n := range append(e.Graph.Parents(id), e.Graph.Children(id)...) {
			wanted[n.ID] = true
		}
	}
	nodes := []LineageNode{}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		n := e.Graph.Node(id)
		parents := slices.DeleteFunc(append([]source.NodeID{}, n.Parents...), func(p source.NodeID) bool { return !wanted[p] })
		nodes = append(nodes, LineageNode{id, n.Name, n.Materialized, parents, e.Usage.Node(id).Time.Seconds() / max(e.Usage.ViewDays, e.Usage.TableDays)})
	}
	return nodes
}
