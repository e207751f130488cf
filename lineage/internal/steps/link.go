package steps

import (
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// state is what was last done with some rows.
type state uint8

const (
	flowing state = iota
	sorted
	hashed
	sent
	saved
	returned
	written
)

// result is the rows that a step gave.
type result struct {
	from  Place
	rows  int64
	state state
	// isPartial marks groups that each slice made, and that are on their way to be merged.
	isPartial            bool
	planNode, planParent int32
}

var noRows = result{from: graph.None}

// park ends the flow, and leaves its rows for a later step.
func (b *Builder) park() {
	if b.flow.from != graph.None && b.flow.state != written {
		b.waiting = append(b.waiting, b.flow)
	}
	b.flow = noRows
}

// take links a run of the waiting results to the last step.
func (b *Builder) take(from, to int) {
	for _, r := range b.waiting[from:to] {
		b.tree.Steps[r.from].Next = b.flow.from
	}
	b.waiting = slices.Delete(b.waiting, from, to)
}

// leadsTo reports whether the plan says that a step takes the result.
func (r *result) leadsTo(s *source.Step) bool {
	return s.PlanNode > 0 && (r.planParent == s.PlanNode || r.planNode == s.PlanNode)
}

// findSide returns the waiting result that a join takes, or -1: the one that the plan names, or else the latest.
func (b *Builder) findSide(join *source.Step, isHash bool) int {
	latest := -1
	for i, r := range slices.Backward(b.waiting) {
		switch {
		case (r.state == hashed) != isHash:
		case r.leadsTo(join):
			return i
		case latest < 0:
			latest = i
		}
	}
	return latest
}

// resume reads an intermediate result. The receiver of a sender in its own stream needs no step.
func (b *Builder) resume(s *source.Step) {
	from, to := b.findInput(s)
	if from == to {
		b.push(Resume, s)
		return
	}
	input := b.waiting[from]
	isAlone := to == from+1
	if isAlone && input.state == sent && b.tree.Steps[input.from].Stream == b.tree.lastStream() {
		b.waiting = slices.Delete(b.waiting, from, to)
		b.flow = result{from: input.from, rows: input.rows, isPartial: input.isPartial}
		return
	}
	b.push(Resume, s)
	b.take(from, to)
	b.flow.isPartial = isAlone && input.isPartial
}

// findInput returns the run of waiting results that a nameless scan reads, which is empty if none waits.
// It goes by the plan, then by the count of rows, and last by which is latest.
func (b *Builder) findInput(s *source.Step) (from, to int) {
	isNamedByPlan := func(r *result) bool { return r.leadsTo(s) }
	from, to = b.lastRun(isNamedByPlan)
	if from < to {
		return from, to
	}
	from, to = b.lastRun(func(*result) bool { return true })
	if from == to {
		return 0, 0
	}
	rows := RowsIn(s)
	// The branches of a union wait side by side, and one scan reads them all.
	var sum int64
	for first := to - 1; first >= from && sum < max(rows, 1); first-- {
		sum += b.waiting[first].rows
		if sum == rows {
			return first, to
		}
	}
	for i, r := range slices.Backward(b.waiting) {
		if r.state != hashed && r.rows == rows {
			return i, i + 1
		}
	}
	// A broadcast's receiver counts each row once for each node, and a leader's merge counts none.
	latest := b.waiting[to-1].state
	if to-from > 1 && latest != sent && latest != returned {
		b.tree.IsDoubtful = true
	}
	return to - 1, to
}

// lastRun returns the last run of waiting results that fit, other than hash tables.
func (b *Builder) lastRun(fits func(*result) bool) (from, to int) {
	fitsAt := func(i int) bool { return b.waiting[i].state != hashed && fits(&b.waiting[i]) }
	to = len(b.waiting)
	for to > 0 && !fitsAt(to-1) {
		to--
	}
	from = to
	for from > 0 && fitsAt(from-1) {
		from--
	}
	return from, to
}

// endChild drops what a child query left. Beside its own result and the values of subqueries, there should be nothing.
func (b *Builder) endChild() {
	for i, r := range b.waiting {
		isItsResult := r.state == returned || i == len(b.waiting)-1
		if !isItsResult && r.rows > 1 {
			b.tree.IsDoubtful = true
		}
	}
	b.waiting = b.waiting[:0]
	b.justWrote = false
}

// plannerTable is a temporary table by which Redshift passes rows from one child query to the next.
type plannerTable struct {
	name string
	// filler gave its rows, and reader is the last step so far to read them.
	filler, reader Place
}

// readPlannerTable notes that the last step reads a planner's table.
func (b *Builder) readPlannerTable(name string) {
	for i := range slices.Backward(b.planned) {
		if table := &b.planned[i]; table.name == name && table.filler != graph.None {
			table.reader = b.flow.from
			b.tree.Steps[table.reader].Origin = table.filler
			return
		}
	}
	b.tree.IsDoubtful = true
}

// linkPlannerTables sends each such table's rows to its last reader. An earlier reader whose rows only
// go back to the planner took a sample.
func (b *Builder) linkPlannerTables() {
	if len(b.planned) == 0 {
		return
	}
	steps := b.tree.Steps
	for _, table := range b.planned {
		if table.reader != graph.None {
			steps[table.filler].Next = table.reader
			steps[table.reader].Origin = graph.None
		}
	}
	for i := range steps {
		if steps[i].Origin == graph.None || !isSample(steps, Place(i)) {
			continue
		}
		for at := Place(i); at != graph.None; at = steps[at].Next {
			steps[at].Op = Idle
		}
	}
}

func isSample(steps []Step, at Place) bool {
	for ; steps[at].Next != graph.None; at = steps[at].Next {
		if op := steps[at].Op; op == Join || op == Window || op == Hash {
			return false
		}
	}
	isFinalResult := int(at) == len(steps)-1
	return steps[at].Op == Return && !isFinalResult
}
