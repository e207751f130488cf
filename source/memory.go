package source

import (
	"context"
	"iter"
)

// Memory is a source that is written as a literal. It implements every interface but Warehouse.
type Memory struct {
	DBT       Project
	Catalog   Inventory
	Log       []Statement
	Billing   []BillingPeriod
	KeyCounts []KeyCount
	// Warehouse and Gaps go into the Coverage.
	Warehouse string
	Gaps      []Window
}

// Sources offers m for every kind of evidence that it can hold.
func (m *Memory) Sources() Sources {
	return Sources{Manifest: m, Catalog: m, QueryLog: m, Billing: m, KeyCounts: m}
}

// Project implements Manifest.
func (m *Memory) Project(ctx context.Context) (*Project, error) {
	project := m.DBT
	return &project, ctx.Err()
}

// Inventory implements Catalog.
func (m *Memory) Inventory(ctx context.Context) (*Inventory, error) {
	inventory := m.Catalog
	return &inventory, ctx.Err()
}

// Coverage implements QueryLog.
func (m *Memory) Coverage(ctx context.Context) (Coverage, error) {
	c := Coverage{Warehouse: m.Warehouse, Gaps: m.Gaps, Statements: int64(len(m.Log))}
	for i := range m.Log {
		start := m.Log[i].Start
		if i == 0 || start.Before(c.First) {
			c.First = start
		}
		if start.After(c.Last) {
			c.Last = start
		}
	}
	return c, ctx.Err()
}

// Statements implements QueryLog.
func (m *Memory) Statements(ctx context.Context, w Window) iter.Seq2[Statement, error] {
	return func(yield func(Statement, error) bool) {
		for _, s := range m.Log {
			if ctx.Err() != nil {
				break
			}
			if w.Contains(s.Start) && !yield(s, nil) {
				return
			}
		}
		if err := ctx.Err(); err != nil {
			yield(Statement{}, err)
		}
	}
}

// Bill implements Billing.
func (m *Memory) Bill(ctx context.Context, w Window) (Bill, error) {
	var bill Bill
	for _, p := range m.Billing {
		if p.In(w) {
			bill.Periods = append(bill.Periods, p)
		}
	}
	return bill, ctx.Err()
}

// Counts implements KeyCounts.
func (m *Memory) Counts(ctx context.Context) (Counts, error) {
	return Counts{Keys: m.KeyCounts}, ctx.Err()
}
