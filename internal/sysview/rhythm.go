package sysview

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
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
	kept := withoutAncientStrays(bursts[:habits.firstStray(bursts)])
	c := source.Coverage{First: timeOf(kept[0].First), Last: timeOf(kept[len(kept)-1].Last), Statements: countOf(kept)}
	for i := 1; i < len(kept); i++ {
		if from, to := kept[i-1].Last, kept[i].First; habits.isGap(from, to) {
			c.Gaps = append(c.Gaps, source.Window{From: timeOf(from), To: timeOf(to)})
		}
	}
	if strays := countOf(bursts) - c.Statements; strays > 0 {
		c.Warnings = []source.Warning{StrayWarning(strays, c)}
	}
	return c
}

// StrayWarning is for statements that are dated far from the period of the rest.
func StrayWarning(count int64, rest source.Coverage) source.Warning {
	return source.Warnf(source.StrayRows, "%s dated far outside the rest of the log, which runs from %s to %s. Such statements are left out. Check their start_time.",
		plural.Phrase(count, "statement is", "statements are"), rest.First.Format(time.DateTime), rest.Last.Format(time.DateTime))
}

// HasStrays reports whether statements outside the coverage's period were left out of it.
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
	usual := longest[(len(longest)-1)/2]
	h.patience = min(max(12*hour, 2*usual), 35*day) // even a monthly job has run by then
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

const year = 365 * 24 * time.Hour

// withoutAncientStrays drops a few statements that are over a year older than the rest. A shorter silence is just a gap.
func withoutAncientStrays(bursts []Burst) []Burst {
	total := countOf(bursts)
	first, earlier := 0, int64(0)
	for i := 1; i < len(bursts); i++ {
		earlier += bursts[i-1].Statements
		silence := timeOf(bursts[i].First).Sub(timeOf(bursts[i-1].Last))
		if silence > year && AreStrays(earlier, total, silence) {
			first = i
		}
	}
	return bursts[first:]
}

// AreStrays reports whether the statements beyond an unusual silence are too few to be part of the log.
func AreStrays(beyond, total int64, silence time.Duration) bool {
	isHandful := beyond <= max(3, total/1000) && beyond*2 < total
	isTenth := beyond*10 <= total
	if silence > year {
		return isHandful || isTenth
	}
	return isHandful && isTenth
}
