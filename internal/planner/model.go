package planner

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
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
func (s scenario) gain(r lineage.Range) float64 { return [...]float64{r.Low, r.Mid, r.High}[s] }

func (s scenario) expense(r lineage.Range) float64 { return (optimistic - s).gain(r) }

// planner holds what all scenarios share, by the node's place in the graph.
type planner struct {
	Input
	config plan.Config
	nodes  []*source.Node
	index  map[source.NodeID]int
	facts  []facts
	// today is the expected network before any change, once networks has been called.
	today network
	// doubtful marks the changes that are proven, but that may lose.
	doubtful map[move]bool
	// fixed marks the nodes whose change would upset the price of a table that becomes a view.
	fixed map[int]bool
	// namedPlainly gives, for each node that a model names without ref(), one such model.
	namedPlainly map[source.NodeID]*source.Node
	provable     []provable
	// keySizes gives the rows of the smallest table that has a column of some name as its key.
	keySizes map[string]float64
	// usualWidth is that of the rows from which the rate of writing was measured, or 0.
	usualWidth float64
	// showsLoads says that the log holds a write to some source, and so can show that another has none.
	showsLoads bool
}

// facts is what the plan needs of one node.
type facts struct {
	usage   *lineage.NodeUsage
	work    *lineage.Work
	parents []int
	// runs is how often a day a table is built, or a view would have to be.
	runs     float64
	schedule schedule
	// config and trend are set on the models that have an incremental config.
	config *incremental.Recommendation
	trend  trend
	// cursors holds the columns on which the configs of the models below would filter it.
	cursors []string
	// tests counts the dbt tests that read it alone, and checks holds those on it whose meaning is known.
	tests  int
	checks []source.Consumer
	// loads is set on every node before any is priced.
	loads *loads
}

// newPlanner takes the runs of any proposals for those of their models.
func newPlanner(in Input, c plan.Config, proposals ...Proposal) *planner {
	in.Graph, in.Usage = cmp.Or(in.Graph, &lineage.Graph{}), cmp.Or(in.Usage, &lineage.Usage{ViewDays: 1, TableDays: 1})
	p := &planner{Input: in, config: c, nodes: in.Graph.Nodes(), index: map[source.NodeID]int{}, doubtful: map[move]bool{}}
	p.facts = make([]facts, len(p.nodes))
	for i, n := range p.nodes {
		p.index[n.ID] = i
		f := &p.facts[i]
		f.usage = in.Usage.Node(n.ID)
		f.work = workToday(in.Usage, n)
		for _, parent := range in.Graph.Parents(n.ID) {
			f.parents = append(f.parents, p.index[parent.ID])
		}
	}
	for _, test := range in.Graph.Project().Tests {
		if i, ok := p.index[cmp.Or(test.Parents...)]; ok && len(test.Parents) == 1 {
			p.facts[i].tests++
		}
		if i, ok := p.index[cmp.Or(test.Check, &source.Check{}).Tested]; ok {
			p.facts[i].checks = append(p.facts[i].checks, test)
		}
	}
	for i, n := range p.nodes {
		p.loadsOf(i)
		p.showsLoads = p.showsLoads || n.Kind == source.Source && !p.facts[i].loads.isUnseen
	}
	p.namedPlainly = p.findNamedPlainly()
	p.schedule()
	for _, proposal := range proposals {
		if i, ok := p.index[proposal.Model]; ok && proposal.RunsPerDay > 0 {
			p.facts[i].runs = proposal.RunsPerDay
		}
	}
	for i, n := range p.nodes {
		if r, ok := in.Configs[n.ID]; ok {
			p.facts[i].config = &r
			p.facts[i].trend = p.trendOf(i)
			p.noteCursors(r.Spec)
			for _, variant := range r.Variants {
				p.noteCursors(variant.Spec)
			}
		}
	}
	p.keySizes, p.usualWidth = p.findKeySizes(), p.findUsualWidth()
	return p
}

// withChoices settles what does not depend on the search: the tests to skip, and each model's cheapest sliced config.
func (p *planner) withChoices() *planner {
	p.provable = p.findProvable()
	p.tune()
	return p
}

