package lineage

import (
	"math"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

const (
	minute = int64(time.Minute / time.Microsecond)
	// A week is enough to compare two clocks.
	minutesKept = 7 * 24 * 60
	// Every time zone is a whole number of quarter hours from UTC, and at most 14 hours.
	zoneStep, widestZone = 15, 14 * 60
)

// minutes sums weighted microseconds, by minute.
type minutes struct {
	first int64
	sums  []int64
}

func minutesUpTo(last time.Time) minutes {
	return minutes{first: last.UnixMicro()/minute - minutesKept + 1, sums: make([]int64, minutesKept)}
}

func (m minutes) add(start, end, weight int64) {
	start = max(start, m.first*minute)
	end = min(end, (m.first+minutesKept)*minute)
	for start < end {
		at := start / minute
		stop := min(end, (at+1)*minute)
		m.sums[at-m.first] += (stop - start) * weight
		start = stop
	}
}

// BillOffset returns how much later than the log the billing periods seem to be dated, as when one of them was
// exported in local time. It is 0 when they agree, or when too little was billed to tell.
func (u *Usage) BillOffset(periods []source.BillingPeriod) time.Duration {
	busy := u.timeline.busy
	if len(periods) < 30 || busy.sums == nil {
		return 0
	}
	billed := minutes{first: busy.first, sums: make([]int64, minutesKept)}
	for _, p := range periods {
		if length := p.End.Sub(p.Start).Seconds(); length >= 1 {
			milliRPUs := int64(1000 * min(p.Used/length, 1e6))
			billed.add(p.Start.UnixMicro(), p.End.UnixMicro(), milliRPUs)
		}
	}
	asDated := likeness(busy, billed, 0)
	best, offset := asDated, 0
	for shift := -widestZone; shift <= widestZone; shift += zoneStep {
		if shifted := likeness(busy, billed, shift); shifted > best {
			best, offset = shifted, shift
		}
	}
	// Hourly jobs match an hour later too, so the shift must explain most of what did not match.
	isClearlyBetter := best-asDated > 0.25 || best-asDated > 0.03 && 1-best < (1-asDated)/2
	if best < 0.5 || !isClearlyBetter {
		return 0
	}
	return time.Duration(offset) * time.Minute
}

// likeness is the correlation between how busy each minute was and what was billed some minutes later.
func likeness(busy, billed minutes, shift int) float64 {
	var n, x, y, xx, yy, xy float64
	for i := max(0, -shift); i < min(minutesKept, minutesKept-shift); i++ {
		a, b := float64(min(busy.sums[i], minute)), float64(billed.sums[i+shift])
		n++
		x, y = x+a, y+b
		xx, yy, xy = xx+a*a, yy+b*b, xy+a*b
	}
	spread := math.Sqrt((n*xx - x*x) * (n*yy - y*y))
	if spread > 0 {
		return (n*xy - x*y) / spread
	}
	return 0
}
