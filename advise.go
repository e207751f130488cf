package matadvisor

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// validate also gives the config what the project's nodes say of themselves.
func (e *Evidence) validate(c *Config) error {
	if e == nil || e.Graph == nil || e.Usage == nil {
		return errors.New("no evidence: call Load first")
	}
	if err := c.Validate(); err != nil {
		return err
	}
	return c.adopt(e.Graph)
}

// Advise scores the evidence. It is pure.
func Advise(e *Evidence, c Config) (*Report, error) { return advise(context.Background(), e, c) }

func advise(ctx context.Context, e *Evidence, c Config) (*Report, error) {
	if err := e.validate(&c); err != nil {
		return nil, err
	}
	r := &Report{Project: e.Graph.Project().Name, AsOf: e.AsOf, Coverage: e.coverage(), Configs: []incremental.Recommendation{}, OtherConfigs: []incremental.Recommendation{}}
	var scoring errgroup.Group
	scoring.Go(func() error {
		views, err := e.views(ctx, &c)
		r.Views = materialization.Score(views, c.Views)
		return err
	})
	var workload *capacity.Workload
	var observing sync.WaitGroup
	observing.Go(func() { workload = e.workload(ctx, &c) })
	defer observing.Wait()
	var audited audits
	scoring.Go(func() (err error) {
		audited, err = e.audit(ctx, &c)
		return err
	})
	tables := e.tables(&c)
	in, err := e.planInput(ctx, &c, tables)
	if err := cmp.Or(scoring.Wait(), err); err != nil {
		return nil, err
	}
	r.Tables, r.Cost = incremental.Candidates(withoutViews(tables), c.Incremental), in.Cost
	r.fillConfigs(in)
	in.Audits, in.Repairs, r.Audits = audited.verdicts, audited.repairs, audited.rows()
	// Most of the plan's search runs on one processor, so what it does not need waits until now.
	scoring.Go(func() error {
		r.Regressions, r.Outcomes = cost.Regressions(e.Graph, e.Usage, c.Regressions), outcome.Measure(e.Graph, e.Usage)
		return nil
	})
	scoring.Go(func() error {
		r.Models = cost.Models(e.Graph, e.Usage, r.Cost)
		r.Rollups = cost.RollUp(r.Models)
		return nil
	})
	r.Plan, err = plan.ChooseContext(ctx, in, c.Plan)
	if err := cmp.Or(scoring.Wait(), err); err != nil {
		return nil, err
	}
	r.showPricedConfigs()
	observing.Wait()
	r.Capacity = replay(workload, &r.Plan)
	checked := e.checkInput(&c, r.Plan)
	checked.Capacity = r.Capacity
	checked.Audits, checked.Regressions, checked.Outcomes = in.Audits, r.Regressions, r.Outcomes
	findings, err := check.RunContext(ctx, checked)
	if err != nil {
		return nil, err
	}
	r.Findings, r.Dismissed = c.dismiss(e.Graph, findings)
	r.Lineage, r.Excluded = e.lineageAround(r.Plan), e.excluded(&c)
	r.Warnings = saidOnce(slices.Concat(e.Warnings, e.judgeConfig(&c, r.Cost)))
	r.addDiffs(e.Graph.Project())
	r.Summary = r.Summarize()
	return r, nil
}

// showPricedConfigs gives a sliced model's row the config that the plan has priced.
func (r *Report) showPricedConfigs() {
	priced := map[source.NodeID]*incremental.Recommendation{}
	for _, a := range r.Plan.Actions {
		if a.SliceKey != nil && *a.Method == incremental.ByFingerprint {
			priced[a.ID] = a.Incremental
		}
	}
	for _, rows := range [][]incremental.Recommendation{r.Configs, r.OtherConfigs} {
		for i, row := range rows {
			rows[i] = *cmp.Or(priced[row.ID], &row)
		}
	}
}

func (r *Report) addDiffs(project *source.Project) {
	diffs := patch.Previews(project, r.Plan.Actions)
	for i, a := range r.Plan.Actions {
		if diff := diffs[a.ID]; diff != "" {
			r.Plan.Actions[i].Diff = &diff
		}
	}
}

