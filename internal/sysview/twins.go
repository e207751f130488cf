package sysview

import (
	"fmt"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
)

// Twins finds statements that a log holds twice, with different starts. Redshift reuses query ids, but not within
// a day, and two statements do not also share their elapsed microseconds.
type Twins struct {
	// near holds the pairs that start within a day of each other, and distant the rest.
	near, distant pairs
	// isSure says that a near pair was of one session, and a time zone apart.
	isSure bool
}

// manyTwins is how many pairs leave no doubt.
const manyTwins = 50

// Pair is two rows with one query id and one elapsed time.
type Pair struct {
	QueryID, Elapsed int64
	// Sessions holds 0 for one that is unknown.
	Sessions [2]int64
	Apart    time.Duration
	// Overlaps says that one of the rows lies in the period of the other's copy of the log. A log that
	// is only repeated end to end counts no day's work twice.
	Overlaps bool
}

// pairs counts some, and keeps the first as an example.
type pairs struct {
	count int64
	first Pair
}

func (all *pairs) add(p Pair) {
	if all.count == 0 {
		all.first = p
	}
	all.count++
}

func (all *pairs) err(cure string) error {
	return fmt.Errorf("%s there twice, such as query %d, whose two starts are %s apart. %s",
		plural.Phrase(all.count, "statement is", "statements are"), all.first.QueryID, all.first.Apart.Round(time.Second), cure)
}

// Add takes a pair that is too far apart to be one statement with its start rounded.
func (t *Twins) Add(p Pair) {
	mayShareSession := p.Sessions[0] == p.Sessions[1] || min(p.Sessions[0], p.Sessions[1]) == 0
	switch {
	case p.Elapsed == 0:
	case p.Apart < 24*time.Hour-SameStart:
		t.near.add(p)
		t.isSure = t.isSure || mayShareSession && IsZoneOffset(p.Apart, SameStart)
	case mayShareSession && p.Overlaps:
		t.distant.add(p)
	}
}

// Err returns an error if the log holds statements twice.
func (t *Twins) Err() error {
	switch {
	case t.isSure || t.near.count >= manyTwins:
		return t.near.err("The copies seem to be in different time zones, or rounded to minutes: keep the one in UTC, with its seconds")
	case t.distant.count >= manyTwins:
		return t.distant.err("One copy seems to have wrong dates: keep the one that Redshift wrote")
	}
	return nil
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