// workToday scales what the log has measured of a model to what that takes since its last change.
func workToday(u *lineage.Usage, n *source.Node) *lineage.Work {
	work, drift := *cmp.Or(u.Node(n.ID).Work, &lineage.Work{}), u.Drift(n)
	work.Seconds *= drift
	work.ScanSeconds = min(work.ScanSeconds, work.Seconds)
	work.Direct = work.Direct.Times(drift)
	work.Unconfirmed *= drift
	work.Doubtful *= drift
	return &work
}

func (p *planner) noteCursors(spec *incremental.Spec) {
	for _, cursor := range cursorsOf(spec) {
		if i, ok := p.index[cursor.Node]; ok {
			p.facts[i].cursors = append(p.facts[i].cursors, cursor.Column)
		}
	}
}

// cursorsOf lists the load times on which a config's runs filter their inputs, in each node that they come through.
func cursorsOf(spec *incremental.Spec) []incremental.NodeColumn {
	if spec == nil {
		return nil
	}
	cursors := slices.Clone(spec.RecentPaths)
	for _, input := range spec.Inputs {
		cursors = append(cursors, input.Cursor...)
	}
	return cursors
}

func (p *planner) network(s scenario) network {
	w := make(network, len(p.nodes))
	for i, n := range p.nodes {
		f := &p.facts[i]
		w[i].chosen = unchanged
		for place, j := range f.parents {
			share := 0.0
			if p.nodes[j].Inlined() {
				share = f.work.Shares[p.nodes[j].ID]
			}
			w[i].parents = append(w[i].parents, edge{j, share, place})
			w[j].children = append(w[j].children, edge{i, share, place})
		}
		if n.Inlined() {
			p.view(&w[i], i, s)
		} else {
			p.table(&w[i], i, s)
		}
	}
	w.refresh()
	return w
}

// view gives a view its options: a table and, if it has a config, an incremental model.
func (p *planner) view(n *node, i int, s scenario) {
	f, rates, days, id := &p.facts[i], p.Usage.Rates, p.Usage.ViewDays, p.nodes[i].ID
	n.view, n.folds, n.whole = true, p.Graph.Folds(id), load{seconds: f.work.Seconds, scans: 1}
	n.own = load{seconds: s.gain(f.work.Direct) / days, scans: f.work.Scans / days}
	scan := f.work.ReadSeconds
	if rates.Read.Mid > 0 {
		scan *= s.expense(rates.Read) / rates.Read.Mid
	}
	// A test reads the table and counts its rows by key.
	moreTests := float64(f.tests) * max(f.runs-f.schedule.ownRuns, 0) * 2 * scan
	asTable := option{
		kind:     plan.ViewToTable,
		computed: load{seconds: f.runs * f.work.Seconds, scans: f.runs},
		fixed:    f.runs*(f.work.Rows*p.writeRate(i, s)+rates.Overhead) + moreTests,
		stored:   load{scans: scan, ranges: scan, searches: scan},
	}
	// Reading a copy of a table costs what reading the table does.
	computes := func(j int) bool { return p.nodes[j].Inlined() && !p.Graph.OnlyRenames(p.nodes[j].ID) }
	if p.Graph.OnlyRenames(id) && !slices.ContainsFunc(f.parents, computes) {
		asTable.stored.seconds, asTable.stored.scans = 1, 0
	}
	n.options = []option{asTable}
	if f.trend.known && f.config.Spec != nil {
		o := p.incremental(i, s, plan.ViewToIncremental)
		o.fixed += o.computed.scans*f.work.Rows*p.writeRate(i, s) + f.runs*rates.Overhead + moreTests
		o.stored = asTable.stored
		o.stored.ranges = p.rangePrice(i, f.config.Spec.Sort, scan, s)
		n.options = append(n.options, o)
	}
}

