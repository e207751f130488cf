package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// burst is a stretch that is billed without a break: from a wake-up until all has ended, and for a minute at least.
type burst struct {
	stretch
	// busy is the part in which something ran.
	busy time.Duration
}

// resolution is that of the bill. A shorter pause does not end a burst.
const resolution = time.Second

// meter bills statements that come in order of start.
type meter struct {
	bursts    []burst
	busyUntil instant
	work      time.Duration
}

// add reports whether the statement woke the warehouse.
func (m *meter) add(s stretch) (wakes bool) {
	wakes = len(m.bursts) == 0 || s.start >= max(m.bursts[len(m.bursts)-1].end, m.busyUntil+resolution)
	if wakes {
		m.bursts = append(m.bursts, burst{stretch: stretch{s.start, s.start + redshiftquirks.MinimumCharge}})
		m.busyUntil = s.start
	}
	last := &m.bursts[len(m.bursts)-1]
	last.busy += max(s.end-max(s.start, m.busyUntil), 0)
	last.end = max(last.end, s.end)
	m.busyUntil = max(m.busyUntil, s.end)
	m.work += s.length()
	return wakes
}

func (m *meter) totals() (busy, billed time.Duration) {
	for _, b := range m.bursts {
		busy += b.busy
		billed += b.length()
	}
	return busy, billed
}

// onDemand returns the RPU-hours that are above a reservation, which is judged hour by hour.
func (m *meter) onDemand(rpus, reserved float64) (rpuHours float64) {
	hours := map[instant]time.Duration{}
	for _, b := range m.bursts {
		for hour := b.start.Truncate(time.Hour); hour < b.end; hour += time.Hour {
			hours[hour] += b.overlap(stretch{hour, hour + time.Hour})
		}
	}
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		rpuHours += max(hours[hour].Hours()*rpus-reserved, 0)
	}
	return rpuHours
}

func (w *Workload) isPriced() bool { return w.in.RPUPrice > 0 && w.rpus > 0 }

// savedUSD returns what the second meter bills less than the first, a day. It is nil without a price, or when the RPUs are unknown.
func (w *Workload) savedUSD(before, after *meter, reserved float64) *float64 {
	if !w.isPriced() {
		return nil
	}
	return new((before.onDemand(w.rpus, reserved) - after.onDemand(w.rpus, reserved)) * w.in.RPUPrice / w.days * (1 - w.in.Gauge.IdleShare))
}

// capacityOf returns the mean of the bill's compute_capacity, by what was charged, or 0 if it has none.
func capacityOf(periods []source.BillingPeriod) float64 {
	var charged, seconds float64
	for _, p := range periods {
		if p.Capacity > 0 {
			charged, seconds = charged+p.Charged, seconds+p.Charged/p.Capacity
		}
	}
	if seconds == 0 {
		return 0
	}
	return charged / seconds
}

// rpusOf returns the setting, or the capacity that the bill gives. Failing both, it is the RPU-seconds charged over the seconds that were billed.
func (w *Workload) rpusOf(m *meter) float64 {
	if w.config.BaseRPUs > 0 || len(w.in.Billing) == 0 {
		return w.config.BaseRPUs
	}
	if capacity := capacityOf(w.in.Billing); capacity > 0 {
		return capacity
	}
	covered, charged := stretch{at(w.in.Billing[0].Start), at(w.in.Billing[0].End)}, 0.0
	logged := stretch{at(w.in.Usage.First) - time.Minute, at(w.in.Usage.Last)}
	if len(m.bursts) > 0 {
		logged.end = m.bursts[len(m.bursts)-1].end + time.Minute
	}
	for _, p := range w.in.Billing {
		period := stretch{at(p.Start), at(p.End)}
		covered = stretch{min(covered.start, period.start), max(covered.end, period.end)}
		if period.overlap(logged) > 0 {
			charged += p.Charged
		}
	}
	billed := w.in.Gauge.Unexplained
	for _, b := range m.bursts {
		isUnbilled := func(lull source.Window) bool { return b.overlap(stretch{at(lull.From), at(lull.To)}) > b.length()/2 }
		if b.overlap(covered) > 0 && !slices.ContainsFunc(w.in.Gauge.Unbilled, isUnbilled) {
			billed += b.length()
		}
	}
	if billed == 0 {
		return 0
	}
	return charged / billed.Seconds()
}
