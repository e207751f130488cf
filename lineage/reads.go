package lineage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// root is a view that a statement computed for itself, not for another view. When the text does not
// tell which, it is a class of views.
type root struct{ node, class int32 }

func (a *attribution) readNames() {
	s := &a.current
	s.named = s.named[:0]
	for _, n := range s.text.names {
		if n.bare {
			if n.relation = a.lookUp(n.relation); n.relation == none {
				continue
			}
			n.node = a.owners[n.relation]
		}
		s.named = append(s.named, n)
	}
	// A test's node tells what the text cannot: that it inlines an ephemeral, or what a cut took away.
	if s.comment.NodeID == "" {
		return
	}
	for _, p := range a.tests[source.NodeID(s.comment.NodeID)] {
		if a.vertices[p].Is(source.AsEphemeral) && s.scannedAll(a.vertices[p].terminals) {
			s.named = slices.DeleteFunc(s.named, func(n named) bool { return slices.Contains(a.vertices[p].parents, n.node) })
		} else if !s.partial() || slices.ContainsFunc(s.named, func(n named) bool { return n.node == p }) || !s.scannedAll(a.scans(p)) {
			continue
		}
		s.named = append(s.named, named{node: p, relation: a.vertices[p].relation, alias: none})
	}
}

// partial reports whether the text may not name all that the statement read.
func (s *statement) partial() bool {
	return s.TextCut || s.text.broken || s.text.verb == sqltext.Indirect || s.text.verb == sqltext.Other && s.text.reads == 0
}

// lookUp resolves a bare name, given the first relation that has it. The search path is not logged,
// so it goes to the table that was scanned, or else to a view whose tables were.
func (a *attribution) lookUp(first int32) int32 {
	s, best, bestRank := &a.current, int32(none), 0
	for _, id := range a.relations[first].namesakes {
		node, rank := a.owners[id], 0
		switch {
		case s.Database != "" && a.relations[id].name.Database != s.Database:
		case s.scanOf(id) != nil:
			rank = 3
		case node != none && a.outlines[node].inlined && s.scannedAll(a.scans(node)):
			rank = 2
		case node != none && s.CacheHit:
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
		if node != none && !a.outlines[node].isSource {
			if d, _ := s.sum(a.scans(node)); d > most {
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
	for _, t := range s.scanned {
		try(a.owners[t.relation[0]])
	}
}

// readUse counts what a successful statement read.
func (a *attribution) readUse(builds bool) {
	s := &a.current
	a.matchClasses()
	s.roots = s.roots[:0]
	byModel := strings.HasPrefix(s.comment.NodeID, "model.") || strings.HasPrefix(s.comment.NodeID, "snapshot.") ||
		s.written.Name != "" && redshiftquirks.ParseWorkingName(s.written.Name).Role != redshiftquirks.Final
	if !builds && !byModel && s.text.verb != sqltext.CreateView {
		a.findRoots()
	}
	a.markRead()
	if !s.inViews || s.CacheHit {
		return
	}
	a.rates.add(&s.trace)
	if s.Type == source.Select {
		for _, c := range s.classes {
			d, bytes := s.sum(c.terminals)
			t := &a.perClass[c.class]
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
	slices.SortFunc(s.classes, func(x, y anchor) int {
		return cmp.Or(cmp.Compare(len(y.terminals), len(x.terminals)), cmp.Compare(x.class, y.class))
	})
	confirmed := len(s.roots)
	for _, c := range s.classes {
		if !slices.ContainsFunc(c.terminals, func(t int32) bool { return explained[t] }) && len(a.nameable(c.class)) > 0 {
			explain(c.terminals)
			s.roots = append(s.roots, root{none, c.class})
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
	if node != none && a.outlines[node].inlined {
		s.roots = append(s.roots, root{node, none})
	} else if relation != none && depth < 8 && len(s.roots) < 64 {
		for _, id := range a.relations[relation].reads {
			a.addRoots(a.relations[id].node, id, depth+1)
		}
	}
}

// confirm counts a SELECT, once, for each view that it is attributed to and that its text leads to.
func (a *attribution) confirm() {
	s := &a.current
	if len(s.roots) == 1 && s.roots[0].node != none && s.scannedAll(a.scans(s.roots[0].node)) {
		a.reads[s.roots[0].node].whole++
		return
	}
	for _, r := range s.roots {
		if r.node != none {
			a.confirmFrom(r.node)
		}
	}
}

func (a *attribution) confirmFrom(node int32) {
	o, t := &a.outlines[node], &a.reads[node]
	if t.stamp == a.number {
		return
	}
	if t.stamp = a.number; a.current.scannedAll(o.scans) {
		t.confirmed++
	}
	for _, p := range o.inlines {
		a.confirmFrom(p)
	}
}

func (a *attribution) countScans() {
	s, own := &a.current, int32(none)
	if s.written.Name != "" {
		own = a.relationNamed(s.written)
	}
	for _, scan := range s.scanned {
		if t := &a.scanned[scan.relation[0]]; scan.relation[0] != own {
			t.scans, t.time = t.scans+1, t.time+scan.time
		}
	}
	for i := range s.trace.steps {
		if step := &s.trace.steps[i]; step.relation != none && step.relation != own {
			t := &a.scanned[step.relation]
			if t.rowsIn, t.rowsOut = t.rowsIn+step.in, t.rowsOut+step.out; s.trace.broadcasts(i) {
				t.broadcasts++
			}
		}
	}
}

func (a *attribution) settleReads(ctx context.Context) {
	for i, t := range a.scanned {
		r := &a.perRelation[i]
		r.Scans, r.ScanTime, r.RowsIn, r.RowsOut, r.Broadcasts = t.scans, t.time, t.rowsIn, t.rowsOut, t.broadcasts
	}
	for i := range a.vertices {
		if ctx.Err() != nil {
			return
		}
		v, t, read := &a.vertices[i], &a.perNode[i], &a.reads[i]
		if v.relation != none {
			read.lastRead = max(read.lastRead, a.scanned[v.relation].lastRead)
		}
		if read.lastRead > 0 {
			t.LastRead = time.UnixMicro(read.lastRead).UTC()
		}
		if v.class != none {
			c := a.perClass[v.class]
			t.Selects, t.ScanTime, t.ScanBytes = c.selects, c.time, c.bytes
		}
		if t.ConfirmedSelects += read.confirmed + read.whole; read.whole > 0 {
			a.walk(int32(i), up, func(j int32, _ int) {
				if a.vertices[j].class != none {
					a.perNode[j].ConfirmedSelects += read.whole
				}
			})
		}
	}
}
