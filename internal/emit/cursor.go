package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Cursor says how an incremental run finds its rows in the model's one input.
type Cursor struct {
	// Column is the input's load time, and Newest the model's column that tells how far the last run got.
	Column, Newest string
	MayBeNull      bool
	LookbackDays   int
	// IsSorted says that the table is stored in the order of Newest, and gets rows every few days.
	IsSorted bool
	// Key is SQL in the input's columns. If it is set, a run reads all the rows of each key that has a recent one.
	Key string
}

// RecentDays is how far back a run looks for the newest row of a table that is sorted by it. Redshift's max() would
// otherwise read the whole column. If it finds none there it reads all of its input, and so is still exact.
const RecentDays = 60

// Filter writes the condition on a model's one input, with the place where it goes.
func (c Cursor) Filter(m *sqlbind.Model, scan *rel.Scan) dbtfile.Filter {
	f := Locate(m, scan)
	f.Condition = Name(c.Column) + " >= " + c.Cutoff()
	if c.MayBeNull {
		f.Condition = "(" + f.Condition + " or " + Name(c.Column) + " is null)"
	}
	if c.Key != "" {
		f.Condition = Text(c.Key) + " in " + enclose(fmt.Sprintf("select %s from %s\nwhere %s", Text(c.Key), f.Ref, f.Condition))
	}
	return f
}

// Locate finds where the compiled SQL names a scan, and which of its uses of that name this is.
func Locate(m *sqlbind.Model, scan *rel.Scan) dbtfile.Filter {
	var tables []*sqlast.Table
	for n := range m.OwnNodes() {
		if table, ok := n.(*sqlast.Table); ok {
			tables = append(tables, table)
		}
	}
	table := tables[slices.IndexFunc(tables, func(t *sqlast.Table) bool { return t.Pos == scan.Pos })]
	f := dbtfile.Filter{Offset: int(table.Pos), Name: m.Node.SQL[table.Pos:table.NameEnd]}
	f.Ref = Text(f.Name)
	if scan.Node != nil {
		f.Ref = refIn(m, scan.Node)
	}
	own := table.Parts[len(table.Parts)-1]
	if table.Alias.Name == "" {
		f.Alias = Name(own)
	}
	if f.Alias != "" && isQualifiedBySchema(m, own) {
		return f
	}
	for _, other := range tables {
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

// refIn prefers the model's own tag, which may name a package or a version.
func refIn(m *sqlbind.Model, n *source.Node) string {
	plain := Ref(n)
	wanted := jinja.Tag{Text: plain}.Ref()
	hasNamesake := slices.ContainsFunc(m.Parents, func(other *sqlbind.Model) bool { return other.Node != n && other.Node.Name == n.Name })
	for _, tag := range dbtfile.Refs(m.Node.Template) {
		parts := slices.DeleteFunc(tag.Ref(), func(part string) bool { return n.Kind != source.Source && part == n.Package && part != n.Name })
		namesNoVersion := n.Version != "" && slices.Equal(parts, wanted[:len(wanted)-1])
		if slices.Equal(parts, wanted) || namesNoVersion && !hasNamesake {
			return strings.NewReplacer("{{-", "{{", "-}}", "}}").Replace(strings.Join(strings.Fields(tag.Text), " "))
		}
	}
	return plain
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

func enclose(sql string) string { return dbtfile.Indent("(\n"+sql, "    ") + "\n)" }

// now is in a subquery, where the clock is read once.
const now = "(select getdate())"

// Cutoff writes the earliest time that a run reads: that of the newest row which is a lookback older than the newest of all.
//
// Rows that are dated ahead do not count until their time comes. If the runs are paused until then, the table
// has no row in between, so the second step goes back to where the last run really stopped.
func (c Cursor) Cutoff() string {
	time := "t." + Name(c.Newest)
	upTo := func(end string) string {
		if c.IsSorted {
			return fmt.Sprintf("%s between %s - interval '%d days' and %s", time, now, RecentDays, end)
		}
		return time + " <= " + end
	}
	newest := enclose(fmt.Sprintf("select max(%s) from {{ this }} as t\nwhere %s", time, upTo(now)))
	if c.LookbackDays > 0 { // an interval, as DATEADD is not documented for timestamptz
		newest += fmt.Sprintf(" - interval '%d days'", c.LookbackDays)
	}
	// With no such row the value is NULL, which would select nothing ever after.
	return enclose(fmt.Sprintf("select coalesce(max(%s), '1900-01-01') from {{ this }} as t\nwhere %s", time, upTo(newest)))
}

// Compile writes a condition as dbt would, given the model's table and the inputs.
func Compile(condition, table string, inputs []dbtfile.Filter) string {
	pairs := []string{braceTag, "{", "{{ this }}", table}
	for _, in := range inputs {
		pairs = append(pairs, in.Ref, in.Name)
	}
	return strings.NewReplacer(pairs...).Replace(condition)
}

// Comment writes why a config is exact as one line of SQL. With no reason it writes nothing.
func Comment(why string) string {
	if why == "" {
		return ""
	}
	return "-- Exact: " + Text(strings.Join(strings.Fields(why), " ")) + "\n"
}
