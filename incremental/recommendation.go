package incremental

import (
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Alternative is another way to make a model incremental. A patch never applies it.
type Alternative struct {
	Spec     Spec   `json:"config"`
	Template string `json:"dbt_config_template"`
	Notes    string `json:"notes"`
}

// Guard is a dbt test that warns when a premise stops holding. It costs one scan of the table that it tests.
type Guard struct {
	// Name is that of the test, and of its file. Models that rest on the same premise share it.
	Name   string        `json:"name"`
	Tested source.NodeID `json:"tested"`
	Code   string        `json:"code"`
}

// Premise is something that advice assumes. Advice is ready only when each of its premises has evidence.
type Premise struct {
	Statement string `json:"statement"`
	// Exactly one of these is set. Missing says why there is no evidence, and what would supply it.
	Evidence *string `json:"evidence"`
	Missing  *string `json:"missing"`
	// Code is the kind of premise, and Relation and Columns are what it is about.
	Code     source.Code      `json:"code,omitempty"`
	Relation *source.Relation `json:"table_fqn,omitempty"`
	Columns  []string         `json:"columns,omitempty"`
	// Remedies holds the ways to settle a premise that is open, the best first. Any one of them will do.
	Remedies []Remedy `json:"remedies,omitempty"`
}

// Remedy is a way to settle a premise: by a setting, or by a rehearsal.
type Remedy struct {
	// When says in which case it is right.
	When string `json:"when"`
	// Settings holds lines to add to matadvisor.yml. It is empty for a rehearsal.
	Settings    string `json:"matadvisor_yml,omitempty"`
	IsRehearsal bool   `json:"is_rehearsal,omitempty"`
}

// Readiness says whether advice can be applied unread.
type Readiness string

// The levels of readiness. Accepted is proven but for what the user's settings vouch for, such as an input that is frozen.
const (
	Ready    Readiness = "ready"
	Accepted Readiness = "accepted"
	Review   Readiness = "review"
	Blocked  Readiness = "blocked"
)

// IsSettled reports whether advice needs no review: it is proven, or what it leaves open has been accepted.
func (r Readiness) IsSettled() bool { return r == Ready || r == Accepted }

// Recommendation is a row of incremental_config_recommendations.
type Recommendation struct {
	lineage.Model
	Strategy      Strategy  `json:"incremental_strategy"`
	Readiness     Readiness `json:"readiness"`
	FilterColumn  *string   `json:"suggested_filter_column"`
	BestKey       *string   `json:"best_unique_key"`
	KeyCandidates []string  `json:"unique_key_candidates"`
	Key
	DailyRedundantGB *float64 `json:"est_daily_redundant_gb_scanned"`
	Notes            string   `json:"strategy_notes"`
	Hazards          []Hazard `json:"hazards"`
	ValidateSQL      *string  `json:"validate_uniqueness_sql"`
	// Template and Spec are nil where no config is known, or the evidence is against it.
	Template *string `json:"dbt_config_template"`
	Spec     *Spec   `json:"config"`
	// Alternative is the config of the other Method, if the model has one.
	Alternative *Alternative `json:"alternative"`
	Rehearsal   *Rehearsal   `json:"rehearsal"`

	Premises []Premise `json:"premises"`
	// Cursors holds what probes measured of the stored columns behind the filter.
	Cursors []CursorCount `json:"cursor_counts"`
	// Ties is empty, but in saved reports.
	Ties []TieCount `json:"tie_counts"`
	// Guards holds the dbt tests to add with the config.
	Guards []Guard `json:"guards"`
	// Microbatch is set where the inputs declare an event_time.
	Microbatch *Alternative `json:"microbatch"`
	// ComputesAll says that a run which writes anything computes every row.
	ComputesAll bool `json:"computes_all_rows"`
	// Method and SliceKey are nil where there is no Spec. An empty SliceKey means that a run builds the model whole or skips it.
	Method   *Method   `json:"method"`
	SliceKey *[]string `json:"slice_key"`
	// Fallback is the same row for a cursor that needs review. A plan offers it where the fingerprints would cost too much.
	Fallback *Recommendation `json:"-"`
	// Variants holds the same row for other exact configs of a sliced model: by other keys, by none, and by recent rows. A plan takes the cheapest.
	Variants []Recommendation `json:"-"`
}

// WithSlices returns the row of a sliced model with another config for the same key.
func (r Recommendation) WithSlices(config source.Slices) Recommendation {
	spec := *r.Spec
	spec.Slices = &config
	r.Spec, r.Template = &spec, new(spec.Template())
	return r
}
