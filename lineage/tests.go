package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// TestUsage is what a log says of one dbt test, in the Views window.
type TestUsage struct {
	// Runs counts the times that it ran, and Time sums its statements.
	Runs int64
	Time time.Duration
	// last holds its latest runs that read rows, the latest first.
	last [3]testRun
	// LastScan is when it last ran on the rows, and FirstSpared and LastSpared bound the runs that read none. Each may be zero.
	LastScan, FirstSpared, LastSpared time.Time
}

type testRun struct {
	start time.Time
	took  time.Duration
}

// Each returns what one run takes today. That is the mean, unless each of its last few took less.
func (t TestUsage) Each() time.Duration {
	longest := slices.MaxFunc(t.last[:], func(a, b testRun) int { return cmp.Compare(a.took, b.took) }).took
	return min(t.Time/time.Duration(max(t.Runs, 1)), longest)
}

func (t *TestUsage) addScan(run testRun) {
	t.LastScan = later(t.LastScan, run.start)
	for i, known := range t.last {
		if cmp.Or(run.start.Compare(known.start), cmp.Compare(run.took, known.took)) > 0 {
			t.last[i], run = run, known
		}
	}
}

// IsSpared reports whether its last run read no rows.
func (t TestUsage) IsSpared() bool { return t.LastSpared.After(t.LastScan) }

func (a *attribution) addTest(s *match.Logged) {
	id := source.NodeID(s.Comment.NodeID)
	if _, isKnown := a.graph.Tests[id]; !isKnown || !s.InViews || s.Status != source.Success {
		return
	}
	sum := a.usage.Tests[id]
	sum.Time += s.Running()
	isSpared := strings.Contains(s.Text, redshiftquirks.SparedTest)
	switch {
	case redshiftquirks.IsAboutState(s.Text):
	case isSpared:
		sum.Runs++
		sum.FirstSpared, sum.LastSpared = earlier(sum.FirstSpared, s.Start), later(sum.LastSpared, s.Start)
	default:
		sum.Runs++
		sum.addScan(testRun{s.Start, s.Running()})
	}
	a.usage.Tests[id] = sum
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
