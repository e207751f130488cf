// Package plan holds the advice to act on: a [Plan] of [Action] values, each with what it saves, whether it is
// ready, and its config. Read it in Report.Plan.
package plan

import (
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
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
	// RunsPerDay is how often the model must run, and StaleHours how old a new table's data gets between runs, rounded up.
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
	// Owner is that of the model, or empty.
	Owner string `json:"owner"`
	// AloneSeconds is what it would save a day if no other change were made. It is nil where that was not worked out.
	AloneSeconds *float64 `json:"saved_seconds_per_day_alone"`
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
