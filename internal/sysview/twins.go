package sysview

import (
	"fmt"
	"time"
)

// Twins finds statements that a log holds twice, in two time zones. Redshift reuses query ids, but two statements
// do not also share their session and elapsed microseconds, and start a whole number of quarter hours apart.
type Twins struct {
	count   int64
	queryID int64
	apart   time.Duration
}

// Add takes two rows with one query id, session and elapsed time, whose starts are this far apart.
func (t *Twins) Add(queryID int64, apart time.Duration, elapsed int64) {
	if elapsed == 0 || !IsZoneOffset(apart, SameStart) {
		return
	}
	if t.count == 0 {
		t.queryID, t.apart = queryID, apart.Round(time.Minute)
	}
	t.count++
}

// Err returns an error if there are twins.
func (t *Twins) Err() error {
	if t.count == 0 {
		return nil
	}
	return fmt.Errorf("%d statements are there twice, such as query %d, whose two starts are %s apart. "+
		"The copies seem to be in different time zones: keep the one in UTC", t.count, t.queryID, Hours(t.apart))
}

// ZoneStep is what all time zones are a multiple of, and WidestZone the furthest from UTC that one is.
const ZoneStep, WidestZone = 15 * time.Minute, 14 * time.Hour

// IsZoneOffset reports whether a time zone can explain a difference between two times, give or take slack.
func IsZoneOffset(difference, slack time.Duration) bool {
	offset := difference.Abs().Round(ZoneStep)
	return offset > 0 && offset <= WidestZone && (difference.Abs()-offset).Abs() <= slack
}

// Hours writes the size of a time zone's offset.
func Hours(offset time.Duration) string {
	if offset.Abs() == time.Hour {
		return "1 hour"
	}
	return fmt.Sprintf("%g hours", offset.Abs().Hours())
}
