package source

import "fmt"

// Code is the stable name of a warning, a hazard or a finding. The three share one space.
type Code string

// The codes of warnings.
const (
	MissingInput      Code = "missing_input"      // a file, view or source is absent
	NoCompiledSQL     Code = "no_compiled_sql"    // models in the manifest were not compiled
	NoTestResults     Code = "no_test_results"    // no dbt test can prove a key
	SkippedNode       Code = "skipped_node"       // part of the manifest could not be read
	OtherAdapter      Code = "other_adapter"      // the manifest is not of a Redshift project
	InferredLineage   Code = "inferred_lineage"   // the lineage comes from the log
	LogMismatch       Code = "log_mismatch"       // the log names none of the manifest's relations
	EmptyLog          Code = "empty_log"          // no statement is in the window
	ShortLog          Code = "short_log"          // the log covers little of the window
	LogGap            Code = "log_gap"            // part of the window was never collected
	StaleLog          Code = "stale_log"          // the newest statement is old
	OwnQueriesOnly    Code = "own_queries_only"   // the log seems to show one user alone
	RowLimit          Code = "row_limit"          // an export seems cut by an editor's limit
	PeriodMismatch    Code = "period_mismatch"    // history and detail cover different periods
	DatabaseNotRead   Code = "database_not_read"  // the catalog leaves out a database of the manifest
	UnconfirmedReads  Code = "unconfirmed_reads"  // statements had cut or absent text
	AssumedRates      Code = "assumed_rates"      // the log has no plain scans or copies to measure
	NewHistory        Code = "new_history"        // a collection started a history
	ProbeFailed       Code = "probe_failed"       // a table could not be probed
	RehearsalsSkipped Code = "rehearsals_skipped" // the cap on models was reached
	UnknownModel      Code = "unknown_model"      // a setting names no model
	UnknownCheck      Code = "unknown_check"      // a setting names no rule
	PartialBill       Code = "partial_bill"       // billing covers less than the log
	UnexplainedBill   Code = "unexplained_bill"   // time was billed in which no statement ran
	NoSteps           Code = "no_steps"           // statements have a time but no steps
	OpaqueSource      Code = "opaque_source"      // a source is a view whose inputs are unknown
	OtherWindow       Code = "other_window"       // the config asks for a window that was not loaded
	StrayRows         Code = "stray_rows"         // a few statements are dated far from the rest
	ClockMismatch     Code = "clock_mismatch"     // two views seem to be in different time zones
	UnreadFiles       Code = "unread_files"       // an export holds data files that are named after no view
)

// WarningCodes lists the codes of the warnings that this module gives.
func WarningCodes() []Code {
	return []Code{
		MissingInput, NoCompiledSQL, NoTestResults, SkippedNode, OtherAdapter, InferredLineage, LogMismatch, EmptyLog,
		ShortLog, LogGap, StaleLog, OwnQueriesOnly, RowLimit, PeriodMismatch, DatabaseNotRead, UnconfirmedReads,
		AssumedRates, NewHistory, ProbeFailed, RehearsalsSkipped, UnknownModel, UnknownCheck, PartialBill, UnexplainedBill,
		NoSteps, OpaqueSource, OtherWindow, StrayRows, ClockMismatch, UnreadFiles,
	}
}

// Warning names evidence that is missing or doubtful, what that costs, and how to supply it.
type Warning struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Absent names the system views that an export has no file of, or that could not be read, if the warning is about that.
	Absent *AbsentViews `json:"absent,omitempty"`
}

// AbsentViews is some system views that could not be had for one reason.
type AbsentViews struct {
	Views []string `json:"views"`
	// Refusal is what the server said. It is empty for views that an export lacks.
	Refusal string `json:"refusal,omitempty"`
}

// Warnf makes a Warning.
func Warnf(code Code, format string, args ...any) Warning {
	return Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}
