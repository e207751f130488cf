// Package rewrite writes a proof's plan as Jinja: the condition on each input, and the comment on why it is exact.
package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Input is an input that a run filters or, if it has no Condition, only searches for touched keys.
type Input struct {
	*proof.Input
	dbtfile.Filter
	// LooksAtRecentRows says that its watermark is found among the table's last RecentDays.
	LooksAtRecentRows bool
}

// RecentDays is how far back a run looks for the newest row of a table that is sorted by it. Redshift's max() would
// otherwise read the whole column. If it finds none there it reads all of its input, and so is still exact.
const RecentDays = 60

type writer struct {
	model  *sqlbind.Model
	plan   *proof.Plan
	tables []*sqlast.Table
	refs   []jinja.Tag
	found  []Input
	// sortKey is the column in whose order the table's recent rows can be found, or empty.
	sortKey string
}

// Inputs writes the conditions of a plan.
func Inputs(m *sqlbind.Model, plan *proof.Plan, sortKey string) []Input {
	query, _ := m.Syntax()
	w := &writer{model: m, plan: plan, sortKey: sortKey, tables: slices.Collect(sqlast.Own[*sqlast.Table](query)), refs: dbtfile.Refs(m.Node.Template)}
	w.find(plan.Inputs)
	for i, in := range w.found {
		switch {
		case !slices.Contains(plan.Inputs, in.Input):
		case in.EventTime != "":
			w.found[i].Condition = Name(in.EventTime) + " >= " + enclose(w.selectRecent("min("+in.Keys[0]+")", in.Input))
		case in.Keys != nil:
			w.found[i].Condition = w.isTouched(in.Keys, plan.Inputs)
		default:
			w.found[i].Condition = w.isRecent(in.Input, true)
		}
	}
	return w.found
}

func (w *writer) find(inputs []*proof.Input) {
	for _, in := range inputs {
		w.found = append(w.found, Input{in, w.locate(in.Rows), w.looksAtRecentRows(in)})
		for _, side := range in.Sides {
			w.find(side.Inputs)
		}
	}
}

func (w *writer) looksAtRecentRows(in *proof.Input) bool {
	return in.IsSteady && in.Newest == w.sortKey
}

// locate finds where the compiled SQL names some rows, and which of its uses of that name this is.
func (w *writer) locate(rows *sqlbind.Rows) dbtfile.Filter {
	table := w.tables[slices.IndexFunc(w.tables, func(t *sqlast.Table) bool { return t.Pos == rows.Pos })]
	f := dbtfile.Filter{Offset: int(table.Pos), Name: w.model.Node.SQL[table.Pos:table.NameEnd]}
	f.Ref = Text(f.Name)
	if rows.Parent != nil {
		f.Ref = w.refTo(rows.Parent.Node)
	}
	if table.Alias.Name == "" {
		f.Alias = Name(table.Parts[len(table.Parts)-1])
	}
	if f.Alias != "" && w.qualifiesBySchema(table) {
		return f
	}
	for _, other := range w.tables {
		if !slices.Equal(other.Parts, table.Parts) {
			continue
		}
		f.Uses++
		if other.Pos < table.Pos {
			f.Use++
		}
	}
	return f
}

// qualifiesBySchema reports whether a column is written as schema.table.column, which no subquery's alias could answer to.
func (w *writer) qualifiesBySchema(table *sqlast.Table) bool {
	query, _ := w.model.Syntax()
	for name := range sqlast.Own[*sqlast.Name](query) {
		if slices.Index(name.Parts[:len(name.Parts)-1], table.Parts[len(table.Parts)-1]) > 0 {
			return true
		}
	}
	return false
}

// refTo prefers the model's own tag, which may name a package or a version.
func (w *writer) refTo(n *source.Node) string {
	plain := Ref(n)
	wanted := jinja.Tag{Text: plain}.Ref()
	for _, tag := range w.refs {
		parts := slices.DeleteFunc(tag.Ref(), func(part string) bool { return n.Kind != source.Source && part == n.Package && part != n.Name })
		namesNoVersion := n.Version != "" && slices.Equal(parts, wanted[:len(wanted)-1])
		if slices.Equal(parts, wanted) || namesNoVersion && !w.hasNamesake(n) {
			return strings.NewReplacer("{{-", "{{", "-}}", "}}").Replace(strings.Join(strings.Fields(tag.Text), " "))
		}
	}
	return plain
}

func (w *writer) hasNamesake(n *source.Node) bool {
	return slices.ContainsFunc(w.model.Parents, func(other *sqlbind.Model) bool { return other.Node != n && other.Node.Name == n.Name })
}

// Ref writes the tag that names a node.
func Ref(n *source.Node) string {
	switch {
	case n.Kind == source.Source:
		group := n.Relation.Schema
		if parts := strings.Split(strings.TrimSuffix(string(n.ID), "."+n.Name), "."); len(parts) > 2 {
			group = strings.Join(parts[2:], ".")
		}
		return "{{ source(" + jinja.Quote(group) + ", " + jinja.Quote(n.Name) + ") }}"
	case n.Version != "":
		return "{{ ref(" + jinja.Quote(n.Name) + ", v=" + jinja.Quote(n.Version) + ") }}"
	}
	return "{{ ref(" + jinja.Quote(n.Name) + ") }}"
}

