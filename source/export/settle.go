package export

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// historyIndex keeps one row of each statement, and finds reused ids and the period covered.
type historyIndex struct {
	// dropped lists, by block, the rows that repeat another or are not the user's.
	dropped map[int32][]int32
	// reused holds the ids that several statements share.
	reused    map[int64][]sysview.Span
	isInOrder bool

	rhythm     sysview.Rhythm
	twins      sysview.Twins
	sample     sample[sysview.Span]
	rows       map[string]int
	users      []int64
	warehouses []string
	// copyBegins is the earliest start of a row that repeats an earlier one, or 0.
	copyBegins int64
	// group holds the rows of the current query id.
	group []entry
}

func newHistoryIndex() *historyIndex {
	return &historyIndex{dropped: map[int32][]int32{}, reused: map[int64][]sysview.Span{}, rhythm: sysview.Rhythm{}, rows: map[string]int{}}
}

func (x *historyIndex) drop(e entry) { x.dropped[e.block] = append(x.dropped[e.block], e.row) }

// add takes entries in order of query id.
func (x *historyIndex) add(entries []entry) error {
	for _, e := range entries {
		if len(x.group) > 0 && e.queryID != x.group[0].queryID {
			if e.queryID < x.group[0].queryID {
				return errOutOfOrder
			}
			x.settleGroup()
		}
		x.group = append(x.group, e)
	}
	return nil
}

func (x *historyIndex) settleGroup() {
	statements := x.group
	if len(statements) > 1 {
		statements = x.dropCopies(statements)
	}
	if len(statements) > 1 {
		x.addReused(statements)
	}
	for _, e := range statements {
		x.rhythm.Add(sysview.Burst{First: e.start, Last: e.start, Statements: 1})
		x.sample.add(e.queryID, e.span())
	}
	x.group = x.group[:0]
}

func (e entry) span() sysview.Span { return sysview.Span{Start: e.start, End: e.start + e.elapsed} }

// dropCopies returns the best row of each statement, in order of start.
func (x *historyIndex) dropCopies(rows []entry) []entry {
	slices.SortFunc(rows, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.block, b.block), cmp.Compare(a.row, b.row))
	})
	kept := rows[:1]
	for _, e := range rows[1:] {
		last := &kept[len(kept)-1]
		switch {
		case e.start-last.start > sysview.SameStart.Microseconds():
			kept = append(kept, e)
		case e.isBetterThan(*last):
			x.drop(*last)
			*last = e
		default:
			x.drop(e)
		}
	}
	return kept
}

// isBetterThan prefers a final row to a running one, then the longer, and then the one whose start was rounded less.
func (e entry) isBetterThan(other entry) bool {
	if e.isFinal != other.isFinal {
		return e.isFinal
	}
	return cmp.Or(cmp.Compare(e.elapsed, other.elapsed), cmp.Compare(decimals(e.start), decimals(other.start))) > 0
}

func decimals(micros int64) int {
	switch {
	case micros%1e6 == 0:
		return 0
	case micros%1e3 == 0:
		return 3
	}
	return 6
}

func (x *historyIndex) addReused(statements []entry) {
	byElapsed := map[int64]entry{}
	for _, e := range statements {
		x.reused[e.queryID] = append(x.reused[e.queryID], e.span())
		if earlier, seen := byElapsed[e.elapsed]; seen {
			x.addTwins(earlier, e, statements[0])
		}
		byElapsed[e.elapsed] = e
	}
}

// addTwins takes two rows that look like one statement, and the first row of their query id.
func (x *historyIndex) addTwins(earlier, later, first entry) {
	x.twins.Add(sysview.Pair{
		QueryID: later.queryID, Elapsed: later.elapsed, Sessions: [2]int64{int64(earlier.session), int64(later.session)},
		Apart:    time.UnixMicro(later.start).Sub(time.UnixMicro(earlier.start)),
		Overlaps: x.copyBegins != 0 && first.start >= x.copyBegins,
	})
	x.copyBegins = min(cmp.Or(x.copyBegins, later.start), later.start)
}
