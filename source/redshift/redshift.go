// Package redshift reads a live warehouse over pgx. It has run only against PostgreSQL tables that
// have the documented columns of Redshift's system views.
//
// Every statement is labelled, rolled back, bounded by a timeout and sent by the extended protocol.
package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Options adjusts a Source. The zero value reads the connected database's own system views.
type Options struct {
	// Schema holds archived copies of the system views. A view that it lacks is read from the warehouse itself.
	Schema string
	// Databases lists those whose catalog is read besides the connected one, as the SVV views cover only one.
	Databases []string
	// Timeout bounds each statement, time in a queue included. Zero means 30 minutes.
	Timeout time.Duration
	// Logger gets each statement at level Debug, and each retry at level Warn.
	Logger *slog.Logger
}

const (
	defaultTimeout = 30 * time.Minute
	attempts       = 4
	firstPause     = 100 * time.Millisecond
	// closeTimeout keeps a cancelled call within its second while the cancel request goes out.
	closeTimeout = 500 * time.Millisecond
)

// Source is a live warehouse. It connects when first used, and holds one connection of its own at a
// time. Close it promptly: Serverless bills the time. It is safe for concurrent use.
type Source struct {
	options  Options
	config   *pgx.ConnConfig
	borrowed *pgx.Conn
	pool     *pgxpool.Pool

	// turn admits one caller at a time to conn and borrowed.
	turn chan struct{}
	conn *pgx.Conn

	// dialect has no lock, for which a caller would wait beyond its context. Several may ask the server at once.
	dialect atomic.Pointer[redshiftquirks.Dialect]
}

// Open reads the warehouse at a DSN.
func Open(dsn string, options Options) (*Source, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil { // pgx's message quotes the DSN, and cannot always find the password in a malformed one
		return nil, errors.New("the DSN is not valid: write postgres://user:password@host:5439/database, with special characters percent-encoded")
	}
	return FromConfig(config, options), nil
}

// FromConfig reads through the caller's config, which can carry a temporary IAM password.
func FromConfig(config *pgx.ConnConfig, options Options) *Source {
	s := &Source{options: options, config: config.Copy(), turn: make(chan struct{}, 1)}
	s.config.ConnectTimeout = cmp.Or(s.config.ConnectTimeout, 30*time.Second)
	return s
}

// FromConn reads through the caller's connection, which must not be in a transaction. Close leaves
// it open, but pgx closes a connection whose statement is cancelled.
func FromConn(conn *pgx.Conn, options Options) *Source {
	s := FromConfig(conn.Config(), options)
	s.borrowed = conn
	return s
}

// FromPool reads through the caller's pool, so that probes can run concurrently.
func FromPool(pool *pgxpool.Pool, options Options) *Source {
	s := FromConfig(pool.Config().ConnConfig, options)
	s.pool = pool
	return s
}

// Sources offers the warehouse for all that it holds. The caller adds the Manifest.
func (s *Source) Sources() source.Sources {
	return source.Sources{Catalog: s, QueryLog: s, Billing: s, Warehouse: s}
}

// Close closes the Source's own connection. A later call opens a new one.
func (s *Source) Close() {
	if s.config == nil {
		return
	}
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.drop(context.Background())
}

func (s *Source) drop(ctx context.Context) {
	if s.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // it is being discarded either way
	select {
	case <-s.conn.PgConn().CleanupDone():
	case <-ctx.Done():
	}
	s.conn = nil
}

var errNoWarehouse = errors.New("no warehouse: use redshift.Open")

// with lends a connection to a database.
func (s *Source) with(ctx context.Context, database string, use func(*pgconn.PgConn) error) error {
	if s.config == nil {
		return errNoWarehouse
	}
	if database == "" || strings.EqualFold(database, s.config.Database) {
		database = s.config.Database
	}
	if s.pool != nil && database == s.config.Database {
		return s.pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error { return use(c.Conn().PgConn()) })
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.borrowed != nil && !s.borrowed.IsClosed() && database == s.config.Database {
		if s.borrowed.PgConn().TxStatus() != 'I' {
			return errors.New("the connection is inside a transaction, which a read would end")
		}
		return use(s.borrowed.PgConn())
	}
	if s.conn != nil && s.conn.Config().Database != database {
		s.drop(ctx)
	}
	if s.conn == nil {
		config := s.config.Copy()
		config.Database = database
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		s.conn = conn
	}
	err := use(s.conn.PgConn())
	if s.conn.IsClosed() {
		s.drop(ctx)
	}
	return err
}

