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

// assemblerChunk is how many steps or segments are allocated at once.
const assemblerChunk = 256

// Assembler groups steps into segments, drawing on shared blocks of memory.
type Assembler struct {
	Names    *Names
	segments []source.Segment
	steps    []source.Step
}

// Segments orders one statement's steps. A step that overlapping exports repeat is kept once, in its latest state.
func (a *Assembler) Segments(rows []StepRow) []source.Segment {
	if len(rows) == 0 {
		return nil
	}
	for i := 1; i < len(rows); i++ {
		if x, y := &rows[i-1], &rows[i]; (x.Step >= y.Step || !sameSegment(x, y)) && compareSegments(x, y) >= 0 {
			rows = a.order(rows)
			break
		}
	}
	if len(a.steps) < len(rows) {
		a.steps = make([]source.Step, max(len(rows), assemblerChunk))
	}
	if len(a.segments) < len(rows) {
		a.segments = make([]source.Segment, max(len(rows), assemblerChunk))
	}
	steps, segments, from := a.steps, a.segments[:0], 0
	for i := range rows {
		r, step := &rows[i], &steps[i]
		if step.Kind, step.RowsIn, step.RowsOut, step.Bytes = a.Names.Kinds[r.Kind], r.RowsIn, r.RowsOut, r.Bytes; r.Relation != 0 {
			step.Relation = a.Names.Relations[r.Relation]
		}
		if i+1 < len(rows) && sameSegment(r, &rows[i+1]) {
			continue
		}
		segments = segments[:len(segments)+1]
		segment := &segments[len(segments)-1]
		if segment.Duration, segment.Steps = redshiftquirks.Microseconds(r.Duration), steps[from:i+1:i+1]; rows[from].Start != 0 {
			segment.Start = time.UnixMicro(rows[from].Start).UTC()
		}
		from = i + 1
	}
	a.steps, a.segments = steps[len(rows):], a.segments[len(segments):]
	return slices.Clip(segments)
}

func (a *Assembler) order(rows []StepRow) []StepRow {
	identity := func(x, y *StepRow) int {
		if c := cmp.Or(compareSegments(x, y), cmp.Compare(x.Step, y.Step)); c != 0 {
			return c
		}
		return cmp.Or(cmp.Compare(a.Names.Kinds[x.Kind], a.Names.Kinds[y.Kind]), a.Names.Relations[x.Relation].Compare(a.Names.Relations[y.Relation]))
	}
	slices.SortFunc(rows, func(x, y StepRow) int {
		return cmp.Or(identity(&x, &y), cmp.Compare(y.Duration, x.Duration), cmp.Compare(y.RowsOut, x.RowsOut))
	})
	return slices.CompactFunc(rows, func(x, y StepRow) bool { return identity(&x, &y) == 0 })
}
