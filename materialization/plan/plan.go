// Package plan works out what each change of materialization saves, net of what it costs, and
// chooses the set that saves most. It is pure.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
	// MaxStaleHours is how much older than a view's data a new table's may get.
	MaxStaleHours float64
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config { return Config{MinSavedSeconds: 5, FullRefreshDays: 7, RetireDays: 30} }

// Input is the evidence for a plan.
type Input struct {
	Graph *lineage.Graph
	Usage *lineage.Usage
	// Configs holds the incremental config of each table or view that may be changed.
	Configs map[source.NodeID]incremental.Recommendation
	// Scored holds the models that a score recommends. The plan says why it passes over any of them.
	Scored map[source.NodeID]bool
	// Excluded models get no advice.
	Excluded map[source.NodeID]bool
	// MaxStaleHours outranks that of the Config for single views.
	MaxStaleHours map[source.NodeID]float64
	// Audits holds the verdict on each incremental model, and Repairs the config that could take the place of its own.
	Audits  map[source.NodeID]incremental.Audit
	Repairs map[source.NodeID]incremental.Recommendation
	// Cost gives savings a price, if it is set.
	Cost *cost.Report

	// keptTests holds those that are not to be skipped, as another change undoes their proof.
	keptTests map[source.NodeID]bool
}

// Kind is a kind of change.
type Kind string

// The last two are suggestions, and so is TableToView where it is not ready. SkipTest is about a dbt test, and the others about a model.
const (
	ViewToTable        Kind = "view_to_table"
	ViewToIncremental  Kind = "view_to_incremental"
	TableToIncremental Kind = "table_to_incremental"
	RepairIncremental  Kind = "repair_incremental"
	TableToView        Kind = "table_to_view"
	SkipTest           Kind = "skip_test"
	SetLayout          Kind = "set_layout"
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
	// Saving is on top of the ready actions that save more and, for one that is for review, of all that are ready. So savings add up.
	Saving
	Readiness   incremental.Readiness      `json:"readiness"`
	Confidence  materialization.Confidence `json:"confidence"`
	Reason      string                     `json:"reason"`
	Assumptions []string                   `json:"assumptions"`
	// RunsPerDay is how often the model must run, and StaleHours how old a new table's data gets between runs.
	RunsPerDay float64  `json:"runs_per_day"`
	StaleHours *float64 `json:"stale_hours"`
	// Template is the config to apply, and Rollout the command to run after.
	Template *string `json:"dbt_config_template"`
	Rollout  *string `json:"rollout"`
	// Settings holds a new table's config() arguments, and Incremental the advice on a model that becomes incremental.
	Settings    []incremental.Setting       `json:"settings"`
	Incremental *incremental.Recommendation `json:"incremental"`

	// Materialized is what the model is now, and Path its file within its package.
	Materialized source.Materialization `json:"materialized"`
	Path         string                 `json:"path"`
	// MendsRows marks the repair of a model that holds wrong rows. It is listed first, whatever it saves.
	MendsRows bool `json:"mends_rows"`
	// Effects says whose statements the saving comes from. Only the plan's actions have them.
	Effects []Effect `json:"effects"`
	// Premises lists what must hold for the change to be safe. An action is ready only when each has evidence.
	Premises []incremental.Premise `json:"premises"`
	// Diff is the change to the manifest's copy of the code, to be read. It is set in a Report, where a file can be patched.
	Diff *string `json:"diff"`
	// Refresh is the command to run now and then, where the saving allows for a periodic full refresh.
	Refresh *string `json:"full_refresh_command"`
	// Tags are added to the model so that it runs often enough. TagToo lists the bound views that need them as
	// well, since each rebuild drops them.
	Tags   []string        `json:"add_tags"`
	TagToo []source.NodeID `json:"also_tag"`
	// ProjectYAML holds lines for dbt_project.yml when the model belongs to an installed package. They
	// configure a view or a sliced model. Otherwise they disable the model, whose Template is for your own copy.
	ProjectYAML *string `json:"dbt_project_yml"`
	// Method and SliceKey are those of the Incremental config, or nil.
	Method   *incremental.Method `json:"method"`
	SliceKey *[]string           `json:"slice_key"`
	// Test is set where the action is about a dbt test. The action's id and name are then the test's.
	Test *ProvenTest `json:"proven_test"`
}

