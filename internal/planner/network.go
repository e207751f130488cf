package planner

import (
	"slices"

	"github.com/matadvisor/matadvisor/materialization/plan"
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
	// place is that of the edge among the child's parents.
	place int
}

// load is what is asked of a node. The same fields hold the price of each.
type load struct {
	// seconds are those of computing it, and scans the whole scans that they make of its inputs.
	seconds, scans float64
	// ranges and searches count the reads by incremental runs of the rows that they then filter out. A range
	// is on the cursor, so that a table in that order skips them. A search is for a list of keys.
	ranges, searches float64
	// prints is the seconds of the fingerprints that sliced children take of a table, and would not if it were sliced too.
	prints float64
}

func (l load) at(price load) float64 {
	return l.seconds*price.seconds + l.scans*price.scans + l.ranges*price.ranges + l.searches*price.searches + l.prints*price.prints
}

func (l load) plus(other load) load {
	return load{l.seconds + other.seconds, min(l.scans+other.scans, maxReads), min(l.ranges+other.ranges, maxReads), min(l.searches+other.searches, maxReads), l.prints + other.prints}
}

// filtered keeps the part of a load, or of a price, that a stored table has.
func (l load) filtered() load { return load{ranges: l.ranges, searches: l.searches, prints: l.prints} }

// option is one way to change a node.
type option struct {
	kind plan.Kind
	// computed is what the node computes after the change, and fixed what it then costs besides.
	computed load
	fixed    float64
	// spared is what it saves of its tests.
	spared float64
	// extra is what it asks of each parent on top of that. It may be nil.
	extra []load
	// stored is the price of reading the node after the change.
	stored load
}

type node struct {
	parents, children []edge
	// view marks one that passes flow on. One that folds is computed whole for each filtered read.
	view, folds bool
	whole       load
	// own is what statements ask of a view directly, or a table's builds. stored is the price of reading a table as it is.
	own, stored load
	options     []option
	// chosen is a place in options, or unchanged.
	chosen int

	// in is own plus what children pass up, and unit the price of that while the node is unchanged.
	in, unit load
	mark     int
}

const unchanged = -1

func (n *node) isStored() bool { return !n.view || n.chosen != unchanged }

// price is what a child pays for what it asks of the node.
func (n *node) price() load {
	if n.chosen != unchanged {
		return n.options[n.chosen].stored
	}
	if n.view {
		return n.unit
	}
	return n.stored
}

// asks is what the node passes up to one of its parents.
func (n *node) asks(e edge) (out load) {
	switch filtered := n.in.ranges + n.in.searches; {
	case n.chosen != unchanged:
		out = n.options[n.chosen].computed
	case !n.view:
		out = n.own
	case n.folds:
		out = load{seconds: n.in.seconds + filtered*n.whole.seconds, scans: n.in.scans + filtered}
	default:
		out = n.in
	}
	out.seconds *= e.share
	if n.chosen != unchanged && n.options[n.chosen].extra != nil {
		out = out.plus(n.options[n.chosen].extra[e.place])
	}
	return out
}

// builds is what a node's own runs would cost under an option.
func (w network) builds(i int, o *option) float64 {
	seconds := o.computed.at(w[i].unit) + o.fixed
	for place, extra := range o.extra {
		seconds += extra.at(w[w[i].parents[place].node].price())
	}
	return seconds
}

// cost is that of a node and of all that it is asked, under one of its options.
func (w network) cost(i, choice int) float64 {
	n := &w[i]
	if choice == unchanged {
		return n.in.at(n.unit)
	}
	return w.builds(i, &n.options[choice]) + n.in.at(n.options[choice].stored) - n.options[choice].spared
}

// move switches a node to one of its options, or back.
type move struct{ node, choice int }

// gain is what a move would save now.
func (w network) gain(m move) float64 {
	return w.cost(m.node, w[m.node].chosen) - w.cost(m.node, m.choice)
}

func (w network) updateUnit(i int) {
	n, unit := &w[i], load{seconds: 1}
	for _, e := range n.parents {
		price := w[e.node].price()
		price.seconds = e.share * (price.seconds - 1)
		unit = unit.plus(price)
	}
	switch {
	case !n.view:
		unit.ranges, unit.searches = n.stored.ranges, n.stored.searches
	case n.folds:
		unit.ranges = n.whole.at(unit)
		unit.searches = unit.ranges
	}
	unit.prints = n.stored.prints
	n.unit = unit
}

func (w network) updateIn(i int) {
	in := w[i].own
	for _, e := range w[i].children {
		out := w[e.node].asks(e)
		if !w[i].view {
			out = out.filtered() // the child's own seconds hold its whole scans of a table
		}
		in = in.plus(out)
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
