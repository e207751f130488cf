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

// arena hands out zeroed lists from chunks.
type arena[T any] struct {
	chunks [][]T
	// used counts the chunks that were begun, and free is what is left of the last.
	used int
	free []T
}

const arenaChunk = 256

// room returns space for at least n, of which take must then claim what was used.
func (a *arena[T]) room(n int) []T {
	if len(a.free) < n {
		if a.used == len(a.chunks) {
			a.chunks = append(a.chunks, nil)
		}
		if clear(a.chunks[a.used]); len(a.chunks[a.used]) < n {
			a.chunks[a.used] = make([]T, max(n, arenaChunk))
		}
		a.free, a.used = a.chunks[a.used], a.used+1
	}
	return a.free
}

func (a *arena[T]) take(n int) { a.free = a.free[n:] }

// Assembler groups steps into segments, drawing on shared blocks of memory.
type Assembler struct {
	Names    *Names
	segments arena[source.Segment]
	steps    arena[source.Step]
}

// Reuse lets the Assembler overwrite all that it has returned.
func (a *Assembler) Reuse() {
	a.segments.used, a.segments.free, a.steps.used, a.steps.free = 0, nil, 0, nil
}

// Segments orders one statement's steps. A step that overlapping exports repeat is kept once, in its latest state.
func (a *Assembler) Segments(rows []StepRow) []source.Segment {
	if len(rows) == 0 {
		return nil
	}
	count := 1
	for i := 1; i < len(rows); i++ {
		x, y := &rows[i-1], &rows[i]
		if !sameSegment(x, y) {
			count++
		} else if x.Step < y.Step {
			continue
		}
		if compareSegments(x, y) >= 0 {
			rows = a.order(rows)
			count = len(rows)
			break
		}
	}
	steps, segments, from := a.steps.room(len(rows))[:len(rows)], a.segments.room(count)[:0], 0
	kinds, relations := a.Names.Kinds, a.Names.Relations
	for i := range rows {
		r, step := &rows[i], &steps[i]
		if step.Kind, step.RowsIn, step.RowsOut, step.Bytes = kinds[r.Kind], r.RowsIn, r.RowsOut, r.Bytes; r.Relation != 0 {
			step.Relation = relations[r.Relation]
		}
		if i+1 < len(rows) && sameSegment(r, &rows[i+1]) {
			continue
		}
		segments = segments[:len(segments)+1]
		segment := &segments[len(segments)-1]
		segment.Duration, segment.Steps = redshiftquirks.Microseconds(r.Duration), steps[from:i+1:i+1]
		if start := rows[from].Start; start != 0 {
			segment.Start = time.UnixMicro(start).UTC()
		}
		from = i + 1
	}
	a.steps.take(len(rows))
	a.segments.take(len(segments))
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
