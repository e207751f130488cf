package lineage

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
)

const chunkSize = 4096

// chunk is a part of the timeline.
type chunk struct {
	packedSpans
	lastStart int64
	earliest  span
	sorting   sync.Once
}

// packedSpans holds three varints a span: its start as a change from the one before, its length and its caller.
// The nodes stand apart and never move, as some are known only when the log has ended.
type packedSpans struct {
	numbers []byte
	nodes   []graph.Node
	// start is that of the span before the first.
	start int64
}

func newChunk() *chunk {
	return &chunk{packedSpans: packedSpans{numbers: make([]byte, 0, 10*chunkSize), nodes: make([]graph.Node, 0, chunkSize)}}
}

func (c *chunk) isFull() bool { return len(c.nodes) == chunkSize }

// add returns where the span's node is kept.
func (c *chunk) add(s span) *graph.Node {
	c.numbers = binary.AppendVarint(c.numbers, s.start-c.lastStart)
	c.numbers = binary.AppendVarint(c.numbers, s.end-s.start)
	c.numbers = binary.AppendVarint(c.numbers, int64(s.caller))
	c.lastStart = s.start
	c.nodes = append(c.nodes, s.node)
	return &c.nodes[len(c.nodes)-1]
}

func (c *chunk) spans() packedSpans { return c.packedSpans }

// sortedSpans sorts the chunk at its first call. Several goroutines may call it.
func (c *chunk) sortedSpans(compare func(a, b span) int) packedSpans {
	c.sorting.Do(func() {
		all := make([]span, 0, len(c.nodes))
		for rest := c.spans(); !rest.isEmpty(); {
			all = append(all, rest.next())
		}
		slices.SortFunc(all, compare)
		c.numbers, c.nodes, c.lastStart = c.numbers[:0], c.nodes[:0], 0
		for _, s := range all {
			c.add(s)
		}
	})
	return c.spans()
}

func (p *packedSpans) isEmpty() bool { return len(p.nodes) == 0 }

// next takes the first span off.
func (p *packedSpans) next() span {
	p.start += p.number()
	s := span{start: p.start, node: p.nodes[0]}
	s.end = s.start + p.number()
	s.caller = int32(p.number())
	p.nodes = p.nodes[1:]
	return s
}

func (p *packedSpans) number() int64 {
	n, length := binary.Varint(p.numbers)
	p.numbers = p.numbers[length:]
	return n
}
