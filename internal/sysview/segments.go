package sysview

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func compareSegments(a, b *StepRow) int {
	switch {
	case a.Child != b.Child:
		return cmp.Compare(a.Child, b.Child)
	case a.Stream != b.Stream:
		return cmp.Compare(a.Stream, b.Stream)
	}
	return cmp.Compare(a.Segment, b.Segment)
}

// sameSegment reports whether two steps share their segment and its duration.
func sameSegment(a, b *StepRow) bool {
	return a.Segment == b.Segment && a.Duration == b.Duration && a.Stream == b.Stream && a.Child == b.Child
}

// Assembler makes segments for one goroutine. It takes memory for a few dozen statements at a time, and never reuses it.
type Assembler struct {
	Names    *Names
	steps    []source.Step
	segments []source.Segment
}

// take cuts n elements off a store, which it renews when too few are left.
func take[T any](store *[]T, n int) []T {
	const atOnce = 255 // with the allocator's own header, 256 would take the next size up
	if len(*store) < n {
		*store = make([]T, max(n, atOnce))
	}
	taken := (*store)[:n:n]
	*store = (*store)[n:]
	return taken
}

// Segments orders one statement's steps. A step that overlapping exports repeat is kept once, in its latest state.
func (a *Assembler) Segments(rows []StepRow) []source.Segment {
	n := a.Names
	if hasSpill(rows) {
		rows = foldSpills(rows)
	}
	if len(rows) == 0 {
		return nil
	}
	if !inOrder(rows) {
		rows = n.order(rows)
	}
	steps := take(&a.steps, len(rows))
	for i := range rows {
		n.fillStep(&steps[i], &rows[i])
	}
	segments := take(&a.segments, countSegments(rows))
	from := 0
	for i := range segments {
		to := from + 1
		for to < len(rows) && sameSegment(&rows[from], &rows[to]) {
			to++
		}
		segment := &segments[i]
		fillSegment(segment, &rows[from])
		segment.Steps = steps[from:to:to]
		isContinued := from > 0 && compareSegments(&rows[from-1], &rows[from]) == 0
		if isContinued {
			segment.SpilledBytes = 0 // its first part has them
		}
		from = to
	}
	return segments
}

func (n *Names) fillStep(step *source.Step, r *StepRow) {
	step.Kind = n.Kinds[r.Kind]
	if r.Relation != 0 {
		step.Relation = n.Relations[r.Relation]
	}
	step.RowsIn, step.RowsOut, step.Bytes = r.RowsIn, r.RowsOut, r.Bytes
	step.PlanNode, step.PlanParent = int32(r.PlanNode), int32(r.PlanParent)
}

func fillSegment(segment *source.Segment, first *StepRow) {
	if first.Start != 0 {
		segment.Start = time.UnixMicro(first.Start).UTC()
	}
	segment.Duration = redshiftquirks.Microseconds(first.Duration)
	segment.Child, segment.Stream = int32(max(first.Child, 0)), int32(max(first.Stream, 0))
	segment.SpilledBytes = redshiftquirks.BlockBytes(first.Spilled)
}

func hasSpill(rows []StepRow) bool {
	for i := range rows {
		if rows[i].Spilled > 0 {
			return true
		}
	}
	return false
}

// foldSpills gives each step its segment's spill, whichever of its rows gave it, and drops the rows that are no steps.
func foldSpills(rows []StepRow) []StepRow {
	type place struct{ child, stream, segment int64 }
	spills := map[place]int64{}
	for _, r := range rows {
		at := place{r.Child, r.Stream, r.Segment}
		spills[at] = max(spills[at], r.Spilled)
	}
	rows = slices.DeleteFunc(rows, func(r StepRow) bool { return r.Step == wholeSegment })
	for i, r := range rows {
		rows[i].Spilled = spills[place{r.Child, r.Stream, r.Segment}]
	}
	return rows
}

func inOrder(rows []StepRow) bool {
	for i := 1; i < len(rows); i++ {
		before, after := &rows[i-1], &rows[i]
		isNextStep := sameSegment(before, after) && before.Step < after.Step
		if !isNextStep && compareSegments(before, after) >= 0 {
			return false
		}
	}
	return true
}

func countSegments(rows []StepRow) int {
	count := 1
	for i := 1; i < len(rows); i++ {
		if !sameSegment(&rows[i-1], &rows[i]) {
			count++
		}
	}
	return count
}

func (n *Names) order(rows []StepRow) []StepRow {
	identity := func(x, y *StepRow) int {
		if c := cmp.Or(compareSegments(x, y), cmp.Compare(x.Step, y.Step)); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(n.Kinds[x.Kind], n.Kinds[y.Kind]), n.Relations[x.Relation].Compare(n.Relations[y.Relation]))
	}
	slices.SortFunc(rows, func(x, y StepRow) int {
		return cmp.Or(identity(&x, &y), cmp.Compare(y.Duration, x.Duration), cmp.Compare(y.RowsOut, x.RowsOut))
	})
	return slices.CompactFunc(rows, func(x, y StepRow) bool { return identity(&x, &y) == 0 })
}
