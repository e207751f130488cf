// Package plan works out what each change of materialization saves, net of what it costs, and
// chooses the set that saves most. It is pure.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/source"
)

// Config holds the thresholds. A zero is a real 0; see DefaultConfig.
type Config struct {
	// MinSavedSeconds is what a change must save a day to be worth making.
	MinSavedSeconds float64
	// FullRefreshDays is the time between full refreshes of an incremental model. Zero prices none.
	FullRefreshDays float64
	// RetireDays is how many covered days a model must go unread.
	RetireDays float64
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config { return Config{MinSavedSeconds: 5, FullRefreshDays: 7, RetireDays: 30} }

// Input is the evidence for a plan.
type Input struct {
	Graph *lineage.Graph
	Usage *lineage.Usage
	// Configs holds the incremental config of each table that may be changed.
	Configs map[source.NodeID]incremental.Recommendation
	// Scored holds the models that a score recommends. The plan says why it passes over any of them.
	Scored map[source.NodeID]bool
	// Excluded models get no advice.
	Excluded map[source.NodeID]bool
	// Cost gives savings a price, if it is set.
	Cost *cost.Report
}

// Kind is a kind of change.
type Kind string

// The first two are actions, and the rest suggestions.
const (
	ViewToTable        Kind = "view_to_table"
	TableToIncremental Kind = "table_to_incremental"
	TableToView        Kind = "table_to_view"
	BuildLessOften     Kind = "build_less_often"
	Retire             Kind = "retire"
)

// Saving is warehouse time saved a day, with its bounds. Money is nil without a price.
type Saving struct {
	Seconds float64 `json:"saved_seconds_per_day"`
	Low     float64 `json:"saved_seconds_per_day_low"`
	High    float64 `json:"saved_seconds_per_day_high"`
	// CashUSD would leave the bill, as the warehouse would be idle. CapacityUSD is only freed for other work.
	CashUSD     *float64 `json:"cash_saved_usd_per_day"`
	CapacityUSD *float64 `json:"capacity_freed_usd_per_day"`
}

// Action is one change of one model.
type Action struct {
	Kind Kind `json:"kind"`
	lineage.Model
	// Saving is on top of the actions that save more, so that savings add up.
	Saving
	Readiness   incremental.Readiness      `json:"readiness"`
	Confidence  materialization.Confidence `json:"confidence"`
	Reason      string                     `json:"reason"`
	Assumptions []string                   `json:"assumptions"`
	// Premises lists what must hold for the change to be safe. An action is ready only when each has evidence.
	Premises []incremental.Premise `json:"premises"`
	// RunsPerDay is how often the model must run, and StaleHours how old a new table's data gets between runs.
	RunsPerDay float64  `json:"runs_per_day"`
	StaleHours *float64 `json:"stale_hours"`
	// Template is the config to apply, and Rollout the command to run after.
	Template *string `json:"dbt_config_template"`
	Rollout  *string `json:"rollout"`
	// ProjectYAML holds lines for dbt_project.yml when the model belongs to an installed package. They
	// configure a view, which then has no Template. They disable a table, whose Template is for your own copy.
	ProjectYAML *string `json:"dbt_project_yml"`
	// Settings holds a new table's config() arguments, and Incremental the advice on a table.
	Settings    []incremental.Setting       `json:"settings"`
	Incremental *incremental.Recommendation `json:"incremental"`
}

// Plan is a set of changes. Its Saving is the sum over Actions.
type Plan struct {
	Actions []Action `json:"actions"`
	// Rejected holds candidates that lose or are blocked, with what each would add to the plan.
	Rejected []Action `json:"rejected"`
	// Suggestions need a person's judgement, and are outside the total.
	Suggestions []Action `json:"suggestions"`
	Saving
}

// Choose finds the best set of changes.
func Choose(in Input, c Config) Plan { return choose(context.Background(), in, c) }

// ChooseContext is Choose that stops, with the context's error, when the context ends.
func ChooseContext(ctx context.Context, in Input, c Config) (Plan, error) {
	plan := choose(ctx, in, c)
	if err := ctx.Err(); err != nil {
		return Plan{}, err
	}
	return plan, nil
}

// choose returns part of a plan if the context ends.
func choose(ctx context.Context, in Input, c Config) Plan {
	p := newPlanner(in, c)
	s := &search{network: p.network(expected), threshold: c.MinSavedSeconds}
	s.choose(ctx)
	var set []int
	for i := range s.network {
		if s.network[i].chosen {
			set = append(set, i)
		}
	}
	plan, after := p.price(ctx, set)
	for i, n := range p.nodes {
		if after[expected].network[i].chosen || !p.advised(n) || ctx.Err() != nil {
			continue
		}
		gains := after.gains(i)
		if in.Scored[n.ID] || in.Configs[n.ID].Readiness == incremental.Blocked && gains.Seconds > c.MinSavedSeconds {
			plan.Rejected = append(plan.Rejected, p.reject(i, gains, &after[expected].network[i]))
		}
	}
	plan.Suggestions = p.suggest(ctx, after[expected].network)
	rank(plan.Rejected)
	rank(plan.Suggestions)
	return plan
}

// Price prices the caller's own set of changes, whether or not they pay: each view or ephemeral
// becomes a table, and each table incremental. A model is given by its id or its name. A change that
// is blocked goes to Rejected, outside the total.
func Price(in Input, c Config, models []source.NodeID) (Plan, error) {
	p := newPlanner(in, c)
	var set []int
	for _, model := range models {
		i, err := p.findPriceable(model)
		if err != nil {
			return Plan{}, err
		}
		set = append(set, i)
	}
	slices.Sort(set)
	set = slices.Compact(set)
	isBlocked := func(i int) bool { return p.Configs[p.nodes[i].ID].Readiness == incremental.Blocked }
	plan, after := p.price(context.Background(), slices.DeleteFunc(slices.Clone(set), isBlocked))
	for _, i := range set {
		if isBlocked(i) {
			plan.Rejected = append(plan.Rejected, p.reject(i, after.gains(i), &after[expected].network[i]))
		}
	}
	rank(plan.Rejected)
	return plan, nil
}

func (p *planner) findPriceable(model source.NodeID) (int, error) {
	i, err := p.find(model)
	switch {
	case err != nil:
		return 0, err
	case p.nodes[i].Inlined() && p.Usage.Node(p.nodes[i].ID).Work == nil:
		return 0, fmt.Errorf("%s cannot be priced: no statement in the log computes it", model)
	case !p.nodes[i].Inlined() && !p.trends[i].known:
		return 0, fmt.Errorf("%s cannot be priced: it is not a view, nor a table with %d builds of known size", model, minTrendBuilds)
	}
	return i, nil
}

func (p *planner) find(model source.NodeID) (int, error) {
	if i, isID := p.index[model]; isID {
		return i, nil
	}
	var ids []source.NodeID
	for _, n := range p.nodes {
		if n.Kind == source.Model && n.Name == string(model) {
			ids = append(ids, n.ID)
		}
	}
	switch len(ids) {
	case 0:
		return 0, fmt.Errorf("%s is not in the project", model)
	case 1:
		return p.index[ids[0]], nil
	}
	return 0, fmt.Errorf("several models are named %s; give one of the ids %q", model, ids)
}

// scenarios holds the same set of changes under each scenario.
type scenarios [3]*search

func (all scenarios) gains(i int) Saving {
	low, mid, high := all[pessimistic].network[i].gain(), all[expected].network[i].gain(), all[optimistic].network[i].gain()
	return Saving{Seconds: mid, Low: min(low, mid, high), High: max(low, mid, high)}
}

func (p *planner) price(ctx context.Context, set []int) (Plan, scenarios) {
	plan := Plan{Actions: []Action{}, Rejected: []Action{}, Suggestions: []Action{}}
	var all scenarios
	var building sync.WaitGroup
	for s := range all {
		building.Go(func() { all[s] = &search{network: p.network(scenario(s))} })
	}
	building.Wait()
	prices := p.prices()
	if prices != nil {
		plan.CashUSD, plan.CapacityUSD = new(0.0), new(0.0)
	}
	for _, i := range (&search{network: slices.Clone(all[expected].network)}).order(ctx, set) {
		if ctx.Err() != nil {
			break
		}
		a := p.describe(i, all.gains(i), &all[expected].network[i])
		for _, s := range all {
			s.touched = s.touched[:0]
			s.toggle(i)
		}
		if prices != nil {
			p.addMoney(&a, prices)
			*plan.CashUSD += *a.CashUSD
			*plan.CapacityUSD += *a.CapacityUSD
		}
		plan.Actions = append(plan.Actions, a)
		plan.Seconds, plan.Low, plan.High = plan.Seconds+a.Seconds, plan.Low+a.Low, plan.High+a.High
	}
	rank(plan.Actions)
	return plan, all
}

func rank(actions []Action) {
	slices.SortStableFunc(actions, func(a, b Action) int { return lineage.CompareScores(a.Seconds, a.Model, b.Seconds, b.Model) })
}

// prices returns each model's cost, with the sum of all under the empty id.
func (p *planner) prices() map[source.NodeID]cost.ModelCost {
	if p.Cost == nil {
		return nil
	}
	prices := map[source.NodeID]cost.ModelCost{}
	var all cost.ModelCost
	for _, m := range p.Cost.Models {
		prices[m.Model], all = m, addCosts(all, m)
	}
	prices[""] = all
	return prices
}

func addCosts(a, b cost.ModelCost) cost.ModelCost {
	return cost.ModelCost{USD: a.USD + b.USD, CashUSD: a.CashUSD + b.CashUSD, Seconds: a.Seconds + b.Seconds}
}

// addMoney prices a saved second as the statements that it comes from were priced.
func (p *planner) addMoney(a *Action, prices map[source.NodeID]cost.ModelCost) {
	m := prices[a.ID]
	if a.Kind == ViewToTable {
		for _, child := range p.Graph.Children(a.ID) {
			m = addCosts(m, prices[child.ID])
		}
	}
	if m.Seconds == 0 {
		m = prices[""]
	}
	per := a.Seconds / cmp.Or(m.Seconds, 1)
	a.CashUSD, a.CapacityUSD = new(m.CashUSD*per), new((m.USD-m.CashUSD)*per)
}
