package plan

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// scenario picks one end of each uncertain figure.
type scenario int

const (
	pessimistic scenario = iota
	expected
	optimistic
)

// gain picks from a range of which more is better, and expense from one of which less is.
func (s scenario) gain(r lineage.Range) float64    { return [...]float64{r.Low, r.Mid, r.High}[s] }
func (s scenario) expense(r lineage.Range) float64 { return (optimistic - s).gain(r) }

// planner holds what all scenarios share, by the node's place in the graph.
type planner struct {
	Input
	config Config
	nodes  []*source.Node
	index  map[source.NodeID]int
	// runs is how often a day each table is built, or each view would have to be.
	runs []float64
	// trends is set on the tables that have a config.
	trends map[int]trend
}

func newPlanner(in Input, c Config) *planner {
	in.Graph, in.Usage = cmp.Or(in.Graph, &lineage.Graph{}), cmp.Or(in.Usage, &lineage.Usage{ViewDays: 1, TableDays: 1})
	p := &planner{Input: in, config: c, nodes: in.Graph.Nodes(), index: map[source.NodeID]int{}, trends: map[int]trend{}}
	p.runs = make([]float64, len(p.nodes))
	for i, n := range p.nodes {
		p.index[n.ID] = i
	}
	for i, n := range slices.Backward(p.nodes) {
		u := in.Usage.Node(n.ID)
		if !n.Inlined() {
			for _, b := range u.Builds {
				if in.Usage.Windows.Views.Contains(b.Start) {
					p.runs[i] += 1 / in.Usage.ViewDays
				}
			}
			if r, ok := in.Configs[n.ID]; ok {
				p.trends[i] = p.trendOf(u.Builds, r)
			}
			continue
		}
		// As a table it is built whenever dbt now runs it, and before each build that reads it.
		p.runs[i] = max(float64(u.Recreations)/in.Usage.ViewDays, 1)
		for _, child := range in.Graph.Children(n.ID) {
			p.runs[i] = max(p.runs[i], p.runs[p.index[child.ID]])
		}
	}
	return p
}

// trend is how a table changes from build to build.
type trend struct {
	known, shrinks, measured bool
	rows                     float64
	// changed is the share of a build's rows that are new or different.
	changed float64
}

func (p *planner) trendOf(builds []lineage.Build, r incremental.Recommendation) (t trend) {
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
	if t.known = len(rows) >= minTrendBuilds && t.rows > 0; t.known {
		_, slope := stat.LinearRegression(number, rows, nil, false)
		t.shrinks, t.changed = rows[len(rows)-1] < rows[0], math.Abs(slope)/t.rows
	}
	if r.Rehearsal != nil && r.Rehearsal.ChangedShare != nil {
		t.known, t.measured, t.changed = true, true, *r.Rehearsal.ChangedShare
	}
	return t
}

// minTrendBuilds is how many row counts make a trend.
const minTrendBuilds = 3

func (p *planner) network(s scenario) network {
	w := make(network, len(p.nodes))
	for i, n := range p.nodes {
		work := cmp.Or(p.Usage.Node(n.ID).Work, &lineage.Work{})
		for _, parent := range p.Graph.Parents(n.ID) {
			if j := p.index[parent.ID]; parent.Inlined() {
				w[i].parents = append(w[i].parents, edge{j, work.Shares[parent.ID]})
				w[j].children = append(w[j].children, edge{i, work.Shares[parent.ID]})
			}
		}
		if n.Inlined() {
			p.view(&w[i], i, work, s)
		} else {
			p.table(&w[i], i, work, s)
		}
	}
	w.refresh()
	return w
}

func (p *planner) view(n *node, i int, work *lineage.Work, s scenario) {
	rates, days, id := p.Usage.Rates, p.Usage.ViewDays, p.nodes[i].ID
	n.view, n.choosable = true, work.Seconds > 0 && !p.Graph.OnlyRenames(id) && p.advised(p.nodes[i])
	n.own = load{s.gain(work.Direct) / days, work.Scans / days}
	n.changed = load{p.runs[i] * work.Seconds, p.runs[i]}
	n.fixed = p.runs[i] * (work.Rows*s.expense(rates.Write) + rates.Overhead)
	if n.stored.scans = work.ReadSeconds; rates.Read.Mid > 0 {
		n.stored.scans *= s.expense(rates.Read) / rates.Read.Mid
	}
	// Reading a copy of a table costs what reading the table does.
	if p.Graph.OnlyRenames(id) && !slices.ContainsFunc(p.Graph.Parents(id), func(parent *source.Node) bool { return parent.Inlined() && !p.Graph.OnlyRenames(parent.ID) }) {
		n.stored = load{seconds: 1}
	}
}

// table prices an incremental run. It computes and writes the changed rows and those in the
// lookback; scans its inputs whole unless they are sorted by the filter; scans the table for its
// newest row, and again for the keyed delete; and now and then gives way to a full refresh.
func (p *planner) table(n *node, i int, work *lineage.Work, s scenario) {
	runs, t := p.runs[i], p.trends[i]
	n.own = load{runs * work.Seconds, runs}
	n.changed = n.own
	if !t.known || runs == 0 {
		return
	}
	r, rates := p.Configs[p.nodes[i].ID], p.Usage.Rates
	n.choosable = r.Readiness != incremental.Blocked && !t.shrinks && p.advised(p.nodes[i])
	spec := cmp.Or(r.Spec, &incremental.Spec{Strategy: r.Strategy})
	share, full := min(p.batchShare(t, spec, runs, s)+alwaysRead(r.Cursors), 1), p.refreshShare(runs)
	perRun := t.rows*s.expense(rates.Read) + t.rows*share*(s.expense(rates.Read)+s.expense(rates.Write)) + rates.Overhead
	if spec.Strategy != incremental.Append {
		perRun += 2*t.rows*s.expense(rates.Read) + rates.Overhead // a scan and a join
	}
	kept := full + (1-full)*share
	switch {
	case r.ComputesAll:
		kept = 1
		perRun -= min(t.rows*s.gain(rates.Write), work.Seconds-work.ScanSeconds) * (1 - share)
	case s == pessimistic || s == expected && !p.sortedBy(p.nodes[i], spec.Filter):
		perRun += work.ScanSeconds * (1 - share)
	}
	n.changed, n.fixed = load{n.own.seconds * kept, runs * kept}, runs*(1-full)*perRun
}

func (p *planner) batchShare(t trend, spec *incremental.Spec, runs float64, s scenario) float64 {
	changed := t.changed
	if s == pessimistic && !t.measured {
		changed *= 2 // row counts do not show updates
	}
	return min(changed*(1+float64(spec.OverlapDays)*runs), 1)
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

func (p *planner) sortedBy(n *source.Node, column string) bool {
	terminals := p.Graph.Terminals(n.ID)
	return column != "" && len(terminals) == 1 && p.Graph.Table(terminals[0]).SortKey == column
}

func (p *planner) advised(n *source.Node) bool { return n.Kind == source.Model && !p.Excluded[n.ID] }
