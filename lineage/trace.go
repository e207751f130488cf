package lineage

import (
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

func (t *trace) clone() trace {
	return trace{steps: slices.Clone(t.steps), segments: slices.Clone(t.segments)}
}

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

// broadcasts reports whether scan i sends its rows straight to every node.
func (t *trace) broadcasts(i int) bool {
	next := t.steps[i].next
	for next != none && t.steps[next].op == opOther {
		next = t.steps[next].next
	}
	return next != none && t.steps[next].op == opBroadcast
}

// claimant is a view among those that share a set of steps.
type claimant struct {
	terminals []int32
	// budget is how many operators of each kind its SQL holds.
	budget workload
	// plain marks a stored table that is read beside the views: it claims a scan and nothing more.
	plain bool
}

const (
	unfed  = -2 // no rows have reached the step
	shared = -1 // the step is the reader's
)

// splitter tells the steps of views from those of their reader. Its zero value is ready.
type splitter struct {
	owners []int32
	// phased marks the steps after an aggregate, whose next aggregate may only be its final phase.
	phased []uint8
	turns  [][2]int32
}

// split returns each step's claimant, or a negative number. A view owns the scans of its terminals,
// and the joins, aggregates and windows that are fed by nothing else, as far as its SQL has them.
// Views that share a table take its scans in turn, so no step is counted twice.
func (sp *splitter) split(steps []step, claimants []claimant) []int32 {
	sp.owners, sp.phased, sp.turns = sp.owners[:0], sp.phased[:0], sp.turns[:0]
	for range steps {
		sp.owners, sp.phased = append(sp.owners, unfed), append(sp.phased, 0)
	}
	owners := sp.owners
	for i := range steps {
		s, owner := &steps[i], owners[i]
		if s.op == opScan {
			owner = sp.claim(s.relation, claimants)
		} else if owner >= 0 && !claimants[owner].spend(s.op, sp.phased[i] == 2) {
			owner = shared
		}
		if owners[i] = owner; s.next == none || owner == unfed {
			continue
		}
		if next := &owners[s.next]; *next == unfed {
			*next = owner
		} else if *next != owner {
			*next = shared
		}
		switch {
		case s.op == opAggregate:
			sp.phased[s.next] = 1
		case s.op == opDistribute && sp.phased[i] == 1:
			sp.phased[s.next] = 2
		case !s.op.heavy():
			sp.phased[s.next] = sp.phased[i]
		}
	}
	// A hash, sort or move at the end prepares the rows for the reader.
	for i, s := range slices.Backward(steps) {
		ends := s.op == opScan || s.op == opLimit || s.op.heavy() && s.op != opSort
		if owners[i] >= 0 && !ends && (s.next == none || owners[s.next] != owners[i]) {
			owners[i] = shared
		}
	}
	return owners
}

func (sp *splitter) claim(relation int32, claimants []claimant) int32 {
	at := slices.IndexFunc(sp.turns, func(t [2]int32) bool { return t[0] == relation })
	if at < 0 {
		at, sp.turns = len(sp.turns), append(sp.turns, [2]int32{relation, none})
	}
	for offset := range claimants {
		i := (int(sp.turns[at][1]) + 1 + offset) % len(claimants)
		if _, ok := slices.BinarySearch(claimants[i].terminals, relation); ok {
			if sp.turns[at][1] = int32(i); claimants[i].plain {
				break
			}
			return int32(i)
		}
	}
	return shared
}

func (c *claimant) spend(op operator, finalPhase bool) bool {
	var left *int
	switch op {
	case opHashJoin, opJoin:
		left = &c.budget.joins
	case opAggregate:
		if left = &c.budget.aggregates; finalPhase {
			return true
		}
	case opWindow:
		left = &c.budget.windows
	case opLimit:
		left = &c.budget.limits
	default:
		return op != opInsert && op != opEnd
	}
	*left--
	return *left >= 0
}
