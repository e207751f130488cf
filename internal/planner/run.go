package planner

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
)

// basis says what a trend rests on.
type basis int

const (
	byRowCounts basis = iota
	byInputWrites
	byRehearsal
)

// trend is how a model changes from run to run.
type trend struct {
	known, shrinks bool
	basis          basis
	rows           float64
	// changed is the share of a build's rows that are new or different.
	changed float64
	// inputRows sums the sizes of the changing tables that it is computed from.
	inputRows float64
}

// minTrendBuilds is how many row counts make a trend.
const minTrendBuilds = 3

func (p *planner) trendOf(i int) (t trend) {
	f := &p.facts[i]
	if p.nodes[i].Inlined() {
		t.rows = f.work.Rows
	} else {
		t = p.growthOf(f.usage.Builds)
	}
	if t.rows == 0 || f.runs == 0 {
		return t
	}
	written, rows := p.inputWrites(i)
	t.inputRows = rows
	if changed := written / max(rows, 1) / f.runs; changed > t.changed && (t.known || p.nodes[i].Inlined()) {
		t.known, t.basis, t.changed = true, byInputWrites, min(changed, 1)
	}
	if r := f.config.Rehearsal; r != nil && r.ChangedShare != nil {
		t.known, t.basis, t.changed = true, byRehearsal, *r.ChangedShare
	}
	return t
}

func (p *planner) growthOf(builds []lineage.Build) (t trend) {
	wasBuiltLately := slices.ContainsFunc(builds, func(b lineage.Build) bool { return p.Usage.Windows.Views.Contains(b.Start) && !b.Batch })
	var number, rows []float64
	for i, b := range builds {
		if b.Rows != nil && !b.Batch {
			number, rows = append(number, float64(i)), append(rows, float64(*b.Rows))
		}
	}
	if !wasBuiltLately || len(rows) == 0 {
		return t
	}
	t.rows = stat.Mean(rows, nil)
	t.known = len(rows) >= minTrendBuilds && t.rows > 0
	if t.known {
		_, slope := stat.LinearRegression(number, rows, nil, false)
		t.shrinks, t.changed = rows[len(rows)-1] < rows[0], math.Abs(slope)/t.rows
	}
	return t
}

// inputWrites sums the rows that are written a day to the tables which a model scans, and the sizes of those that are written.
func (p *planner) inputWrites(i int) (written, rows float64) {
	for _, name := range p.Graph.Terminals(p.nodes[i].ID) {
		owner := p.Graph.Owner(name)
		if owner == nil {
			continue
		}
		j := p.index[owner.ID]
		perDay := float64(p.Usage.Relation(name).RowsWritten) / p.Usage.TableDays
		if parent := &p.facts[j]; parent.trend.known { // a rebuild writes every row, and changes few
			perDay = parent.trend.changed * parent.runs * p.rowsOf(j)
		}
		if perDay > 0 {
			written += perDay
			rows += p.rowsOf(j)
		}
	}
	return written, rows
}

// incremental prices the runs of a config. Each computes and writes the rows of its batch, reads its inputs as its
// filters allow, and scans the table for each watermark and again for the keyed delete. Now and then one gives way to a full refresh.
func (p *planner) incremental(i int, s scenario, kind plan.Kind) option {
	f, rates := &p.facts[i], p.Usage.Rates
	if f.isSliced() {
		return p.sliced(i, s, kind)
	}
	spec := cmp.Or(f.config.Spec, &incremental.Spec{Strategy: f.config.Strategy})
	share, full := min(p.batchShare(i, spec, s)+alwaysRead(f.config.Cursors), 1), p.refreshShare(f.runs)
	scan := f.trend.rows * s.expense(rates.Read)
	perRun := watermarkScans(spec, f.trend.changed*f.runs, s)*scan + share*(scan+f.trend.rows*p.writeRate(i, s)) + rates.Overhead
	if spec.Strategy != incremental.Append {
		perRun += 2*scan + rates.Overhead // a scan and a join
	}
	kept := full + (1-full)*share
	o := option{kind: kind}
	switch {
	case len(spec.Inputs) > 0:
		o.extra = p.skippedReads(i, spec, f.runs*(1-kept))
	case f.config.ComputesAll:
		kept = 1
		perRun -= min(f.trend.rows*s.gain(rates.Write), f.work.Seconds-f.work.ScanSeconds) * (1 - share)
	case s != optimistic: // a filter on the result may not reach the scans
		perRun += f.work.ScanSeconds * (1 - share)
	}
	o.computed = load{seconds: f.runs * kept * f.work.Seconds, scans: f.runs * kept}
	o.fixed = f.runs*(1-full)*perRun + p.guardSeconds(i, s)
	return o
}

