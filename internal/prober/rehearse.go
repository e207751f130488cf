package prober

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Rehearse works out, without writing, what one incremental run would leave in a table, and compares
// that with a rebuild. The table holds the last build and the model's SQL gives the next. It is one
// statement, and costs up to two builds and a run. A cursor's filter is run as it would be printed. Of a sliced model it
// measures how many rows lie in changed slices, and computes a sample of slices as a run would.
// Of a model that is incremental already, it counts the rows that are wrong and that the next run would not mend.
//
// Whatever keeps it from running, but for the end of ctx, makes the verdict inconclusive.
func Rehearse(ctx context.Context, w source.Warehouse, t prover.Table, c incremental.Config, limits probe.Config) (incremental.Rehearsal, error) {
	bounded, cancel := bound(limits, ctx)
	defer cancel()
	r, err := rehearse(bounded, w, t, c)
	missesRows := r.Verdict == incremental.Differs && r.Spec != nil && r.Spec.Method == incremental.ByCursor && !t.Node.KeepsRows()
	if err == nil && missesRows && limits.MaxOverlapDays > c.OverlapDays {
		c.OverlapDays = limits.MaxOverlapDays
		if longer, err := rehearse(bounded, w, t, c); err == nil && longer.Verdict == incremental.Same {
			r.Reason += fmt.Sprintf(" With a lookback of %d days it matches, so rows come later than incremental_overlap_days allows.", c.OverlapDays)
		}
	}
	if err != nil {
		r = incremental.Rehearsal{Verdict: incremental.Inconclusive, Reason: "it could not run: " + err.Error()}
	}
	return r, ctx.Err()
}

func rehearse(ctx context.Context, w source.Warehouse, t prover.Table, c incremental.Config) (r incremental.Rehearsal, err error) {
	if t.Definition == nil {
		t.Definition = prover.NewDefinition(&t.Node)
	}
	if t.Node.Inlined() {
		return r, errors.New("a view stores no earlier build to start from")
	}
	if t.Node.Is(source.AsIncremental) {
		return compareInUse(ctx, w, t, c)
	}
	untyped, err := untypedColumns(t.Definition.Model())
	if err != nil {
		return r, err
	}
	stored, err := open(ctx, w, t.Node.Relation)
	if err != nil {
		return r, err
	}
	t.Columns = stored.columns
	specs := prover.Specs(t, c)
	if len(specs) == 0 {
		return r, errors.New("the model has no exact form to try")
	}
	comparison := comparison{table: stored, node: &t.Node, model: sqltext.Body(t.Node.SQL), untyped: untyped}
	if specs[0].Method == incremental.ByFingerprint {
		return comparison.trySlices(ctx, specs[0], relationsOf(t.Definition.Model()))
	}
	return comparison.tryRewrite(ctx, specs[0])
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
