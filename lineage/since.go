package lineage

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// This file finds from when the log speaks for a model as it is today.

const oneDay = 24 * time.Hour

// settleSince goes through the nodes in the graph's order, so that a view hears of the changes above it.
func (u *Usage) settleSince(nodes []*source.Node) {
	inputChanged := map[source.NodeID]time.Time{}
	for _, n := range nodes {
		usage := u.Nodes[n.ID]
		changed, _ := usage.LastChange()
		usage.Since = changed
		if !n.Inlined() {
			usage.Since = later(changed, later(u.firstOfNewModel(usage), lastStep(usage, changed)))
			inputChanged[n.ID] = changed
			continue
		}
		for _, parent := range n.Parents {
			usage.Since = later(usage.Since, inputChanged[parent])
		}
		inputChanged[n.ID] = usage.Since
	}
}

// firstOfNewModel returns a model's first run if the log would have shown earlier ones, and else the zero time.
func (u *Usage) firstOfNewModel(usage *NodeUsage) time.Time {
	runs := usage.Runs()
	if len(runs) < 2 || len(usage.Phases) > 1 {
		return time.Time{}
	}
	interval := runs[len(runs)-1].Sub(runs[0]) / time.Duration(len(runs)-1)
	covered := u.Windows.Coverage
	covered.First, covered.Last = later(u.First, u.Windows.Tables.From), u.Last
	const weekend = 3 * oneDay // a model that runs on working days alone is not new on Monday
	if missed := covered.Days(source.Window{To: runs[0]}); missed*float64(oneDay) < float64(max(2*interval, weekend)) {
		return time.Time{}
	}
	return runs[0]
}

const (
	// stepFactor is how many times longer or shorter builds must have got, and fewestSteady how many each side needs.
	stepFactor   = 1.5
	fewestSteady = 2
)

// lastStep returns the first build since which all have taken much more, or much less, than most did before. It may be the zero time.
func lastStep(usage *NodeUsage, after time.Time) time.Time {
	if len(usage.Builds) == 0 || len(usage.SlicedRuns) > 0 {
		return time.Time{} // sliced runs differ by their nature
	}
	last := usage.Builds[len(usage.Builds)-1]
	builds := slices.DeleteFunc(slices.Clone(usage.Builds), func(b Build) bool { return b.Batch != last.Batch || b.Start.Before(after) })
	if len(builds) < 2*fewestSteady {
		return time.Time{}
	}
	before, now := medianTime(builds[:len(builds)/2]), medianTime(builds[len(builds)-fewestSteady:])
	if before < stepFactor*now && now < stepFactor*before {
		return time.Time{}
	}
	isLikeNow := func(b Build) bool {
		took := b.Running().Seconds()
		return took*took > before*now == (now > before) // it lies on that side of their geometric mean
	}
	from := len(builds)
	for from > 0 && isLikeNow(builds[from-1]) {
		from--
	}
	const nearlyADay = 18 * time.Hour
	if from < fewestSteady || len(builds)-from < fewestSteady || last.Start.Sub(builds[from].Start) < nearlyADay {
		return time.Time{}
	}
	return builds[from].Start
}

func medianTime(builds []Build) float64 {
	seconds := make([]float64, len(builds))
	for i, b := range builds {
		seconds[i] = b.Running().Seconds()
	}
	slices.Sort(seconds)
	return seconds[len(seconds)/2]
}

// RunsPerDay counts a stored model's runs in the Views window, since it has been as it is today.
func (u *Usage) RunsPerDay(id source.NodeID) float64 {
	usage := u.Node(id)
	runs := slices.DeleteFunc(usage.Runs(), func(at time.Time) bool { return !u.Windows.Views.Contains(at) })
	_, hasChanged := usage.LastChange()
	// The first run after a change may be its rollout, at an odd hour.
	recent := slices.DeleteFunc(slices.Clone(runs), func(at time.Time) bool {
		return at.Before(usage.Since) || hasChanged && at.Before(usage.Since.Add(time.Minute))
	})
	if usage.Since.IsZero() || len(recent) < fewestSteady {
		return float64(len(runs)) / u.ViewDays
	}
	// Whole days are counted from the first, so that it makes no difference when in the day dbt runs.
	const slack = 20 * time.Minute
	days := max((u.Last.Sub(recent[0])+slack)/oneDay, 1)
	inWholeDays, _ := slices.BinarySearchFunc(recent, recent[0].Add(days*oneDay-slack), time.Time.Compare)
	return float64(inWholeDays) / max(u.Windows.Coverage.Days(source.Window{From: recent[0], To: recent[0].Add(days * oneDay)}), 1)
}

// Drift is what one computation of a model takes today, as a share of its mean in the Views window.
func (u *Usage) Drift(n *source.Node) float64 {
	usage := u.Node(n.ID)
	if usage.Since.IsZero() {
		return 1
	}
	var all, recent struct{ seconds, count float64 }
	add := func(start time.Time, took time.Duration, count int64) {
		if !u.Windows.Views.Contains(start) {
			return
		}
		all.seconds += took.Seconds()
		all.count += float64(count)
		if !start.Before(usage.Since) {
			recent.seconds += took.Seconds()
			recent.count += float64(count)
		}
	}
	changed, _ := usage.LastChange()
	for _, b := range usage.Builds {
		if isRollout := b.Start.Equal(changed) && n.KeepsRows(); isRollout {
			all.seconds += b.Running().Seconds()
			all.count++
			continue
		}
		add(b.Start, b.Running(), 1)
	}
	for _, d := range usage.Days {
		if n.Inlined() {
			add(d.Start, d.Read, d.Reads)
		}
	}
	// Readers differ, so it takes several to show that a view has changed.
	const fewestReads = 5
	if recent.count == 0 || all.seconds == 0 || n.Inlined() && recent.count < fewestReads {
		return 1
	}
	return (recent.seconds / recent.count) / (all.seconds / all.count)
}
