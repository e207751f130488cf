package lineage

import "slices"

// claimant is a view among those that share a set of steps.
type claimant struct {
	terminals []int32
	signature uint64
	budget    budget
	// plain marks a stored table that is read beside the views: it claims a scan and nothing more.
	plain bool
}

// budget is how many operators of each kind a view's SQL holds.
type budget struct{ joins, aggregates, windows, limits int32 }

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
	// sums holds the signature of the scans that feed each step.
	sums []uint64
}

// split returns each step's claimant, or a negative number. A view owns the scans of its terminals,
// and the joins, aggregates and windows that are fed by nothing else, as far as its SQL has them.
// Views that share a table are told apart by match, or else take its scans in turn, so no step is counted twice.
func (sp *splitter) split(steps []step, claimants []claimant) []int32 {
	sp.owners, sp.phased, sp.turns = sp.owners[:0], sp.phased[:0], sp.turns[:0]
	for range steps {
		sp.owners, sp.phased = append(sp.owners, unfed), append(sp.phased, 0)
	}
	owners := sp.owners
	if len(claimants) > 1 {
		sp.match(steps, claimants)
	}
	for i := range steps {
		s, owner := &steps[i], owners[i]
		if s.op == opScan && owner == unfed {
			owner = sp.claim(s.relation, claimants)
		} else if s.op != opScan && owner >= 0 && !claimants[owner].spend(s.op, sp.phased[i] == 2) {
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

// match gives a claimant the scans under a step that is fed by exactly the tables that its lineage
// would scan, as often as it would. Later steps go first, so that a wide view is not robbed by a narrow one.
func (sp *splitter) match(steps []step, claimants []claimant) {
	sp.sums = append(sp.sums[:0], make([]uint64, len(steps))...)
	for i, s := range steps {
		if s.op == opScan {
			sp.sums[i] += signatureOf(s.relation)
		}
		if s.next != none {
			sp.sums[s.next] += sp.sums[i]
		}
	}
	for i, s := range slices.Backward(steps) {
		if s.next != none && sp.owners[s.next] != unfed {
			sp.owners[i] = sp.owners[s.next]
			continue
		}
		for c := range claimants {
			if sp.sums[i] != 0 && claimants[c].signature == sp.sums[i] {
				if claimants[c].signature, sp.owners[i] = 0, int32(c); claimants[c].plain {
					sp.owners[i] = shared
				}
				break
			}
		}
	}
	for i, s := range steps {
		if s.op != opScan {
			sp.owners[i] = unfed
		}
	}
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
	var left *int32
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
