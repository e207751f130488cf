// Package steps reads the steps of one statement as a tree.
package steps

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Operator groups the kinds of step that cost alike.
type Operator uint8

const (
	OpOther  Operator = iota
	OpScan            // of a stored table
	OpResume          // a scan of an earlier segment's result
	OpHash
	OpHashJoin
	OpJoin
	OpAggregate
	OpWindow
	OpSort
	OpLimit
	OpDistribute
	OpBroadcast
	OpInsert
	OpEnd // returns or deletes rows
)

func operatorOf(kind source.StepKind, stored bool) Operator {
	switch kind {
	case source.ScanStep:
		if stored {
			return OpScan
		}
		return OpResume
	case "hash":
		return OpHash
	case "hashjoin":
		return OpHashJoin
	case "merge", "mergejoin", "nestloop":
		return OpJoin
	case "aggregate", "unique":
		return OpAggregate
	case "window":
		return OpWindow
	case "sort", "sortlimit":
		return OpSort
	case "limit":
		return OpLimit
	case "distribute":
		return OpDistribute
	case "broadcast":
		return OpBroadcast
	case source.InsertStep:
		if stored {
			return OpInsert
		}
	case "return", source.DeleteStep:
		return OpEnd
	}
	return OpOther
}

// Heavy reports whether a step can cost much more than a pass over its rows.
func (op Operator) Heavy() bool { return op >= OpHashJoin && op <= OpSort }

// step is a step with the one that takes its rows, which makes a statement's steps a forest.
type Step struct {
	In, Out       int64
	Relation      graph.Relation
	Segment, Next int32
	Op            Operator
}

// Tree is a statement's steps.
type Tree struct {
	Elapsed   time.Duration
	Broadcast []graph.Relation
	Steps     []Step
	Segments  []time.Duration
	open      []int32
}

func (t *Tree) reset() { t.Steps, t.Segments = t.Steps[:0], t.Segments[:0] }

func (t *Tree) add(s *source.Step, relation graph.Relation, stored bool) {
	in := s.RowsIn
	if in == 0 { // not exported, or not reported for this kind of step
		in = s.RowsOut
	}
	t.Steps = append(t.Steps, Step{in, s.RowsOut, relation, int32(len(t.Segments) - 1), graph.None, operatorOf(s.Kind, stored)})
}

// link finds where each step's rows go, since the log does not say. Within a segment they go to the
// next step. A hash join takes the latest hash table not yet used, and the scan of an intermediate
// result the latest other result, preferring one of the same size. It also shrinks segments that
// overlap, so that together they last no longer than the statement ran.
func (t *Tree) link(running, elapsed time.Duration) {
	t.open = t.open[:0]
	for i := range t.Steps {
		s := &t.Steps[i]
		inputs := 0
		if i > 0 && t.Steps[i-1].Segment == s.Segment && s.Op != OpScan && s.Op != OpResume {
			t.Steps[i-1].Next, inputs = int32(i), 1
		} else if i > 0 && t.Steps[i-1].Op != OpEnd && t.Steps[i-1].Op != OpInsert {
			t.open = append(t.open, int32(i-1))
		}
		if s.Op == OpResume || s.Op == OpHashJoin || s.Op == OpJoin && inputs == 1 {
			t.feed(int32(i))
		}
	}
	var total time.Duration
	for _, d := range t.Segments {
		total += d
	}
	if limit := min(running, elapsed); total > limit {
		for i, d := range t.Segments {
			t.Segments[i] = time.Duration(float64(d) * float64(max(limit, 0)) / float64(total))
		}
	}
}

func (t *Tree) feed(to int32) {
	s, pick := &t.Steps[to], graph.None
	for i, from := range slices.Backward(t.open) {
		if (t.Steps[from].Op == OpHash) != (s.Op == OpHashJoin) {
			continue
		}
		if exact := s.Op == OpResume && t.Steps[from].Out == s.In; exact || pick == graph.None {
			if pick = i; exact || s.Op != OpResume {
				break
			}
		}
	}
	if pick != graph.None {
		t.Steps[t.open[pick]].Next = to
		t.open = slices.Delete(t.open, pick, pick+1)
	}
}

// BySegment yields the bounds of each segment's steps.
func BySegment(steps []Step) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from := 0
		for to := 1; to <= len(steps); to++ {
			if to == len(steps) || steps[to].Segment != steps[from].Segment {
				if !yield(from, to) {
					return
				}
				from = to
			}
		}
	}
}

// broadcasts reports whether scan i sends its rows straight to every node.
func (t *Tree) broadcasts(i int) bool {
	next := t.Steps[i].Next
	for next != graph.None && t.Steps[next].Op == OpOther {
		next = t.Steps[next].Next
	}
	return next != graph.None && t.Steps[next].Op == OpBroadcast
}

// RowsIn returns what a step took.
func RowsIn(s *source.Step) int64 { return cmp.Or(s.RowsIn, s.RowsOut) }

// Builder makes trees.
type Builder struct{}

// Build fills a tree.
func (Builder) Build(t *Tree, s *source.Statement, stored func(*source.Segment, *source.Step) graph.Relation) {
	t.reset()
	t.Elapsed, t.Broadcast = s.Elapsed, t.Broadcast[:0]
	for i := range s.Segments {
		segment := &s.Segments[i]
		t.Segments = append(t.Segments, segment.Duration)
		for j := range segment.Steps {
			step, id := &segment.Steps[j], graph.Relation(graph.None)
			isStored := step.Relation.Name != "" && !redshiftquirks.IsPlannerTable(step.Relation.Name)
			if isStored {
				id = stored(segment, step)
			}
			t.add(step, id, isStored)
		}
	}
	t.link(cmp.Or(s.Execution, s.Elapsed-s.Queued), s.Elapsed)
	for i, step := range t.Steps {
		if step.Relation != graph.None && t.broadcasts(i) {
			t.Broadcast = append(t.Broadcast, step.Relation)
		}
	}
}

// Pack writes the tree as numbers.
func (t *Tree) Pack(put func(...int64)) {
	put(int64(t.Elapsed), int64(len(t.Segments)), int64(len(t.Steps)))
	for _, d := range t.Segments {
		put(int64(d))
	}
	for _, s := range t.Steps {
		put(s.In, s.Out, int64(s.Relation), int64(s.Segment), int64(s.Next), int64(s.Op))
	}
}

// Unpack reads what Pack wrote.
func (t *Tree) Unpack(next func() int64) {
	t.Elapsed, t.Segments, t.Steps = time.Duration(next()), make([]time.Duration, next()), make([]Step, next())
	for i := range t.Segments {
		t.Segments[i] = time.Duration(next())
	}
	for i := range t.Steps {
		t.Steps[i] = Step{next(), next(), graph.Relation(next()), int32(next()), int32(next()), Operator(next())}
	}
}
