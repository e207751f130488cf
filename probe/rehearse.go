package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// maxFilters is how many filter columns a rehearsal tries.
const maxFilters = 4

// Rehearse works out, without writing, what one incremental run would leave in a table, and compares
// that with a rebuild. The table holds the last build and the model's SQL gives the next. It is one
// statement, and costs up to two builds and a run. A filter on the inputs is run as it would be printed. One on the
// result is tried with several columns and lookbacks.
// Of a model that is incremental already, it counts the rows that are wrong and that the next run would not mend.
//
// Whatever keeps it from running, but for the end of ctx, makes the verdict inconclusive.
func Rehearse(ctx context.Context, w source.Warehouse, t incremental.Table, c incremental.Config, limits Config) (incremental.Rehearsal, error) {
	bounded, cancel := limits.bound(ctx)
	defer cancel()
	r, err := rehearse(bounded, w, t, c, limits)
	if err != nil {
		r = incremental.Rehearsal{Verdict: incremental.Inconclusive, Reason: "it could not run: " + err.Error()}
	}
	return r, ctx.Err()
}

func rehearse(ctx context.Context, w source.Warehouse, t incremental.Table, c incremental.Config, limits Config) (r incremental.Rehearsal, err error) {
	if t.Definition == nil {
		t.Definition = incremental.NewDefinition(&t.Node)
	}
	if t.Node.Inlined() {
		return r, errors.New("a view stores no earlier build to start from")
	}
	if t.Node.Is(source.AsIncremental) {
		return compareInUse(ctx, w, t, c)
	}
	untyped, err := untypedColumns(sqlbind.Find(t.Definition, t.Node.ID))
	if err != nil {
		return r, err
	}
	stored, err := open(ctx, w, t.Node.Relation)
	if err != nil {
		return r, err
	}
	t.Columns = stored.columns
	specs := incremental.Specs(t, c)
	if len(specs) == 0 {
		return r, errors.New("the table has no date or timestamp column to filter on")
	}
	comparison := comparison{table: stored, node: &t.Node, model: sqltext.Body(t.Node.SQL), untyped: untyped}
	if len(specs[0].Inputs) > 0 {
		return comparison.tryRewrite(ctx, specs[0])
	}
	specs = slices.DeleteFunc(specs, func(s incremental.Spec) bool { return len(s.Inputs) > 0 })
	comparison.filters = specs[:min(len(specs), maxFilters)]
	trials := comparison.trials(limits.MaxOverlapDays)
	sql, width := comparison.sql(trials)
	n, err := stored.numbers(ctx, sql, width)
	if err != nil {
		return r, err
	}
	return comparison.judge(trials, n), nil
}

// untypedColumns returns the model's columns that are a bare string or NULL. It fails unless the SQL is one query.
func untypedColumns(model *sqlbind.Model) (names []string, err error) {
	if model == nil || !model.HasSQL() {
		return nil, errors.New("the manifest holds no compiled SQL for the model, or too much")
	}
	rows, problem := model.Rows()
	if problem != nil {
		return nil, fmt.Errorf("the model's SQL could not be read: %w", problem)
	}
	for _, column := range rows.Columns {
		if column.Untyped() {
			names = append(names, column.Name)
		}
	}
	return names, nil
}

type comparison struct {
	*table
	node    *source.Node
	model   string
	untyped []string
	filters []incremental.Spec
}

type trial struct {
	incremental.Spec
	filter int
}

// trials lists every column at the configured lookback, then at longer ones.
func (c *comparison) trials(maxDays int) (trials []trial) {
	first := c.filters[0]
	for _, days := range slices.Compact([]int{first.OverlapDays, 7, 14, 30, 90, maxDays}) {
		if len(trials) > 0 && (first.Strategy == incremental.Append || days <= trials[len(trials)-1].OverlapDays || days > maxDays) {
			continue
		}
		for i, s := range c.filters {
			s.OverlapDays = days
			trials = append(trials, trial{s, i})
		}
	}
	return trials
}

// compared returns the table's columns but for the audit columns.
func (c *comparison) compared(s incremental.Spec) (names []string) {
	for _, column := range c.columns {
		if !slices.Contains(s.AuditColumns, strings.ToLower(column.Name)) {
			names = append(names, column.Name)
		}
	}
	return names
}

// hash digests some columns of a row. Each value is digested alone, so that none can run into the next.
func (c *comparison) hash(names []string, null string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		column, _ := source.FindColumn(c.columns, name)
		text := c.text(c.value(column), column)
		// Redshift may refuse to convert such a value, and it is the same wherever it is not NULL.
		if slices.Contains(c.untyped, strings.ToLower(name)) {
			text = "cast(case when " + c.value(column) + " is not null then 1 end as varchar(1))"
		}
		parts[i] = "md5(" + text + ")"
		if null != "" {
			parts[i] = "coalesce(" + parts[i] + ", " + null + ")"
		}
	}
	return "md5(" + strings.Join(parts, " || ") + ")"
}

// value names a column. Under a contract it is cast to the declared type, as the INSERT would do.
func (c *comparison) value(column source.Column) string {
	value := "src." + redshiftquirks.QuoteName(column.Name)
	declared, _ := source.FindColumn(c.node.Columns, column.Name)
	isType := strings.Trim(strings.ToLower(declared.Type), "abcdefghijklmnopqrstuvwxyz0123456789(), ") == "" && strings.Count(declared.Type, ")") == strings.Count(declared.Type, "(")
	if class := declared.Class(); c.node.Config.Contract && isType && (class == source.Decimal && strings.Contains(declared.Type, "(") || class == source.Integer || class.IsTime()) {
		return "cast(" + value + " as " + declared.Type + ")"
	}
	return value
}

