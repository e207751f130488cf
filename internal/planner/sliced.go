package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func (f *facts) isSliced() bool {
	return f.config != nil && f.config.Spec != nil && f.config.Spec.Slices != nil
}

// needsRefresh reports whether a config leaves anything for a full refresh to mend.
func (f *facts) needsRefresh() bool {
	return !f.isSliced() || slices.ContainsFunc(f.config.Spec.Slices.Inputs, isTrusted)
}

// isTrusted reports whether some changes of an input would go unseen, as they are declared not to matter or shown not to happen.
func isTrusted(input source.SliceInput) bool { return input.Unwatched || input.Recent != nil }

// What the steps of a sliced run cost for a row, in plain scans of it.
const (
	scansPerPrint  = 2.0
	scansPerColumn = 0.5
	// scansPerSlice is for summing a slice's fingerprint and setting it against the last run's.
	scansPerSlice = 6.0
	// scansPerSearch is for hashing a row's key, to look for it among the changed slices.
	scansPerSearch = 2.0
)

// statementsPerRun is what the macro's small statements cost, in the overhead of one build.
const statementsPerRun = 2

// assumedColumns is the width of an input that is read through a star, and that the catalog does not describe.
const assumedColumns = 20

// runMix says how a sliced model's runs go. Whole and partial are shares of the runs, and the rest are skipped.
// Share is the part of the model's rows that a partial run computes, and computed the same on average over all runs.
type runMix struct{ whole, partial, share, computed float64 }

func (p *planner) runMix(i int, spec *incremental.Spec, runs float64, s scenario) runMix {
	var anyInput, wholeInputs []int
	for _, input := range spec.Slices.Inputs {
		j, isKnown := p.index[source.NodeID(input.Name)]
		if !isKnown {
			j = unknownInput
		}
		if !input.Unwatched {
			anyInput = append(anyInput, j)
		}
		if !input.Unwatched && input.Key == nil && input.Match == "" {
			wholeInputs = append(wholeInputs, j)
		}
	}
	whole := max(p.changeShare(i, wholeInputs, runs, s), p.forcedShare(i, spec, runs))
	changed := max(p.changeShare(i, anyInput, runs, s), whole)
	share := 0.0
	if len(spec.Key) > 0 && changed > whole {
		share = min(p.sliceShare(i, spec, s)/changed, 1)
	}
	// A parent that tells what it has written cannot say whether the columns that this model uses are among that.
	for _, input := range spec.Slices.Inputs {
		if j := p.index[source.NodeID(input.Name)]; input.Told != nil && p.facts[j].isSliced() {
			told := p.runMix(j, p.facts[j].config.Spec, runs, s)
			whole, changed, share = max(whole, told.whole), max(changed, told.whole+told.partial), min(share+told.share, 1)
		}
	}
	if share > mostSlices {
		whole = changed
	}
	return runMix{whole: whole, partial: changed - whole, share: share, computed: whole + (changed-whole)*share}
}

// rowsPerTouch is how many changed rows are expected to fall in each slice that they touch, where slices have that many.
const rowsPerTouch = 5

// sliceShare is the part of a model's rows that lie in slices which change from one run to the next.
func (p *planner) sliceShare(i int, spec *incremental.Spec, s scenario) float64 {
	keysInSlice := p.keysOf(i, spec) / p.slicesOf(i, spec)
	if spec.RecentPaths != nil {
		keysInSlice *= 2 // the slices of the rows that stop being recent are computed too
	}
	return 1 - math.Pow(1-min(p.keyShare(i, spec, s), 1), keysInSlice)
}

// keyShare is the same for slices of one key each.
func (p *planner) keyShare(i int, spec *incremental.Spec, s scenario) float64 {
	f := &p.facts[i]
	if r := f.config.Rehearsal; r != nil && r.BatchShare != nil {
		return *r.BatchShare
	}
	if f.trend.basis == byRowCounts && p.keyedRows(spec) > 2*f.trend.rows {
		return 1 // a rollup's rows change while their number stays
	}
	if f.trend.changed == 0 {
		return 1 // its inputs are loaded, and the log does not say how much
	}
	if spec.Bucket != "" {
		return p.batchShare(i, spec, s)
	}
	// At best the changed rows are all that their keys have. At worst each touches another key.
	rowsPerKey := max(p.keyedRows(spec)/p.keysOf(i, spec), 1)
	touches := lineage.Range{Low: 1, Mid: max(rowsPerKey/rowsPerTouch, 2), High: max(rowsPerKey, minSpread)}
	return 1 - math.Exp(-f.trend.changed*s.expense(touches))
}

