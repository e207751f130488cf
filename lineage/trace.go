package lineage

import (
	"iter"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// operator groups the kinds of step that cost alike.
type operator uint8

const (
	opOther  operator = iota
	opScan            // of a stored table
	opResume          // a scan of an earlier segment's result
	opHash
	opHashJoin
	opJoin
	opAggregate
	opWindow
	opSort
	opLimit
	opDistribute
	opBroadcast
	opInsert
	opEnd // returns or deletes rows
)

func operatorOf(kind source.StepKind, stored bool) operator {
	switch kind {
	case source.ScanStep:
		if stored {
			return opScan
		}
		return opResume
	case "hash":
		return opHash
	case "hashjoin":
		return opHashJoin
	case "merge", "mergejoin", "nestloop":
		return opJoin
	case "aggregate", "unique":
		return opAggregate
	case "window":
		return opWindow
	case "sort", "sortlimit":
		return opSort
	case "limit":
		return opLimit
	case "distribute":
		return opDistribute
	case "broadcast":
		return opBroadcast
	case source.InsertStep:
		if stored {
			return opInsert
		}
	case "return", source.DeleteStep:
		return opEnd
	}
	return opOther
}

// heavy reports whether a step can cost much more than a pass over its rows.
func (op operator) heavy() bool { return op >= opHashJoin && op <= opSort }

// step is a step with the one that takes its rows, which makes a statement's steps a forest.
type step struct {
	in, out                 int64
	relation, segment, next int32
	op                      operator
}

// trace is a statement's steps.
type trace struct {
	steps    []step
	segments []time.Duration
	open     []int32
}

func (t *trace) reset() { t.steps, t.segments = t.steps[:0], t.segments[:0] }

func (t *trace) add(s *source.Step, relation int32, stored bool) {
	in := s.RowsIn
	if in == 0 { // not exported, or not reported for this kind of step
		in = s.RowsOut
	}
	t.steps = append(t.steps, step{in, s.RowsOut, relation, int32(len(t.segments) - 1), none, operatorOf(s.Kind, stored)})
}

// link finds where each step's rows go, since the log does not say. Within a segment they go to the
// next step. A hash join takes the latest hash table not yet used, and the scan of an intermediate
// result the latest other result, preferring one of the same size. It also shrinks segments that
// overlap, so that together they last no longer than the statement ran.
func (t *trace) link(running, elapsed time.Duration) {
	t.open = t.open[:0]
	for i := range t.steps {
		s := &t.steps[i]
		inputs := 0
		if i > 0 && t.steps[i-1].segment == s.segment && s.op != opScan && s.op != opResume {
			t.steps[i-1].next, inputs = int32(i), 1
		} else if i > 0 && t.steps[i-1].op != opEnd && t.steps[i-1].op != opInsert {
			t.open = append(t.open, int32(i-1))
		}
		if s.op == opResume || s.op == opHashJoin || s.op == opJoin && inputs == 1 {
			t.feed(int32(i))
		}
	}
	var total time.Duration
	for _, d := range t.segments {
		total += d
	}
	if limit := min(running, elapsed); total > limit {
		for i, d := range t.segments {
			t.segments[i] = time.Duration(float64(d) * float64(max(limit, 0)) / float64(total))
		}
	}
}

func (t *trace) feed(to int32) {
	s, pick := &t.steps[to], none
	for i, from := range slices.Backward(t.open) {
		if (t.steps[from].op == opHash) != (s.op == opHashJoin) {
			continue
		}
		if exact := s.op == opResume && t.steps[from].out == s.in; exact || pick == none {
			if pick = i; exact || s.op != opResume {
				break
			}
		}
	}
	if pick != none {
		t.steps[t.open[pick]].next = to
		t.open = slices.Delete(t.open, pick, pick+1)
	}
}

// bySegment yields the bounds of each segment's steps.
func bySegment(steps []step) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from := 0
		for to := 1; to <= len(steps); to++ {
			if to == len(steps) || steps[to].segment != steps[from].segment {
				if !yield(from, to) {
					return
				}
				from = to
			}
		}
	}
}

// broadcasts reports whether scan i sends its rows straight to every node.
func (t *trace) broadcasts(i int) bool {
	next := t.steps[i].next
	for next != none && t.steps[next].op == opOther {
		next = t.steps[next].next
	}
	return next != none && t.steps[next].op == opBroadcast
}
