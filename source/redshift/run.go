package redshift

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// server is a Source as a live.Server.
type server struct{ *Source }

// lostError marks a failure that took the connection with it.
type lostError struct{ cause error }

func (e lostError) Unwrap() error { return e.cause }

func (e lostError) Error() string {
	const message = "the connection to the warehouse was lost"
	if live.State(e.cause) != "" {
		return message + ": " + e.cause.Error()
	}
	return message + " before its answer was complete"
}

const startingUp = "57P03"

func isWorthRetrying(err error, attempt int) bool {
	_, isLost := errors.AsType[lostError](err)
	_, isUnreachable := errors.AsType[*net.OpError](err)
	wasReachable := attempt > 1
	return isLost || isUnreachable && wasReachable || live.State(err) == startingUp
}

func (s server) Run(ctx context.Context, r live.Request) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, pause*4 {
		err := s.with(ctx, r.Database, func(conn *pgconn.PgConn) error { return s.try(ctx, conn, r) })
		err = live.Explain(err, s.options.Timeout)
		if ctx.Err() != nil || attempt == attempts || !isWorthRetrying(err, attempt) {
			return cmp.Or(ctx.Err(), err)
		}
		if s.options.Logger != nil {
			s.options.Logger.WarnContext(ctx, "retrying", "attempt", attempt, "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s server) try(ctx context.Context, conn *pgconn.PgConn, r live.Request) error {
	return live.WithDeadline(ctx, s.options.Timeout, func(ctx context.Context) error {
		dialect, err := s.detect(ctx, conn)
		if err == nil {
			err = live.Transact(dialect, s.options.Timeout, r.SQL, func(setup []string) error { return s.transact(ctx, conn, setup, r) })
		}
		if err != nil && conn.IsClosed() {
			return lostError{err}
		}
		return err
	})
}

func (s server) send(ctx context.Context, conn *pgconn.PgConn, sql string, args []string, row func([][]byte) error) error {
	if s.options.Logger != nil {
		s.options.Logger.DebugContext(ctx, "sending", "sql", sql)
	}
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	// Not Exec, whose simple protocol works on PostgreSQL and is expected to fail on Redshift.
	result := conn.ExecParams(ctx, redshiftquirks.LabelComment+" "+sql, values, nil, nil, nil)
	var rowErr error
	for rowErr == nil && result.NextRow() {
		if row != nil {
			rowErr = row(result.Values())
		}
	}
	_, err := result.Close()
	return cmp.Or(rowErr, err)
}

func (s server) transact(ctx context.Context, conn *pgconn.PgConn, setup []string, r live.Request) error {
	defer s.rollBack(ctx, conn)
	for _, sql := range setup {
		if err := s.send(ctx, conn, sql, nil, nil); err != nil {
			return err
		}
	}
	if r.Start != nil {
		r.Start()
	}
	return s.send(ctx, conn, r.SQL, r.Args, r.Row)
}

// rollBack outlasts a cancellation, but briefly, so that a borrowed connection survives one.
func (s server) rollBack(ctx context.Context, conn *pgconn.PgConn) {
	patient, release := live.Outlast(ctx, 300*time.Millisecond)
	defer release()
	grace, cancel := context.WithTimeout(patient, 10*time.Second)
	defer cancel()
	if !conn.IsClosed() {
		_ = s.send(grace, conn, "rollback", nil, nil) // a failure closes the connection, which ends the transaction too
	}
}

func (s server) detect(ctx context.Context, conn *pgconn.PgConn) (redshiftquirks.Dialect, error) {
	if known := s.dialect.Load(); known != nil {
		return *known, nil
	}
	var dialect redshiftquirks.Dialect
	err := s.send(ctx, conn, "select version()", nil, func(row [][]byte) error {
		dialect = redshiftquirks.DialectOf(string(row[0]))
		return nil
	})
	if err == nil {
		s.dialect.Store(&dialect)
	}
	return dialect, err
}

// Dialect implements source.Warehouse.
func (s *Source) Dialect(ctx context.Context) (redshiftquirks.Dialect, error) {
	if s.dialect.Load() == nil {
		if err := (server{s}).Run(ctx, live.Request{SQL: "select 1"}); err != nil {
			return 0, err
		}
	}
	return *s.dialect.Load(), nil
}
