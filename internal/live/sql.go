package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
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

// filter also lets through the rows of segments that spilled, as only they say how much.
func (q query) filter() string {
	knowsSpills := !slices.Contains(q.absent, sysview.LocalSpill) && !slices.Contains(q.absent, sysview.RemoteSpill)
	if q.view == sysview.Detail && knowsSpills {
		return fmt.Sprintf("(%s or %s > 0 or %s > 0)", filters[q.view], sysview.LocalSpill, sysview.RemoteSpill)
	}
	return filters[q.view]
}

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
	if q.view.ListsPolicies() {
		list[0] = "distinct " + list[0]
	}
	sql := "select " + strings.Join(list, ", ") + "\nfrom {" + q.view.Name + "}"
	if slices.Contains(q.absent, "start_time") {
		q.during = ""
	}
	for _, condition := range []string{q.filter(), q.where, q.during} {
		if condition != "" {
			conditions = append(conditions, condition)
		}
	}
	if conditions != nil {
		sql += "\nwhere " + strings.Join(conditions, " and ")
	}
	return otherView.ReplaceAllStringFunc(sql, func(name string) string {
		name = strings.Trim(name, "{}")
		if q.schema != "" {
			return redshiftquirks.QuoteName(q.schema) + "." + name
		}
		return name
	})
}

// ExportSQL returns the query whose result is a view's file in an export. The schema is that of archived copies, or empty.
func ExportSQL(v *sysview.View, schema string) string {
	sql := query{view: v, schema: schema, absent: []string{archiveOnly}}.sql()
	if v == sysview.History || v == sysview.Detail {
		// Files in this order are read in a fixed amount of memory.
		sql += "\norder by query_id"
	}
	return sql
}
