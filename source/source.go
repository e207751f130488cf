// Package source defines what the advisor reads: plain records, and the small interfaces that supply them.
//
// Records use Go's units and folded names; Redshift's oddities end at the source. Anyone can
// implement the interfaces, and sourcetest.Check tests an implementation. [Memory] is one that is
// written as a literal. This package imports only redshiftquirks.
package source

import (
	"context"
	"iter"

	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Manifest supplies the dbt project.
type Manifest interface {
	Project(ctx context.Context) (*Project, error)
}

// Catalog supplies what the warehouse holds now.
type Catalog interface {
	Inventory(ctx context.Context) (*Inventory, error)
}

// QueryLog supplies what the warehouse ran.
type QueryLog interface {
	Coverage(ctx context.Context) (Coverage, error)
	// Statements yields each statement that started in the window once, whole, in any order and in
	// every status. It may be called again. The consumer may keep what is yielded. An error is the last thing yielded.
	Statements(ctx context.Context, w Window) iter.Seq2[Statement, error]
}

// Billing supplies what Redshift Serverless charged.
type Billing interface {
	// Bill returns the periods that end after the window's start and start at or before its end.
	Bill(ctx context.Context, w Window) (Bill, error)
}

// KeyCounts supplies exact counts that were taken earlier, to prove unique keys.
type KeyCounts interface {
	Counts(ctx context.Context) (Counts, error)
}

// Warehouse runs the read-only queries of key probes and rehearsals.
type Warehouse interface {
	Dialect(ctx context.Context) (redshiftquirks.Dialect, error)
	// Query runs one statement in a read-only transaction and returns its rows as text, with "" for
	// NULL. An empty database is the one connected to. Arguments fill $1, $2 and so on.
	Query(ctx context.Context, database, sql string, args ...string) ([][]string, error)
}

// Sources names where each kind of evidence comes from. An analysis needs the Manifest; whatever
// else is nil lowers confidence and is named in a warning.
type Sources struct {
	Manifest  Manifest
	Catalog   Catalog
	QueryLog  QueryLog
	Billing   Billing
	KeyCounts KeyCounts
	Warehouse Warehouse
}

// Progress says how far a stage of long work has come. Total is 0 when it is not known.
type Progress struct {
	Stage       string
	Done, Total int64
}
