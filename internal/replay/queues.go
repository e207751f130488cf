package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

// shortQuery is the highest limit that short query acceleration can be given.
const shortQuery = 20 * time.Second

type queueKey struct {
	name string
	party
}

// waits is the queueing of one party in one queue.
type waits struct {
	// starts and ends are sorted apart. Their running sums give the waiting up to any instant.
	starts, ends       []period.Instant
	startSums, endSums []time.Duration
	byHour             [24]time.Duration
	total, short       time.Duration
	longest            time.Duration
	behind             blame
}

type queueLog map[queueKey]*waits

func (q queueLog) add(s *lineage.Span) {
	if s.Queued <= 0 {
		return
	}
	key := queueKey{s.Queue, partyOf(s)}
	w := q[key]
	if w == nil {
		w = &waits{behind: blame{}}
		q[key] = w
	}
	w.starts, w.ends = append(w.starts, period.At(s.Start)-s.Queued), append(w.ends, period.At(s.Start))
	w.byHour[s.Arrival().Hour()] += s.Queued
	w.total += s.Queued
	w.longest = max(w.longest, s.Queued)
	if !key.isDBT && s.Role == lineage.Reading && s.Model != "" && s.End.Sub(s.Start) < shortQuery {
		w.short += s.Queued
	}
}

func (w *waits) index() {
	slices.Sort(w.starts)
	slices.Sort(w.ends)
	w.startSums, w.endSums = runningSums(w.starts), runningSums(w.ends)
}

// runningSums may overflow. The differences that are taken of them do not.
func runningSums(instants []period.Instant) []time.Duration {
	sums := make([]time.Duration, len(instants)+1)
	for i, t := range instants {
		sums[i+1] = sums[i] + t
	}
	return sums
}

// until sums the waiting of all statements up to an instant.
func (w *waits) until(t period.Instant) time.Duration {
	begun, _ := slices.BinarySearch(w.starts, t)
	ended, _ := slices.BinarySearch(w.ends, t)
	return w.endSums[ended] + time.Duration(begun-ended)*t - w.startSums[begun]
}

func (q queueLog) rows(w *Workload) []capacity.Queue {
	byName := func(a, b queueKey) int { return cmp.Or(cmp.Compare(a.name, b.name), a.compare(b.party)) }
	keys := largest(slices.SortedFunc(maps.Keys(q), byName), mostRows, func(k queueKey) float64 { return q[k].total.Seconds() })
	q.findBlame(w, keys)
	rows := []capacity.Queue{}
	for _, key := range keys {
		sum := q[key]
		row := capacity.Queue{
			Name: key.name, User: key.user, IsDBT: key.isDBT, Waits: float64(len(sum.starts)) / w.days, Seconds: sum.total.Seconds() / w.days,
			LongestSeconds: sum.longest.Seconds(), ShortSeconds: sum.short.Seconds() / w.days, Behind: sum.behind.shares(sum.total),
		}
		for hour, waited := range sum.byHour {
			row.ByHour[hour] = waited.Seconds() / w.days
		}
		rows = append(rows, row)
	}
	return rows
}

// findBlame charges each statement with the waiting that went on in its queue while it ran.
func (q queueLog) findBlame(w *Workload, keys []queueKey) {
	if len(keys) == 0 {
		return
	}
	byQueue := map[string][]*waits{}
	for _, key := range keys {
		q[key].index()
		byQueue[key.name] = append(byQueue[key.name], q[key])
	}
	for s := range w.spans() {
		if s.OnScalingCluster {
			continue
		}
		took := running(s)
		for _, waiting := range byQueue[s.Queue] {
			if caused := waiting.until(took.End) - waiting.until(took.Start); caused > 0 {
				waiting.behind.add(partyOf(s), s.Model, caused)
			}
		}
	}
}
