package longrun

import (
	"context"
	"errors"
	"math/rand/v2"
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

func TestSortSortsOrStops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	list := random.Perm(50_000)
	if err := Sort(t.Context(), list, func(a, b int) int { return a - b }); err != nil || !slices.IsSorted(list) {
		t.Errorf("not sorted: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	count := 0
	if err := Sort(ctx, random.Perm(50_000), func(a, b int) int { count++; cancel(); return a - b }); !errors.Is(err, context.Canceled) || count > 5000 {
		t.Errorf("%v after %d comparisons", err, count)
	}
}
