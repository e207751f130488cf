package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEachCallsOnceOrStops(t *testing.T) {
	calls := make([]int, 1000)
	if err := Each(t.Context(), len(calls), func(i int) { calls[i]++ }); err != nil || slices.Min(calls) != 1 || slices.Max(calls) != 1 {
		t.Errorf("%v: %v", err, calls)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var count atomic.Int64
	if err := Each(ctx, 1e6, func(int) { count.Add(1); cancel() }); !errors.Is(err, context.Canceled) || count.Load() > 1000 {
		t.Errorf("%v after %d calls", err, count.Load())
	}
}
