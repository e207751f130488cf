// Package longrun does long computations in a way that a context can stop. It imports no other package of this module.
package longrun

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Each calls fn for each number below n, on all processors, until the context ends. The calls start
// in order, and have all returned when Each does.
func Each(ctx context.Context, n int, fn func(i int)) error {
	var next atomic.Int64
	var wg sync.WaitGroup
	workers := 2 * runtime.GOMAXPROCS(0) // one that waits for a lock then leaves no processor idle
	for range min(workers, n) {
		wg.Go(func() {
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				fn(i)
			}
		})
	}
	wg.Wait()
	return ctx.Err()
}

// Sort is slices.SortFunc. Once the context ends it takes all elements for equal, which is soon sorted.
func Sort[T any](ctx context.Context, list []T, compare func(a, b T) int) error {
	calls, stopped := 0, false
	slices.SortFunc(list, func(a, b T) int {
		if calls++; calls%4096 == 0 {
			stopped = ctx.Err() != nil
		}
		if stopped {
			return 0
		}
		return compare(a, b)
	})
	return ctx.Err()
}
