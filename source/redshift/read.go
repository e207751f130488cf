package redshift

import (
	"context"
	"iter"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/source"
)

func (s *Source) warehouse() live.Warehouse {
	w := live.Warehouse{Server: server{s}, Databases: s.options.Databases, Schema: s.options.Schema}
	if s.config != nil {
		w.Database = s.config.Database
	}
	return w
}

// Coverage implements source.QueryLog.
func (s *Source) Coverage(ctx context.Context) (source.Coverage, error) {
	return s.warehouse().Coverage(ctx)
}

// Statements implements source.QueryLog. It fetches a slice of time whole before yielding any of it,
// so that a retry neither repeats nor drops a row.
func (s *Source) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return s.warehouse().Statements(ctx, w)
}

// Inventory implements source.Catalog.
func (s *Source) Inventory(ctx context.Context) (*source.Inventory, error) {
	return s.warehouse().Inventory(ctx)
}

// Bill implements source.Billing.
func (s *Source) Bill(ctx context.Context, w source.Window) (source.Bill, error) {
	return s.warehouse().Bill(ctx, w)
}

// Query implements source.Warehouse.
func (s *Source) Query(ctx context.Context, database, sql string, args ...string) ([][]string, error) {
	return s.warehouse().Query(ctx, database, sql, args...)
}
