// Package redshift reads a live warehouse over pgx. It has run only against PostgreSQL tables that
// have the documented columns of Redshift's system views.
//
// Every statement is labelled, rolled back, bounded by a timeout and sent by the extended protocol.
package redshift

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Options adjusts a Source. The zero value reads the connected database's own system views.
type Options struct {
	// Schema holds archived copies of the system views. A view that it lacks is read from the warehouse itself.
	Schema string
	// Databases lists those whose catalog is read besides the connected one, as the SVV views cover only one.
	Databases []string
	// Timeout bounds each statement, with its time in a queue and the reading of its rows. Zero means 30 minutes.
	Timeout time.Duration
	// Logger gets each statement at level Debug, and each retry at level Warn.
	Logger *slog.Logger
}

const (
	attempts   = 4
	firstPause = 100 * time.Millisecond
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

// FromConfig reads through the caller's config, which can carry a temporary IAM password.
func FromConfig(config *pgx.ConnConfig, options Options) *Source {
	s := &Source{options: options, config: config.Copy(), turn: make(chan struct{}, 1)}
	s.options.Timeout = cmp.Or(options.Timeout, live.DefaultTimeout)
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
		conn, err := s.connect(ctx, config)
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

func (s *Source) connect(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, err error) {
	err = live.WithDeadline(ctx, s.options.Timeout, func(ctx context.Context) error {
		conn, err = pgx.ConnectConfig(ctx, config)
		return err
	})
	return conn, withoutSecrets(err, config)
}