// valuesOfLabel is how many values each column of a key is taken to have, if it looks like a status or a country.
const valuesOfLabel = 30

// keysOf estimates how many values a model's key has. Where nothing says that, each row is taken to have its own.
func (p *planner) keysOf(i int, spec *incremental.Spec) float64 {
	rows := max(p.facts[i].trend.rows, 1)
	switch {
	case len(spec.Key) == 0:
		return 1
	case spec.HasFewSlices:
		return min(math.Pow(valuesOfLabel, float64(len(spec.Key))), rows)
	case len(spec.Key) == 1 && !evidence.SameColumns(spec.Key, p.facts[i].config.Columns):
		return min(cmp.Or(p.keySizes[spec.Key[0]], rows), rows)
	}
	return rows
}

// findKeySizes leaves out the name id, which means another thing in each table.
func (p *planner) findKeySizes() map[string]float64 {
	sizes := map[string]float64{}
	for i, n := range p.nodes {
		for _, key := range n.Keys {
			rows := p.rowsOf(i)
			if len(key.Columns) == 1 && key.Columns[0] != "id" && !key.Refuted && rows >= 1 {
				sizes[key.Columns[0]] = min(cmp.Or(sizes[key.Columns[0]], rows), rows)
			}
		}
	}
	return sizes
}

// fewestSlices is where the macro stops putting keys together.
const fewestSlices = 1024

func (p *planner) slicesOf(i int, spec *incremental.Spec) float64 {
	keys := p.keysOf(i, spec)
	if spec.Slices.SliceRows == 0 {
		return keys
	}
	return min(keys, max(p.facts[i].trend.rows/float64(spec.Slices.SliceRows), fewestSlices))
}

// keyedRows is the size of a config's largest input that is keyed or looked up.
func (p *planner) keyedRows(spec *incremental.Spec) (rows float64) {
	for _, input := range spec.Slices.Inputs {
		if j, isKnown := p.index[source.NodeID(input.Name)]; isKnown && (input.Key != nil || input.Match != "") {
			rows = max(rows, p.rowsOf(j))
		}
	}
	return rows
}

// mostSlices is the share of changed slices above which the macro builds the model whole.
const mostSlices = 0.5

// forcedShare is the part of the runs that build a model whole, whatever its inputs do.
func (p *planner) forcedShare(i int, spec *incremental.Spec, runs float64) (share float64) {
	if spec.WholeEach != "" {
		share = min(1/(runs*bucketDays[string(spec.WholeEach)]), 1)
	}
	if usage := p.facts[i].usage; spec.SQLVaries && usage.OtherSQL > 0 {
		share = max(share, float64(usage.OtherSQL)/float64(usage.OtherSQL+usage.SameSQL))
	}
	if slices.ContainsFunc(spec.Slices.Inputs, isTrusted) {
		share = max(share, p.refreshShare(runs))
	}
	return share
}

// unknownInput stands for a relation that the project does not know.
const unknownInput = -1

// changeShare is the part of a model's runs before which any of some inputs has changed.
func (p *planner) changeShare(i int, inputs []int, runs float64, s scenario) float64 {
	var loads []time.Time
	for _, j := range inputs {
		if j == unknownInput || p.loadsOf(j).isUnseen && (s == pessimistic || !p.showsLoads) {
			return 1
		}
		loads = append(loads, p.loadsOf(j).times...)
	}
	slices.SortFunc(loads, time.Time.Compare)
	builds := p.facts[i].usage.Builds
	if len(builds) < minTrendBuilds {
		hours := slices.CompactFunc(loads, func(a, b time.Time) bool { return a.Truncate(time.Hour).Equal(b.Truncate(time.Hour)) })
		return min(float64(len(hours))/p.Usage.TableDays/runs, 1)
	}
	changed := 0
	for b := 1; b < len(builds); b++ {
		next, _ := slices.BinarySearchFunc(loads, builds[b-1].Start, time.Time.Compare)
		if next < len(loads) && loads[next].Before(builds[b].Start) {
			changed++
		}
	}
	return float64(changed) / float64(len(builds)-1)
}

