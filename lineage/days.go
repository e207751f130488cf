package lineage

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sort"
	"time"

	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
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
	time time.Duration
	// days is by the number of the day since 1970, and readers by the place of the caller.
	days    sumsByKey[daySum]
	readers sumsByKey[readerSum]
}

type daySum struct {
	byRole [Testing + 1]time.Duration
	reads  int64
}

type readerSum struct {
	reads int64
	time  time.Duration
}

// sumsByKey is a few sums in order of key.
type sumsByKey[T any] []keyedSum[T]

type keyedSum[T any] struct {
	key int64
	sum T
}

// at finds a key's sum, or adds an empty one.
func (list *sumsByKey[T]) at(key int64) *T {
	all := *list
	i := sort.Search(len(all), func(i int) bool { return all[i].key >= key })
	if i == len(all) || all[i].key != key {
		*list = slices.Insert(all, i, keyedSum[T]{key: key})
	}
	return &(*list)[i].sum
}

func (n *nodeSums) add(s *span) {
	took := s.running()
	n.time += took
	if s.role == OtherWork {
		return
	}
	day := n.days.at(s.start / microsInDay)
	day.byRole[s.role] += took
	if s.role != Reading {
		return
	}
	day.reads++
	reader := n.readers.at(int64(s.caller))
	reader.reads++
	reader.time += took
}

func (n *nodeSums) absorb(other *nodeSums) {
	n.time += other.time
	for _, d := range other.days {
		day := n.days.at(d.key)
		day.reads += d.sum.reads
		for role, took := range d.sum.byRole {
			day.byRole[role] += took
		}
	}
	for _, r := range other.readers {
		reader := n.readers.at(r.key)
		reader.reads += r.sum.reads
		reader.time += r.sum.time
	}
}

func (n *nodeSums) publicDays() (days []Day) {
	days = slices.Grow(days, len(n.days))
	for _, d := range n.days {
		start, byRole := time.UnixMicro(d.key*microsInDay).UTC(), d.sum.byRole
		days = append(days, Day{Start: start, Build: byRole[Building], Read: byRole[Reading], Test: byRole[Testing], Reads: d.sum.reads})
	}
	return days
}

// publicReaders joins the sums of a user and application in different queues.
func (n *nodeSums) publicReaders(callers []caller) (readers []Reader) {
	byName := func(a, b Reader) int {
		return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Application, b.Application))
	}
	for _, r := range n.readers {
		empty := Reader{User: callers[r.key].user, Application: callers[r.key].application}
		i, found := slices.BinarySearchFunc(readers, empty, byName)
		if !found {
			readers = slices.Insert(readers, i, empty)
		}
		readers[i].Reads += r.sum.reads
		readers[i].Time += r.sum.time
	}
	slices.SortStableFunc(readers, func(a, b Reader) int { return cmp.Compare(b.Time, a.Time) })
	return readers
}

// timeSums holds what some chunks of the timeline have.
type timeSums struct {
	byNode []nodeSums
	// unmatched is the time of the statements that have no node.
	unmatched time.Duration
	busy      minutes
}

func (sums *timeSums) add(s *span) {
	sums.busy.add(s.start, s.end, 1)
	if s.node == graph.None {
		sums.unmatched += s.running()
	} else {
		sums.byNode[s.node].add(s)
	}
}

func (sums *timeSums) absorb(other *timeSums) {
	sums.unmatched += other.unmatched
	for i, busy := range other.busy.sums {
		sums.busy.sums[i] += busy
	}
	for i := range other.byNode {
		sums.byNode[i].absorb(&other.byNode[i])
	}
}

// sum adds up the whole timeline, a part on each processor. last is the start of the log's last statement.
func (t *timeline) sum(ctx context.Context, last time.Time) (*timeSums, error) {
	const mostParts = 4 // each has sums for every node
	parts := make([]timeSums, min(runtime.GOMAXPROCS(0), mostParts))
	err := parallel.Each(ctx, len(parts), func(i int) {
		part := timeSums{byNode: make([]nodeSums, len(t.ids)), busy: minutesUpTo(last)}
		from, to := i*len(t.chunks)/len(parts), (i+1)*len(t.chunks)/len(parts)
		for s := range spansOf(t.chunks[from:to]) {
			part.add(s)
		}
		parts[i] = part
	})
	if err != nil {
		return nil, err
	}
	whole := &parts[0]
	for i := 1; i < len(parts); i++ {
		whole.absorb(&parts[i])
	}
	return whole, nil
}
