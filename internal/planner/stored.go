package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// stored is what the log shows of a table or an incremental model as it is now. The network prices only
// changes that store more. The others are priced from this, one model at a time.
type stored struct {
	// runs is a day's, and perRun the seconds of one, with its deletes and inserts.
	runs, perRun float64
	// whole is the seconds of a full build.
	whole lineage.Range
	// share is the part of the rows that a run computes, and changed the part that changes in a day.
	share, changed float64
}

// storedOf reports false if the log has no build of the model.
func (p *planner) storedOf(i int) (s stored, ok bool) {
	usage := p.facts[i].usage
	if len(usage.Builds) == 0 || len(usage.Phases) == 0 {
		return s, false
	}
	s.runs, s.perRun = CurrentRuns(p.Usage, p.nodes[i].ID)
	s.whole, s.share = lineage.Range{Low: s.perRun, Mid: s.perRun, High: s.perRun}, 1
	written, rows := p.inputWrites(i)
	s.changed = min(written/max(rows, 1), 1)
	a, isIncremental := p.Audits[p.nodes[i].ID]
	if !isIncremental || a.RowsWritten == nil {
		return s, !p.nodes[i].KeepsRows() || a.ComputesAll
	}
	batch := min(float64(*a.RowsWritten)/max(p.rowsOf(i), 1), 1)
	if !a.ComputesAll {
		s.share = batch
	}
	if s.changed == 0 && batch < 1 {
		s.changed = batch / (1/s.runs + float64(a.Spec.OverlapDays))
	}
	s.whole = p.wholeBuild(i, a, s)
	return s, true
}

// wholeBuild takes a full refresh from the log, or else scales a run up to all the rows of its inputs.
func (p *planner) wholeBuild(i int, a incremental.Audit, s stored) lineage.Range {
	for _, b := range slices.Backward(p.facts[i].usage.Builds) {
		if !b.Batch {
			seconds := b.Running().Seconds()
			return lineage.Range{Low: seconds / 1.2, Mid: seconds, High: seconds * 1.2}
		}
	}
	var inputs float64
	for _, name := range p.Graph.Terminals(p.nodes[i].ID) {
		inputs += float64(*cmp.Or(p.Graph.Table(name).RowCount(), new(int64)))
	}
	rates, scanned := p.Usage.Rates, float64(*a.RowsScanned)
	// The search for the watermark does not grow with the batch.
	besides := rates.Overhead + p.rowsOf(i)*rates.Read.Mid + float64(*a.RowsWritten)*rates.Write.Mid
	computing := max(*a.Seconds/s.runs-besides, scanned*rates.Read.Mid)
	whole := computing*max(inputs/scanned, 1) + p.rowsOf(i)*rates.Write.Mid
	return lineage.Range{Low: whole / 2, Mid: whole, High: whole * 2}
}

// CurrentRuns returns how often a day a model is built since its materialization last changed, and the seconds of one run.
// For a view it counts how often dbt creates it.
func CurrentRuns(u *lineage.Usage, id source.NodeID) (perDay, seconds float64) {
	usage := u.Node(id)
	if len(usage.Phases) == 0 {
		return 0, 0
	}
	phase, days := usage.Phases[len(usage.Phases)-1], u.TableDays
	if phase.As == source.AsView {
		return float64(len(usage.RecreatedAt)) / u.ViewDays, 0
	}
	builds, runs := usage.Builds, usage.Runs()
	if len(usage.Phases) > 1 { // the first run is the rollout
		builds = slices.DeleteFunc(slices.Clone(builds), func(b lineage.Build) bool { return !b.Start.After(phase.First) })
		runs = slices.DeleteFunc(runs, func(start time.Time) bool { return !start.After(phase.First) })
		days = max(u.Windows.Coverage.Days(source.Window{From: phase.First, To: u.Last}), 1)
	}
	var computing, allComputing, allBuilding float64
	for _, b := range builds {
		computing += b.Running().Seconds()
	}
	for _, b := range usage.Builds {
		allComputing += b.Running().Seconds()
	}
	for _, d := range usage.Days {
		allBuilding += d.Build.Seconds()
	}
	if phase.As == source.AsIncremental {
		computing += max(allBuilding-allComputing, 0) // its deletes and inserts
	}
	return float64(len(runs)) / days, computing / float64(max(len(runs), 1))
}

func savingOf(r lineage.Range, of func(float64) float64) plan.Saving {
	return gains{of(r.Low), of(r.Mid), of(r.High)}.saving()
}

// asTable is what is saved by building the model whole, at some runs a day.
func (s stored) asTable(runs float64) plan.Saving {
	return savingOf(s.whole, func(whole float64) float64 { return s.runs*s.perRun - runs*whole })
}

// refiltered is what is saved by giving an incremental model other filters. The bounds allow for half as much, and twice.
func (s stored) refiltered(runs float64, from, to *incremental.Spec, computesAll bool) plan.Saving {
	share := min(s.changed*(1/runs+float64(to.OverlapDays)+bucketDays[to.Bucket]), 1)
	if s.share < 1 { // what the log shows of a run already holds its own lookback
		share = min(max(s.share+s.changed*float64(to.OverlapDays-from.OverlapDays), 0), 1)
	}
	if computesAll {
		share = 1
	}
	schedule := (s.runs - runs) * s.perRun
	filter := runs * min((s.share-share)*s.whole.Mid, s.perRun*(1-share))
	return gains{schedule + filter/2, schedule + filter, schedule + min(2*filter, runs*s.perRun)}.saving()
}

// asView has each scan of the table compute it. At best, readers' filters reach its inputs.
func (p *planner) asView(i int, s stored) plan.Saving {
	use := p.Usage.Relation(p.nodes[i].Relation)
	reads := float64(use.Scans) / p.Usage.ViewDays
	rates := p.Usage.Rates
	computing := func(whole float64) float64 { return max(whole-p.rowsOf(i)*(rates.Write.Mid+rates.Read.Mid), whole/10) }
	saving := savingOf(s.whole, func(whole float64) float64 { return s.runs*s.perRun - reads*computing(whole) })
	if use.RowsIn > 0 && !p.Graph.Folds(p.nodes[i].ID) {
		kept := float64(use.RowsOut) / float64(use.RowsIn)
		saving.High = s.runs*s.perRun - reads*kept*computing(s.whole.Low)
	}
	return saving
}
