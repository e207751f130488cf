package lineage

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/varint"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
)

const chunkSize = 4096

// usualSpanSize is the bytes that a span's numbers take if it did not wait.
const usualSpanSize = 14

// chunk is a part of the timeline.
type chunk struct {
	packedSpans
	// earliestStart is the least of all, and lastStart that of the span which was written last.
	earliestStart, lastStart int64

	sorting  sync.Mutex
	isSorted bool
}

// packedSpans holds the numbers of each span, with its start as the bits that differ from the one before.
// Their nodes stand apart and never move, as some are known only when the log has ended.
type packedSpans struct {
	numbers varint.Reader
	nodes   []graph.Node
}

// spanReader reads packed spans from their first.
type spanReader struct {
	packedSpans
	// count is that of the spans read, and start that of the last.
	count int
	start int64
}

func newChunk() *chunk {
	empty := packedSpans{numbers: make([]byte, 0, usualSpanSize*chunkSize), nodes: make([]graph.Node, 0, chunkSize)}
	return &chunk{packedSpans: empty, earliestStart: math.MaxInt64}
}

func (c *chunk) isFull() bool { return len(c.nodes) == chunkSize }

// open begins a span, and returns where its node is kept.
func (c *chunk) open() *graph.Node {
	c.nodes = append(c.nodes, graph.None)
	return &c.nodes[len(c.nodes)-1]
}

// A span's role shares a number with a flag.
const (
	roleBits  = 0b11
	hasExtras = 1 << 2
)

// write adds the rest of the span that was opened last.
func (c *chunk) write(s *span) {
	flags := int64(s.role)
	if s.extras != (extras{}) {
		flags |= hasExtras
	}
	partner := int64(s.partner - graph.None)
	c.numbers = varint.Append(c.numbers, s.start^c.lastStart, s.end-s.start, int64(s.caller), flags, partner, int64(s.sender))
	if flags&hasExtras != 0 {
		c.numbers = varint.Append(c.numbers, s.queued, s.lockWait, s.spilled)
	}
	c.lastStart = s.start
	c.earliestStart = min(c.earliestStart, s.start)
}

// spans may be called while another goroutine sorts the chunk.
func (c *chunk) spans() spanReader {
	c.sorting.Lock()
	defer c.sorting.Unlock()
	return spanReader{packedSpans: c.packedSpans}
}

// sort sorts the chunk at its first call, into new memory. Several goroutines may call it.
func (c *chunk) sort(compare func(a, b span) int) {
	c.sorting.Lock()
	defer c.sorting.Unlock()
	if c.isSorted {
		return
	}
	all, unsorted := make([]span, len(c.nodes)), spanReader{packedSpans: c.packedSpans}
	for i := range all {
		unsorted.read(&all[i])
	}
	slices.SortFunc(all, compare)
	sorted := newChunk()
	for _, s := range all {
		*sorted.open() = s.node
		sorted.write(&s)
	}
	c.packedSpans, c.isSorted = sorted.packedSpans, true
}

// read sets s to the next span, and reports whether there was one.
func (r *spanReader) read(s *span) bool {
	if r.count == len(r.nodes) {
		return false
	}
	numbers := &r.numbers
	r.start ^= numbers.Next()
	s.start, s.end = r.start, r.start+numbers.Next()
	s.node, s.caller = r.nodes[r.count], int32(numbers.Next())
	flags := numbers.Next()
	s.role, s.partner = Role(flags&roleBits), graph.None+graph.Node(numbers.Next())
	s.sender = int32(numbers.Next())
	s.extras = extras{}
	if flags&hasExtras != 0 {
		s.queued, s.lockWait, s.spilled = numbers.Next(), numbers.Next(), numbers.Next()
	}
	r.count++
	return true
}

// spansOf yields the spans of some chunks. Each is valid until the next.
func spansOf(chunks []*chunk) iter.Seq[*span] {
	return func(yield func(*span) bool) {
		var s span
		for _, c := range chunks {
			spans := c.spans()
			for spans.read(&s) {
				if !yield(&s) {
					return
				}
			}
		}
	}
}
