package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// named is a node that a statement's text leads to, under an alias.
type named struct {
	node, relation int32
	alias          string
}

// root is a view that a statement computed for itself, not for another view. When the text does not
// tell which, it is a class of views.
type root struct{ node, class int32 }

func (a *attribution) readNames() {
	s := &a.current
	s.named = s.named[:0]
	for _, ref := range s.text.Reads {
		if id := a.lookUp(ref.Name); id != none {
			s.named = append(s.named, named{a.relations[id].node, id, ref.Alias})
		}
	}
	// A test's node tells what the text cannot: that it inlines an ephemeral, or what a cut took away.
	if s.comment.NodeID == "" {
		return
	}
	for _, p := range a.tests[source.NodeID(s.comment.NodeID)] {
		if a.vertices[p].Is(source.AsEphemeral) && a.scannedAll(a.vertices[p].terminals) {
			s.named = slices.DeleteFunc(s.named, func(n named) bool { return slices.Contains(a.vertices[p].parents, n.node) })
		} else if !s.partial() || slices.ContainsFunc(s.named, func(n named) bool { return n.node == p }) || !a.scannedAll(a.scans(p)) {
			continue
		}
		s.named = append(s.named, named{p, a.vertices[p].relation, ""})
	}
}

// partial reports whether the text may not name all that the statement read.
func (s *statement) partial() bool {
	return s.TextCut || s.text.Broken || s.text.Verb == sqltext.Indirect || s.text.Verb == sqltext.Other && len(s.text.Reads) == 0
}

// lookUp resolves a name in the text. The search path is not logged, so a bare name goes to the
// table that was scanned, or else to a view whose tables were.
func (a *attribution) lookUp(name sqltext.Name) int32 {
	database := cmp.Or(name.Database, a.current.Database)
	best, bestRank := int32(none), 0
	for _, id := range a.byName[name.Name] {
		r, rank := &a.relations[id], 0
		switch {
		case database != "" && r.name.Database != database:
		case name.Schema != "":
			if r.name.Schema == name.Schema {
				return id
			}
		case a.perRelation[id].stamp == a.usage.Statements:
			rank = 3
		case r.node != none && a.vertices[r.node].Inlined() && a.scannedAll(a.vertices[r.node].terminals):
			rank = 2
		case r.node != none && a.current.CacheHit:
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = id, rank
		}
	}
	return best
}

// label gives a statement that built nothing to the model on which it spent most.
func (a *attribution) label() {
	s, most := &a.current, time.Duration(-1)
	try := func(node int32) {
		if node != none && !a.vertices[node].isSource {
			if d, _ := a.sum(a.scans(node)); d > most {
				s.span.node, most = node, d
			}
		}
	}
	for _, n := range s.named {
		try(n.node)
	}
	if most >= 0 {
		return
	}
	for _, id := range s.scanned {
		try(a.relations[id].node)
	}
}

// readUse counts what a successful statement read.
func (a *attribution) readUse(builds bool) {
	s := &a.current
	a.matchClasses()
	s.roots = s.roots[:0]
	byModel := strings.HasPrefix(s.comment.NodeID, "model.") || strings.HasPrefix(s.comment.NodeID, "snapshot.") ||
		s.written.Name != "" && redshiftquirks.ParseWorkingName(s.written.Name).Role != redshiftquirks.Final
	if !builds && !byModel && s.text.Verb != sqltext.CreateView {
		a.findRoots()
		if s.comment.NodeID == "" {
			a.markRead()
		}
	}
	if !a.usage.Windows.Views.Contains(s.Start) || s.CacheHit {
		return
	}
	a.rates.add(&s.trace)
	if s.Type == source.Select {
		for _, c := range s.classes {
			d, bytes := a.sum(a.classes[c].terminals)
			t := &a.perClass[c]
			t.selects, t.time, t.bytes = t.selects+1, t.time+d, t.bytes+bytes
		}
		a.confirm()
	}
	if byModel && !builds {
		return // a development build, or a step of dbt's own upkeep
	}
	a.countScans()
	a.countColumns()
	if len(s.roots) > 0 {
		a.profileRoots()
	}
}

