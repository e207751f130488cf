package redshift

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/source"
)

// silences are the bytes after which a server stops answering: before the login, early in a read, and amid its rows.
var silences = []int64{0, 600, 1_000_000}

// cancelAtSilence reads the log through a relay that falls silent, cancels, and returns how long the read and Close then took.
func cancelAtSilence(t testing.TB, db *pgtest.DB, after int64) time.Duration {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	over := make(chan struct{})
	defer close(over)
	cancelled := sync.OnceValue(func() time.Time {
		defer cancel()
		return time.Now()
	})
	dsn, _ := cutting(t, db.DSN, func(int64) int64 { return after }, func() { cancelled(); <-over })
	s := open(t, dsn, Options{})
	var last error
	for _, err := range s.Statements(ctx, source.Window{}) {
		last = err
	}
	if s.Close(); !errors.Is(last, context.Canceled) {
		t.Errorf("after %d bytes: %v", after, last)
	}
	return time.Since(cancelled())
}

func TestASilentServerDoesNotHoldACancelledRead(t *testing.T) {
	db := warehouse(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, after := range silences {
		t.Run(fmt.Sprint(after), func(t *testing.T) { cancelAtSilence(t, db, after) })
	}
}

func TestASilentServerMeetsOurOwnDeadline(t *testing.T) {
	db := warehouse(t)
	for _, after := range silences {
		t.Run(fmt.Sprint(after), func(t *testing.T) {
			t.Parallel()
			dsn, connections := cutting(t, db.DSN, func(int64) int64 { return after }, func() { <-t.Context().Done() })
			var last error
			for _, last = range open(t, dsn, Options{Timeout: 2 * time.Second}).Statements(t.Context(), source.Window{}) {
				continue
			}
			if last == nil || !strings.Contains(last.Error(), "did not finish answering within the timeout of 2s") {
				t.Errorf("%v, over %d connections", last, connections.Load())
			}
		})
	}
}

func BenchmarkCancelOnASilentServer(b *testing.B) {
	var worst time.Duration
	for db := warehouse(b); b.Loop(); {
		for _, after := range silences {
			worst = max(worst, cancelAtSilence(b, db, after))
		}
	}
	b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
}

// Serverless bills a statement for as long as it runs.
func TestCancellingStopsTheStatementOnTheServer(t *testing.T) {
	db := pgtest.New(t, "")
	await := func(sleepers int64) {
		for db.Int("select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()") != sleepers {
			time.Sleep(time.Millisecond)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	s, done := open(t, db.DSN, Options{}), make(chan error)
	go func() {
		_, err := s.Query(ctx, "", "select pg_sleep(3600)")
		done <- err
	}()
	await(1)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	await(0)
}

func TestAnExpiredDeadlineIsReportedAsOne(t *testing.T) {
	s := open(t, pgtest.New(t, "").DSN, Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := s.Query(ctx, "", "select pg_sleep(600)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

// stalling is a log's destination that calls a function at each line.
type stalling func()

func (s stalling) Write(line []byte) (int, error) {
	s()
	return len(line), nil
}

func TestAStuckCallerDoesNotHoldACancelledOne(t *testing.T) {
	pool, err := pgxpool.New(t.Context(), pgtest.New(t, "").DSN)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	stuck, over := make(chan struct{}), make(chan struct{})
	stall := stalling(sync.OnceFunc(func() { close(stuck); <-over })) // at the first statement, which asks for the dialect
	s := FromPool(pool, Options{Logger: slog.New(slog.NewTextHandler(stall, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	var first sync.WaitGroup
	defer first.Wait()
	defer close(over)
	first.Go(func() { _, _ = s.Dialect(t.Context()) })
	<-stuck
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Dialect(ctx); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
