package live

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// reader reads views, and remembers where each is and which optional columns it lacks.
type reader struct {
	Warehouse
	database string
	known    map[*sysview.View]query
}

func (w Warehouse) reader(database string) *reader {
	return &reader{w, database, map[*sysview.View]query{}}
}

func (r *reader) query(v *sysview.View) query {
	if q, ok := r.known[v]; ok {
		return q
	}
	if r.Schema == "" {
		return query{view: v, absent: []string{archiveOnly}}
	}
	return query{view: v, schema: r.Schema}
}

// adapt runs a query until it fits the view: older clusters lack some columns, and archives some views.
func (r *reader) adapt(v *sysview.View, run func(query) error) error {
	var first error
	for q := r.query(v); ; {
		err := run(q)
		lacking := slices.IndexFunc(v.Columns, func(c sysview.Column) bool {
			return !c.Required && !slices.Contains(q.absent, c.Name) && lacksColumn(err, c.Name)
		})
		switch {
		case err == nil:
			r.known[v] = q
			return nil
		case lacking >= 0:
			q.absent = append(q.absent, v.Columns[lacking].Name)
		// The log itself never falls back: a mistyped schema must not quietly give seven days.
		case State(err) == UndefinedTable && q.schema != "" && v != sysview.History && v != sysview.Detail:
			first, q.schema = err, ""
		case first != nil && State(err) == UndefinedTable:
			return fmt.Errorf("%s: %w", v.Name, first)
		default:
			return fmt.Errorf("%s: %w", v.Name, err)
		}
	}
}

var absentColumn = regexp.MustCompile(`column "?(\w+)"? does not exist`)

func lacksColumn(err error, name string) bool {
	if State(err) != UndefinedColumn {
		return false
	}
	match := absentColumn.FindStringSubmatch(err.Error())
	return match != nil && match[1] == name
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
		return r.Server.Run(ctx, Request{Database: r.database, SQL: q.sql(), Args: args, Start: start, Row: func(fields [][]byte) error {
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
