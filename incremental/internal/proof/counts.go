package proof

import (
	"math"
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

func (a *argument) countOf(c storedColumn) (Count, bool) { return a.count(c.table.Relation, c.name) }

func (a *argument) count(relation source.Relation, column string) (Count, bool) {
	i := slices.IndexFunc(a.Counts, func(count Count) bool { return count.Relation == relation && count.Column == column })
	if i < 0 {
		return Count{}, false
	}
	return a.Counts[i], true
}

func (c Count) runsAhead() bool {
	return c.Future > 1 && float64(c.Future) > maxFutureShare*float64(c.Rows)
}

func (c Count) lateDays() (days float64, isMeasured bool) {
	if c.LateSeconds == nil || c.Rows == 0 {
		return 0, false
	}
	return max(*c.LateSeconds, 0) / day.Seconds(), true
}

// A lookback is at least lateMargin times the most that a row has been late, and at most maxLookbackDays.
const lateMargin, maxLookbackDays = 2, 30

// allowForLateness lengthens the lookback to what probes have measured of the filter column.
func (a *argument) allowForLateness() {
	for _, s := range a.filter.stamps {
		count, _ := a.countOf(s.column)
		late, _ := count.lateDays()
		if days := math.Ceil(lateMargin * late); days <= maxLookbackDays {
			a.LookbackDays = max(a.LookbackDays, int(days))
		}
	}
}

// maxFutureShare is the part of a table's rows that can be dated ahead by mistake. More means that the column is no time of change.
const maxFutureShare = 0.01

// Count is what a probe measured of a stored column.
type Count struct {
	Relation            source.Relation
	Column              string
	Rows, Nulls, Future int64
	// LateSeconds is the most by which a row's load time came after the column's value, or nil.
	LateSeconds *float64
}