// braceTag writes an opening brace, which Jinja could otherwise take for the start of a tag.
const braceTag = "{{ '{' }}"

// Text makes SQL safe to stand in a template.
func Text(sql string) string { return strings.ReplaceAll(sql, "{", braceTag) }

// Name writes a column's name for a template.
func Name(column string) string { return Text(redshiftquirks.QuoteNameIfNeeded(column)) }

func (w *writer) refOf(in *proof.Input) string {
	return w.found[slices.IndexFunc(w.found, func(found Input) bool { return found.Input == in })].Ref
}

// isTouched writes the condition that some keys are among those of the recent rows of some inputs.
func (w *writer) isTouched(keys []string, inputs []*proof.Input) string {
	var selects []string
	for _, in := range inputs {
		if in.Cursor != "" || in.Sides != nil {
			selects = append(selects, w.selectRecent(strings.Join(in.Keys, ", "), in))
		}
	}
	list := Text(strings.Join(keys, ", "))
	if len(keys) > 1 {
		list = "(" + list + ")"
	}
	return list + " in " + enclose(strings.Join(selects, "\nunion all\n"))
}

func (w *writer) selectRecent(list string, in *proof.Input) string {
	return fmt.Sprintf("select %s from %s\nwhere %s", Text(list), w.refOf(in), w.isRecent(in, false))
}

func enclose(sql string) string { return dbtfile.Indent("(\n"+sql, "    ") + "\n)" }

// isRecent writes the condition that a row of an input is new or changed, or that a row which is joined to it is.
func (w *writer) isRecent(in *proof.Input, mayFollowAnd bool) string {
	var ways []string
	if in.Cursor != "" {
		ways = append(ways, Name(in.Cursor)+" >= "+w.cutoff(in))
	}
	if in.Cursor != "" && !in.NotNull {
		ways = append(ways, Name(in.Cursor)+" is null")
	}
	for _, side := range in.Sides {
		ways = append(ways, w.isTouched(side.On, side.Inputs))
	}
	if len(ways) > 1 && mayFollowAnd {
		return "(" + strings.Join(ways, " or ") + ")"
	}
	return strings.Join(ways, " or ")
}

func (w *writer) cutoff(in *proof.Input) string {
	rows := InThePast(in.Newest)
	if w.looksAtRecentRows(in) {
		rows = fmt.Sprintf("t.%s between %s - interval '%d days' and %[2]s", Name(in.Newest), now, RecentDays)
	}
	if in.Label != "" {
		rows = "t." + Name(in.Label) + " = " + Text(in.LabelValue) + " and " + rows
	}
	return FromTable(Cutoff("max(t."+Name(in.Newest)+")", w.plan.LookbackDays, in.Bucket), rows)
}

// Cutoff writes the earliest time that a run reads, given SQL for the newest time in the table.
func Cutoff(newest string, lookbackDays int, bucket string) string {
	// On an empty table the newest value is NULL, which would select nothing ever after.
	cutoff := "coalesce(" + newest + ", '1900-01-01')"
	if lookbackDays > 0 { // an interval, as DATEADD is not documented for timestamptz
		cutoff += fmt.Sprintf(" - interval '%d days'", lookbackDays)
	}
	if bucket != "" {
		cutoff = "date_trunc(" + redshiftquirks.QuoteString(bucket) + ", " + cutoff + ")"
	}
	return cutoff
}

// now is in a subquery, where the clock is read once.
const now = "(select getdate())"

// InThePast picks the rows that count for a watermark. One that is dated far ahead would hold it there for good.
func InThePast(time string) string { return "t." + Name(time) + " <= " + now }

// FromTable selects a value over some rows of the model's own table, as t.
func FromTable(value, rows string) string {
	return enclose("select " + value + " from {{ this }} as t\nwhere " + rows)
}

// Compile writes a condition as dbt would, given the model's table and the inputs.
func Compile(condition, table string, inputs []dbtfile.Filter) string {
	pairs := []string{braceTag, "{", "{{ this }}", table}
	for _, in := range inputs {
		pairs = append(pairs, in.Ref, in.Name)
	}
	return strings.NewReplacer(pairs...).Replace(condition)
}

// Why says in a sentence why a plan is exact.
func Why(plan *proof.Plan) string {
	var cursors []string
	hasSides := false
	for _, in := range plan.Inputs {
		if in.Cursor != "" && !slices.Contains(cursors, in.Cursor) {
			cursors = append(cursors, in.Cursor)
		}
		hasSides = hasSides || in.Sides != nil
	}
	key, cursor := strings.Join(plan.Key, ", "), cmp.Or(strings.Join(cursors, " or "), "its time")
	switch {
	case plan.Sliced && plan.Inputs[0].Keys != nil:
		return fmt.Sprintf("every change moves %s, and all rows of each touched %s are computed again.", cursor, key)
	case plan.Sliced:
		return fmt.Sprintf("every change moves %s, and each recent %s is replaced whole.", cursor, key)
	case hasSides:
		return fmt.Sprintf("a row is replaced by %s when it, or a row joined to it, is recent.", key)
	}
	return fmt.Sprintf("every change moves %s, and a changed row keeps its %s.", cursor, key)
}

// Comment writes why a config is exact as one line of SQL.
func Comment(why string) string {
	return "-- Exact: " + Text(strings.Join(strings.Fields(why), " ")) + "\n"
}
