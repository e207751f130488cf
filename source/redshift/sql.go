package redshift

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// archiveOnly is a column that only copies in S3 Tables have.
const archiveOnly = "warehouse_namespace_arn"

const userSchemas = "not in ('pg_catalog', 'information_schema', 'pg_internal', 'pg_automv', 'pg_toast')"

// filters drops, on the server, the rows that we never use. {name} stands for another view.
var filters = map[*sysview.View]string{
	sysview.History:     "user_id > 1",
	sysview.Detail:      "step_id >= 0",
	sysview.Text:        fmt.Sprintf(`("sequence" > 0 or length("text") > %d)`, sysview.ShortPiece),
	sysview.Connections: "trim(application_name) <> ''",
	sysview.Tables:      "table_schema " + userSchemas,
	sysview.Columns:     "table_schema " + userSchemas,
	sysview.Class:       "relkind in ('r', 'v', 'm')",
	sysview.Depend:      `objid in (select r."oid" from {pg_rewrite} as r)`,
}

// query is a SELECT from one view. Joins are left to Go, as mixing kinds of view trips Redshift's planner.
type query struct {
	view   *sysview.View
	schema string
	where  string
	// during is a condition on start_time, which is left out if the view lacks that column.
	during string
	absent []string
	// list replaces the view's columns.
	list string
}

var otherView = regexp.MustCompile(`\{(\w+)\}`)

func (q query) sql() string {
	var list, conditions []string
	for _, c := range q.view.Columns {
		name := redshiftquirks.QuoteName(c.Name)
		switch {
		case slices.Contains(q.absent, c.Name):
		case c.Type == sysview.Padded:
			list = append(list, "rtrim("+name+") as "+name)
		case c.Type == sysview.OID:
			list = append(list, name+"::bigint as "+name)
		default:
			list = append(list, name)
		}
	}
	if q.list != "" {
		list = []string{q.list}
	}
	sql := "select " + strings.Join(list, ", ") + "\nfrom {" + q.view.Name + "}"
	if slices.Contains(q.absent, "start_time") {
		q.during = ""
	}
	for _, condition := range []string{filters[q.view], q.where, q.during} {
		if condition != "" {
			conditions = append(conditions, condition)
		}
	}
	if conditions != nil {
		sql += "\nwhere " + strings.Join(conditions, " and ")
	}
	return otherView.ReplaceAllStringFunc(sql, func(name string) string {
		if name = strings.Trim(name, "{}"); q.schema != "" {
			return redshiftquirks.QuoteName(q.schema) + "." + name
		}
		return name
	})
}

// ExportQuery yields one file of an export.
type ExportQuery struct{ File, SQL string }

// ExportQueries returns the queries whose results, saved as CSV with a header, make an export folder.
// The schema is that of archived copies, or empty.
func ExportQueries(schema string) (queries []ExportQuery) {
	for _, v := range allViews {
		sql := query{view: v, schema: schema, absent: []string{archiveOnly}}.sql()
		queries = append(queries, ExportQuery{v.Name + ".csv", redshiftquirks.LabelComment + " " + sql + ";"})
	}
	return queries
}

var allViews = append([]*sysview.View{sysview.History, sysview.Detail, sysview.Text, sysview.Usage, sysview.Connections}, sysview.CatalogViews...)

// The SQLSTATEs that a read works around.
const undefinedColumn, undefinedTable, denied = "42703", "42P01", "42501"

// unreadable reports whether a view is absent or closed to this user, as opposed to the read having failed.
func unreadable(err error) bool {
	return slices.Contains([]string{undefinedColumn, undefinedTable, denied, "0A000", "3F000"}, state(err))
}

// reader reads views, and remembers where each is and which optional columns it lacks.
type reader struct {
	*Source
	database string
	known    map[*sysview.View]query
}

func (s *Source) reader(database string) *reader {
	return &reader{s, database, map[*sysview.View]query{}}
}

func (r *reader) query(v *sysview.View) query {
	if q, ok := r.known[v]; ok {
		return q
	}
	if r.options.Schema == "" {
		return query{view: v, absent: []string{archiveOnly}}
	}
	return query{view: v, schema: r.options.Schema}
}

// adapt runs a query until it fits the view: older clusters lack some columns, and archives some views.
func (r *reader) adapt(v *sysview.View, run func(query) error) error {
	var first error
	for q := r.query(v); ; {
		err := run(q)
		pg, _ := errors.AsType[*pgconn.PgError](err)
		lacking := slices.IndexFunc(v.Columns, func(c sysview.Column) bool {
			return state(err) == undefinedColumn && !c.Required && !slices.Contains(q.absent, c.Name) && strings.Contains(pg.Message, `"`+c.Name+`"`)
		})
		switch {
		case err == nil:
			r.known[v] = q
			return nil
		case lacking >= 0:
			q.absent = append(q.absent, v.Columns[lacking].Name)
		// The log itself never falls back: a mistyped schema must not quietly give seven days.
		case state(err) == undefinedTable && q.schema != "" && v != sysview.History && v != sysview.Detail:
			first, q.schema = err, ""
		case first != nil && state(err) == undefinedTable:
			return fmt.Errorf("%s: %w", v.Name, first)
		default:
			return fmt.Errorf("%s: %w", v.Name, err)
		}
	}
}

// rows calls start before each attempt, and fn for each row of it.
func (r *reader) rows(ctx context.Context, v *sysview.View, where string, args []string, start func(), fn func(*sysview.Row)) error {
	return r.rowsDuring(ctx, v, where, source.Window{}, args, start, fn)
}

// rowsDuring is rows with a bound on their start, if the period is not zero. That lets the server skip most of a large view.
func (r *reader) rowsDuring(ctx context.Context, v *sysview.View, where string, period source.Window, args []string, start func(), fn func(*sysview.Row)) error {
	return r.adapt(v, func(q query) error {
		q.where = where
		if period != (source.Window{}) {
			ends := bounds(period)
			q.during = fmt.Sprintf("(start_time between '%s'::timestamp and '%s'::timestamp or start_time is null)", ends[0], ends[1])
		}
		row, selected := sysview.NewRow(v, slices.Repeat([]int{-1}, len(v.Columns))), 0
		for i, c := range v.Columns {
			if !slices.Contains(q.absent, c.Name) {
				row.Places[i], selected = selected, selected+1
			}
		}
		return r.run(ctx, request{r.database, q.sql(), args, start, func(fields [][]byte) error {
			row.Reset()
			for _, f := range fields {
				row.Add(f)
			}
			fn(row)
			return row.Err()
		}})
	})
}

// summary runs an aggregate over a view.
func (r *reader) summary(ctx context.Context, v *sysview.View, list, where, tail string, args ...string) (rows [][]string, err error) {
	err = r.adapt(v, func(q query) error {
		q.list, q.where = list, where
		rows, err = r.Query(ctx, r.database, q.sql()+tail, args...)
		return err
	})
	return rows, err
}