// request is one query. As it may be tried again, start is called before each attempt's first row.
type request struct {
	database, sql string
	args          []string
	start         func()
	row           func([][]byte) error
}

// refusesReadOnly reports whether Redshift would not run a SELECT in a read-only transaction, as it may
// for an external, shared or cross-database table. PostgreSQL words its refusal of a write otherwise.
func refusesReadOnly(err error) bool {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.Contains(pg.Message, "transaction is read-only")
}

// isQuery reports whether a statement is one SELECT, and so writes nothing.
func isQuery(sql string) bool {
	_, err := sqlast.Parse(sql)
	return err == nil
}

// lostError marks a failure that took the connection with it.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

func (s *Source) run(ctx context.Context, r request) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, pause*4 {
		err := s.with(ctx, r.database, func(conn *pgconn.PgConn) error {
			err := s.transact(ctx, conn, "begin read only", r)
			if refusesReadOnly(err) && isQuery(r.sql) {
				err = s.transact(ctx, conn, "begin", r) // it is rolled back like any other
			}
			if err != nil && conn.IsClosed() {
				return lostError{err}
			}
			return err
		})
		_, lost := errors.AsType[lostError](err)
		dial, _ := errors.AsType[*net.OpError](err)
		if err == nil || ctx.Err() != nil || attempt == attempts || !lost && (dial == nil || attempt == 1) && state(err) != "57P03" {
			return cmp.Or(ctx.Err(), s.explain(err))
		}
		if s.options.Logger != nil {
			s.options.Logger.WarnContext(ctx, "retrying", "attempt", attempt, "error", s.explain(err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Source) send(ctx context.Context, conn *pgconn.PgConn, sql string, args []string, row func([][]byte) error) error {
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

func (s *Source) transact(ctx context.Context, conn *pgconn.PgConn, begin string, r request) error {
	dialect, err := s.detect(ctx, conn)
	if err != nil {
		return err
	}
	// SET LOCAL leaves a borrowed session as it was.
	setup := []string{begin, fmt.Sprintf("set local statement_timeout to %d", max(cmp.Or(s.options.Timeout, defaultTimeout).Milliseconds(), 1))}
	if dialect == redshiftquirks.Redshift {
		setup = append(setup, "set local query_group to '"+redshiftquirks.Label+"'")
	}
	defer func() {
		// A borrowed connection should survive a cancellation, so the rollback outlasts one, but briefly.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(300*time.Millisecond, cancel) })()
		if !conn.IsClosed() {
			_ = s.send(grace, conn, "rollback", nil, nil) // a failure closes the connection, which ends the transaction too
		}
	}()
	for _, sql := range setup {
		if err := s.send(ctx, conn, sql, nil, nil); err != nil {
			return err
		}
	}
	if r.start != nil {
		r.start()
	}
	return s.send(ctx, conn, r.sql, r.args, r.row)
}

func (s *Source) detect(ctx context.Context, conn *pgconn.PgConn) (redshiftquirks.Dialect, error) {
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
		if err := s.run(ctx, request{sql: "select 1"}); err != nil {
			return 0, err
		}
	}
	return *s.dialect.Load(), nil
}

// Query implements source.Warehouse.
func (s *Source) Query(ctx context.Context, database, sql string, args ...string) (rows [][]string, err error) {
	err = s.run(ctx, request{database: database, sql: sql, args: args, start: func() { rows = nil }, row: func(fields [][]byte) error {
		row := make([]string, len(fields))
		for i, f := range fields {
			row[i] = string(f)
		}
		rows = append(rows, row)
		return nil
	}})
	return rows, err
}

func state(err error) string {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pg.Code
	}
	return ""
}

// explain adds the remedy to a known failure.
func (s *Source) explain(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := redshiftquirks.ExplainError(err.Error()); ok {
		return fmt.Errorf("%w: %s. %s", err, known.Cause, known.Remedy)
	}
	if state(err) == "57014" {
		return fmt.Errorf("%w: it may have met the statement timeout of %s", err, cmp.Or(s.options.Timeout, defaultTimeout))
	}
	return err
}
