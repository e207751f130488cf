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
	// start is that of the span before the first.
	start int64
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
	for _, n := range numbers {
		c.numbers = binary.AppendVarint(c.numbers, n)
	}
}

// spans may be called while another goroutine sorts the chunk.
func (c *chunk) spans() packedSpans {
	c.sorting.Lock()
	defer c.sorting.Unlock()
	return c.packedSpans
}

// sortedSpans sorts the chunk at its first call, into new memory. Several goroutines may call it.
func (c *chunk) sortedSpans(compare func(a, b span) int) packedSpans {
	c.sorting.Lock()
	defer c.sorting.Unlock()
	if c.isSorted {
		return c.packedSpans
	}
	all, rest := make([]span, len(c.nodes)), c.packedSpans
	for i := range all {
		rest.next(&all[i])
	}
	slices.SortFunc(all, compare)
	sorted := newChunk()
	for _, s := range all {
		*sorted.open() = s.node
		sorted.write(&s)
	}
	c.packedSpans, c.isSorted = sorted.packedSpans, true
	return c.packedSpans
}

func (p *packedSpans) isEmpty() bool { return len(p.nodes) == 0 }

// next moves the first span into s.
func (p *packedSpans) next(s *span) {
	p.start += p.number()
	*s = span{start: p.start, node: p.nodes[0]}
	s.end = s.start + p.number()
	s.caller = int32(p.number())
	flags := p.number()
	s.role, s.partner = Role(flags&roleBits), graph.None
	if flags&hasPartner != 0 {
		s.partner = graph.Node(p.number())
	}
	if flags&hasExtras != 0 {
		s.sender = int32(p.number())
		s.queued = p.number()
		s.lockWait = p.number()
		s.spilled = p.number()
	}
	p.nodes = p.nodes[1:]
}

// spansOf yields the spans of some chunks. Each is valid until the next.
func spansOf(chunks []*chunk) iter.Seq[*span] {
	return func(yield func(*span) bool) {
		var s span
		for _, c := range chunks {
			for rest := c.spans(); !rest.isEmpty(); {
				rest.next(&s)
				if !yield(&s) {
					return
				}
			}
		}
	}
}

func (p *packedSpans) number() int64 {
	n, length := binary.Varint(p.numbers)
	p.numbers = p.numbers[length:]
	return n
}
