package matadvisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/billing"
	"github.com/matadvisor/matadvisor/internal/choices"
	"github.com/matadvisor/matadvisor/internal/gaps"
	"github.com/matadvisor/matadvisor/internal/measure"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/internal/replay"
	"github.com/matadvisor/matadvisor/internal/survey"
	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// analysis is some evidence under one config.
type analysis struct {
	*Evidence
	config  Config
	choices *choices.Choices
	survey  *survey.Survey
}

func (e *Evidence) under(c Config) (*analysis, error) {
	if e == nil || e.Graph == nil || e.Usage == nil {
		return nil, errors.New("no evidence: call Load first")
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	chosen, err := choices.Resolve(e.Graph, choices.Stated{
		Nodes: c.Nodes, Dismissals: c.Dismissals, ExcludePackages: c.ExcludePackages, ExcludeModels: c.ExcludeModels,
		Incremental: c.Incremental, Checks: c.Checks,
	})
	if err != nil {
		return nil, err
	}
	return &analysis{e, c, chosen, &survey.Survey{
		Graph: e.Graph, Usage: e.Usage, KeyCounts: e.KeyCounts, Probes: map[source.NodeID]survey.Probed{},
		Config: chosen.Incremental, Excluded: chosen.Excluded,
	}}, nil
}

// Advise scores the evidence. It is pure.
func Advise(e *Evidence, c Config) (*Report, error) { return AdviseContext(context.Background(), e, c) }

// AdviseContext is Advise that stops, with the context's error, when the context ends.
func AdviseContext(ctx context.Context, e *Evidence, c Config) (*Report, error) {
	a, err := e.under(c)
	if err != nil {
		return nil, err
	}
	return a.advise(ctx)
}

func (a *analysis) advise(ctx context.Context) (*Report, error) {
	g, u, c := a.Graph, a.Usage, &a.config
	r := &Report{Project: g.Project().Name, AsOf: a.AsOf, Coverage: gaps.CoverageOf(g, u), Excluded: a.choices.ExcludedModels()}
	var workload *replay.Workload
	var observing sync.WaitGroup
	observing.Go(func() { workload = a.workload(ctx) })
	defer observing.Wait()

	var scoring errgroup.Group
	var audited survey.Audits
	scoring.Go(func() error {
		views, err := a.survey.Views(ctx)
		r.Views = materialization.Score(views, c.Views)
		return err
	})
	scoring.Go(func() (err error) {
		audited, err = a.survey.Audit(ctx)
		return err
	})
	tables := a.survey.Tables()
	in, err := a.planInput(ctx, tables)
	if err := cmp.Or(scoring.Wait(), err); err != nil {
		return nil, err
	}
	r.Tables, r.Cost, r.Audits = prover.Candidates(survey.WithoutViews(tables), c.Incremental), in.Cost, audited.Rows()
	r.Models = in.Models
	in.Scored, in.Audits, in.Repairs = r.parts().Scored(), audited.Verdicts, audited.Repairs

	// Most of the plan's search runs on one processor, so what it does not need waits until now.
	scoring.Go(func() error {
		r.Regressions, r.Outcomes = billing.Regressions(g, u, r.Models, c.Regressions), measure.Measure(g, u)
		r.Rollups = billing.RollUp(r.Models)
		return nil
	})
	r.Plan, err = planner.Choose(ctx, in, c.Plan)
	if err := cmp.Or(scoring.Wait(), err); err != nil {
		return nil, err
	}
	observing.Wait()
	r.Capacity = workload.Price(&r.Plan)

	checked := a.checkInput(audited)
	checked.Plan, checked.Capacity, checked.Regressions, checked.Outcomes = r.Plan, r.Capacity, r.Regressions, r.Outcomes
	findings, err := check.RunContext(ctx, checked)
	if err != nil {
		return nil, err
	}
	r.Findings, r.Dismissed = a.choices.Dismiss(findings)
	r.Warnings = sysview.SaidOnce(slices.Concat(a.Warnings, a.idleSettings(r.Cost)))
	r.parts().Complete(g, u, in.Configs)
	return r, nil
}

// Price works out what the caller's own set of changes would save: each view or ephemeral as a table,
// and each table as incremental. It takes ids or names, leaves blocked changes out of the total, and is pure.
// The error of a name that it cannot find is a [*source.ModelError].
func Price(e *Evidence, c Config, models ...source.NodeID) (plan.Plan, error) {
	return PriceContext(context.Background(), e, c, models...)
}

// PriceContext is Price that stops, with the context's error, when the context ends.
func PriceContext(ctx context.Context, e *Evidence, c Config, models ...source.NodeID) (plan.Plan, error) {
	a, err := e.under(c)
	if err != nil {
		return plan.Plan{}, err
	}
	in, err := a.planInput(ctx, a.survey.Tables())
	if err != nil {
		return plan.Plan{}, err
	}
	priced, err := planner.Price(ctx, in, c.Plan, models)
	if err != nil {
		return plan.Plan{}, err
	}
	a.workload(ctx).Price(&priced)
	return priced, ctx.Err()
}

func (a *analysis) planInput(ctx context.Context, tables []prover.Table) (in planner.Input, err error) {
	in = planner.Input{Graph: a.Graph, Usage: a.Usage, Excluded: a.choices.SetAside, Settings: a.choices.Settings}
	untilCancelled := func(yield func(lineage.Span) bool) {
		a.Usage.Timeline()(func(s lineage.Span) bool { return ctx.Err() == nil && yield(s) })
	}
	var pricing sync.WaitGroup
	pricing.Go(func() {
		in.Cost = billing.Allocate(untilCancelled, a.Billing, gaps.Covered(a.Usage), a.gauge, a.config.Price)
		in.Models = billing.Models(a.Graph, a.Usage, in.Cost)
	})
	in.Configs, err = a.survey.Configs(ctx, tables)
	pricing.Wait()
	return in, cmp.Or(err, ctx.Err())
}

// workload is incomplete if the context ends.
func (a *analysis) workload(ctx context.Context) *replay.Workload {
	return replay.Observe(replay.Input{
		Graph: a.Graph, Usage: a.Usage, Billing: a.Billing, Gauge: a.gauge, RPUPrice: a.config.Price.RPU, ClusterPrice: a.config.Price.Cluster,
		Stop: func() bool { return ctx.Err() != nil },
	}, a.config.Capacity)
}

func (a *analysis) checkInput(audited survey.Audits) check.Input {
	return check.Input{
		Graph: a.Graph, Usage: a.Usage, Advisor: cmp.Or(a.inventory, &source.Inventory{}).Advisor, Keys: a.survey.Keys(), Audits: audited.Verdicts,
		Serverless: len(a.Billing) > 0 || a.config.Price.RPU > 0, Excluded: a.choices.Excluded, Config: a.config.Checks,
	}
}

// idleSettings names those that have no effect on this evidence.
func (a *analysis) idleSettings(bill *cost.Report) []source.Warning {
	c := &a.config
	warnings := slices.Concat(a.choices.Idle(), gaps.InWindows(a.Usage.Windows, a.AsOf, c.AsOf, c.Views.LookbackDays, c.Incremental.LookbackDays))
	if c.Price.RPU != 0 && bill == nil {
		warnings = append(warnings, source.Warnf(source.MissingInput, "there is an RPU price but no row of sys_serverless_usage, so nothing is priced. Supply that view, or a cluster price."))
	}
	return warnings
}
