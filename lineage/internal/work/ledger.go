// Package work finds which part of the time of statements is each model's, and the warehouse's rates.
package work

import (
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/source"
)

// Ledger sums samples of work. Settle fills Rates and Nodes.
type Ledger struct {
	Rates Rates
	Nodes []*Work

	graph    *graph.Graph
	rates    rateSamples
	profiles profiles
	splitter splitter
	// byNode holds each node as a claimant, and claimants those of the statement at hand.
	byNode, claimants []claimant
}

// Range is an estimate with its bounds.
type Range struct{ Low, Mid, High float64 }

// Work is what computing a view or building a table takes. lineage.Work describes its fields.
type Work struct {
	Seconds, Rows            float64
	ScanSeconds, ReadSeconds float64
	Shares                   map[source.NodeID]float64
	Direct                   Range
	Reads, Scans             float64
	Unconfirmed, Doubtful    float64
}

// NewLedger makes an empty Ledger.
func NewLedger(g *graph.Graph) *Ledger {
	l := &Ledger{graph: g, Nodes: make([]*Work, len(g.Vertices)), profiles: profiles{byKey: map[uint64]*profile{}}}
	for i := range g.Vertices {
		l.byNode = append(l.byNode, claimantOf(&g.Vertices[i]))
	}
	return l
}

// HasSamples reports whether any statement computed a model.
func (l *Ledger) HasSamples() bool { return len(l.profiles.byKey) > 0 }

// AddRead samples a statement's rates, and the views that it computed for itself.
func (l *Ledger) AddRead(s *match.Statement) {
	l.rates.add(&s.Tree, l.callsDearly(s))
	if len(s.Roots) == 0 || len(s.Tree.Steps) == 0 {
		return
	}
	claimants := l.claimantsOf(s)
	if !s.IsPartial() {
		aggregates := s.Says.Aggregates
		for _, c := range claimants {
			aggregates += c.budget.aggregates
		}
		s.Tree.ExpectAggregates(int(aggregates))
		concede(claimants, budget{joins: s.Says.Reads - 1, aggregates: s.Says.Aggregates, windows: s.Says.Windows})
	}
	owners := l.splitter.split(s.Tree.Steps, claimants)
	s.Tree.IsDoubtful = s.Tree.IsDoubtful || l.splitter.guessed
	for i, root := range s.Roots {
		isMine := func(step int) bool { return owners[step] == owner(i) }
		if p := l.profiles.add(subject{Root: root}, &s.Tree, isMine); p != nil {
			p.readerCalls += int64(s.Says.Calls)
			p.readerDearCalls += int64(s.Says.DearCalls)
		}
	}
}

// AddBuild samples a statement that built a table.
func (l *Ledger) AddBuild(node graph.Node, t *steps.Tree) {
	l.rates.addBuild(t)
	t.ExpectAggregates(l.graph.Vertices[node].Work.Aggregates)
	l.profiles.add(subject{Root: match.Root{Node: node, Class: graph.None}, isBuild: true}, t, func(int) bool { return true })
}

// callsDearly reports whether a statement, or a view that it names, calls a function that costs far more than a scan.
func (l *Ledger) callsDearly(s *match.Statement) bool {
	return s.Says.DearCalls > 0 || slices.ContainsFunc(s.Named, func(n match.Named) bool {
		return n.Node != graph.None && l.byNode[n.Node].callsDearly
	})
}

// claimantsOf lists a statement's roots, and then the stored tables that it reads beside them.
func (l *Ledger) claimantsOf(s *match.Statement) []claimant {
	claimants := l.claimants[:0]
	for _, root := range s.Roots {
		if root.Node == graph.None {
			claimants = append(claimants, claimant{terminals: l.graph.Classes[root.Class].Terminals, budget: unlimited})
			continue
		}
		c := l.byNode[root.Node]
		c.isOpaque = c.isOpaque && !s.NamesStrangers()
		claimants = append(claimants, c)
	}
	for _, n := range s.Named {
		isView := n.Node != graph.None && !l.byNode[n.Node].isStored
		if n.Relation != graph.None && s.ScanOf(n.Relation) != nil && !isView {
			claimants = append(claimants, claimant{terminals: []graph.Relation{n.Relation}, signature: n.Relation.Signature(), isStored: true})
		}
	}
	l.claimants = claimants
	return claimants
}