func (a *attribution) findRoots() {
	s := &a.current
	for _, n := range s.named {
		a.addRoots(n.node, n.relation, 0)
	}
	if !s.partial() || len(s.classes) == 0 {
		return
	}
	// The scan rule: explain what is left with the widest classes first.
	explained := map[int32]bool{}
	explain := func(terminals []int32) {
		for _, t := range terminals {
			explained[t] = true
		}
	}
	for _, n := range s.named {
		if n.node != none {
			explain(a.scans(n.node))
		}
	}
	slices.SortFunc(s.classes, func(x, y int32) int {
		return cmp.Or(cmp.Compare(len(a.classes[y].terminals), len(a.classes[x].terminals)), cmp.Compare(x, y))
	})
	confirmed := len(s.roots)
	for _, c := range s.classes {
		if terminals := a.classes[c].terminals; !slices.ContainsFunc(terminals, func(t int32) bool { return explained[t] }) && len(a.nameable(c)) > 0 {
			explain(terminals)
			s.roots = append(s.roots, root{none, c})
		}
	}
	if len(s.roots) > confirmed {
		a.unconfirmed++
	}
}

// nameable returns the views of a class that a statement could have named.
func (g *Graph) nameable(c int32) []int32 {
	return slices.DeleteFunc(slices.Clone(g.classes[c].views), func(v int32) bool { return g.vertices[v].Is(source.AsEphemeral) })
}

// addRoots follows bound views that dbt does not own down to those that it does.
func (a *attribution) addRoots(node, relation int32, depth int) {
	s := &a.current
	if node != none && a.vertices[node].Inlined() {
		s.roots = append(s.roots, root{node, none})
	} else if relation != none && depth < 8 && len(s.roots) < 64 {
		for _, id := range a.relations[relation].reads {
			a.addRoots(a.relations[id].node, id, depth+1)
		}
	}
}

func (a *attribution) markRead() {
	s := &a.current
	mark := func(node int32) {
		if node != none && s.Start.After(a.perNode[node].LastRead) {
			a.perNode[node].LastRead = s.Start
		}
	}
	for _, n := range s.named {
		mark(n.node)
	}
	for _, id := range s.scanned {
		a.perRelation[id].lastRead = max(a.perRelation[id].lastRead, s.span.start)
	}
	for _, r := range s.roots {
		mark(r.node)
	}
	if s.partial() {
		for _, c := range s.classes {
			for _, view := range a.classes[c].views {
				mark(view)
			}
		}
	}
}

// confirm counts a SELECT, once, for each view that it is attributed to and that its text leads to.
func (a *attribution) confirm() {
	s := &a.current
	if len(s.roots) == 1 && s.roots[0].node != none && a.scannedAll(a.vertices[s.roots[0].node].terminals) {
		a.perNode[s.roots[0].node].whole++
		return
	}
	for _, r := range s.roots {
		if r.node != none {
			a.confirmFrom(r.node)
		}
	}
}

func (a *attribution) confirmFrom(node int32) {
	v, t := &a.vertices[node], &a.perNode[node]
	if !v.Inlined() || t.stamp == a.usage.Statements {
		return
	}
	if t.stamp = a.usage.Statements; a.scannedAll(v.terminals) {
		t.ConfirmedSelects++
	}
	for _, p := range v.parents {
		a.confirmFrom(p)
	}
}

func (a *attribution) countScans() {
	s := &a.current
	own := func(id int32) bool { return s.written.Name != "" && a.relations[id].name == s.written }
	for _, id := range s.scanned {
		if t := &a.perRelation[id]; !own(id) {
			t.Scans, t.ScanTime = t.Scans+1, t.ScanTime+t.time
		}
	}
	for i := range s.trace.steps {
		if step := &s.trace.steps[i]; step.relation != none && !own(step.relation) {
			t := &a.perRelation[step.relation]
			if t.RowsIn, t.RowsOut = t.RowsIn+step.in, t.RowsOut+step.out; s.trace.broadcasts(i) {
				t.Broadcasts++
			}
		}
	}
}

func (a *attribution) settleReads() {
	for i := range a.vertices {
		v, t := &a.vertices[i], &a.perNode[i]
		if v.relation != none && a.perRelation[v.relation].lastRead > max(t.LastRead.UnixMicro(), 0) {
			t.LastRead = time.UnixMicro(a.perRelation[v.relation].lastRead).UTC()
		}
		if v.class != none {
			c := a.perClass[v.class]
			t.Selects, t.ScanTime, t.ScanBytes = c.selects, c.time, c.bytes
		}
		if t.ConfirmedSelects += t.whole; t.whole > 0 {
			a.walk(int32(i), up, func(j int32, _ int) {
				if a.vertices[j].class != none {
					a.perNode[j].ConfirmedSelects += t.whole
				}
			})
		}
	}
}
