package matadvisor_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// fuse is a context that cancels itself when it has been asked so many times.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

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
	const plenty = 1 << 30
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

// synctest fails a test that leaves a goroutine waiting.
func TestCancellingLeavesNoGoroutine(t *testing.T) {
	for _, questions := range []int64{0, 1, 100, 3000} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := matadvisor.Analyze(newFuse(t, questions), shop(), priced()); !errors.Is(err, context.Canceled) {
				t.Errorf("at question %d: %v", questions, err)
			}
		})
	}
}
