// Package steps reads the steps of one statement as a tree of the work that it did.
//
// Redshift can list the same work in many ways. The tree leaves out whatever only carries rows or
// counts them, so that those listings come out alike.
package steps

import (
	"iter"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
)

// Operator groups the kinds of step that cost alike.
type Operator uint8

// The operators.
const (
	Idle   Operator = iota // samples a planner's table for statistics
	Scan                   // reads a stored table
	Resume                 // reads what an earlier stream left
	Hash
	Join
	Aggregate
	Regroup // merges the groups that each slice made
	Window
	Sort
	Limit
	Insert
	Delete
	Return
)

// IsHeavy reports whether a step can cost much more than a pass over its rows.
func (op Operator) IsHeavy() bool {
	return op == Join || op == Aggregate || op == Regroup || op == Window || op == Sort
}

// Place is an index into a list of steps, or graph.None.
type Place int32

// Step is an operator with the rows that it took and gave.
type Step struct {
	In, Out int64
	// Relation is set on a Scan of a table that the graph knows.
	Relation graph.Relation
	Stream   int32
	// Next takes the step's rows. It is always a later step.
	Next Place
	// Origin is set on a Resume that reads a result which another step also takes. It made that result.
	Origin Place
	Op     Operator
}

// Tree is the work of one statement.
type Tree struct {
	Steps []Step
	// Streams shares out the statement's execution time. Each has at least one step, and its steps are adjacent.
	Streams []time.Duration
	// Overhead is the time that went neither to execution nor to a wait.
	Overhead time.Duration
	// Broadcast lists the tables that were sent, as scanned, to every node.
	Broadcast []graph.Relation
	// IsDoubtful says that a link was guessed, or that the segments' times are far from the statement's.
	IsDoubtful bool
}

// clear empties the tree, and keeps its memory.
func (t *Tree) clear() {
	t.Steps, t.Streams, t.Broadcast = t.Steps[:0], t.Streams[:0], t.Broadcast[:0]
	t.Overhead, t.IsDoubtful = 0, false
}

// ByStream yields the bounds of each stream's steps.
func ByStream(steps []Step) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from := 0
		for to := 1; to <= len(steps); to++ {
			if to < len(steps) && steps[to].Stream == steps[from].Stream {
				continue
			}
			if !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// Count returns how many steps have an operator.
func Count(steps []Step, op Operator) (n int) {
	for i := range steps {
		if steps[i].Op == op {
			n++
		}
	}
	return n
}

// ExpectAggregates corrects the tree by the number of aggregates in the statement's SQL. If it shows
// fewer, those that looked like a second phase and cut the rows most are aggregates of their own.
func (t *Tree) ExpectAggregates(inSQL int) {
	for missing := inSQL - Count(t.Steps, Aggregate); missing > 0; missing-- {
		var likeliest *Step
		mostCut := 1.0
		for i := range t.Steps {
			s := &t.Steps[i]
			if cut := float64(s.In) / float64(max(s.Out, 1)); s.Op == Regroup && cut > mostCut {
				likeliest, mostCut = s, cut
			}
		}
		if likeliest == nil {
			return
		}
		likeliest.Op = Aggregate
	}
}

// Pack writes the tree, less its broadcasts, as numbers.
func (t *Tree) Pack(put func(...int64)) {
	var doubt int64
	if t.IsDoubtful {
		doubt = 1
	}
	put(doubt, int64(t.Overhead), int64(len(t.Streams)), int64(len(t.Steps)))
	for _, d := range t.Streams {
		put(int64(d))
	}
	for _, s := range t.Steps {
		put(s.In, s.Out, int64(s.Relation), int64(s.Stream), int64(s.Next), int64(s.Origin), int64(s.Op))
	}
}

// Unpack reads what Pack wrote.
func (t *Tree) Unpack(next func() int64) {
	t.IsDoubtful = next() == 1
	t.Overhead = time.Duration(next())
	t.Streams = make([]time.Duration, next())
	t.Steps = make([]Step, next())
	for i := range t.Streams {
		t.Streams[i] = time.Duration(next())
	}
	for i := range t.Steps {
		t.Steps[i] = Step{next(), next(), graph.Relation(next()), int32(next()), Place(next()), Place(next()), Operator(next())}
	}
}
