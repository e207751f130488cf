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

// slotsPerDecoder bounds the blocks that are decoded and not yet consumed.
const slotsPerDecoder = 3

// decoder fills a value from the parser's block, and keeps none of its bytes. The value may hold an
// earlier block's, whose memory it can reuse. Each decoder serves one goroutine.
type decoder[T any] func(*parser, *T) error

// slot is a block's place in the queue. Its value is ready when done has given an error or nil.
type slot[T any] struct {
	value T
	done  chan error
}

// scanner hands a view's blocks to several goroutines, and queues their results in the files' order.
type scanner[T any] struct {
	free, queue chan *slot[T]

	reading sync.Mutex
	in      *cutter
	readErr error
}

// scan decodes a view's blocks on all processors, and consumes the results in the files' order. Each result
// is valid until consume returns. scan returns when all of its goroutines have ended.
func scan[T any](ctx context.Context, s *Source, v *sysview.View, files []file, newDecoder func() decoder[T], consume func(*T) error) error {
	decoders := min(runtime.GOMAXPROCS(0), maxDecoders)
	sc := newScanner[T](&cutter{source: s, view: v, files: files}, slotsPerDecoder*decoders)
	defer sc.in.close()
	ctx, cancel := context.WithCancel(ctx)
	var decoding sync.WaitGroup
	defer decoding.Wait()
	defer cancel()
	for range decoders {
		decoding.Go(func() { sc.decodeAll(ctx, s.parser(v), newDecoder()) })
	}
	for next := range sc.queue {
		err := <-next.done
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if err := consume(&next.value); err != nil {
			return err
		}
		sc.free <- next
	}
	if errors.Is(sc.readErr, errNoMore) {
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), sc.readErr)
}

func newScanner[T any](in *cutter, slots int) *scanner[T] {
	sc := &scanner[T]{in: in, free: make(chan *slot[T], slots), queue: make(chan *slot[T], slots)}
	for range slots {
		sc.free <- &slot[T]{done: make(chan error, 1)}
	}
	return sc
}

// decodeAll reads each block that it then decodes, which finds it in the processor's cache.
func (sc *scanner[T]) decodeAll(ctx context.Context, p *parser, decode decoder[T]) {
	buffer := make([]byte, sc.in.source.blockSize)
	for {
		b, into := sc.read(ctx, buffer)
		if into == nil {
			return
		}
		p.block = &b
		into.done <- decode(p, &into.value)
	}
}

// read returns the next block with its slot, or no slot once reading has ended.
func (sc *scanner[T]) read(ctx context.Context, buffer []byte) (b block, into *slot[T]) {
	sc.reading.Lock()
	defer sc.reading.Unlock()
	if sc.readErr != nil {
		return b, nil
	}
	select {
	case into = <-sc.free:
		b, sc.readErr = sc.in.next(buffer)
	case <-ctx.Done():
		sc.readErr = ctx.Err()
	}
	if sc.readErr != nil {
		close(sc.queue)
		return b, nil
	}
	sc.queue <- into
	return b, into
}