// loads is when the rows of a node can have changed.
type loads struct {
	times []time.Time
	// isUnseen says that it comes from a source which the log never shows written.
	isUnseen bool
}

// loadsOf follows a model up to its sources, as a rebuild from the same rows changes none.
func (p *planner) loadsOf(i int) *loads {
	f, n := &p.facts[i], p.nodes[i]
	if f.loads != nil {
		return f.loads
	}
	f.loads = &loads{}
	own := p.Usage.Relation(n.Relation).Writes
	switch {
	case n.Kind == source.Seed:
	case n.Kind == source.Source || n.Kind == source.Stub:
		f.loads.times, f.loads.isUnseen = own, len(own) == 0
	case p.Graph.Volatile(n.ID) != "" && n.Inlined():
		f.loads.times = p.everyHour()
	case p.Graph.Volatile(n.ID) != "" || len(f.parents) == 0:
		f.loads.times = own
	default:
		for _, j := range f.parents {
			f.loads.times = append(f.loads.times, p.loadsOf(j).times...)
			f.loads.isUnseen = f.loads.isUnseen || p.loadsOf(j).isUnseen
		}
		slices.SortFunc(f.loads.times, time.Time.Compare)
		f.loads.times = slices.CompactFunc(f.loads.times, func(a, b time.Time) bool { return a.Truncate(time.Minute).Equal(b.Truncate(time.Minute)) })
	}
	return f.loads
}

func (p *planner) everyHour() (times []time.Time) {
	for at := p.Usage.Last.Add(-time.Duration(p.Usage.TableDays*24) * time.Hour); at.Before(p.Usage.Last); at = at.Add(time.Hour) {
		times = append(times, at)
	}
	return times
}

// sliced prices the runs of a sliced model. Each reads all of its inputs for their fingerprints. One that finds
// changed slices reads them again for those, and searches the table for the rows to delete.
func (p *planner) sliced(i int, s scenario, kind plan.Kind) option {
	f := &p.facts[i]
	mix := p.runMix(i, f.config.Spec, f.runs, s)
	o := option{kind: kind, extra: make([]load, len(f.parents))}
	o.computed = load{seconds: f.runs * mix.computed * f.work.Seconds, scans: f.runs * mix.computed}
	o.fixed = f.runs * p.slicedOverhead(i, f.config.Spec, f.trend.rows, mix, s)
	for _, id := range f.config.Spec.Slices.Tests {
		o.spared += p.sparedByCheck(i, id, mix, s)
	}
	for place, j := range f.parents {
		avoidable := f.runs * p.avoidablePrints(i, j, s)
		o.fixed -= avoidable
		if !p.nodes[j].Is(source.AsSliced) {
			o.extra[place].prints = avoidable
		}
		// One range finds the newest row, and another the recent ones.
		ranges, whole := p.readsOf(f.config.Spec, p.nodes[j])
		o.extra[place].ranges = 2 * f.runs * ranges
		if p.nodes[j].Is(source.AsView) {
			o.extra[place].seconds = whole * f.runs * f.work.Shares[p.nodes[j].ID] * f.work.Seconds
			o.extra[place].scans, o.extra[place].searches = whole*f.runs, f.runs*mix.partial
		}
	}
	return o
}

// readsOf counts the fingerprints that a run takes of a parent's recent rows. Whole is 0 if it takes no other, and else 1.
func (p *planner) readsOf(spec *incremental.Spec, parent *source.Node) (ranges, whole float64) {
	for _, input := range spec.Slices.Inputs {
		switch {
		case input.Name != string(parent.ID):
		case input.Recent != nil:
			ranges++
		default:
			whole = 1
		}
	}
	return ranges, whole
}

