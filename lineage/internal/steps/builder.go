package steps

import (
	"cmp"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// maxSlices is more than any warehouse has. It bounds the rows of a count that each slice makes.
const maxSlices = 2048

// Resolver is called for each step that names a stored table. It returns the table, if it is known and was scanned.
type Resolver func(*source.Segment, *source.Step) graph.Relation

// Builder makes trees, one at a time, and reuses its memory. Its zero value is ready.
type Builder struct {
	tree  *Tree
	clock clock
	// flow is the rows in the segment at hand, and waiting those that earlier segments left.
	flow    result
	waiting []result
	// planned holds the planner's temporary tables, which outlive a child query.
	planned []plannerTable
	// justWrote says that the last segment which did any work was a write.
	justWrote bool
}

// RowsIn returns the rows that a scan read, which an export may lack.
func RowsIn(s *source.Step) int64 { return cmp.Or(s.RowsIn, s.RowsOut) }

// Build fills a tree with a statement's work.
func (b *Builder) Build(t *Tree, s *source.Statement, resolve Resolver) {
	t.clear()
	b.tree, b.clock, b.planned = t, newClock(s.Segments), b.planned[:0]
	b.flow = noRows
	for i := range s.Segments {
		if i > 0 && s.Segments[i].Child != s.Segments[i-1].Child {
			b.endChild()
		}
		b.addSegment(&s.Segments[i], resolve)
	}
	b.endChild()
	b.linkPlannerTables()
	t.anchor(s)
}

func (b *Builder) addSegment(segment *source.Segment, resolve Resolver) {
	followsSender := len(b.waiting) > 0 && b.waiting[len(b.waiting)-1].state == sent
	added, isOwn := b.clock.advance(segment, followsSender)
	if b.justWrote && onlyCounts(segment) {
		b.tree.addTime(added, false)
		return
	}
	b.justWrote = false
	b.tree.addTime(added, isOwn)
	for i := range segment.Steps {
		step := &segment.Steps[i]
		table := graph.Relation(graph.None)
		if isStored(step) {
			table = resolve(segment, step)
		}
		if !b.isIdle(step) {
			b.addStep(step, table, i == 0)
		}
	}
	b.park()
}

func isStored(s *source.Step) bool {
	return s.Relation.Name != "" && !redshiftquirks.IsPlannerTable(s.Relation.Name)
}

// onlyCounts reports whether a segment could be one of those that total the rows of a write.
func onlyCounts(segment *source.Segment) bool {
	for i := range segment.Steps {
		s := &segment.Steps[i]
		isBookkeeping := s.Kind == source.ScanStep || s.Kind == "aggregate" || s.Kind == "project" || s.Kind == "return"
		if !isBookkeeping || s.Relation.Name != "" || s.RowsOut > maxSlices {
			return false
		}
	}
	return true
}

// isIdle reports whether a step trails one that has already taken the rows away.
func (b *Builder) isIdle(s *source.Step) bool {
	if s.Kind == source.ScanStep || s.Kind == source.InsertStep || s.Kind == source.DeleteStep {
		return false
	}
	switch b.flow.state {
	case hashed, written:
		return s.Kind != "hashjoin"
	case sorted:
		return s.RowsOut == 0 || s.Kind == "merge"
	case sent, saved, returned:
		return s.RowsOut == 0
	default:
		return false
	}
}

func (b *Builder) addStep(s *source.Step, table graph.Relation, opensSegment bool) {
	switch s.Kind {
	case source.ScanStep:
		b.addScan(s, table)
	case source.InsertStep, source.DeleteStep:
		b.addWrite(s)
	case "hashjoin":
		b.addJoin(s, true)
	case "mergejoin", "mjoin", "nestloop":
		b.addJoin(s, false)
	case "merge":
		b.addMerge(s, opensSegment)
	case "aggregate", "unique":
		b.addAggregate(s)
	case "window":
		b.push(Window, s)
	case "limit":
		b.push(Limit, s)
	case "sort", "sortlimit":
		b.push(Sort, s)
		b.flow.state = sorted
	case "hash":
		b.push(Hash, s)
		b.flow.state = hashed
	case "distribute", "broadcast":
		b.send(s)
	case "return":
		b.addReturn(s)
	case "save":
		b.pass(s)
		b.flow.state = saved
	default: // project, and any other step that hands its rows on
		b.pass(s)
	}
	if s.PlanNode > 0 {
		b.flow.planNode, b.flow.planParent = s.PlanNode, s.PlanParent
	}
}

var unlinked = Step{Relation: graph.None, Next: graph.None, Origin: graph.None}

// push adds a step that takes the flow.
func (b *Builder) push(op Operator, s *source.Step) *Step {
	t := b.tree
	place := Place(len(t.Steps))
	in := RowsIn(s)
	if b.flow.from != graph.None {
		t.Steps[b.flow.from].Next = place
		in = b.flow.rows
	}
	t.Steps = append(t.Steps, unlinked)
	added := &t.Steps[place]
	added.Op, added.Stream = op, t.lastStream()
	added.In, added.Out = in, s.RowsOut
	b.flow = result{from: place, rows: s.RowsOut}
	return added
}

// pass lets the flow through a step that weighs nothing. Such a step may filter, but a count of 0 only means that it keeps none.
func (b *Builder) pass(s *source.Step) {
	if s.RowsOut > 0 {
		b.flow.rows = min(b.flow.rows, s.RowsOut)
	}
}

func (b *Builder) addScan(s *source.Step, table graph.Relation) {
	b.park()
	switch {
	case isStored(s):
		b.push(Scan, s).Relation = table
	case s.Relation.Name != "":
		b.push(Resume, s)
		b.readPlannerTable(s.Relation.Name)
	default:
		b.resume(s)
	}
}

func (b *Builder) addWrite(s *source.Step) {
	switch {
	case s.Kind == source.DeleteStep:
		b.push(Delete, s)
	case isStored(s):
		b.push(Insert, s)
	case s.Relation.Name != "":
		b.planned = append(b.planned, plannerTable{name: s.Relation.Name, filler: b.flow.from, reader: graph.None})
	default: // a table without a name holds an intermediate result
		b.flow.state = saved
		return
	}
	b.flow.state = written
	b.justWrote = true
}

func (b *Builder) addJoin(s *source.Step, probesHash bool) {
	if b.flow.state == hashed {
		b.park()
	}
	b.push(Join, s)
	if other := b.findSide(s, probesHash); other >= 0 {
		b.take(other, other+1)
	}
}

// addMerge tells three things that share a name: the leader's merge of sorted runs, a merge join, and a merge that does nothing.
func (b *Builder) addMerge(s *source.Step, opensSegment bool) {
	switch {
	case opensSegment:
		b.resume(s)
	case b.findSide(s, false) >= 0:
		b.addJoin(s, false)
	default:
		b.pass(s)
	}
}

func (b *Builder) addAggregate(s *source.Step) {
	couldMerge := b.flow.rows <= max(s.RowsOut, 1)*maxSlices
	if b.flow.isPartial && couldMerge {
		b.push(Regroup, s)
	} else {
		b.push(Aggregate, s)
	}
}

// carries reports whether the flow comes straight from a step with this operator.
func (b *Builder) carries(op Operator) bool {
	return b.flow.from != graph.None && b.tree.Steps[b.flow.from].Op == op
}

func (b *Builder) send(s *source.Step) {
	if s.Kind == "broadcast" && b.carries(Scan) {
		if table := b.tree.Steps[b.flow.from].Relation; table != graph.None {
			b.tree.Broadcast = append(b.tree.Broadcast, table)
		}
	}
	b.flow.isPartial = b.carries(Aggregate)
	b.flow.state = sent
}

func (b *Builder) addReturn(s *source.Step) {
	isPartial := b.carries(Aggregate)
	b.push(Return, s)
	b.flow.isPartial = isPartial
	b.flow.state = returned
}
