package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

// smallWork is the running time below which a burst, or a statement, is small beside the minute that it is billed.
const smallWork = 5 * time.Second

type caller struct{ user, application string }

func callerOf(s *lineage.Span) caller { return caller{s.User, s.Application} }

// mostWakers is how many callers the log is replayed without.
const mostWakers = 10

// wakeups also sets the workload's RPUs.
func (w *Workload) wakeups() []capacity.Wakeup {
	var logged meter
	var wakers []caller
	for s := range w.timeline() {
		if logged.add(running(s)) {
			wakers = append(wakers, callerOf(s))
		}
	}
	w.rpus = w.rpusOf(&logged)
	small := map[caller][]burst{}
	for i, b := range logged.bursts {
		if b.busy < smallWork {
			small[wakers[i]] = append(small[wakers[i]], b)
		}
	}
	byName := func(a, b caller) int {
		return cmp.Or(cmp.Compare(a.user, b.user), cmp.Compare(a.application, b.application))
	}
	callers := largest(slices.SortedFunc(maps.Keys(small), byName), mostWakers, func(c caller) float64 { return float64(len(small[c])) })
	rows := []capacity.Wakeup{}
	_, billed := logged.totals()
	for i, without := range w.metersWithout(callers) {
		bursts := small[callers[i]]
		_, left := without.totals()
		row := capacity.Wakeup{
			User: callers[i].user, Application: callers[i].application, WakesPerDay: float64(len(bursts)) / w.days,
			EverySeconds: rhythmOf(bursts), BilledSeconds: (billed - left).Seconds() / w.days,
		}
		for _, b := range bursts {
			row.WorkSeconds += b.busy.Seconds() / w.days
		}
		if usd := w.savedUSD(&logged, &without, w.config.ReservedRPUs); usd != nil {
			row.USDPerMonth = new(*usd * capacity.DaysInMonth)
		}
		rows = append(rows, row)
	}
	return largest(rows, mostWakers, func(row capacity.Wakeup) float64 { return row.BilledSeconds })
}

// metersWithout bills the log once for each caller, less its small statements.
func (w *Workload) metersWithout(callers []caller) []meter {
	if len(callers) == 0 {
		return nil
	}
	meters := make([]meter, len(callers))
	for s := range w.timeline() {
		took, absent := running(s), nothing
		if took.Length() < smallWork {
			absent = slices.Index(callers, callerOf(s))
		}
		for i := range meters {
			if i != absent {
				meters[i].add(took)
			}
		}
	}
	return meters
}

// rhythmOf returns the median time between bursts, if most are within a tenth of it.
func rhythmOf(bursts []burst) *float64 {
	const fewestGaps = 4
	var gaps []time.Duration
	for i := 1; i < len(bursts); i++ {
		gaps = append(gaps, bursts[i].Start-bursts[i-1].Start)
	}
	if len(gaps) < fewestGaps {
		return nil
	}
	slices.Sort(gaps)
	median := gaps[len(gaps)/2]
	near := slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool { return (gap - median).Abs() > median/10 })
	if 3*len(near) < 2*len(gaps) {
		return nil
	}
	return new(median.Round(time.Second).Seconds())
}