// watermarkScans counts the whole scans of its own table that a run takes to find the newest rows.
func watermarkScans(spec *incremental.Spec, changedPerDay float64, s scenario) float64 {
	count, part := 0, 0.0
	for _, input := range spec.Inputs {
		count += strings.Count(input.Condition, "{{ this }}")
		switch {
		case len(input.Cursor) == 0:
		case input.RecentDays == 0 || s == pessimistic:
			part = 1
		default:
			part = max(part, min(float64(input.RecentDays)*changedPerDay, 1))
		}
	}
	return float64(max(count, 1)) * cmp.Or(part, 1)
}

// skippedReads says what each parent is asked for the rows that lie outside the batch, which come to some whole reads a day.
func (p *planner) skippedReads(i int, spec *incremental.Spec, reads float64) []load {
	f := &p.facts[i]
	extra := make([]load, len(f.parents))
	searches := 0.0
	for _, input := range spec.Inputs {
		if input.ByKey {
			searches++
		}
	}
	for place, j := range f.parents {
		parent, isFiltered := p.nodes[j], false
		for _, input := range spec.Inputs {
			if input.Input != parent.ID {
				continue
			}
			isFiltered = isFiltered || input.Condition != ""
			// Each list of keys takes a range of every input.
			if len(input.Cursor) > 0 {
				extra[place].ranges += reads * max(searches, 1)
			}
			if input.ByKey {
				extra[place].searches += reads
			}
		}
		switch {
		case isFiltered:
		case parent.Inlined():
			extra[place].seconds, extra[place].scans = reads*f.work.Shares[parent.ID]*f.work.Seconds, reads
		default:
			extra[place].searches += reads
		}
	}
	return extra
}

// bucketDays is the length of each unit that is a day or more.
var bucketDays = map[string]float64{"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}

// minSpread is the fewest rows that a touched key is feared to have, where no rehearsal has counted them.
const minSpread = 10

// batchShare is the part of a model that one run computes.
func (p *planner) batchShare(i int, spec *incremental.Spec, s scenario) float64 {
	f := &p.facts[i]
	if r := f.config.Rehearsal; r != nil && r.BatchShare != nil {
		return *r.BatchShare
	}
	share := f.trend.changed * (1 + (float64(spec.OverlapDays)+bucketDays[spec.Bucket])*f.runs)
	if s == pessimistic && f.trend.basis == byRowCounts {
		share *= 2 // row counts do not show updates
	}
	isByKey := func(input incremental.InputFilter) bool { return input.ByKey }
	if !slices.ContainsFunc(spec.Inputs, isByKey) && spec.Method != incremental.ByFingerprint {
		return min(share, 1)
	}
	// At best the recent rows are all that their keys have. At worst each brings the old rows of another key.
	spread := max(f.trend.inputRows/f.trend.rows, minSpread)
	if spec.Bucket != "" {
		spread = 3 // most rows of a bucket arrive together
	}
	worst := min(share*spread, 1)
	return min(s.expense(lineage.Range{Low: share, Mid: math.Sqrt(share * worst), High: worst}), 1)
}

// alwaysRead is the share of rows that every run reads again, as their time is NULL or in the future.
func alwaysRead(cursors []incremental.CursorCount) (share float64) {
	for _, c := range cursors {
		share = max(share, float64(c.Nulls+c.Future)/float64(max(c.Rows, 1)))
	}
	return share
}

func (p *planner) refreshShare(runs float64) float64 {
	if p.config.FullRefreshDays <= 0 {
		return 0
	}
	return min(1/(runs*p.config.FullRefreshDays), 1)
}

// guardSeconds prices a config's tests. One on the model runs with it, and one on an input once a day.
func (p *planner) guardSeconds(i int, s scenario) (seconds float64) {
	f := &p.facts[i]
	for _, guard := range f.config.Guards {
		rows := f.runs * f.trend.rows
		if j, ok := p.index[guard.Tested]; ok && j != i {
			rows = p.rowsOf(j)
		}
		seconds += rows * s.expense(p.Usage.Rates.Read)
	}
	return seconds
}
