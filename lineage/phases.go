package lineage

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/writes"
	"github.com/matadvisor/matadvisor/source"
)

// Phase is a stretch of time in which the log shows a model to have one materialization.
type Phase struct {
	As source.Materialization
	// First and Last are the starts of its first and last run. An incremental model's first is its full build, if the log has it.
	First, Last time.Time
}

// LastChange returns when the model's last materialization began, and false if the log shows only one.
func (u *NodeUsage) LastChange() (at time.Time, hasChanged bool) {
	if len(u.Phases) < 2 {
		return time.Time{}, false
	}
	return u.Phases[len(u.Phases)-1].First, true
}

// stretch is some runs in a row that look alike. A full refresh of an incremental model looks like a table's build.
type stretch struct {
	Phase
	runs int
}

// fewestTableBuilds is how many full builds in a row mean a table, and not the refreshes of an incremental model.
const fewestTableBuilds = 3

// phasesOf takes lastComputed for the last time that a reader computed the model, in microseconds, or 0.
func phasesOf(n *source.Node, w *writes.NodeWrites, lastComputed int64) (phases []Phase) {
	all := stretchesOf(runsOf(w, lastComputed))
	for i, s := range all {
		if s.As == source.AsTable && isRefresh(n, all, i) {
			s.As = source.AsIncremental
		}
		if last := len(phases) - 1; last >= 0 && phases[last].As == s.As {
			phases[last].Last = s.Last
		} else {
			phases = append(phases, s.Phase)
		}
	}
	return phases
}

func isRefresh(n *source.Node, all []stretch, i int) bool {
	isIncremental := func(at int) bool { return at >= 0 && at < len(all) && all[at].As == source.AsIncremental }
	isLast := i == len(all)-1
	switch {
	case isLast:
		return n.KeepsRows() && (all[i].runs < fewestTableBuilds || i == 0)
	case all[i].runs >= fewestTableBuilds:
		return false
	}
	return isIncremental(i-1) || isIncremental(i+1)
}

// sighting is one run of a model, as what it looked like.
type sighting struct {
	at time.Time
	as source.Materialization
}

func runsOf(w *writes.NodeWrites, lastComputed int64) []sighting {
	runs := make([]sighting, 0, len(w.CreatedAsView)+len(w.Builds)+len(w.FormerBuilds))
	for _, at := range w.CreatedAsView {
		runs = append(runs, sighting{at, source.AsView})
	}
	for _, at := range w.SlicedRuns {
		runs = append(runs, sighting{at, source.AsIncremental})
	}
	for _, b := range slices.Concat(w.Builds, w.FormerBuilds) {
		if b.Batch || isOfSlicedRun(b.Start, w.SlicedRuns) {
			runs = append(runs, sighting{b.Start, source.AsIncremental})
		} else {
			runs = append(runs, sighting{b.Start, source.AsTable})
		}
	}
	slices.SortStableFunc(runs, func(a, b sighting) int { return a.at.Compare(b.at) })
	// A view that dbt did not create again in the log is known by its readers alone.
	if computed := time.UnixMicro(lastComputed).UTC(); lastComputed > 0 && len(runs) > 0 && computed.Before(runs[0].at) {
		runs = slices.Insert(runs, 0, sighting{computed, source.AsView})
	}
	return runs
}

// longestComparison is how long after the start of a sliced run a build still counts as its own.
const longestComparison = 2 * time.Hour

func isOfSlicedRun(build time.Time, runs []time.Time) bool {
	next, _ := slices.BinarySearchFunc(runs, build, time.Time.Compare)
	return next > 0 && build.Sub(runs[next-1]) < longestComparison
}

// Runs returns when each run of a stored model began, with those of a sliced one that found nothing to build.
func (u *NodeUsage) Runs() []time.Time {
	runs := slices.Clone(u.SlicedRuns)
	for _, b := range u.Builds {
		if !isOfSlicedRun(b.Start, u.SlicedRuns) {
			runs = append(runs, b.Start)
		}
	}
	slices.SortFunc(runs, time.Time.Compare)
	return runs
}

func stretchesOf(runs []sighting) (all []stretch) {
	for _, r := range runs {
		if len(all) == 0 || all[len(all)-1].As != r.as {
			all = append(all, stretch{Phase: Phase{As: r.as, First: r.at}})
		}
		last := &all[len(all)-1]
		last.Last = r.at
		last.runs++
	}
	return all
}
