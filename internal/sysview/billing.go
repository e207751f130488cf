package sysview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

// Period reads a Usage row.
func (r *Row) Period() source.BillingPeriod {
	return source.BillingPeriod{Start: timeOf(r.micros(0)), End: timeOf(r.micros(1)), Used: r.float(2), Charged: r.whole(3), Capacity: r.float(4)}
}

// DistinctPeriods orders periods, and keeps the fullest of those that were read twice. An export can catch its
// last period unfinished, but many copies that disagree are not of the same minutes.
func DistinctPeriods(periods []source.BillingPeriod) ([]source.BillingPeriod, error) {
	slices.SortFunc(periods, func(a, b source.BillingPeriod) int { return a.Start.Compare(b.Start) })
	var distinct []source.BillingPeriod
	var copies, conflicts int
	for _, p := range periods {
		if len(distinct) == 0 || p.Start.Sub(distinct[len(distinct)-1].Start) >= SameStart {
			distinct = append(distinct, p)
			continue
		}
		kept := &distinct[len(distinct)-1]
		copies++
		if max(p.Used-kept.Used, kept.Used-p.Used) > 1 {
			conflicts++
		}
		if cmp.Or(cmp.Compare(p.Charged, kept.Charged), cmp.Compare(p.Used, kept.Used)) > 0 {
			*kept = p
		}
	}
	if conflicts >= 10 && conflicts*4 > copies {
		return nil, fmt.Errorf("sys_serverless_usage has %d periods twice with different amounts. The copies seem to be in different time zones, or of different workgroups: keep the one in UTC", conflicts)
	}
	return distinct, nil
}
