package work

import (
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// claimant is a view among those that share a set of steps.
type claimant struct {
	terminals []graph.Relation
	signature uint64
	budget    budget
	// isStored marks a table that is read beside the views: it claims a scan and nothing more.
	isStored bool
	// isOpaque marks one that reads a late-binding view, and so may scan any table.
	isOpaque bool
	// callsDearly marks a view that calls a function which costs far more than a scan.
	callsDearly bool
}

// budget is how many operators of each kind some SQL holds.
type budget struct{ joins, aggregates, windows, limits int32 }

var unlimited = budget{joins: graph.ManyOperators, aggregates: graph.ManyOperators, windows: graph.ManyOperators}

func budgetOf(w *graph.Workload) budget {
	return budget{int32(w.Joins), int32(w.Aggregates), int32(w.Windows), int32(w.Limits)}
}

func claimantOf(v *graph.Vertex) claimant {
	c := claimant{terminals: v.Scans, signature: v.Signature, isStored: !v.IsInlined, isOpaque: v.IsOpaque}
	if v.IsInlined {
		c.budget = budgetOf(&v.Work)
		c.callsDearly = v.Work.DearCalls > 0
	}
	return c
}

// concede lifts the views' limit on each kind of operator that their reader's SQL lacks. The planner
// may use more steps than the SQL suggests, and those cannot be the reader's.
func concede(claimants []claimant, reader budget) {
	for i := range claimants {
		b := &claimants[i].budget
		if reader.joins <= 0 {
			b.joins = graph.ManyOperators
		}
		if reader.joins <= 0 && reader.aggregates == 0 { // a join on a subquery may group it
			b.aggregates = graph.ManyOperators
		}
		if reader.windows == 0 {
			b.windows = graph.ManyOperators
		}
	}
}

// spend reports whether a step that only this view feeds is its own.
func (b *budget) spend(op steps.Operator) bool {
	var left *int32
	switch op {
	case steps.Join:
		left = &b.joins
	case steps.Aggregate:
		left = &b.aggregates
	case steps.Window:
		left = &b.windows
	case steps.Limit:
		left = &b.limits
	default:
		return op != steps.Insert && op != steps.Delete
	}
	*left--
	return *left >= 0
}

// owner is a place among the claimants, or one of these.
type owner int32

const (
	reader owner = -1 // the step is not a view's
	unfed  owner = -2 // no stored table's rows have reached it
)

// splitter tells the steps of views from those of their reader. Its zero value is ready.
type splitter struct {
	steps     []steps.Step
	claimants []claimant
	owners    []owner
	// turns holds the claimant that last took a scan of each table.
	turns []turn
	// sums holds the signature of the scans that feed each step.
	sums []uint64
	// guessed says that a scan went to a view which is not known to read its table.
	guessed bool
}

type turn struct {
	table graph.Relation
	taker owner
}

// split returns each step's owner. A view owns the scans of its terminals, and the joins, aggregates
// and windows that are fed by nothing else, as far as its SQL has them. It spends the claimants' budgets.
func (sp *splitter) split(list []steps.Step, claimants []claimant) []owner {
	sp.steps, sp.claimants, sp.guessed = list, claimants, false
	sp.owners, sp.turns, sp.sums = sp.owners[:0], sp.turns[:0], sp.sums[:0]
	for range list {
		sp.owners = append(sp.owners, unfed)
	}
	if len(claimants) > 1 {
		sp.matchSignatures()
	}
	for i := range list {
		sp.owners[i] = sp.ownerOf(i)
		sp.passOn(i)
	}
	sp.giveBackEnds()
	return sp.owners
}

func (sp *splitter) ownerOf(i int) owner {
	s, fedBy := &sp.steps[i], sp.owners[i]
	switch {
	case s.Op == steps.Scan && fedBy == unfed:
		return sp.claim(s.Relation)
	case s.Origin != graph.None:
		return sp.owners[s.Origin]
	case fedBy >= 0 && !sp.claimants[fedBy].budget.spend(s.Op):
		return reader
	}
	return fedBy
}

// passOn tells the next step who feeds it. One that two owners feed is the reader's.
func (sp *splitter) passOn(i int) {
	from, next := sp.owners[i], sp.steps[i].Next
	switch {
	case next == graph.None || from == unfed:
	case sp.owners[next] == unfed:
		sp.owners[next] = from
	case sp.owners[next] != from:
		sp.owners[next] = reader
	}
}

// giveBackEnds returns to the reader the last steps of a view that only prepare its rows.
func (sp *splitter) giveBackEnds() {
	for i, s := range slices.Backward(sp.steps) {
		prepares := s.Op == steps.Hash || s.Op == steps.Sort || s.Op == steps.Resume || s.Op == steps.Return
		isLast := s.Next == graph.None || sp.owners[s.Next] != sp.owners[i]
		if sp.owners[i] >= 0 && prepares && isLast {
			sp.owners[i] = reader
		}
	}
}

// matchSignatures gives a claimant the scans under a step that is fed by exactly the tables that its lineage
// would scan, as often as it would. Later steps go first, so that a wide view is not robbed by a narrow one.
func (sp *splitter) matchSignatures() {
	sp.sums = append(sp.sums, make([]uint64, len(sp.steps))...)
	for i, s := range sp.steps {
		if s.Op == steps.Scan {
			sp.sums[i] += s.Relation.Signature()
		}
		if s.Next != graph.None {
			sp.sums[s.Next] += sp.sums[i]
		}
	}
	for i, s := range slices.Backward(sp.steps) {
		if s.Next != graph.None && sp.owners[s.Next] != unfed {
			sp.owners[i] = sp.owners[s.Next]
		} else {
			sp.owners[i] = sp.takeSignature(sp.sums[i])
		}
	}
	for i, s := range sp.steps {
		if s.Op != steps.Scan {
			sp.owners[i] = unfed
		}
	}
}

// takeSignature finds the claimant that has a signature. Each is found once.
func (sp *splitter) takeSignature(sum uint64) owner {
	for i := range sp.claimants {
		if c := &sp.claimants[i]; sum != 0 && c.signature == sum {
			c.signature = 0
			return sp.ownerAt(i)
		}
	}
	return unfed
}

func (sp *splitter) ownerAt(claimant int) owner {
	if sp.claimants[claimant].isStored {
		return reader
	}
	return owner(claimant)
}

// claim gives out the scans of a table in turn among those that read it, so that none is counted twice.
func (sp *splitter) claim(table graph.Relation) owner {
	at := slices.IndexFunc(sp.turns, func(t turn) bool { return t.table == table })
	if at < 0 {
		at = len(sp.turns)
		sp.turns = append(sp.turns, turn{table, reader})
	}
	for offset := range sp.claimants {
		i := (int(sp.turns[at].taker) + 1 + offset) % len(sp.claimants)
		if _, reads := slices.BinarySearch(sp.claimants[i].terminals, table); reads {
			sp.turns[at].taker = owner(i)
			return sp.ownerAt(i)
		}
	}
	if i := slices.IndexFunc(sp.claimants, func(c claimant) bool { return c.isOpaque }); i >= 0 {
		sp.guessed = true
		return sp.ownerAt(i)
	}
	return reader
}
