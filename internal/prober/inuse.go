package prober

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// compareInUse sets a table that is incremental already against a full rebuild. It first applies the model's own
// next run, so that rows which have merely not been loaded yet are not counted as wrong.
func compareInUse(ctx context.Context, w source.Warehouse, t prover.Table, c incremental.Config) (r incremental.Rehearsal, err error) {
	run, full := t.Definition.RunAndFullSQL()
	if full == "" {
		return r, errors.New("the model's code does not show what a run and a full refresh send")
	}
	rebuilt := t.Node
	rebuilt.SQL = full
	untyped, err := untypedColumns(t.Definition.Model().With(&rebuilt))
	if err != nil {
		return r, err
	}
	stored, err := open(ctx, w, t.Node.Relation)
	if err != nil {
		return r, err
	}
	spec := prover.AuditOf(t, c).Spec
	both := comparison{table: stored, node: &t.Node, model: sqltext.Body(full), untyped: untyped}
	table, key := stored.quoted, "cast(null as varchar(32))"
	batch, err := stored.withClock(ctx, sqltext.Body(run))
	if err != nil {
		return r, err
	}
	switch spec.Strategy {
	case incremental.Append:
	case incremental.Microbatch:
		closed := closedBatches(t.Node.Config, stored.quoted)
		both.model = "select * from (\n" + both.model + "\n) as m where " + closed
		table, batch = "(select * from "+stored.quoted+" as m where "+closed+")", "select * from "+stored.quoted+" where 1 = 0"
	default:
		key = both.hash(spec.Key, "")
	}
	n, err := stored.numbers(ctx, fmt.Sprintf(rewriteSQL, both.hash(both.compared(*spec), "'-'"), key, both.model, table, batch), rewriteWidth)
	if err != nil {
		return r, err
	}
	return verdictInUse(totalsOf(n), outcomeOf(n[totals:])), nil
}

// closedBatches picks the rows of a microbatch model, as m, that no run will write again.
func closedBatches(c source.ModelConfig, table string) string {
	unit := strings.ToLower(c.BatchSize)
	if !slices.Contains([]string{"hour", "month", "year"}, unit) {
		unit = "day"
	}
	column := redshiftquirks.QuoteName(redshiftquirks.FoldName(c.EventTime))
	newest := fmt.Sprintf("(select date_trunc('%s', max(t.%s)) from %s as t)", unit, column, table)
	// Redshift takes no interval of months on a column, and a longer one only leaves more rows out.
	hours := map[string]int{"hour": 1, "day": 24, "month": 31 * 24, "year": 366 * 24}[unit]
	return fmt.Sprintf("m.%s < date_trunc('%s', %s - interval '%d hours')", column, unit, newest, hours**cmp.Or(c.BatchLookback, new(1)))
}

func verdictInUse(all sizes, o outcome) incremental.Rehearsal {
	r := incremental.Rehearsal{Verdict: incremental.Same, MissingRows: &o.missing, StaleRows: &o.stale, ExtraRows: &o.extra}
	switch {
	case o.missing+o.stale+o.extra > 0:
		r.Verdict = incremental.Differs
		r.Reason = fmt.Sprintf("against a rebuild of %s, the table has %d missing, %d stale and %d extra, even after its next run.",
			plural.Count(all.rebuilt, "row"), o.missing, o.stale, o.extra)
	case all.stored == 0:
		r.Verdict, r.Reason = incremental.Inconclusive, "the table has no rows to compare."
	default:
		r.Reason = fmt.Sprintf("after its next run the table holds just the %s of a rebuild.", plural.Count(all.rebuilt, "row"))
	}
	return r
}
