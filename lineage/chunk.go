package lineage

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
)

const chunkSize = 4096

// chunk is a part of the timeline.
type chunk struct {
	packedSpans
	// earliestStart is the least of all, and lastStart that of the span which was written last.
	earliestStart, lastStart int64

	sorting  sync.Mutex
	isSorted bool
}

// packedSpans holds the numbers of each span as varints, with its start as a change from the one before.
// Their nodes stand apart and never move, as some are known only when the log has ended.
type packedSpans struct {
	numbers []byte
	nodes   []graph.Node
}

// spanReader reads packed spans from their first.
type spanReader struct {
	packedSpans
	// count and length are those of the spans and the bytes read, and start is that of the last span.
	count, length int
	start         int64
}

func newChunk() *chunk {
	empty := packedSpans{numbers: make([]byte, 0, 13*chunkSize), nodes: make([]graph.Node, 0, chunkSize)}
	return &chunk{packedSpans: empty, earliestStart: math.MaxInt64}
}

func (c *chunk) isFull() bool { return len(c.nodes) == chunkSize }

// open begins a span, and returns where its node is kept.
func (c *chunk) open() *graph.Node {
	c.nodes = append(c.nodes, graph.None)
	return &c.nodes[len(c.nodes)-1]
}

// A span's role shares a number with these flags.
const (
	roleBits   = 0b11
	hasPartner = 1 << 2
	hasExtras  = 1 << 3
)

// write adds the rest of the span that was opened last.
func (c *chunk) write(s *span) {
	flags := int64(s.role)
	if s.partner != graph.None {
		flags |= hasPartner
	}
	if s.extras != (extras{}) {
		flags |= hasExtras
	}
	c.put(s.start-c.lastStart, s.end-s.start, int64(s.caller), flags)
	if flags&hasPartner != 0 {
		c.put(int64(s.partner))
	}
	if flags&hasExtras != 0 {
		c.put(int64(s.sender), s.queued, s.lockWait, s.spilled)
	}
	c.lastStart = s.start
	c.earliestStart = min(c.earliestStart, s.start)
}

func (c *chunk) put(numbers ...int64) {
	packed := c.numbers
	for _, n := range numbers {
		packed = binary.AppendVarint(packed, n)
	}
	c.numbers = packed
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
	r.start += r.number()
	s.start, s.end = r.start, r.start+r.number()
	s.node, s.caller = r.nodes[r.count], int32(r.number())
	flags := r.number()
	s.role, s.partner, s.extras = Role(flags&roleBits), graph.None, extras{}
	if flags&hasPartner != 0 {
		s.partner = graph.Node(r.number())
	}
	if flags&hasExtras != 0 {
		s.sender = int32(r.number())
		s.queued = r.number()
		s.lockWait = r.number()
		s.spilled = r.number()
	}
	r.count++
	return true
}

func (r *spanReader) number() int64 {
	n, length := binary.Varint(r.numbers[r.length:])
	r.length += length
	return n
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