// slicedOverhead is the seconds of a run beside the model's own SQL, and beside the views that it names.
func (p *planner) slicedOverhead(i int, spec *incremental.Spec, rows float64, mix runMix, s scenario) float64 {
	rates := p.Usage.Rates
	var scans, seconds, inState float64
	for _, input := range spec.Slices.Inputs {
		j, isKnown := p.index[source.NodeID(input.Name)]
		if input.Unwatched || !isKnown {
			continue
		}
		size, printed := p.rowsOf(j), 1.0
		if input.Recent != nil {
			f := &p.facts[i]
			printed = min(f.trend.changed*(1+f.runs*float64(input.Recent.Days)), 1)
		}
		scans += size * printed * p.scansToPrint(j, input)
		switch {
		case !p.nodes[j].Inlined():
			scans += size * (printed + mix.partial)
		case !slices.Contains(p.facts[i].parents, j): // an ephemeral names it
			seconds += p.facts[j].work.Seconds * (1 + mix.partial)
		}
		if input.Key != nil || input.Match != "" {
			scans += size * scansPerSearch * mix.partial
			inState += size * printed
		}
	}
	scans += min(p.slicesOf(i, spec), inState)*scansPerSlice + rows*(1+scansPerSearch*mix.partial)
	batchRows := rows * (mix.computed - mix.whole)
	// The rate is that of the simplest scans, and this model's own may take longer.
	reading := max(scans*s.expense(rates.Read), p.facts[i].work.ScanSeconds)
	return seconds + reading + batchRows*p.writeRate(i, s) + statementsPerRun*rates.Overhead
}

func (p *planner) scansToPrint(j int, input source.SliceInput) float64 {
	return scansPerPrint + scansPerColumn*p.columnsUsed(j, input)
}

// avoidablePrints is the seconds of a run that go into the fingerprint of a parent, and would not if that were sliced.
func (p *planner) avoidablePrints(i, j int, s scenario) (seconds float64) {
	config := p.facts[i].config.Spec.Slices
	for _, input := range config.Inputs {
		if input.Name != string(p.nodes[j].ID) || isTrusted(input) {
			continue
		}
		whole := p.rowsOf(j) * (1 + p.scansToPrint(j, input)) * s.expense(p.Usage.Rates.Read)
		switch parent := &p.facts[j]; {
		case input.Told != nil && p.slicesOfParent(j) != nil:
			seconds += whole
		case len(p.facts[i].parents) == 1 && config.Dates == nil && p.mayBeSliced(j):
			mix := p.runMix(j, parent.config.Spec, parent.runs, s)
			seconds += whole * (1 - mix.whole - mix.partial) // its seal shows that it has not been written
		}
	}
	return seconds
}

func (p *planner) columnsUsed(j int, input source.SliceInput) float64 {
	switch columns := p.Graph.Columns(p.nodes[j]); {
	case input.Columns != nil:
		return float64(len(input.Columns))
	case len(columns) > 0:
		return float64(len(columns))
	}
	return assumedColumns
}

// tunedRepair gives the sliced config of an incremental model the size of slice that costs least.
func (p *planner) tunedRepair(i int, config incremental.Recommendation) incremental.Recommendation {
	now, isSeen := p.storedOf(i)
	if !isSeen || now.runs == 0 || config.Spec.Slices == nil {
		return config
	}
	best := config
	for _, other := range withEachSize(config) {
		if p.resliced(i, now, other).Seconds > p.resliced(i, now, best).Seconds {
			best = other
		}
	}
	return best
}

// resliced is what is saved by making an incremental model sliced.
func (p *planner) resliced(i int, now stored, config incremental.Recommendation) plan.Saving {
	f := &p.facts[i]
	f.config, f.trend = &config, trend{known: true, rows: max(p.rowsOf(i), 1), changed: now.changed / now.runs, basis: byInputWrites}
	var saved gains
	for s := range saved {
		mix := p.runMix(i, config.Spec, now.runs, scenario(s))
		perRun := mix.computed*scenario(s).expense(now.whole) + p.slicedOverhead(i, config.Spec, f.trend.rows, mix, scenario(s))
		saved[s] = now.runs * (now.perRun - perRun)
	}
	return saved.saving()
}

func (p *planner) describeSlicedRuns(a *plan.Action, i int) {
	f := &p.facts[i]
	mix := p.runMix(i, f.config.Spec, f.runs, expected)
	assume(a, "%.0f%% of the runs skip the model, %.0f%% build it whole, and the others replace slices.", 100*(1-mix.whole-mix.partial), 100*mix.whole)
	assume(a, "A run computes %.1f%% of the rows on average.", 100*mix.computed)
	if tests := f.config.Spec.Slices.Tests; tests != nil {
		assume(a, "A run checks %s on the rows that it writes. Such a test reads the whole table only if that check fails.", plural.Count(len(tests), "dbt test"))
	}
}
