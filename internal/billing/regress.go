package billing

import (
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// A rise needs this many days on each side. Reads follow the week, so they need a whole one before.
const buildDaysBefore, readDaysBefore, daysAfter = 3, 7, 2

// Regressions finds each model whose builds or reads take much longer than they did, and still do. It looks
// no further back than the last change of a model's materialization.
func Regressions(g *lineage.Graph, u *lineage.Usage, models []cost.Model, t cost.Thresholds) []cost.Regression {
	found, whole := []cost.Regression{}, wholeDays(u)
	for _, n := range g.Nodes() {
		usage := u.Node(n.ID)
		if n.Kind != source.Model || len(usage.Days) == 0 {
			continue
		}
		days := onWholeDays(usage.Days, whole)
		changed, hasChanged := usage.LastChange()
		if hasChanged {
			days = slices.DeleteFunc(days, func(d lineage.Day) bool { return d.Start.Before(changed) })
		}
		if r, ok := riseIn(t, seriesOf(days, buildsOn(usage.Builds)), buildDaysBefore); ok {
			r.Model, r.Cause = lineage.ModelOf(n), causeAmong(r, usage.Builds)
			found = append(found, atTodaysRate(r, models))
		}
		if r, ok := riseIn(t, seriesOf(days, readsOn), readDaysBefore); ok {
			r.Model, r.OfReads, r.Cause = lineage.ModelOf(n), true, cost.OtherCause
			if isExplainedBy(r, r.RunsAfter/r.RunsBefore) {
				r.Cause = cost.TrafficGrew
			}
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b cost.Regression) int {
		return lineage.CompareScores(a.After-a.Before, a.Model, b.After-b.Before, b.Model)
	})
	return found
}

// series holds the days on which something ran.
type series struct {
	starts        []time.Time
	seconds, runs []float64
	// share is the part that they are of all days.
	share float64
}

func seriesOf(days []lineage.Day, of func(lineage.Day) (took time.Duration, runs int)) (s series) {
	for _, d := range days {
		if took, runs := of(d); runs > 0 {
			s.starts, s.seconds, s.runs = append(s.starts, d.Start), append(s.seconds, took.Seconds()), append(s.runs, float64(runs))
		}
	}
	s.share = float64(len(s.starts)) / float64(max(len(days), 1))
	return s
}

func readsOn(d lineage.Day) (time.Duration, int) { return d.Read, int(d.Reads) }

func buildsOn(builds []lineage.Build) func(lineage.Day) (time.Duration, int) {
	return func(d lineage.Day) (time.Duration, int) {
		return d.Build, firstFrom(builds, d.Start.Add(oneDay)) - firstFrom(builds, d.Start)
	}
}

func firstFrom(builds []lineage.Build, from time.Time) int {
	at, _ := slices.BinarySearchFunc(builds, from, func(b lineage.Build, t time.Time) int { return b.Start.Compare(t) })
	return at
}

// riseIn finds the day from which every day is above nearly all of those before. Of several it takes the steepest.
func riseIn(t cost.Thresholds, s series, fewestBefore int) (best cost.Regression, found bool) {
	steepest := 0.0
	for at := fewestBefore; at <= len(s.seconds)-daysAfter; at++ {
		before, after := s.seconds[:at], s.seconds[at:]
		least := slices.Min(after)
		if least < before[at-1] || least-slices.Min(before) < t.MinAddedSeconds {
			continue // most splits end here, before anything is sorted
		}
		r := cost.Regression{Began: s.starts[at], Before: median(before), After: median(after), RunsBefore: median(s.runs[:at]), RunsAfter: median(s.runs[at:])}
		isLarge := r.After >= t.MinFactor*r.Before && (r.After-r.Before)*s.share >= t.MinAddedSeconds
		isClear := least > math.Sqrt(t.MinFactor)*usualPeak(before)
		// Steady growth has no day on which it began, and shows in the model's trend instead.
		isSudden := median(after[:min(len(after), 3)]) >= t.MinFactor*median(before[at-3:])
		if step := after[0] / before[at-1]; isLarge && isClear && isSudden && step > steepest {
			best, found, steepest = r, true, step
		}
	}
	return best, found
}

// usualPeak passes over one day in five, such as that of a weekly full refresh or of a rise that began at noon.
func usualPeak(seconds []float64) float64 {
	sorted := slices.Sorted(slices.Values(seconds))
	return sorted[len(sorted)-1-(len(sorted)+1)/5]
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// isExplainedBy reports whether something that grew by a factor accounts for half of the rise, or more.
func isExplainedBy(r cost.Regression, factor float64) bool { return factor*factor >= r.After/r.Before }

// causeAmong compares the builds of the days around the rise. The day before it may hold some of each kind.
func causeAmong(r cost.Regression, builds []lineage.Build) cost.Cause {
	before, after := builds[:firstFrom(builds, r.Began.Add(-oneDay))], builds[firstFrom(builds, r.Began):]
	if len(before) == 0 {
		return cost.OtherCause
	}
	growth := func(of func(lineage.Build) float64) float64 {
		return medianOf(after, of) / max(medianOf(before, of), 1)
	}
	scanned := growth(func(b lineage.Build) float64 { return float64(b.RowsScanned) })
	written := growth(rowsOf)
	startsRefreshing := shareOfWhole(after) > shareOfWhole(before)+0.2
	switch {
	case isExplainedBy(r, r.RunsAfter/r.RunsBefore) || startsRefreshing:
		return cost.ScheduleChanged
	case hasNewSQL(before, after):
		return cost.SQLChanged
	case isExplainedBy(r, max(scanned, written)):
		return cost.DataGrew
	}
	return cost.OtherCause
}

func rowsOf(b lineage.Build) float64 {
	if b.Rows == nil {
		return 0
	}
	return float64(*b.Rows)
}

func medianOf(builds []lineage.Build, of func(lineage.Build) float64) float64 {
	values := make([]float64, len(builds))
	for i, b := range builds {
		values[i] = of(b)
	}
	return median(values)
}

func shareOfWhole(builds []lineage.Build) (share float64) {
	for _, b := range builds {
		if !b.Batch {
			share += 1 / float64(len(builds))
		}
	}
	return share
}

// hasNewSQL passes over a model whose SQL differs at every run.
func hasNewSQL(before, after []lineage.Build) bool {
	was := map[uint64]bool{}
	for _, b := range before {
		was[b.SQL] = true
	}
	isSteady := 2*len(was) <= len(before)+1
	return isSteady && !was[0] && after[len(after)/2].SQL != 0 && !was[after[len(after)/2].SQL]
}

// atTodaysRate gives a rise of builds the model's own rate, where that is taken from the same step.
func atTodaysRate(r cost.Regression, models []cost.Model) cost.Regression {
	for i := range models {
		m := &models[i]
		if m.ID == r.ID && m.Since != nil && !m.Since.Before(r.Began) && m.BuildSeconds > r.Before {
			r.After, r.RunsAfter = m.BuildSeconds, m.BuildsPerDay
		}
	}
	return r
}
