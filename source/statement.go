package source

import (
	"slices"
	"time"
)

// StatementType is the log's query_type, in upper case. The set is open.
type StatementType string

// The types that attribution tells apart.
const (
	Select StatementType = "SELECT"
	CTAS   StatementType = "CTAS"
	Insert StatementType = "INSERT"
	Update StatementType = "UPDATE"
	Delete StatementType = "DELETE"
	Merge  StatementType = "MERGE"
	Copy   StatementType = "COPY"
	DDL    StatementType = "DDL"
)

// Status is a statement's state, in lower case. The set is open.
type Status string

// The three final states, and the commonest of the others.
const (
	Success  Status = "success"
	Failed   Status = "failed"
	Canceled Status = "canceled"
	Running  Status = "running"
)

// Final reports whether the statement has ended. A running one has an end time too, so only the status tells.
func (s Status) Final() bool { return s == Success || s == Failed || s == Canceled }

// Statement is one row of the log with its steps. Redshift reuses query ids, so a statement is
// identified by its [Statement.Key].
type Statement struct {
	QueryID     int64
	Session     int64
	User        string
	Application string
	// Database is the one connected to, folded.
	Database string
	Type     StatementType
	Status   Status
	Error    string
	CacheHit bool
	Start    time.Time
	// Elapsed runs from start to end. Queued, LockWait and Execution are parts of it, 0 when unknown.
	Elapsed, Queued, Execution time.Duration
	LockWait                   time.Duration
	// ServiceClass and ServiceClassID name the WLM queue, and are zero on Serverless or when unknown.
	ServiceClass   string
	ServiceClassID int32
	// ComputeType is primary, secondary, or primary-scale for concurrency scaling. It is empty on Serverless or when unknown.
	ComputeType string
	// Text has real newlines. TextCut says that its end may be missing.
	Text    string
	TextCut bool
	// Segments is in order of execution.
	Segments []Segment
}

// StatementKey identifies a statement within one warehouse.
type StatementKey struct{ QueryID, StartMilli int64 }

// Key returns the query id and the start to the millisecond, which is all that some export tools keep.
func (s *Statement) Key() StatementKey { return StatementKey{s.QueryID, s.Start.UnixMilli()} }

// Segment is a pipeline of steps that run together and share one duration. Segments can overlap in time.
type Segment struct {
	Start    time.Time
	Duration time.Duration
	// Child counts the queries into which Redshift rewrote the statement, from 1. Stream counts within one,
	// from 0, and the segments of a stream run together. Both are 0 when unknown.
	Child, Stream int32
	Steps         []Step
	// SpilledBytes is what it wrote to disk for lack of memory.
	SpilledBytes int64
}

// StepKind is the log's step_name, in lower case. The set is open.
type StepKind string

// The kinds of step that name a relation.
const (
	ScanStep   StepKind = "scan"
	InsertStep StepKind = "insert"
	DeleteStep StepKind = "delete"
)

// Step is one operator of a segment.
type Step struct {
	Kind StepKind
	// Relation is zero for an intermediate result. A name without a database is in the statement's.
	Relation Relation
	// On a scan RowsIn is before the filter and RowsOut after it. Bytes follows RowsOut.
	RowsIn, RowsOut, Bytes int64
	// PlanNode is the step's node in the plan of its child query, from 1, and PlanParent the node above. Both are 0 when unknown.
	PlanNode, PlanParent int32
}

// Window is the time after From, up to and including To. A zero bound is open.
type Window struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Contains reports whether t is in the window.
func (w Window) Contains(t time.Time) bool {
	return (w.From.IsZero() || t.After(w.From)) && (w.To.IsZero() || !t.After(w.To))
}

// Coverage says what a log holds.
type Coverage struct {
	// Missing names the views of the log that could not be read.
	Missing []string `json:"-"`
	// Warehouse identifies where the statements ran, or is empty when that is unknown.
	Warehouse string
	// First and Last are the starts of the oldest and newest statement, zero for an empty log.
	First, Last time.Time
	// Gaps lists the stretches between them that were not recorded.
	Gaps []Window
	// Statements is how many there are, or 0 when that is unknown. It serves progress reports.
	Statements int64
	Warnings   []Warning
}

// ShowsOneUser reports whether the log seems to hide the statements of all users but one.
func (c Coverage) ShowsOneUser() bool {
	return slices.ContainsFunc(c.Warnings, func(w Warning) bool { return w.Code == OwnQueriesOnly })
}

// Days returns how many days of the window the log covers: from its first statement, less its gaps.
func (c Coverage) Days(w Window) float64 {
	if c.First.IsZero() {
		return 0
	}
	covered := w.overlap(Window{c.First, c.Last})
	for _, gap := range c.Gaps {
		covered -= w.overlap(gap)
	}
	return max(covered, 0).Seconds() / (24 * 60 * 60)
}

func (w Window) overlap(closed Window) time.Duration {
	if w.From.After(closed.From) {
		closed.From = w.From
	}
	if !w.To.IsZero() && w.To.Before(closed.To) {
		closed.To = w.To
	}
	return max(closed.To.Sub(closed.From), 0)
}

// BillingPeriod is one row of sys_serverless_usage.
type BillingPeriod struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Used is the RPU-seconds used in the period. Charged includes minimums, and is booked when a
	// transaction ends, so that only its sum is comparable with Used.
	Used    float64 `json:"compute_seconds"`
	Charged float64 `json:"charged_seconds"`
	// Capacity is the mean of the RPUs that the workgroup had in the period, or 0 if that is unknown.
	Capacity float64 `json:"compute_capacity,omitempty"`
}

// In reports whether the period belongs to the bill of a window.
func (p BillingPeriod) In(w Window) bool {
	return (w.From.IsZero() || p.End.After(w.From)) && (w.To.IsZero() || !p.Start.After(w.To))
}

// Bill is the answer of a Billing.
type Bill struct {
	Periods  []BillingPeriod
	Warnings []Warning
}
