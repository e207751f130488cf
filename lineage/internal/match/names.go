package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

func (m *Matcher) readNames() {
	s := &m.current
	for _, n := range s.Says.names {
		if n.isBare {
			found := named(m.graph, m.lookUp(m.graph.Relations[n.Relation].Name.Name))
			found.alias = n.alias
			n = found
		}
		if n.Relation != graph.None {
			s.Named = append(s.Named, n)
		}
	}
	if s.Comment.NodeID == "" {
		return
	}
	for _, tested := range m.graph.Tests[source.NodeID(s.Comment.NodeID)] {
		m.nameTested(tested)
	}
}

// nameTested adds what a test's node tells and its text cannot: that it inlines an ephemeral, or what a cut took away.
func (m *Matcher) nameTested(node graph.Node) {
	s, v := &m.current, &m.graph.Vertices[node]
	isNamed := slices.ContainsFunc(s.Named, func(n Named) bool { return n.Node == node })
	inlinesIt := v.Is(source.AsEphemeral) && s.scannedAll(v.Terminals)
	wasCutAway := s.IsPartial() && !isNamed && s.scannedAll(v.Scans)
	if inlinesIt {
		s.Named = slices.DeleteFunc(s.Named, func(n Named) bool { return slices.Contains(v.Parents, n.Node) })
	}
	if inlinesIt || wasCutAway {
		s.Named = append(s.Named, Named{Node: node, Relation: v.Stored, alias: noAlias, isModel: !v.IsSource})
	}
}

// fit says how well a relation explains a name without a schema.
type fit int

const (
	noFit fit = iota
	mayBeCached
	inputsWereScanned
	wasScanned
)

// lookUp resolves a bare name. The search path is not logged, so the scans have to tell.
func (m *Matcher) lookUp(name string) graph.Relation {
	best, bestFit := graph.Relation(graph.None), noFit
	for _, id := range m.graph.Namesakes(name) {
		if f := m.fitOf(id); f > bestFit {
			best, bestFit = id, f
		}
	}
	return best
}

func (m *Matcher) fitOf(id graph.Relation) fit {
	s, entry := &m.current, &m.graph.Relations[id]
	switch {
	case s.Database != "" && entry.Name.Database != s.Database:
		return noFit
	case s.ScanOf(id) != nil:
		return wasScanned
	case entry.Owner == graph.None:
		return noFit
	case m.graph.Vertices[entry.Owner].IsInlined && s.scannedAll(m.graph.Vertices[entry.Owner].Scans):
		return inputsWereScanned
	case s.CacheHit:
		return mayBeCached
	}
	return noFit
}

// Costliest returns the model that the current statement spent most on reading, or None.
func (m *Matcher) Costliest() graph.Node {
	s := &m.current
	if len(s.Named) == 1 && s.Named[0].isModel {
		return s.Named[0].Node
	}
	costliest, most := graph.Node(graph.None), time.Duration(-1)
	try := func(node graph.Node) {
		if !m.graph.IsModel(node) {
			return
		}
		if took, _ := s.sum(m.graph.Vertices[node].Scans); took > most {
			costliest, most = node, took
		}
	}
	for _, n := range s.Named {
		try(n.Node)
	}
	if costliest != graph.None {
		return costliest
	}
	for _, scan := range s.Scans {
		try(m.graph.OwnerOf(scan.Relation))
	}
	return costliest
}

// Partner returns the first model that the current statement names beside a node, or None.
func (m *Matcher) Partner(node graph.Node) graph.Node {
	for _, n := range m.current.Named {
		if n.isModel && n.Node != node {
			return n.Node
		}
	}
	return graph.None
}

// matchClasses lists the classes whose terminals were all scanned.
func (m *Matcher) matchClasses() {
	s := &m.current
	for _, scan := range s.Scans {
		for _, anchor := range m.graph.Anchored[scan.Relation] {
			if s.places[anchor.Second] == 0 {
				continue
			}
			if !anchor.HasMore || s.scannedAll(m.graph.Classes[anchor.Class].Terminals) {
				s.classes = append(s.classes, anchor.Class)
			}
		}
	}
}

func (m *Matcher) findRoots() {
	s := &m.current
	for _, n := range s.Named {
		if !n.isTable {
			m.addRoots(n.Node, n.Relation, 0)
		}
	}
	if s.IsPartial() && len(s.classes) > 0 {
		m.inferRoots()
	}
}

// addRoots follows bound views that dbt does not own down to those that it does.
func (m *Matcher) addRoots(node graph.Node, relation graph.Relation, depth int) {
	const maxDepth, maxRoots = 8, 64
	s := &m.current
	if node != graph.None && m.graph.Vertices[node].IsInlined {
		s.Roots = append(s.Roots, Root{node, graph.None})
		return
	}
	if relation == graph.None || depth >= maxDepth || len(s.Roots) >= maxRoots {
		return
	}
	for _, id := range m.graph.Relations[relation].Reads {
		m.addRoots(m.graph.OwnerOf(id), id, depth+1)
	}
}

// inferRoots explains the scans that the text leaves over, with the widest classes first.
func (m *Matcher) inferRoots() {
	s, g := &m.current, m.graph
	explained := map[graph.Relation]bool{}
	explain := func(tables []graph.Relation) {
		for _, t := range tables {
			explained[t] = true
		}
	}
	for _, n := range s.Named {
		if n.Node != graph.None {
			explain(g.Vertices[n.Node].Scans)
		}
	}
	slices.SortFunc(s.classes, func(x, y graph.Class) int {
		return cmp.Or(cmp.Compare(len(g.Classes[y].Terminals), len(g.Classes[x].Terminals)), cmp.Compare(x, y))
	})
	confirmed := len(s.Roots)
	for _, class := range s.classes {
		terminals := g.Classes[class].Terminals
		isExplained := slices.ContainsFunc(terminals, func(t graph.Relation) bool { return explained[t] })
		if !isExplained && len(g.Nameable(class)) > 0 {
			explain(terminals)
			s.Roots = append(s.Roots, Root{graph.None, class})
		}
	}
	if len(s.Roots) > confirmed {
		m.Unconfirmed++
	}
}
