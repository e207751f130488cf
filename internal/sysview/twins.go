package sysview

import (
	"fmt"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
)

// Twins finds statements that a log holds twice, with different starts. Redshift reuses query ids, but not within
// a day, and two statements do not also share their elapsed microseconds.
type Twins struct {
	count   int64
	queryID int64
	apart   time.Duration
	// isSure says that a pair was of one session, and a time zone apart.
	isSure bool
}

// manyTwins is how many pairs leave no doubt, however far apart they start.
const manyTwins = 50

// Pair is two rows with one query id and one elapsed time.
type Pair struct {
	QueryID, Elapsed int64
	// Sessions holds 0 for one that is unknown.
	Sessions [2]int64
	Apart    time.Duration
}

// Add takes a pair that is too far apart to be one statement with its start rounded.
func (t *Twins) Add(p Pair) {
	if p.Elapsed == 0 || p.Apart >= 24*time.Hour-SameStart {
		return
	}
	if t.count == 0 {
		t.queryID, t.apart = p.QueryID, p.Apart
	}
	t.count++
	mayShareSession := p.Sessions[0] == p.Sessions[1] || min(p.Sessions[0], p.Sessions[1]) == 0
	t.isSure = t.isSure || mayShareSession && IsZoneOffset(p.Apart, SameStart)
}

// Err returns an error if the log holds statements twice.
func (t *Twins) Err() error {
	if !t.isSure && t.count < manyTwins {
		return nil
	}
	return fmt.Errorf("%s there twice, such as query %d, whose two starts are %s apart. "+
		"The copies seem to be in different time zones, or rounded to minutes: keep the one in UTC, with its seconds",
		plural.Phrase(t.count, "statement is", "statements are"), t.queryID, t.apart.Round(time.Second))
}

// ZoneStep is what all time zones are a multiple of, and WidestZone the furthest from UTC that one is.
const ZoneStep, WidestZone = 15 * time.Minute, 14 * time.Hour

// IsZoneOffset reports whether a time zone can explain a difference between two times, give or take slack.
func IsZoneOffset(difference, slack time.Duration) bool {
	offset := difference.Abs().Round(ZoneStep)
	return offset > 0 && offset <= WidestZone && (difference.Abs()-offset).Abs() <= slack
}

// Hours writes the size of a time zone's offset.
func Hours(offset time.Duration) string { return plural.Measure(offset.Abs().Hours(), "hour") }