func (p *planner) table(n *node, i int, s scenario) {
	f, scan := &p.facts[i], p.rowsOf(i)*s.expense(p.Usage.Rates.Read)
	n.own = load{seconds: f.runs * f.work.Seconds, scans: f.runs}
	if p.nodes[i].KeepsRows() { // the full builds of its past as a table are gone, and their scans cannot be saved again
		n.own.scans *= min(p.Usage.Drift(p.nodes[i]), 1)
	}
	sortedBy, _ := p.Graph.Table(p.nodes[i].Relation).SortColumn()
	n.stored = load{prints: 1, searches: scan, ranges: p.rangePrice(i, []string{sortedBy}, scan, s)}
	if f.config == nil {
		return
	}
	o := option{kind: plan.TableToIncremental, computed: n.own, stored: n.stored}
	if f.trend.known && f.runs > 0 {
		o = p.incremental(i, s, plan.TableToIncremental)
		o.stored = n.stored
	}
	if f.isSliced() {
		o.stored.prints = 0
	}
	if spec := f.config.Spec; spec != nil && !f.isSliced() {
		o.stored.ranges = p.rangePrice(i, spec.Sort, scan, s)
	}
	n.options = []option{o}
}

// rowsOf returns the size of a stored table: by the catalog, its builds or its scans.
func (p *planner) rowsOf(i int) float64 {
	name := p.nodes[i].Relation
	if rows := p.Graph.Table(name).RowCount(); rows != nil {
		return float64(*rows)
	}
	scans := p.Usage.Relation(name)
	return cmp.Or(p.facts[i].work.Rows, float64(scans.RowsIn)/float64(max(scans.Scans, 1)))
}

// rangePrice is what the old rows of a table cost a run below it. They are skipped only if the table is stored in the order of every such
// run's cursor. Redshift does not document that a cutoff in a subquery skips blocks, so the low estimate skips none.
func (p *planner) rangePrice(i int, sortKey []string, scan float64, s scenario) float64 {
	cursors, first := p.facts[i].cursors, redshiftquirks.FoldName(cmp.Or(sortKey...))
	isOther := func(cursor string) bool { return cursor != first }
	if s == pessimistic || len(cursors) == 0 || slices.ContainsFunc(cursors, isOther) {
		return scan
	}
	return 0
}

func (p *planner) advised(n *source.Node) bool { return n.Kind == source.Model && !p.Excluded[n.ID] }

// mayChoose reports whether the plan could make a change at all.
func (p *planner) mayChoose(m move) bool {
	n, f := p.nodes[m.node], &p.facts[m.node]
	mayRun := f.config != nil && f.config.Spec != nil && f.trend.known && (f.isSliced() || !f.trend.shrinks)
	switch {
	case m.choice == unchanged:
		return true
	case !p.advised(n) || p.fixed[m.node]:
		return false
	case n.Inlined():
		return f.work.Seconds > 0 && !p.Graph.OnlyRenames(n.ID) && (m.choice == 0 || mayRun && (!f.isSliced() || p.outdoesTable(m.node)))
	}
	return mayRun && f.runs > 0
}

// outdoesTable reports whether a view should go straight to being sliced. It has no builds to measure and cannot be rehearsed,
// so it is first made a plain table unless slices would save half as much again. A later plan can slice that table.
func (p *planner) outdoesTable(i int) bool {
	const margin = 1.5
	return p.today.gain(move{i, 1}) > margin*p.today.gain(move{i, 0}) || p.today.gain(move{i, 0}) < p.config.MinSavedSeconds
}

// isProven reports whether a change has evidence for all its premises, but for the one that it pays.
func (p *planner) isProven(m move) bool {
	n, f := p.nodes[m.node], &p.facts[m.node]
	if !n.Inlined() {
		return f.config != nil && f.config.Readiness.IsSettled()
	}
	isFresh := f.schedule.problem == "" && p.mayBeStored(n)
	isStable := p.isStable(n) || p.accepts(n, codes.UnstableSQL)
	if m.choice == 0 {
		isOurs := !p.Graph.Project().Installed(n) || p.accepts(n, codes.PackageModel)
		return isFresh && (isStable || f.schedule.followsDate) && isOurs
	}
	return isFresh && f.config.Readiness.IsSettled() && (!f.isSliced() || isStable)
}
