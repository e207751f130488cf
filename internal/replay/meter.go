package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// burst is a stretch that is billed without a break: from a wake-up until all has ended, and for a minute at least.
type burst struct {
	period.Stretch
	// busy is the part in which something ran.
	busy time.Duration
}

// resolution is that of the bill. A shorter pause does not end a burst.
const resolution = time.Second

// meter bills statements that come in order of start.
type meter struct {
	bursts    []burst
	busyUntil period.Instant
	work      time.Duration
}

// add reports whether the statement woke the warehouse.
func (m *meter) add(s period.Stretch) (wakes bool) {
	wakes = len(m.bursts) == 0 || s.Start >= max(m.bursts[len(m.bursts)-1].End, m.busyUntil+resolution)
	if wakes {
		m.bursts = append(m.bursts, burst{Stretch: period.Stretch{Start: s.Start, End: s.Start + redshiftquirks.MinimumCharge}})
		m.busyUntil = s.Start
	}
	last := &m.bursts[len(m.bursts)-1]
	last.busy += max(s.End-max(s.Start, m.busyUntil), 0)
	last.End = max(last.End, s.End)
	m.busyUntil = max(m.busyUntil, s.End)
	m.work += s.Length()
	return wakes
}

func (m *meter) totals() (busy, billed time.Duration) {
	for _, b := range m.bursts {
		busy += b.busy
		billed += b.Length()
	}
	return busy, billed
}

// onDemand returns the RPU-hours that are above a reservation, which is judged hour by hour.
func (m *meter) onDemand(rpus, reserved float64) (rpuHours float64) {
	hours := map[period.Instant]time.Duration{}
	for _, b := range m.bursts {
		for hour := b.Start.Truncate(time.Hour); hour < b.End; hour += time.Hour {
			hours[hour] += b.Overlap(period.Stretch{Start: hour, End: hour + time.Hour})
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
	covered, charged := period.Stretch{Start: period.At(w.in.Billing[0].Start), End: period.At(w.in.Billing[0].End)}, 0.0
	logged := period.Stretch{Start: period.At(w.in.Usage.First) - time.Minute, End: period.At(w.in.Usage.Last)}
	if len(m.bursts) > 0 {
		logged.End = m.bursts[len(m.bursts)-1].End + time.Minute
	}
	for _, p := range w.in.Billing {
		listed := period.Stretch{Start: period.At(p.Start), End: period.At(p.End)}
		covered = period.Stretch{Start: min(covered.Start, listed.Start), End: max(covered.End, listed.End)}
		if listed.Overlap(logged) > 0 {
			charged += p.Charged
		}
	}
	billed := w.in.Gauge.Unexplained
	for _, b := range m.bursts {
		isUnbilled := func(lull source.Window) bool {
			return b.Overlap(period.Stretch{Start: period.At(lull.From), End: period.At(lull.To)}) > b.Length()/2
		}
		if b.Overlap(covered) > 0 && !slices.ContainsFunc(w.in.Gauge.Unbilled, isUnbilled) {
			billed += b.Length()
		}
	}
	if billed == 0 {
		return 0
	}
	return charged / billed.Seconds()
}
