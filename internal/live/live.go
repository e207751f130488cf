// Package live reads the system views of a running warehouse. It holds the SQL and what to make of the
// answers, and leaves the sending to a Server, so that it links no driver.
package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// DefaultTimeout bounds a statement when the caller sets no bound.
const DefaultTimeout = 30 * time.Minute

// Server sends queries to a warehouse. An error that the warehouse gave has a method SQLState() string.
type Server interface {
	Dialect(ctx context.Context) (redshiftquirks.Dialect, error)
	Run(ctx context.Context, r Request) error
}

// Request is one query.
type Request struct {
	// Database is empty for the one connected to. Args fill $1, $2 and so on.
	Database, SQL string
	Args          []string
	// Start, if it is set, is called before each attempt's first row, as a query may be tried again.
	Start func()
	// Row, if it is set, gets each row as the server's text, with nil for NULL.
	Row func([][]byte) error
}

// Warehouse reads the log, the catalog and the bill through a Server.
type Warehouse struct {
	Server Server
	// Database is the one connected to, and Databases lists others whose catalog is read.
	Database  string
	Databases []string
	// Schema holds archived copies of the system views, or is empty.
	Schema string
}

// Query runs one statement and returns its rows as text.
func (w Warehouse) Query(ctx context.Context, database, sql string, args ...string) ([][]string, error) {
	var rows [][]string
	add := func(fields [][]byte) error {
		row := make([]string, len(fields))
		for i, f := range fields {
			row[i] = string(f)
		}
		rows = append(rows, row)
		return nil
	}
	err := w.Server.Run(ctx, Request{Database: database, SQL: sql, Args: args, Start: func() { rows = nil }, Row: add})
	return rows, err
}

// The SQLSTATEs that a read works around or explains.
const (
	UndefinedColumn = "42703"
	UndefinedTable  = "42P01"
	UndefinedSchema = "3F000"
	Denied          = "42501"
	Unsupported     = "0A000"
	Cancelled       = "57014"
)

type serverError interface {
	error
	SQLState() string
}

// State returns the SQLSTATE of an error that the warehouse gave, and else "".
func State(err error) string {
	if fromServer, ok := errors.AsType[serverError](err); ok {
		return fromServer.SQLState()
	}
	return ""
}

// unreadable reports whether a view is absent or closed to this user, as opposed to the read having failed.
func unreadable(err error) bool {
	return slices.Contains([]string{UndefinedColumn, UndefinedTable, UndefinedSchema, Denied, Unsupported}, State(err))
}

// canDoWithout reports whether the analysis goes on after this error in reading a view.
func canDoWithout(ctx context.Context, v *sysview.View, err error) bool {
	return unreadable(err) || err != nil && ctx.Err() == nil && !v.IsEssential()
}

// Explain adds the remedy to a known failure.
func Explain(err error, timeout time.Duration) error {
	if err == nil {
		return nil
	}
	if known, ok := redshiftquirks.ExplainError(err.Error()); ok {
		return fmt.Errorf("%w: %s. %s", err, known.Cause, known.Remedy)
	}
	if State(err) == Cancelled {
		return fmt.Errorf("%w: it may have met the statement timeout of %s", err, timeout)
	}
	return err
}
