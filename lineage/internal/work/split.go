package work

import (
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	tree "github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// claimant is a view among those that share a set of steps.
type claimant struct {
	terminals []graph.Relation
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
func (sp *splitter) split(steps []tree.Step, claimants []claimant) []int32 {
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
		if s.Op == tree.OpScan && owner == unfed {
			owner = sp.claim(s.Relation, claimants)
		} else if s.Op != tree.OpScan && owner >= 0 && !claimants[owner].spend(s.Op, sp.phased[i] == 2) {
			owner = shared
		}
		if owners[i] = owner; s.Next == graph.None || owner == unfed {
			continue
		}
		if next := &owners[s.Next]; *next == unfed {
			*next = owner
		} else if *next != owner {
			*next = shared
		}
		switch {
		case s.Op == tree.OpAggregate:
			sp.phased[s.Next] = 1
		case s.Op == tree.OpDistribute && sp.phased[i] == 1:
			sp.phased[s.Next] = 2
		case !s.Op.Heavy():
			sp.phased[s.Next] = sp.phased[i]
		}
	}
	// A hash, sort or move at the end prepares the rows for the reader.
	for i, s := range slices.Backward(steps) {
		ends := s.Op == tree.OpScan || s.Op == tree.OpLimit || s.Op.Heavy() && s.Op != tree.OpSort
		if owners[i] >= 0 && !ends && (s.Next == graph.None || owners[s.Next] != owners[i]) {
			owners[i] = shared
		}
	}
	return owners
}

// match gives a claimant the scans under a step that is fed by exactly the tables that its lineage
// would scan, as often as it would. Later steps go first, so that a wide view is not robbed by a narrow one.
func (sp *splitter) match(steps []tree.Step, claimants []claimant) {
	sp.sums = append(sp.sums[:0], make([]uint64, len(steps))...)
	for i, s := range steps {
		if s.Op == tree.OpScan {
			sp.sums[i] += s.Relation.Signature()
		}
		if s.Next != graph.None {
			sp.sums[s.Next] += sp.sums[i]
		}
	}
	for i, s := range slices.Backward(steps) {
		if s.Next != graph.None && sp.owners[s.Next] != unfed {
			sp.owners[i] = sp.owners[s.Next]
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
		if s.Op != tree.OpScan {
			sp.owners[i] = unfed
		}
	}
}

func (sp *splitter) claim(relation graph.Relation, claimants []claimant) int32 {
	at := slices.IndexFunc(sp.turns, func(t [2]int32) bool { return t[0] == int32(relation) })
	if at < 0 {
		at, sp.turns = len(sp.turns), append(sp.turns, [2]int32{int32(relation), graph.None})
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

func (c *claimant) spend(op tree.Operator, finalPhase bool) bool {
	var left *int32
	switch op {
	case tree.OpHashJoin, tree.OpJoin:
		left = &c.budget.joins
	case tree.OpAggregate:
		if left = &c.budget.aggregates; finalPhase {
			return true
		}
	case tree.OpWindow:
		left = &c.budget.windows
	case tree.OpLimit:
		left = &c.budget.limits
	default:
		return op != tree.OpInsert && op != tree.OpEnd
	}
	*left--
	return *left >= 0
}
