package export

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// maxDecoders bounds the goroutines of a scan, as reading itself is done by one at a time.
const maxDecoders = 8

// decoder makes a value of the parser's block, and keeps none of its bytes. Each serves one goroutine.
type decoder[T any] func(*parser) (T, error)

type outcome[T any] struct {
	value T
	err   error
}

// scan decodes a view's blocks on all processors, and consumes the results in the files' order. Each
// goroutine reads the block that it then decodes. scan returns when all of them have ended.
func scan[T any](ctx context.Context, s *Source, v *sysview.View, files []file, newDecoder func() decoder[T], consume func(T) error) error {
	in := &cutter{source: s, view: v, files: files}
	defer in.close()
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	decoders := min(runtime.GOMAXPROCS(0), maxDecoders)
	queue := make(chan chan outcome[T], 4*decoders)
	var mu sync.Mutex
	var readErr error
	read := func(buffer []byte, done chan outcome[T]) (b block, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if readErr != nil {
			return b, false
		}
		if b, readErr = in.next(buffer); readErr == nil {
			select {
			case queue <- done:
				return b, true
			case <-ctx.Done():
				readErr = ctx.Err()
			}
		}
		close(queue)
		return b, false
	}
	for range decoders {
		wg.Go(func() {
			p, decode, buffer := s.parser(v), newDecoder(), make([]byte, blockSize)
			for {
				done := make(chan outcome[T], 1)
				b, ok := read(buffer, done)
				if !ok {
					return
				}
				p.block = &b
				value, err := decode(p)
				done <- outcome[T]{value, err}
			}
		})
	}
	for done := range queue {
		result := <-done
		if err := cmp.Or(ctx.Err(), result.err); err != nil {
			return err
		}
		if err := consume(result.value); err != nil {
			return err
		}
	}
	if errors.Is(readErr, errNoMore) {
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), readErr)
}
