package lineage

import (
	"encoding/binary"
	"slices"
	"sync"
)

const chunkSize = 4096

// chunk is a part of the timeline.
type chunk struct {
	packedSpans
	lastStart int64
	earliest  span
	sorting   sync.Mutex
	isSorted  bool
}

// packedSpans holds the numbers of each span as varints, with its start as a change from the one before.
// The labels stand apart and never move, as some are known only when the log has ended.
type packedSpans struct {
	numbers []byte
	labels  []label
	// start is that of the span before the first.
	start int64
}

func newChunk() *chunk {
	return &chunk{packedSpans: packedSpans{numbers: make([]byte, 0, 11*chunkSize), labels: make([]label, 0, chunkSize)}}
}

func (c *chunk) isFull() bool { return len(c.labels) == chunkSize }

// add returns where the span's label is kept.
func (c *chunk) add(s span) *label {
	c.numbers = binary.AppendVarint(c.numbers, s.start-c.lastStart)
	c.numbers = binary.AppendVarint(c.numbers, s.end-s.start)
	c.numbers = binary.AppendVarint(c.numbers, int64(s.caller))
	s.hasExtras = s.extras != extras{}
	if s.hasExtras {
		c.numbers = binary.AppendVarint(c.numbers, int64(s.sender))
		c.numbers = binary.AppendVarint(c.numbers, s.queued)
		c.numbers = binary.AppendVarint(c.numbers, s.lockWait)
		c.numbers = binary.AppendVarint(c.numbers, s.spilled)
	}
	c.lastStart = s.start
	c.labels = append(c.labels, s.label)
	return &c.labels[len(c.labels)-1]
}

func (c *chunk) spans() packedSpans { return c.packedSpans }

// settledSpans is spans for when another goroutine may be sorting the chunk.
func (c *chunk) settledSpans() packedSpans {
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
	all := make([]span, 0, len(c.labels))
	for rest := c.spans(); !rest.isEmpty(); {
		all = append(all, rest.next())
	}
	slices.SortFunc(all, compare)
	sorted := newChunk()
	for _, s := range all {
		sorted.add(s)
	}
	c.packedSpans, c.isSorted = sorted.packedSpans, true
	return c.packedSpans
}

func (p *packedSpans) isEmpty() bool { return len(p.labels) == 0 }

// next takes the first span off.
func (p *packedSpans) next() span {
	p.start += p.number()
	s := span{start: p.start, label: p.labels[0]}
	s.end = s.start + p.number()
	s.caller = int32(p.number())
	if s.hasExtras {
		s.sender = int32(p.number())
		s.queued = p.number()
		s.lockWait = p.number()
		s.spilled = p.number()
	}
	p.labels = p.labels[1:]
	return s
}

func (p *packedSpans) number() int64 {
	n, length := binary.Varint(p.numbers)
	p.numbers = p.numbers[length:]
	return n
}