// About returns the model that the action changes, or whose test it does.
func (a *Action) About() source.NodeID {
	if a.Test != nil {
		return a.Test.Tested
	}
	return a.ID
}

// IsFallback reports whether the action is an unproven cursor for a table that also has a sliced config, which does not pay.
func (a *Action) IsFallback() bool {
	r := a.Incremental
	return a.Kind == TableToIncremental && r != nil && r.Readiness == incremental.Review && r.Alternative != nil && r.Spec.Method == incremental.ByCursor
}

// Plan is a set of changes. Its Saving is the sum over Actions.
type Plan struct {
	Actions []Action `json:"actions"`
	// Rejected holds candidates that lose or are blocked, with what each would add to the plan.
	Rejected []Action `json:"rejected"`
	// Suggestions need a person's judgement, and are outside the total.
	Suggestions []Action `json:"suggestions"`
	// Flows is where the time of views goes before any change. Price leaves it empty.
	Flows []Flow `json:"flows"`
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
	p := newPlanner(in, c).withChoices()
	steps, after := p.choose(ctx)
	views, fixed := p.tablesToViews(after[expected].network)
	in.keptTests = p.undoneTests(after[expected].network, views)
	if configs := p.withFallbacks(after[expected].network); configs != nil || views != nil || in.keptTests != nil {
		if configs != nil {
			in.Configs = configs
		}
		p = newPlanner(in, c).withChoices()
		p.fixed = fixed
		steps, after = p.choose(ctx)
	}
	others := slices.Concat(views, p.repairs(after[expected].network))
	others = slices.Concat(others, p.skipTests(after[expected].network, others), p.layouts(after[expected].network, others))
	plan := p.plan(steps, others)
	plan.Flows = p.flows()
	for i, n := range p.nodes {
		state := &after[expected].network[i]
		if state.chosen != unchanged || len(state.options) == 0 || !p.advised(n) || ctx.Err() != nil {
			continue
		}
		if slices.ContainsFunc(views, func(a Action) bool { return a.ID == n.ID }) {
			continue
		}
		passed := after.step(move{i, 0})
		isBlocked := !n.Inlined() && p.facts[i].config.Spec == nil
		if in.Scored[n.ID] || isBlocked && passed.gains[expected] > c.MinSavedSeconds {
			plan.Rejected = append(plan.Rejected, p.reject(passed))
		}
	}
	plan.Suggestions = p.suggest(ctx, after[expected].network, views)
	rank(plan.Rejected)
	rank(plan.Suggestions)
	return plan
}

// Price prices the caller's own set of changes, whether or not they pay: each view or ephemeral
// becomes a table, and each table incremental. A model is given by its id or its name. A change that
// is blocked goes to Rejected, outside the total.
func Price(in Input, c Config, models []source.NodeID) (Plan, error) {
	p := newPlanner(in, c)
	p.tune()
	var set, blocked []move
	for _, model := range models {
		i, err := p.findPriceable(model)
		if err != nil {
			return Plan{}, err
		}
		switch m := (move{i, 0}); {
		case slices.Contains(set, m) || slices.Contains(blocked, m):
		case !p.nodes[i].Inlined() && p.facts[i].config.Spec == nil:
			blocked = append(blocked, m)
		default:
			set = append(set, m)
		}
	}
	slices.SortFunc(set, func(a, b move) int { return cmp.Compare(a.node, b.node) })
	steps, after := p.steps(context.Background(), p.networks(), set)
	plan := p.plan(steps, nil)
	for _, m := range blocked {
		plan.Rejected = append(plan.Rejected, p.reject(after.step(m)))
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
	case !p.nodes[i].Inlined() && !p.facts[i].trend.known:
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

func rank(actions []Action) {
	slices.SortStableFunc(actions, func(a, b Action) int {
		switch {
		case a.MendsRows == b.MendsRows:
			return lineage.CompareScores(a.Seconds, a.Model, b.Seconds, b.Model)
		case a.MendsRows:
			return -1
		}
		return 1
	})
}
