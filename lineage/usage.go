package lineage

import (
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// Windows bounds an attribution.
type Windows struct {
	// Views is the window of reads and of the time that builds spend in views. Tables is that of builds and writes.
	Views, Tables source.Window
	// Coverage says how much of each the log holds.
	Coverage source.Coverage
}

// Usage is what a log says of a project.
type Usage struct {
	Nodes     map[source.NodeID]*NodeUsage
	Relations map[source.Relation]*RelationUsage
	Tests     map[source.NodeID]TestUsage
	Windows   Windows
	// ViewDays and TableDays are the covered days of each window, at least 1.
	ViewDays, TableDays float64
	Rates               Rates
	Statements          int64
	First, Last         time.Time
	// Elapsed is the time of all statements, and Matched that of those which built or read a model.
	Elapsed, Matched time.Duration
	// Failures counts failed statements by the code of their known error.
	Failures []Failure
	Warnings []source.Warning

	timeline timeline
}

// Node returns a node's usage, which is empty for one that the log never met.
func (u *Usage) Node(id source.NodeID) *NodeUsage { return orEmpty(u.Nodes[id]) }

// Relation returns a relation's usage, which is empty for one that the log never met.
func (u *Usage) Relation(name source.Relation) *RelationUsage { return orEmpty(u.Relations[name]) }

func orEmpty[T any](record *T) *T {
	if record == nil {
		return new(T)
	}
	return record
}

// NodeUsage is what a log says of one node.
type NodeUsage struct {
	// Selects counts the SELECTs that scanned all of a view's terminal ancestors, and ScanTime and
	// ScanBytes sum those scans. ConfirmedSelects counts the ones whose text leads to the view.
	Selects, ConfirmedSelects int64
	ScanTime                  time.Duration
	ScanBytes                 int64
	// DownstreamBuildSeconds sums, over a view's downstream tables, the mean time a build spends in those scans.
	DownstreamBuildSeconds float64
	// Time is that of the statements which built the node, or read it above all.
	Time time.Duration
	// Recreations counts the times that dbt created a view, and RecreatedAt lists them in order.
	Recreations int64
	RecreatedAt []time.Time
	// SameSQL counts the builds and creations whose text holds the manifest's compiled SQL, and OtherSQL
	// those whose text is whole and does not.
	SameSQL, OtherSQL int64
	// Builds is in order of time.
	Builds []Build
	// SlicedRuns holds when each run as a sliced model began, in order. One that found no change has no Build.
	SlicedRuns []time.Time
	// LastRun is the statement that computed the rows of an incremental model's latest run, or empty.
	LastRun string
	// Phases lists, in order, how a model was materialized during the Tables window.
	Phases []Phase
	// Since is when it became what it is today: new, otherwise materialized, over a changed input if it is a view, or
	// much quicker or slower to build. It is the zero time if the whole log speaks for it.
	Since time.Time
	// Days holds each UTC day on which it was built, read or tested, in order. Readers has the costliest first.
	Days    []Day
	Readers []Reader
	// LastRead is when the node was last read, or may have been, by something that the project's lineage does not explain.
	LastRead time.Time
	// Columns holds what the statements that name the node filter and join on, the costliest first.
	Columns []ColumnUse
	// Work is nil when no statement was seen to compute the node.
	Work *Work
}

// Build is a statement that computed a model's SQL.
type Build struct {
	Start   time.Time
	Elapsed time.Duration
	// Rows is how many it wrote, or nil.
	Rows *int64
	// Batch marks an incremental run, as opposed to a build of the whole table.
	Batch bool
	// Waits is the part of Elapsed that it spent in a queue or on a lock.
	Waits time.Duration
	// RowsScanned sums what it read of tables other than the model's own, before any filter.
	RowsScanned int64
	// SQL is the same for builds that sent the same query, and 0 when the log has no text.
	SQL uint64
}

// Running returns the build's time less its waits.
func (b Build) Running() time.Duration { return b.Elapsed - b.Waits }

// DML counts statements by type.
type DML struct{ Inserts, Updates, Deletes, Merges int64 }

// Total is the sum of the four.
func (d DML) Total() int64 { return d.Inserts + d.Updates + d.Deletes + d.Merges }

// RelationUsage is what a log says of one stored table.
type RelationUsage struct {
	// Scans counts the statements of the Views window that scanned the table, other than its own
	// writes; the next three fields sum their scans. Under the warning no_steps, they are scaled up to all statements.
	Scans           int64
	ScanTime        time.Duration
	RowsIn, RowsOut int64
	// Broadcasts counts the scans that were sent to every node for a join.
	Broadcasts int64
	// DML counts all writes, with TRUNCATE as a delete, and ExternalDML those that are no part of dbt's run of the table.
	DML, ExternalDML DML
	// ExternalWriters names the first few users who sent those, in order of name.
	ExternalWriters []string
	Overwrites      Overwrites
	// ColumnAdded is when the log last shows it to gain a column, and IsShared says that it was added to a datashare.
	ColumnAdded time.Time
	IsShared    bool
	// SmallInserts counts the external INSERTs of literal values.
	SmallInserts int64
	// Refreshes counts the REFRESH statements of a materialized view in the Tables window, and RefreshTime sums them.
	Refreshes   int64
	RefreshTime time.Duration
	// Writes holds when each build, load or DML ended, in order.
	Writes []time.Time
	// RowsWritten sums the rows that loads and DML added or updated in the Tables window, as far as their steps say.
	RowsWritten int64
}

// Overwrites counts the statements that changed or removed rows which a table already had. One that
// gives no schema, and has no steps to tell it, counts for every table of that name.
type Overwrites struct {
	// Deletes counts DELETE and MERGE … DELETE. Swaps counts the times that a source was dropped,
	// renamed or created anew. A loader's DELETE of the keys that it then inserts again is an update.
	Deletes, Truncates, Swaps int64
	// CutMerges counts the MERGEs whose text ends before it says whether they delete.
	CutMerges int64
	// Updates counts UPDATE and MERGE, and UnreadUpdates those among them whose text does not name the columns.
	Updates, UnreadUpdates int64
	// Sets says of each column how many of the other updates gave it a value.
	Sets map[string]int64
	// Copies counts those that copy whole rows from a staging table. They set each column, whether or not it changed.
	Copies int64
}

// Failure counts the statements that failed with one known error.
type Failure struct {
	Code string
	// Node is the dbt node that sent them, if any.
	Node  source.NodeID
	Count int64
}

// Range is an estimate with its bounds.
type Range struct{ Low, Mid, High float64 }

// Times scales all three.
func (r Range) Times(factor float64) Range {
	return Range{r.Low * factor, r.Mid * factor, r.High * factor}
}

// Rates is what this warehouse takes, in seconds, to pass a row through a step and to write one.
type Rates struct {
	Read, Write Range
	// Overhead is the mean time of a build outside its execution and its waits.
	Overhead float64
	// Assumed says that the log lacks plain scans or copies, so that the rates are rough.
	Assumed bool
}

// Work estimates, in seconds, what computing a view or building a table takes, over the Views window.
type Work struct {
	// Seconds is one whole computation, and Rows its result.
	Seconds, Rows float64
	// ScanSeconds is the part of it that scans stored tables, and ReadSeconds a scan of the result if it were stored.
	ScanSeconds, ReadSeconds float64
	// Shares gives the part of Seconds that goes to each parent that is a view or ephemeral.
	Shares map[source.NodeID]float64
	// Direct is the time that statements which name a view spent computing it. Low counts only the
	// streams that are the view's alone, and statements whose text confirms it.
	Direct Range
	// Reads counts those statements, and Scans the same in whole scans: a selective read is less than one.
	Reads, Scans float64
	// Unconfirmed is the part of Direct.Mid that rests on scans alone, as the text was cut or absent.
	Unconfirmed float64
	// Doubtful is the part that rests on steps which could be linked, or timed, in more than one way.
	Doubtful float64
}
