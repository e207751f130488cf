package lineage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// Day is the time that one model took on one UTC day. Each statement counts for one model alone.
type Day struct {
	Start time.Time
	// Build includes the deletes and inserts of an incremental run.
	Build, Read, Test time.Duration
	Reads             int64
}

// Reader is the reads of one model by one user and application.
type Reader struct {
	User, Application string
	Reads             int64
	Time              time.Duration
}

const microsInDay = int64(24 * time.Hour / time.Microsecond)

// nodeSums holds what the timeline has of one node.
type nodeSums struct {
	time    time.Duration
	days    []daySum
	readers []readerSum
}

type daySum struct {
	day    int64
	byRole [Testing + 1]time.Duration
	reads  int64
}

type readerSum struct {
	caller int32
	reads  int64
	time   time.Duration
}

func (n *nodeSums) add(s *span) {
	took := time.Duration(s.end-s.start) * time.Microsecond
	n.time += took
	if s.role == OtherWork {
		return
	}
	day := sumFor(&n.days, daySum{day: s.start / microsInDay}, func(a, b daySum) int { return cmp.Compare(a.day, b.day) })
	day.byRole[s.role] += took
	if s.role != Reading {
		return
	}
	day.reads++
	reader := sumFor(&n.readers, readerSum{caller: s.caller}, func(a, b readerSum) int { return cmp.Compare(a.caller, b.caller) })
	reader.reads++
	reader.time += took
}

// sumFor finds a sum in a sorted list, or adds the empty one.
func sumFor[T any](list *[]T, empty T, compare func(a, b T) int) *T {
	at, found := slices.BinarySearchFunc(*list, empty, compare)
	if !found {
		*list = slices.Insert(*list, at, empty)
	}
	return &(*list)[at]
}

func (n *nodeSums) publicDays() (days []Day) {
	days = slices.Grow(days, len(n.days))
	for _, d := range n.days {
		start := time.UnixMicro(d.day * microsInDay).UTC()
		days = append(days, Day{Start: start, Build: d.byRole[Building], Read: d.byRole[Reading], Test: d.byRole[Testing], Reads: d.reads})
	}
	return days
}

// publicReaders joins the sums of a user and application in different queues.
func (n *nodeSums) publicReaders(callers []caller) (readers []Reader) {
	byName := func(a, b Reader) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Application, b.Application))
	}
	for _, r := range n.readers {
		sum := sumFor(&readers, Reader{User: callers[r.caller].user, Application: callers[r.caller].application}, byName)
		sum.Reads += r.reads
		sum.Time += r.time
	}
	slices.SortStableFunc(readers, func(a, b Reader) int { return cmp.Compare(b.Time, a.Time) })
	return readers
}

// close ends the adding of spans, and returns the sums of each node, and the time of the rest.
func (t *timeline) close(nodes []*source.Node, last time.Time) (byNode []nodeSums, unmatched time.Duration) {
	t.nodes, t.busy = nodes, minutesUpTo(last)
	byNode = make([]nodeSums, len(nodes))
	for _, c := range t.chunks {
		c.earliest.start = math.MaxInt64
		for rest := c.spans(); !rest.isEmpty(); {
			s := rest.next()
			if s.node == graph.None {
				unmatched += time.Duration(s.end-s.start) * time.Microsecond
			} else {
				byNode[s.node].add(&s)
			}
			t.busy.add(s.start, s.end, 1)
			if s.start <= c.earliest.start && t.compare(s, c.earliest) < 0 {
				c.earliest = s
			}
		}
	}
	return byNode, unmatched
}
