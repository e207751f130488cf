package sysview

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

const (
	hour = int64(time.Hour / time.Microsecond)
	day  = 24 * hour
)

// Burst is the statements that started within one hour, or some of them. Times are in microseconds.
type Burst struct{ First, Last, Statements int64 }

// Rhythm holds a log's bursts by their hour. From them it tells a stretch that nobody exported from a quiet
// night, and a mistyped date from the end of the log.
type Rhythm map[int64]*Burst

// Add counts a burst, in any order.
func (r Rhythm) Add(b Burst) {
	known := r[b.First/hour]
	if known == nil {
		r[b.First/hour] = new(b)
		return
	}
	known.First = min(known.First, b.First)
	known.Last = max(known.Last, b.Last)
	known.Statements += b.Statements
}

// Coverage returns the period, its gaps and its count of statements. Strays are left out, with a warning.
func (r Rhythm) Coverage() source.Coverage {
	var bursts []Burst
	for _, at := range slices.Sorted(maps.Keys(r)) {
		bursts = append(bursts, *r[at])
	}
	if len(bursts) == 0 {
		return source.Coverage{}
	}
	habits := habitsOf(bursts)
	end := habits.firstStray(bursts)
	kept, strays := bursts[:end], bursts[end:]
	c := source.Coverage{First: timeOf(kept[0].First), Last: timeOf(kept[end-1].Last), Statements: countOf(kept)}
	for i := 1; i < end; i++ {
		if from, to := kept[i-1].Last, kept[i].First; habits.isGap(from, to) {
			c.Gaps = append(c.Gaps, source.Window{From: timeOf(from), To: timeOf(to)})
		}
	}
	if len(strays) > 0 {
		c.Warnings = []source.Warning{StrayWarning(countOf(strays), timeOf(strays[0].First), c.Last)}
	}
	return c
}

// StrayWarning is for statements that are dated long after the rest.
func StrayWarning(count int64, first, end time.Time) source.Warning {
	return source.Warnf(source.StrayRows, "%d statements are dated %s or later, long after the rest of the log ends at %s. They are left out. Check their start_time.",
		count, first.Format(time.DateTime), end.Format(time.DateTime))
}

// HasStrays reports whether statements after the coverage's end were left out of it.
func HasStrays(c source.Coverage) bool {
	return slices.ContainsFunc(c.Warnings, func(w source.Warning) bool { return w.Code == source.StrayRows })
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func countOf(bursts []Burst) (statements int64) {
	for _, b := range bursts {
		statements += b.Statements
	}
	return statements
}

// habits is how a warehouse rests.
type habits struct {
	// patience is the longest silence that is usual.
	patience        int64
	worksOnWeekends bool
}

func habitsOf(bursts []Burst) habits {
	var h habits
	longestByDay := map[int64]int64{bursts[0].First / day: 0}
	for i, b := range bursts {
		h.worksOnWeekends = h.worksOnWeekends || isWeekend(b.First)
		if i > 0 {
			today := b.First / day
			longestByDay[today] = max(longestByDay[today], b.First-bursts[i-1].Last)
		}
	}
	longest := slices.Sorted(maps.Values(longestByDay))
	h.patience = max(12*hour, 2*longest[(len(longest)-1)/2])
	if tooShortToTell := len(longest) < 3 && len(bursts) < 12; tooShortToTell {
		h.patience = 7 * day
	}
	return h
}

// From Saturday 12:00 to Sunday 10:00 in UTC, it is the weekend in every time zone. The Unix epoch was on a Thursday.
const weekendStart, weekendLength, week = 2*day + 12*hour, 22 * hour, 7 * day

func sinceWeekendBegan(at int64) int64 { return ((at-weekendStart)%week + week) % week }

func isWeekend(at int64) bool { return sinceWeekendBegan(at) < weekendLength }

func (h habits) isGap(from, to int64) bool {
	silence := to - from
	spansWeekend := sinceWeekendBegan(to) <= silence
	isWeekendOff := !h.worksOnWeekends && spansWeekend && silence <= 3*day+12*hour
	return silence > h.patience && !isWeekendOff
}

// firstStray returns the place of the first burst that is not part of the log, or their number.
func (h habits) firstStray(bursts []Burst) int {
	total := countOf(bursts)
	later := total
	for i := 1; i < len(bursts); i++ {
		later -= bursts[i-1].Statements
		from, to := bursts[i-1].Last, bursts[i].First
		if h.isGap(from, to) && AreStrays(later, total, timeOf(to).Sub(timeOf(from))) {
			return i
		}
	}
	return len(bursts)
}

// AreStrays reports whether the statements that follow an unusual silence are too few to be where the log ends.
func AreStrays(later, total int64, silence time.Duration) bool {
	isHandful := later <= max(3, total/1000) && later*2 < total
	isTenth := later*10 <= total
	if silence > 365*24*time.Hour {
		return isHandful || isTenth
	}
	return isHandful && isTenth
}
