package plan

import (
	"context"
	"slices"
)

// maxReads keeps a count of paths finite in a very deep ladder of diamonds.
const maxReads = 1e15

// network prices a set of changes. Time flows from statements into the views that they compute, and
// from each view into its parents by measured shares. A view made a table stops the flow, and starts
// one of its own for its builds. As flow is conserved, no second is saved twice.
//
// Nodes are in the graph's order, parents first. All figures are for one day.
type network []node

type edge struct {
	node  int
	share float64
}

// load is seconds of computing a node, and the number of whole scans that they make of its inputs.
type load struct{ seconds, scans float64 }

type node struct {
	parents, children []edge
	// view marks one that passes flow on, and choosable one whose change the search may pick.
	view, choosable, chosen bool
	// own is what statements ask of a view directly, or a table's builds. changed is what the node
	// computes after its change, and fixed what it then costs besides.
	own, changed load
	fixed        float64
	// stored is what a second and a scan of the node cost once it is a table.
	stored load

	// in is own plus what children pass up. unit is what a second and a scan of computing it now cost.
	in, unit load
	mark     int
}

func (l load) at(price load) float64 { return l.seconds*price.seconds + l.scans*price.scans }

func (n *node) out() load {
	if n.chosen {
		return n.changed
	}
	return n.in
}

func (n *node) price() load {
	if n.chosen {
		return n.stored
	}
	return n.unit
}

// gain is what switching the node's change on, or off, would save now.
func (n *node) gain() float64 {
	saving := n.in.at(n.unit) - n.changed.at(n.unit) - n.in.at(n.stored) - n.fixed
	if n.chosen {
		return -saving
	}
	return saving
}

func (w network) updateUnit(i int) {
	unit := load{seconds: 1}
	for _, e := range w[i].parents {
		p := w[e.node].price()
		unit.seconds, unit.scans = unit.seconds+e.share*(p.seconds-1), min(unit.scans+p.scans, maxReads)
	}
	w[i].unit = unit
}

func (w network) updateIn(i int) {
	in := w[i].own
	for _, e := range w[i].children {
		out := w[e.node].out()
		in.seconds, in.scans = in.seconds+e.share*out.seconds, min(in.scans+out.scans, maxReads)
	}
	w[i].in = in
}

func (w network) refresh() {
	for i := range w {
		w.updateUnit(i)
	}
	for i := range slices.Backward(w) {
		w.updateIn(i)
	}
}

// search holds a network while changes are switched.
type search struct {
	network
	// threshold is what each change must save to be worth making.
	threshold float64
	stamp     int
	queue     []int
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
		if next > 0 && n.chosen {
			continue
		}
		edges := n.children
		if up {
			edges = n.parents
		}
		for _, e := range edges {
			if m := &s.network[e.node]; m.mark != s.stamp {
				m.mark, s.queue = s.stamp, append(s.queue, e.node)
			}
		}
	}
	s.visits += len(s.queue)
	slices.Sort(s.queue[1:])
	s.touched = append(s.touched, s.queue...)
	return s.queue[1:]
}

// toggle switches one change, and re-prices what it affects.
func (s *search) toggle(i int) {
	s.network[i].chosen = !s.network[i].chosen
	for _, j := range s.reach(i, false) {
		s.updateUnit(j)
	}
	for _, j := range slices.Backward(s.reach(i, true)) {
		s.updateIn(j)
	}
}

// merit is a node's gain net of the threshold.
func (s *search) merit(i int) float64 {
	if s.network[i].chosen {
		return s.network[i].gain() + s.threshold
	}
	return s.network[i].gain() - s.threshold
}

// noise is the least gain, in seconds a day, that is not rounding.
const noise = 1e-6

// best returns the most worthwhile switch among some nodes, or -1.
func (s *search) best(among []int, except int) int {
	best, most := -1, noise
	for _, i := range among {
		if s.network[i].choosable && i != except {
			if merit := s.merit(i); merit > most {
				best, most = i, merit
			}
		}
	}
	return best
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
		if s.network[i].choosable {
			all = append(all, i)
		}
	}
	s.climb(ctx, all)
	limit := s.visits + maxVisits*max(len(s.network), minNodes)
	for range maxRounds {
		improved := false
		for _, i := range all {
			if ctx.Err() == nil && s.visits < limit && s.force(i) {
				improved = true
			}
		}
		if !improved {
			return
		}
		s.climb(ctx, all)
	}
}

// climb makes the best switch for as long as one pays.
func (s *search) climb(ctx context.Context, among []int) {
	for range 4 * len(among) {
		i := s.best(among, -1)
		if i < 0 || ctx.Err() != nil {
			return
		}
		s.touched = s.touched[:0]
		s.toggle(i)
	}
}

func (s *search) force(first int) bool {
	// A view that would save nothing even if its builds were free cannot be part of a better set.
	if n := &s.network[first]; !n.chosen && n.in.at(n.unit) <= n.in.at(n.stored) {
		return false
	}
	s.touched = s.touched[:0]
	var switched []int
	total := 0.0
	for i := first; i >= 0 && len(switched) <= maxFollowUps; i = s.best(s.touched, first) {
		total, switched = total+s.merit(i), append(switched, i)
		s.toggle(i)
	}
	if total > noise {
		return true
	}
	for _, i := range slices.Backward(switched) {
		s.toggle(i)
	}
	return false
}

// order switches a set of changes on in an unchanged network, the greatest saving first.
func (s *search) order(ctx context.Context, set []int) (ordered []int) {
	for set = slices.Clone(set); len(set) > 0 && ctx.Err() == nil; {
		best, most := 0, s.network[set[0]].gain()
		for at, i := range set {
			if gain := s.network[i].gain(); gain > most {
				best, most = at, gain
			}
		}
		s.touched, ordered = s.touched[:0], append(ordered, set[best])
		s.toggle(set[best])
		set = slices.Delete(set, best, best+1)
	}
	return ordered
}
