package outcome

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Added is the warehouse time that is added a day, with bounds. It is below 0 for a saving, and nil when it cannot be priced.
type Added struct {
	Seconds *float64 `json:"added_seconds_per_day"`
	Low     *float64 `json:"added_seconds_per_day_low"`
	High    *float64 `json:"added_seconds_per_day_high"`
}

// Edit is what a branch does to a model.
type Edit string

// The edits. A model that has several gets the first. InputChanged marks one that is the same itself, but has new hazards.
const (
	NewModel       Edit = "new"
	RemovedModel   Edit = "removed"
	Rematerialized Edit = "materialization"
	Refiltered     Edit = "filter"
	Rescheduled    Edit = "schedule"
	Rewritten      Edit = "sql"
	Reconfigured   Edit = "config"
	InputChanged   Edit = "input"
	// The id and the name of these two are a dbt test's.
	TestSpared  Edit = "test_spared"
	TestResumed Edit = "test_resumed"
)

// Difference is one model that a branch changes.
type Difference struct {
	lineage.Model
	Edit Edit                   `json:"change"`
	From source.Materialization `json:"from"`
	To   source.Materialization `json:"to"`
	Added
	// Basis says what the price rests on, or why there is none.
	Basis string `json:"basis"`
	// Verdict is that of the branch's model, if it is incremental. Hazards holds those that the branch brings in.
	Verdict *incremental.Soundness `json:"verdict"`
	Hazards []incremental.Hazard   `json:"hazards"`
	// IsUnchecked says that its runs could not be read, and that the branch has changed what they do.
	IsUnchecked bool `json:"unchecked"`
}

// Comparison is what a branch would add to a day. Its total leaves out the Unpriced models, and is nil without a log.
type Comparison struct {
	Added
	Models   []Difference `json:"models"`
	Unpriced int          `json:"unpriced_models"`
}

// LacksEvidence reports whether a change is of a kind that a log can price, and this log could not.
func (d Difference) LacksEvidence() bool {
	isNewView := d.Edit == NewModel && (d.To == source.AsView || d.To == source.AsEphemeral)
	return d.Seconds == nil && d.Edit != Rewritten && d.Edit != Reconfigured && d.Edit != TestResumed && !isNewView
}

// Gravity ranks the worst risk of a change: 2 if it breaks a run or a row for sure, 1 if it may, and else 0.
func (d Difference) Gravity() int {
	switch {
	case slices.ContainsFunc(d.Hazards, func(h incremental.Hazard) bool { return h.Severity == incremental.Block }):
		return 2
	case len(d.Hazards) > 0 || d.IsUnchecked:
		return 1
	}
	return 0
}