func (e *Evidence) excluded(c *Config) []source.NodeID {
	ids := []source.NodeID{}
	for _, n := range e.Graph.Nodes() {
		if n.Kind == source.Model && c.excludes(n) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// fillConfigs makes the third table, and tells the plan which models the scores recommend.
func (r *Report) fillConfigs(in plan.Input) {
	for _, v := range r.Views {
		in.Scored[v.ID] = v.Recommendation == materialization.Materialize
	}
	isListed := map[source.NodeID]bool{}
	for _, t := range r.Tables {
		in.Scored[t.ID], isListed[t.ID] = true, t.Tier != incremental.LowROI
	}
	for _, n := range in.Graph.Nodes() {
		config, hasConfig := in.Configs[n.ID]
		switch {
		case isListed[n.ID]:
			r.Configs = append(r.Configs, config)
		case hasConfig && n.Is(source.AsTable):
			r.OtherConfigs = append(r.OtherConfigs, config)
		}
	}
	incremental.Rank(r.Configs)
	incremental.Rank(r.OtherConfigs)
}

// Price works out what the caller's own set of changes would save: each view or ephemeral as a table,
// and each table as incremental. It takes ids or names, leaves blocked changes out of the total, and is pure.
func Price(e *Evidence, c Config, models ...source.NodeID) (plan.Plan, error) {
	if err := e.validate(&c); err != nil {
		return plan.Plan{}, err
	}
	in, err := e.planInput(context.Background(), &c, e.tables(&c))
	if err != nil {
		return plan.Plan{}, err
	}
	priced, err := plan.Price(in, c.Plan, models)
	if err != nil {
		return plan.Plan{}, err
	}
	replay(e.workload(context.Background(), &c), &priced)
	return priced, nil
}

func (e *Evidence) views(ctx context.Context, c *Config) ([]materialization.View, error) {
	nodes := slices.DeleteFunc(slices.Clone(e.Graph.Nodes()), func(n *source.Node) bool { return !n.Inlined() || c.excludes(n) })
	views := make([]materialization.View, len(nodes))
	return views, longrun.Each(ctx, len(nodes), func(i int) { views[i] = materialization.ViewOf(nodes[i], e.Graph, e.Usage) })
}

func (e *Evidence) counts() map[source.Relation][]source.KeyCount {
	counts := map[source.Relation][]source.KeyCount{}
	for _, k := range e.KeyCounts {
		if !k.Unique() || !e.isOutdated(k) {
			counts[k.Relation] = append(counts[k.Relation], k)
		}
	}
	return counts
}

// isOutdated reports whether a test of the table's keys has failed, and the count is not known to be newer.
// The rows that failed the test may repeat under any other key too.
func (e *Evidence) isOutdated(k source.KeyCount) bool {
	n := e.Graph.Owner(k.Relation)
	hasFailed := n != nil && slices.ContainsFunc(n.Keys, func(key source.DeclaredKey) bool { return key.Refuted })
	testedAt := e.Graph.Project().TestedAt
	return hasFailed && (testedAt.IsZero() || !k.CountedOn.After(testedAt))
}

// tables returns each advised model that could become incremental, with its key.
func (e *Evidence) tables(c *Config) []incremental.Table {
	// A view has no row counts, so only the loads can show how many of its rows change.
	showsLoads := e.showsLoads()
	tables := incremental.Gather(e.Graph, e.Usage, func(n *source.Node) bool {
		isCostlyView := n.Is(source.AsView) && e.Usage.Node(n.ID).Work != nil && !e.Graph.OnlyRenames(n.ID)
		return !c.excludes(n) && (n.Is(source.AsTable) || isCostlyView && showsLoads)
	})
	e.addProbes(tables, c)
	return tables
}

// addProbes gives each table what counts and probes have shown of it.
func (e *Evidence) addProbes(tables []incremental.Table, c *Config) {
	counts := e.counts()
	for i := range tables {
		t := &tables[i]
		t.KeyCounts = counts
		if probed, ok := e.Probes[t.Node.ID]; ok {
			t.Key, t.Columns = probed.Key, probed.Columns
			t.Rehearsal, t.Cursors = probed.Rehearsal, probed.Cursors
		} else {
			t.Key = probe.Prove(*t, counts[t.Node.Relation], c.Incremental)
		}
	}
}

// showsLoads reports whether the log holds a write to some source.
func (e *Evidence) showsLoads() bool {
	return slices.ContainsFunc(e.Graph.Nodes(), func(n *source.Node) bool {
		return n.Kind == source.Source && len(e.Usage.Relation(n.Relation).Writes) > 0
	})
}

func (e *Evidence) planInput(ctx context.Context, c *Config, tables []incremental.Table) (plan.Input, error) {
	in := plan.Input{
		Graph: e.Graph, Usage: e.Usage, Configs: map[source.NodeID]incremental.Recommendation{},
		Scored: map[source.NodeID]bool{}, Excluded: map[source.NodeID]bool{}, MaxStaleHours: map[source.NodeID]float64{},
	}
	for _, n := range e.Graph.Nodes() {
		if c.excludes(n) || c.whyDismissed(n, "") != "" {
			in.Excluded[n.ID] = true
		}
		for _, name := range []string{n.Name, string(n.ID)} {
			if hours, isSet := c.MaxStaleHours[name]; isSet {
				in.MaxStaleHours[n.ID] = hours
			}
		}
	}
	var mu sync.Mutex
	var billing sync.WaitGroup
	billing.Go(func() { in.Cost = cost.Allocate(e.timeline(ctx), e.Billing, e.covered(), c.Price) })
	err := longrun.Each(ctx, len(tables), func(i int) {
		r := incremental.Recommend(tables[i], c.Incremental)
		mu.Lock()
		defer mu.Unlock()
		in.Configs[r.ID] = r
	})
	billing.Wait()
	return in, cmp.Or(err, ctx.Err())
}

// timeline ends early if the context does.
func (e *Evidence) timeline(ctx context.Context) iter.Seq[lineage.Span] {
	return func(yield func(lineage.Span) bool) {
		e.Usage.Timeline()(func(s lineage.Span) bool { return ctx.Err() == nil && yield(s) })
	}
}

func (e *Evidence) checkInput(c *Config, p plan.Plan) check.Input {
	in := check.Input{
		Graph: e.Graph, Usage: e.Usage, Advisor: e.Advisor, Keys: map[source.NodeID]incremental.Key{}, Plan: p,
		Serverless: len(e.Billing) > 0 || c.Price.RPU > 0, Excluded: map[source.NodeID]bool{}, Config: c.Checks,
	}
	counts := e.counts()
	for _, n := range e.Graph.Nodes() {
		if c.excludes(n) {
			in.Excluded[n.ID] = true
		}
		if n.Is(source.AsIncremental) && len(n.Config.UniqueKey) > 0 {
			in.Keys[n.ID] = probe.ProveColumns(incremental.Table{Node: *n, Columns: e.Graph.Columns(n)}, counts[n.Relation], n.Config.UniqueKey)
		}
	}
	return in
}
