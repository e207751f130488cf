package incremental

import (
	"github.com/matadvisor/matadvisor/lineage"
)

// Soundness says whether an incremental model holds what a full refresh would.
type Soundness string

// A model is Sound when that is proven, and Drifts when its SQL, the log or a rehearsal shows the opposite.
// It MayDrift when evidence for a premise is missing, and is Unknown when what a run sends could not be read.
// It is SoundAsAccepted when it is sound but for what a setting lives with.
const (
	SoundAsAccepted Soundness = "accepted"
	Sound           Soundness = "sound"
	MayDrift        Soundness = "may_drift"
	Drifts          Soundness = "drifts"
	Unknown         Soundness = "unknown"
)

// Audit is a row of incremental_audit: the verdict on a model that is incremental already.
type Audit struct {
	lineage.Model
	Strategy Strategy  `json:"incremental_strategy"`
	Verdict  Soundness `json:"verdict"`
	// Hazards has the cause of the verdict first.
	Hazards  []Hazard  `json:"hazards"`
	Premises []Premise `json:"premises"`
	Runs
	// Spec describes the filters that the model has, for pricing and for a rehearsal.
	Spec *Spec `json:"-"`
	// ComputesAll says that a run computes every row, as it has no filter or folds its rows first.
	ComputesAll bool `json:"computes_all_rows"`
	// Rehearsal counts the rows that are wrong and that the next run would not mend.
	Rehearsal *Rehearsal `json:"rehearsal"`
	// KeepsHistory says that the user has declared the model to hold rows that a rebuild lacks.
	KeepsHistory bool `json:"keeps_history"`
	// MayDropRows says that they have declared the opposite, so that a repair may drop such rows.
	MayDropRows bool `json:"-"`
	// Columns names those that the model's SQL gives, if it could be read.
	Columns []string `json:"-"`
}

// NeedsRepair reports whether the model may hold wrong rows, or computes all of them at each run.
func (a Audit) NeedsRepair() bool {
	return !a.KeepsHistory && (a.Verdict == Drifts || a.Verdict == MayDrift || a.ComputesAll)
}

// Runs is what the log shows of a model's incremental runs. A figure is nil when it shows none.
type Runs struct {
	// ScansEverything says that a run scans most of its inputs to write a small part of the table.
	ScansEverything *bool `json:"scans_everything"`
	// RowsScanned and RowsWritten are the medians of its latest runs. The first leaves out its own table.
	RowsScanned *int64 `json:"rows_scanned_per_run"`
	RowsWritten *int64 `json:"rows_written_per_run"`
	// Seconds is what computing the runs' rows takes a day, and WastedSeconds the part that goes to rows which did not change.
	Seconds       *float64 `json:"run_seconds_per_day"`
	WastedSeconds *float64 `json:"wasted_seconds_per_day"`
}
