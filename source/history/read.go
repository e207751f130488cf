package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// Sources offers the history for all that it holds. The caller adds the Manifest.
func (h *History) Sources() source.Sources {
	return source.Sources{Catalog: h, QueryLog: h, Billing: h, KeyCounts: h}
}

// whole reads the state, and checks that no day file has gone missing.
func (h *History) whole(ctx context.Context) (*state, error) {
	st, err := h.state()
	if err != nil {
		return nil, err
	}
	for _, day := range slices.Sorted(maps.Keys(st.Days)) {
		if _, err := os.Stat(h.path(dayFile(statementsDir, day))); err != nil {
			return nil, fmt.Errorf("the history is incomplete, so copy all of its folder again, or collect to refill it: %w", err)
		}
	}
	return st, h.leaveOutStrays(ctx, st)
}

// holds checks a day file's count of statements, which only ever grows.
func (h *History) holds(st *state, day string, count int64) error {
	if count < st.Days[day] {
		return fmt.Errorf("the history is incomplete, so copy all of its folder again, or collect to refill it: %s has %s, and %s counts %d",
			h.path(dayFile(statementsDir, day)), plural.Count(count, "statement"), stateFile, st.Days[day])
	}
	return nil
}

func (st *state) coverage() source.Coverage {
	c := source.Coverage{Warehouse: st.Warehouse, Warnings: st.Warnings}
	for i, w := range st.Covered {
		if i == 0 {
			c.First = w.From
		} else {
			c.Gaps = append(c.Gaps, source.Window{From: c.Last, To: w.From})
		}
		c.Last = w.To
	}
	for _, n := range st.Days {
		c.Statements += n
	}
	if st.strays > 0 {
		c.Statements -= st.strays
		c.Warnings = append(slices.Clip(c.Warnings), sysview.StrayWarning(st.strays, c))
	}
	return c
}

// Coverage implements source.QueryLog.
func (h *History) Coverage(ctx context.Context) (source.Coverage, error) {
	st, err := h.whole(ctx)
	if err != nil {
		return source.Coverage{}, err
	}
	return st.coverage(), ctx.Err()
}

func inWindow(day string, w source.Window) bool {
	return (w.From.IsZero() || day >= dayOf(w.From)) && (w.To.IsZero() || day <= dayOf(w.To))
}

// Statements implements source.QueryLog.
func (h *History) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		if err := h.statements(ctx, w, yield); err != nil && !errors.Is(err, errStopped) {
			yield(source.Statement{}, err)
		}
	}
}

func (h *History) statements(ctx context.Context, w source.Window, yield func(source.Statement, error) bool) error {
	st, err := h.whole(ctx)
	if err != nil {
		return err
	}
	for _, day := range slices.Sorted(maps.Keys(st.Days)) {
		if !inWindow(day, w) {
			continue
		}
		var count int64
		err := h.records(ctx, dayFile(statementsDir, day), func(r *record, _ []byte) error {
			count++
			// A row outside the covered periods is from a collection that has not finished.
			if st.covers(r.Start) && w.Contains(r.Start) && !yield(r.statement(), nil) {
				return errStopped
			}
			return nil
		})
		if err := cmp.Or(err, h.holds(st, day, count)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Inventory implements source.Catalog, with the catalog of the latest collection.
func (h *History) Inventory(ctx context.Context) (*source.Inventory, error) {
	stored, err := readLines[*source.Inventory](ctx, h, catalogFile)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 || stored[0] == nil {
		return &source.Inventory{Warnings: []source.Warning{source.Warnf(source.MissingInput, "the history holds no catalog, so sizes and columns are unknown. Collect from a source that has one.")}}, nil
	}
	return stored[0], nil
}

// Counts implements source.KeyCounts.
func (h *History) Counts(ctx context.Context) (source.Counts, error) {
	keys, err := readLines[source.KeyCount](ctx, h, keysFile)
	return source.Counts{Keys: keys}, err
}

// Bill implements source.Billing.
func (h *History) Bill(ctx context.Context, w source.Window) (bill source.Bill, err error) {
	days, err := h.days(billingDir, daySuffix)
	if err != nil {
		return bill, err
	}
	for _, day := range days {
		periods, err := readLines[source.BillingPeriod](ctx, h, dayFile(billingDir, day))
		if err != nil {
			return source.Bill{}, err
		}
		bill.Periods = append(bill.Periods, slices.DeleteFunc(periods, func(p source.BillingPeriod) bool { return !p.In(w) })...)
	}
	return bill, ctx.Err()
}
