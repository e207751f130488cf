package prover

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
)

const (
	// latestRuns is how many speak for the model as it is now.
	latestRuns = 9
	// A run scans everything if it scans this share of its inputs or more, and writes this share of its table or less.
	mostOfInputs, littleOfTable = 0.5, 0.2
	// unsizedRatio is how many rows it must scan for each one written, where the catalog lacks the sizes.
	unsizedRatio = 100
)

func (t *Table) measureRuns(a incremental.Audit) (r incremental.Runs) {
	if a.ComputesAll {
		r.ScansEverything = new(true)
	}
	runs := slices.DeleteFunc(slices.Clone(t.Builds), func(b lineage.Build) bool { return !b.Batch })
	counted := slices.DeleteFunc(slices.Clone(runs), func(b lineage.Build) bool { return b.Rows == nil || b.RowsScanned == 0 })
	if len(counted) == 0 {
		return r
	}
	counted = counted[max(len(counted)-latestRuns, 0):]
	scanned := medianOf(counted, func(b lineage.Build) int64 { return b.RowsScanned })
	written := medianOf(counted, func(b lineage.Build) int64 { return *b.Rows })
	took := medianOf(counted, func(b lineage.Build) int64 { return int64(b.Running()) })
	seconds := float64(took) / 1e9 * t.runsPerDay(runs)

	changed := min(float64(written)/float64(max(*cmp.Or(t.Rows, &scanned), 1)), 1)
	scansMost := float64(scanned) >= mostOfInputs*float64(t.InputRows)
	if t.InputRows == 0 {
		scansMost = scanned >= unsizedRatio*written
	}
	r = incremental.Runs{ScansEverything: new(a.ComputesAll || scansMost && changed <= littleOfTable), RowsScanned: &scanned, RowsWritten: &written, Seconds: &seconds}
	r.WastedSeconds = new(0.0)
	if *r.ScansEverything {
		*r.WastedSeconds = seconds * (1 - changed)
	}
	return r
}

// runsPerDay goes by the time between the runs, as the model may have become incremental only lately.
func (t *Table) runsPerDay(runs []lineage.Build) float64 {
	days := runs[len(runs)-1].Start.Sub(runs[0].Start).Hours() / 24
	if days < 1 {
		return float64(len(runs)) / max(t.CoveredDays, 1)
	}
	return float64(len(runs)-1) / days
}

func medianOf(builds []lineage.Build, of func(lineage.Build) int64) int64 {
	values := make([]int64, len(builds))
	for i, b := range builds {
		values[i] = of(b)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