// The result has these totals, then figures for each filter column, then for each trial.
const totals, perFilter, perTrial = 4, 2, 4

// sql writes the comparison as nested subqueries, since Redshift does not allow a model's WITH inside
// another. From the inside: both sides' rows are hashed; equal rows are counted; each trial selects
// its batch and marks the keys that it replaces; what would be left is set against the rebuild, by key.
func (c *comparison) sql(trials []trial) (string, int) {
	names := c.compared(c.filters[0])
	key := "cast(null as varchar(32))"
	if s := c.filters[0]; s.Strategy != incremental.Append {
		key = c.hash(s.Key, "") // NULL if any part is, as such a key matches nothing
	}
	rows, grouping := []string{c.hash(names, "'-'") + " as h", key + " as k"}, []string{"u.h", "u.k"}
	var newest []string
	marks := []string{"coalesce(g.k, g.h) as grp", "g.n", "g.o"}
	byKey := []string{"sum(x.n) as n", "sum(x.o) as o", "sum(greatest(x.n - x.o, 0)) as came", "sum(greatest(x.o - x.n, 0)) as went"}
	result := []string{"sum(y.n)", "sum(y.o)", "sum(y.came)", "sum(y.went)"}
	for i, s := range c.filters {
		column, _ := source.FindColumn(c.columns, s.Filter)
		rows, grouping = append(rows, fmt.Sprintf("%s as f%d", c.value(column), i)), append(grouping, fmt.Sprintf("u.f%d", i))
		newest = append(newest, fmt.Sprintf("max(case when t.%s <= %s then t.%[1]s end) as m%[3]d", redshiftquirks.QuoteName(column.Name), c.now(), i))
		late := c.secondsBetween(fmt.Sprint("g.f", i), fmt.Sprint("m.m", i))
		marks = append(marks, fmt.Sprintf("case when g.f%d is null then g.n else 0 end as null%[1]d", i), fmt.Sprintf("case when g.n > g.o then %s end as late%d", late, i))
		byKey = append(byKey, fmt.Sprintf("sum(x.null%d) as null%[1]d, max(x.late%[1]d) as late%[1]d", i))
		result = append(result, fmt.Sprintf("sum(y.null%d)", i), fmt.Sprintf("max(y.late%d)", i))
	}
	for i, t := range trials {
		selected := "g.n > 0 and " + t.Condition(fmt.Sprintf("g.f%d", t.filter), fmt.Sprintf("m.m%d", t.filter), func(cutoff string) string { return cutoff })
		marks = append(marks, fmt.Sprintf("case when %s then g.n else 0 end as batch%d", selected, i),
			fmt.Sprintf("max(case when g.k is not null and %s then 1 else 0 end) over (partition by coalesce(g.k, g.h)) as replaced%d", selected, i))
		left := fmt.Sprintf("x.o * (1 - x.replaced%d) + x.batch%[1]d", i)
		byKey = append(byKey, fmt.Sprintf("sum(greatest(x.n - (%s), 0)) as lack%d, sum(greatest(%[1]s - x.n, 0)) as surplus%[2]d, sum(x.batch%[2]d * x.replaced%[2]d) as batch%[2]d", left, i))
		stale := fmt.Sprintf("least(y.lack%d, y.surplus%[1]d)", i)
		result = append(result, fmt.Sprintf("sum(y.lack%d - %s)", i, stale), "sum("+stale+")", fmt.Sprintf("sum(y.surplus%d - %s)", i, stale),
			fmt.Sprintf("sum(case when y.o > 0 and y.batch%d > 1 then 1 else 0 end)", i))
	}
	for i := range result {
		result[i] = "cast(" + result[i] + " as bigint)"
	}
	list := func(items []string) string { return strings.Join(items, ",\n  ") }
	return fmt.Sprintf(`select %s
from (select %s
from (select %s
from (select %s, sum(u.n) as n, sum(u.o) as o
from (select %s, 1 as n, 0 as o from (
%s
) as src
union all
select %[5]s, 0, 1 from %[7]s as src) as u
group by %[4]s) as g
cross join (select %[8]s from %[7]s as t) as m) as x
group by x.grp) as y`, list(result), list(byKey), list(marks), list(grouping), list(rows), c.model, c.quoted, list(newest)), len(result)
}

// judge takes the first trial that matched, or else the first.
func (c *comparison) judge(trials []trial, n []int64) incremental.Rehearsal {
	outcomeAt := func(i int) outcome { return outcomeOf(n[totals+perFilter*len(c.filters)+perTrial*i:]) }
	chosen := 0
	for i := range slices.Backward(trials) {
		if outcomeAt(i).matches(&trials[i].Spec) {
			chosen = i
		}
	}
	spec, filter := &trials[chosen].Spec, n[totals+perFilter*trials[chosen].filter:]
	r := c.verdict(spec, totalsOf(n), outcomeAt(chosen), "filtering on "+spec.Filter)
	r.NullFilterRows = &filter[0]
	if all := totalsOf(n); all.came+all.went > 0 {
		r.LateSeconds = new(float64(max(filter[1], 0)))
	}
	if r.Verdict == incremental.Differs {
		r.Reason += fmt.Sprintf(" The %s tried did not match a rebuild.", plural.Count(len(trials), "config"))
	}
	return r
}
