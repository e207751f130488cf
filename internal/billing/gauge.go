package billing

import (
	"iter"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Gauge says where a Serverless bill and the log disagree.
type Gauge struct {
	// Unbilled holds the stretches in which statements ran, and of which the bill has no row.
	Unbilled []source.Window
	// Unexplained is the time that was billed while no statement ran, as for an open transaction or a zero-ETL integration.
	// IdleShare is its part of all such quiet time. That part of any time that is saved stays on the bill.
	Unexplained time.Duration
	IdleShare   float64
}

const (
	// longestLull is how long a bill may have no row before statements in that time show that rows are missing.
	longestLull = time.Hour
	// noise is the share of the quiet time that clocks and Redshift's own statements may account for.
	noise = 0.02
)

// GaugeOf sets a bill against the covered stretches of a timeline, which is in order of start.
func GaugeOf(timeline iter.Seq[lineage.Span], periods []source.BillingPeriod, covered []source.Window) (g Gauge) {
	if len(periods) == 0 {
		return g
	}
	log := &allocation{}
	log.measure(timeline)
	periods = slices.SortedFunc(slices.Values(periods), func(a, b source.BillingPeriod) int { return a.Start.Compare(b.Start) })
	var quiet time.Duration
	for _, w := range covered {
		from := w.From
		lull := func(to time.Time) {
			if to.Sub(from) > longestLull && log.isBusy(period.At(from)+2*redshiftquirks.MinimumCharge, period.At(to)-2*redshiftquirks.MinimumCharge) {
				g.Unbilled = append(g.Unbilled, source.Window{From: from, To: to})
			} else if to.After(from) {
				quiet += to.Sub(from)
			}
		}
		for _, p := range periods {
			if !p.End.After(w.From) || !p.Start.Before(w.To) {
				continue
			}
			lull(p.Start)
			from = p.End
			if log.isBusy(period.At(p.Start), period.At(p.End)) {
				continue
			}
			quiet += p.End.Sub(p.Start)
			if p.Used > 0 {
				g.Unexplained += p.End.Sub(p.Start)
			}
		}
		lull(w.To)
	}
	if g.Unexplained.Seconds() <= noise*quiet.Seconds() {
		return Gauge{Unbilled: g.Unbilled}
	}
	g.IdleShare = g.Unexplained.Seconds() / quiet.Seconds()
	return g
}

// isBusy reports whether a statement ran in a stretch, or in the minimum charge before it.
func (a *allocation) isBusy(from, to period.Instant) bool {
	i, _ := slices.BinarySearchFunc(a.bursts, from, func(b period.Stretch, t period.Instant) int {
		return int(min(max(b.End+redshiftquirks.MinimumCharge-t, -1), 1))
	})
	return i < len(a.bursts) && a.bursts[i].Start < to
}

// UnbilledDays is the length of the Unbilled stretches.
func (g Gauge) UnbilledDays() (days float64) {
	for _, w := range g.Unbilled {
		days += w.To.Sub(w.From).Hours() / 24
	}
	return days
}
