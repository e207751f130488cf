package prober

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// CountCursors measures the stored columns behind a table's filter, watermark and key: how many are NULL, how many are in
// the future, and how long after them the rows were loaded. It returns the table with its Cursors, and
// costs one scan of each column that the table's Cursors do not already hold.
func CountCursors(ctx context.Context, w source.Warehouse, t prover.Table, c incremental.Config, limits probe.Config) (prover.Table, error) {
	ctx, cancel := bound(limits, ctx)
	defer cancel()
	var counts []incremental.CursorCount
	for _, cursor := range prover.Cursors(t, c) {
		known := slices.IndexFunc(t.Cursors, func(count incremental.CursorCount) bool { return count.Cursor == cursor })
		if known >= 0 {
			counts = append(counts, t.Cursors[known])
			continue
		}
		stored, err := open(ctx, w, cursor.Relation)
		if err != nil {
			return t, err
		}
		column, _ := source.FindColumn(stored.columns, cursor.Column)
		if column.Name == "" {
			return t, fmt.Errorf("%s has no column %s", cursor.Relation, cursor.Column)
		}
		count, err := stored.countCursor(ctx, cursor, column)
		if err != nil {
			return t, fmt.Errorf("%s.%s: %w", cursor.Relation, cursor.Column, err)
		}
		counts = append(counts, count)
	}
	t.Cursors = counts
	return t, nil
}

func (t *table) countCursor(ctx context.Context, cursor incremental.Cursor, column source.Column) (incremental.CursorCount, error) {
	name := redshiftquirks.QuoteName(column.Name)
	list := []string{"count(*)", "count(case when " + name + " is null then 1 end)", "0"}
	var loadTime source.Column
	// Of a key, or of text that the model casts in its own way, only the NULLs are counted.
	if column.Class().IsTime() {
		// A day's grace, as the column may be in another time zone.
		list[2] = fmt.Sprintf("count(case when %s > %s + interval '1 day' then 1 end)", name, t.now())
		loadTime, _ = source.FindColumn(t.columns, cursor.LoadTime)
	}
	if loadTime.Class().IsTime() {
		loaded := redshiftquirks.QuoteName(loadTime.Name)
		list = append(list, "count(*) - count("+loaded+")", "cast(max("+t.secondsBetween(name, loaded)+") as bigint)")
	}
	n, err := t.numbers(ctx, "select "+strings.Join(list, ",\n  ")+"\nfrom "+t.quoted, len(list))
	if err != nil {
		return incremental.CursorCount{}, err
	}
	count := incremental.CursorCount{Cursor: cursor, Rows: n[0], Nulls: n[1], Future: n[2]}
	// Rows with no load time could have come any time late.
	if loadTime.Class().IsTime() && n[3] == 0 && count.Nulls < count.Rows {
		count.LateSeconds = new(float64(max(n[4], 0)))
	}
	return count, nil
}
