package planner

import (
	"context"
	"slices"
)

// search holds a network while changes are switched.
type search struct {
	network
	// threshold is what each change must save to be worth making.
	threshold float64
	// allows says which moves may be made. The one that undoes a change is asked about too.
	allows func(move) bool
	stamp  int
	queue  []int
	// touched lists the nodes whose gain may have moved since it was last cleared.
	touched []int
	// visits counts the nodes that switches have re-priced.
	visits int
}

// reach returns, in order, the nodes that a change of node i affects along some edges.
func (s *search) reach(i int, up bool) []int {
	s.stamp++
	s.queue = append(s.queue[:0], i)
	for next := 0; next < len(s.queue); next++ {
		n := &s.network[s.queue[next]]
		if next > 0 && n.isStored() {
			continue
		}
		edges := n.children
		if up {
			edges = n.parents
		}
		for _, e := range edges {
			if m := &s.network[e.node]; m.mark != s.stamp {
				m.mark = s.stamp
				s.queue = append(s.queue, e.node)
			}
		}
	}
	s.visits += len(s.queue)
	slices.Sort(s.queue[1:])
	s.touched = append(s.touched, s.queue...)
	return s.queue[1:]
}

// make makes a move, re-prices what it affects, and returns the move that undoes it.
func (s *search) make(m move) (undo move) {
	undo = move{m.node, s.network[m.node].chosen}
	s.network[m.node].chosen = m.choice
	for _, j := range s.reach(m.node, false) {
		s.updateUnit(j)
	}
	for _, j := range slices.Backward(s.reach(m.node, true)) {
		s.updateIn(j)
	}
	return undo
}

// merit is a move's gain net of the threshold. A node's later options are more to maintain than its
// first, so each must save that much again.
func (s *search) merit(m move) float64 {
	return s.gain(m) - s.threshold*float64(m.choice-s.network[m.node].chosen)
}

// noise is the least gain, in seconds a day, that is not rounding.
const noise = 1e-6

// moves calls a function for each move that is allowed of a node.
func (s *search) moves(i int, visit func(move)) {
	for choice := unchanged; choice < len(s.network[i].options); choice++ {
		if m := (move{i, choice}); choice != s.network[i].chosen && s.allows(m) {
			visit(m)
		}
	}
}

// best returns the most worthwhile move among some nodes, if any pays.
func (s *search) best(among []int, except int) (best move, found bool) {
	most := noise
	for _, i := range among {
		if i == except {
			continue
		}
		s.moves(i, func(m move) {
			if merit := s.merit(m); merit > most {
				best, most, found = m, merit, true
			}
		})
	}
	return best, found
}

// Bounds on the search: its rounds, and the switches that may follow a forced one.
const maxRounds, maxFollowUps = 4, 8

// Forced switches stop at this many visits for each node, counting a small project as minNodes. In a chain
// thousands of views long, each would re-price them all.
const maxVisits, minNodes = 500, 5000

// choose picks greedily, then tries to leave that local best: it forces each switch in turn, lets
// the neighbours adjust, and keeps the result if it saves more.
func (s *search) choose(ctx context.Context) {
	var all []int
	for i := range s.network {
		s.moves(i, func(move) { all = append(all, i) })
	}
	all = slices.Compact(all)
	s.climb(ctx, all)
	limit := s.visits + maxVisits*max(len(s.network), minNodes)
	for range maxRounds {
		improved := false
		for _, i := range all {
			s.moves(i, func(m move) {
				if ctx.Err() == nil && s.visits < limit && s.force(m) {
					improved = true
				}
			})
		}
		if !improved {
			return
		}
		s.climb(ctx, all)
	}
}

// climb makes the best move for as long as one pays.
func (s *search) climb(ctx context.Context, among []int) {
	for range 4 * len(among) {
		m, found := s.best(among, -1)
		if !found || ctx.Err() != nil {
			return
		}
		s.touched = s.touched[:0]
		s.make(m)
	}
}

func (s *search) force(first move) bool {
	// A view that would save nothing even if its builds were free cannot be part of a better set.
	if n := &s.network[first.node]; n.chosen == unchanged && n.in.at(n.unit) <= n.in.at(n.options[first.choice].stored) {
		return false
	}
	s.touched = s.touched[:0]
	var undo []move
	total := 0.0
	for m, found := first, true; found && len(undo) <= maxFollowUps; m, found = s.best(s.touched, first.node) {
		total += s.merit(m)
		undo = append(undo, s.make(m))
	}
	if total > noise {
		return true
	}
	for _, m := range slices.Backward(undo) {
		s.make(m)
	}
	return false
}

// chosen lists the changes that have been made.
func (s *search) chosen() (set []move) {
	for i := range s.network {
		if choice := s.network[i].chosen; choice != unchanged {
			set = append(set, move{i, choice})
		}
	}
	return set
}

// order makes a set of changes, the greatest saving first.
func (s *search) order(ctx context.Context, set []move) (ordered []move) {
	for set = slices.Clone(set); len(set) > 0 && ctx.Err() == nil; {
		best, most := 0, s.gain(set[0])
		for at, m := range set {
			if gain := s.gain(m); gain > most {
				best, most = at, gain
			}
		}
		s.touched = s.touched[:0]
		s.make(set[best])
		ordered = append(ordered, set[best])
		set = slices.Delete(set, best, best+1)
	}
	return ordered
}
