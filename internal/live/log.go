package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// sliceRows is about how many statements are fetched, and held, at once.
const sliceRows = 20_000

const (
	timeLayout = "2006-01-02 15:04:05.999999"
	notOurs    = "coalesce(query_text, '') not like '" + redshiftquirks.LabelComment + "%'"
	inSlice    = "start_time > $1::timestamp and start_time <= $2::timestamp"
)

func bounds(w source.Window) []string {
	from, to := "1900-01-01", "2900-01-01"
	if !w.From.IsZero() {
		from = w.From.UTC().Format(timeLayout)
	}
	if !w.To.IsZero() {
		to = w.To.UTC().Format(timeLayout)
	}
	return []string{from, to}
}

// Coverage implements source.QueryLog.
func (s Warehouse) Coverage(ctx context.Context) (c source.Coverage, err error) {
	r := s.reader("")
	c, err = r.period(ctx)
	if err != nil {
		return c, err
	}
	users, err := r.summary(ctx, sysview.History, "count(distinct user_id)", notOurs, "")
	if err != nil {
		return c, err
	}
	if users[0][0] == "0" || users[0][0] == "1" {
		super, err := s.Query(ctx, "", "select usesuper from pg_user where usename = current_user")
		if err != nil && !unreadable(err) {
			return c, err
		}
		if len(super) == 0 || super[0][0] != "t" {
			c.Warnings = append(c.Warnings, sysview.OwnQueriesWarning())
		}
	}
	for _, v := range sysview.LogViews {
		err := r.rows(ctx, v, "1 = 0", nil, nil, nil)
		if err == nil {
			continue
		}
		if !canDoWithout(ctx, v, err) {
			return c, err
		}
		c.Missing = append(c.Missing, v.Name)
		if !v.Optional {
			c.Warnings = append(c.Warnings, missing(v, err))
		}
	}
	c.Warehouse, err = s.identity(ctx, r)
	return c, err
}

// period finds when the log's statements ran.
func (r *reader) period(ctx context.Context) (source.Coverage, error) {
	hours, err := r.summary(ctx, sysview.History, "min(start_time), max(start_time), count(*)", notOurs, "\ngroup by date_trunc('hour', start_time)")
	if err != nil {
		return source.Coverage{}, err
	}
	rhythm := sysview.Rhythm{}
	for _, hour := range hours {
		first, firstErr := time.Parse(timeLayout, hour[0])
		last, lastErr := time.Parse(timeLayout, hour[1])
		count, countErr := strconv.ParseInt(hour[2], 10, 64)
		if err := cmp.Or(firstErr, lastErr, countErr); err != nil {
			return source.Coverage{}, fmt.Errorf("sys_query_history.start_time: %w", err)
		}
		rhythm.Add(sysview.Burst{First: first.UnixMicro(), Last: last.UnixMicro(), Statements: count})
	}
	c := rhythm.Coverage()
	if r.Schema == "" {
		c.Gaps = nil // the warehouse's own view misses nothing, so it was idle
	}
	return c, nil
}

func missing(v *sysview.View, err error) source.Warning {
	return sysview.Absent(errors.Unwrap(err).Error(), v)
}

func (s Warehouse) identity(ctx context.Context, r *reader) (string, error) {
	if s.Schema != "" {
		rows, err := r.summary(ctx, sysview.History, "distinct rtrim("+archiveOnly+")", "", "")
		switch {
		case unreadable(err) || err == nil && len(rows) == 0:
		case err != nil:
			return "", err
		case len(rows) > 1:
			return "", fmt.Errorf("%s.sys_query_history mixes %d warehouses, whose query ids collide: read a view of one", s.Schema, len(rows))
		default:
			return sysview.WarehouseID(rows[0][0]), nil
		}
	}
	dialect, err := s.Server.Dialect(ctx)
	if err != nil {
		return "", err
	}
	sql := "select current_namespace"
	if dialect == redshiftquirks.PostgreSQL {
		sql = "select system_identifier from pg_control_system()"
	}
	rows, err := s.Query(ctx, "", sql)
	if unreadable(err) || err == nil && len(rows) == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// Statements implements source.QueryLog. It fetches a slice of time whole before yielding any of it,
// so that a retry neither repeats nor drops a row.
func (s Warehouse) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		if err := s.reader("").statements(ctx, w, yield); err != nil {
			yield(source.Statement{}, err)
		}
	}
}

func (r *reader) statements(ctx context.Context, w source.Window, yield func(source.Statement, error) bool) error {
	period, err := r.period(ctx)
	if err != nil {
		return err
	}
	if sysview.HasStrays(period) {
		w = within(period, w)
	}
	slices, err := r.slices(ctx, w)
	if err != nil {
		return err
	}
	for _, slice := range slices {
		batch, err := r.slice(ctx, slice)
		if err != nil {
			return err
		}
		for _, st := range batch {
			if ctx.Err() != nil || !yield(st, nil) {
				return ctx.Err()
			}
		}
	}
	return nil
}

func within(period source.Coverage, w source.Window) source.Window {
	if w.From.Before(period.First) {
		w.From = period.First.Add(-time.Microsecond)
	}
	if w.To.IsZero() || w.To.After(period.Last) {
		w.To = period.Last
	}
	return w
}

// slices cuts a window, at whole minutes, into stretches of about sliceRows statements.
func (r *reader) slices(ctx context.Context, w source.Window) (slices []source.Window, err error) {
	minutes, err := r.summary(ctx, sysview.History, "date_trunc('minute', start_time), count(*)", inSlice, "\ngroup by 1 order by 1", bounds(w)...)
	if err != nil {
		return nil, err
	}
	held := 0
	for _, row := range minutes {
		n, _ := strconv.Atoi(row[1])
		if held > 0 && held+n > sliceRows {
			minute, err := time.Parse(timeLayout, row[0])
			if err != nil {
				return nil, fmt.Errorf("sys_query_history.start_time: %w", err)
			}
			slices, w.From, held = append(slices, source.Window{From: w.From, To: minute}), minute, 0
		}
		held += n
	}
	return append(slices, w), nil
}

// slice reads the statements that started in a window, with all that other views say of them.
func (r *reader) slice(ctx context.Context, w source.Window) ([]source.Statement, error) {
	b := &batch{reader: r, window: w}
	err := r.rows(ctx, sysview.History, inSlice+" and "+notOurs, bounds(w), b.reset, b.add)
	if err != nil || len(b.statements) == 0 {
		return nil, err
	}
	complete := map[*sysview.View]func(context.Context) error{sysview.Detail: b.addSteps, sysview.Text: b.addTexts, sysview.Connections: b.addApplications}
	for _, v := range sysview.LogViews {
		// Coverage has warned of a view that is closed to us.
		if err := complete[v](ctx); err != nil && !canDoWithout(ctx, v, err) {
			return nil, err
		}
	}
	return b.statements, nil
}
