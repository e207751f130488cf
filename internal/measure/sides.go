package measure

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// side is a job on one side of a rollout.
type side struct {
	source.Window
	days float64
	// each is the mean seconds of a statement, and perDay how many there are.
	each, perDay float64
	// ages holds how many days before the window's end the middle of each whole day is, and means that day's mean seconds of a statement.
	ages, means []float64
}

// sideOf counts statements in whole days back from the window's end, so that it makes no difference when in the day dbt runs.
func sideOf(u *lineage.Usage, statements []statement, w source.Window) side {
	s := side{Window: w, days: covered(u, w)}
	took := make([]time.Duration, max(w.To.Sub(w.From)/day+1, 0))
	counts := make([]float64, len(took))
	var all time.Duration
	var count float64
	for _, st := range statements {
		if w.Contains(st.start) {
			at := w.To.Sub(st.start) / day
			took[at] += st.took
			counts[at]++
			all += st.took
			count++
		}
	}
	if count == 0 {
		return s
	}
	s.each, s.perDay = all.Seconds()/count, count/max(s.days, 1)
	var inWholeDays []float64
	for at := range len(took) - 1 {
		end := w.To.Add(-time.Duration(at) * day)
		if covered(u, source.Window{From: end.Add(-day), To: end}) < nearlyWhole {
			continue
		}
		inWholeDays = append(inWholeDays, counts[at])
		if counts[at] > 0 {
			s.ages, s.means = append(s.ages, float64(at)+0.5), append(s.means, took[at].Seconds()/counts[at])
		}
	}
	if s.means != nil {
		s.perDay = stat.Mean(inWholeDays, nil)
	}
	return s
}

const (
	nearlyWhole = 0.95
	// assumedSpread is how much a day's mean is taken to vary, where there are too few days to tell.
	assumedSpread = 0.25
	// unexplained is the error that remains however steady a job is.
	unexplained = 0.03
	// A trend needs this many days, and a slope of this many standard errors.
	trendDays, trendErrors = 5, 3
)

// grownTo returns the factor by which the job would have grown by some time, had nothing changed, and how much a day varies around that.
func (s side) grownTo(at time.Time) (factor, spread float64) {
	if len(s.means) < 3 {
		return 1, assumedSpread
	}
	mean, deviation := stat.MeanStdDev(s.means, nil)
	if mean == 0 {
		return 1, 0
	}
	r := stat.Correlation(s.ages, s.means, nil)
	isTrend := len(s.means) >= trendDays && r*r*float64(len(s.means)-2) > trendErrors*trendErrors*(1-r*r)
	if !isTrend {
		return 1, deviation / mean
	}
	atEnd, slope := stat.LinearRegression(s.ages, s.means, nil, false)
	const least, most = 0.5, 3
	factor = (atEnd - slope*at.Sub(s.To).Hours()/24) / mean
	return min(max(factor, least), most), deviation / mean * math.Sqrt(max(1-r*r, 0))
}

// saving sets what the job would take now, had nothing changed, against what it does take. isOwn marks a job of a changed model.
func (j *job) saving(u *lineage.Usage, from, to source.Window, isOwn bool) estimate {
	before, after := sideOf(u, j.statements, from), sideOf(u, j.statements, to)
	if j.role == lineage.Reading && before.perDay == 0 {
		before = sideOf(u, j.anyCaller.statements, from)
	}
	// Builds begin or end with the change itself. Any other job must be seen on both sides.
	mayBeginOrEnd := isOwn && j.role == lineage.Building
	if min(before.days, after.days) == 0 || !mayBeginOrEnd && min(before.perDay, after.perDay) == 0 {
		return estimate{}
	}
	growth, spread := before.grownTo(to.From.Add(to.To.Sub(to.From) / 2))
	would, does := before.perDay*before.each*growth, after.perDay*after.each
	const fewer, more = 0.75, 1.33
	switch runs := j.moreRuns(u, before, after); {
	case j.role == lineage.Reading, runs < fewer: // the change gets no credit for a schedule that was cut
		would *= runs
	case runs > more && !isOwn:
		does /= runs
	}
	variance := func(seconds, days float64) float64 {
		return seconds * seconds * (spread*spread/max(days, 1) + unexplained*unexplained)
	}
	doubtOfGrowth := would * (1 - 1/growth) / 4
	return estimate{would - does, variance(would, before.days) + variance(does, after.days) + doubtOfGrowth*doubtOfGrowth}
}

// moreRuns returns how many times as often the job runs after the change. A build's statements are no measure, as an incremental run has several.
func (j *job) moreRuns(u *lineage.Usage, before, after side) float64 {
	if j.role == lineage.Building {
		var builds []statement
		for _, start := range u.Node(j.model).Runs() {
			builds = append(builds, statement{start: start})
		}
		before, after = sideOf(u, builds, before.Window), sideOf(u, builds, after.Window)
	}
	if min(before.perDay, after.perDay) == 0 {
		return 1
	}
	return after.perDay / before.perDay
}
