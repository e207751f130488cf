package acceptance_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// fuse is a context that cancels itself when it has been asked so many times.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

// plenty is more questions than any call asks.
const plenty = 1 << 30

func newFuse(t *testing.T, questions int64) *fuse {
	f := &fuse{}
	f.Context, f.cancel = context.WithCancel(t.Context())
	f.left.Store(questions)
	return f
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Err()
}

// Stages that are stopped leave their work half done, and none of that may pass for a report.
func TestACancelledAnalysisGivesNoReport(t *testing.T) {
	s, c := must(sourcetest.Warehouse{Days: 3, Models: []sourcetest.Model{
		{Name: "events", Rows: 1e9, NewRowsPerDay: 1e6},
		{Name: "daily", Parents: []string{"events"}, Rows: 1000, Work: time.Minute, ReadsPerDay: 5},
		{Name: "facts", Parents: []string{"daily"}, Materialized: source.AsTable, BuildsPerDay: 4, NewRowsPerDay: 1e4, Key: []string{"id"}},
	}}.Sources()), matadvisor.DefaultConfig()
	c.Price.Cluster = 1
	counter := newFuse(t, plenty)
	want, asked := string(asJSON(must(matadvisor.Analyze(counter, s, c)))), plenty-counter.left.Load()
	for questions := range asked {
		ctx := newFuse(t, questions)
		r, err := matadvisor.Analyze(ctx, s, c)
		if cancelled := ctx.left.Load() < 0; cancelled && (r != nil || !errors.Is(err, context.Canceled)) || !cancelled && string(asJSON(r)) != want {
			t.Fatalf("cancelled at question %d of %d: %v, and a report: %v", questions, asked, err, r != nil)
		}
	}
}

func TestCancellingLeavesNoGoroutine(t *testing.T) {
	db, _ := shopDatabase(t)
	h, manifest := history.Open(t.TempDir()), shop().Manifest
	must(h.Collect(t.Context(), shop(), history.Options{}))
	run := func(ctx context.Context, s source.Sources) error {
		c := priced()
		s.Manifest, c.Rehearse = manifest, s.Warehouse != nil
		_, err := matadvisor.Analyze(ctx, s, c)
		return err
	}
	for name, call := range map[string]func(context.Context) error{
		"export":  func(ctx context.Context) error { return run(ctx, shop()) },
		"history": func(ctx context.Context) error { return run(ctx, h.Sources()) },
		"live": func(ctx context.Context) error {
			live := must(redshift.Open(db.DSN, redshift.Options{}))
			defer live.Close()
			return run(ctx, live.Sources())
		},
		"collect": func(ctx context.Context) error {
			_, err := history.Open(t.TempDir()).Collect(ctx, shop(), history.Options{})
			return err
		},
	} {
		before, counter := goleak.IgnoreCurrent(), newFuse(t, plenty)
		check(t, call(counter))
		asked := plenty - counter.left.Load()
		for _, questions := range []int64{0, 1, 30, asked / 2, asked - 5} {
			ctx := newFuse(t, questions)
			if err := call(ctx); errors.Is(err, context.Canceled) != (ctx.left.Load() < 0) {
				t.Errorf("%s, at question %d of %d: %v", name, questions, asked, err)
			}
			goleak.VerifyNone(t, before)
		}
	}
}
