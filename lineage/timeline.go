package lineage

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// Span is a statement's place on the timeline.
type Span struct {
	Start, End time.Time
	// Model is the one that the statement built, or else the one it spent most on reading, or "".
	Model             source.NodeID
	User, Application string
}

// timeline keeps 24 bytes a statement. Only a priced analysis needs it in order, so each chunk
// merely starts with its earliest span, and the rest is sorted when a merge first gets past that.
type timeline struct {
	spans   chunks[span]
	callers []caller
	nodes   []*source.Node
	sorted  []sync.Once
}

type span struct {
	start, end   int64 // microseconds
	node, caller int32
}

type caller struct{ user, application string }

func (t *timeline) compare(a, b span) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	x, y := t.callers[a.caller], t.callers[b.caller]
	return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.node, b.node), cmp.Compare(x.user, y.user), cmp.Compare(x.application, y.application))
}

// close ends the adding of spans.
func (t *timeline) close() {
	t.sorted = make([]sync.Once, len(t.spans))
	for _, chunk := range t.spans {
		for i, s := range chunk {
			if s.start <= chunk[0].start && t.compare(s, chunk[0]) < 0 {
				chunk[0], chunk[i] = s, chunk[0]
			}
		}
	}
}

// remainder is what a merge has left of a chunk.
type remainder struct {
	spans  []span
	sorted *sync.Once
}

// sort first orders plain numbers, each a start with a place in its low bits. That is far quicker
// than comparing spans, and leaves only ties to be settled.
func (t *timeline) sort(chunk []span) {
	var keys [chunkSize]uint64
	var unsorted [chunkSize]span
	for i, s := range chunk {
		keys[i], unsorted[i] = uint64(s.start)*chunkSize+uint64(i), s
	}
	slices.Sort(keys[:len(chunk)])
	for i := range chunk {
		chunk[i] = unsorted[keys[i]%chunkSize]
	}
	slices.SortFunc(chunk, t.compare)
}

// Timeline yields the running time of every statement, in order of start.
func (u *Usage) Timeline() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		t := &u.timeline
		// The chunks are merged through a heap, which needs no copy and can stop at any span.
		heap := make([]remainder, len(t.spans))
		for i, chunk := range t.spans {
			heap[i] = remainder{chunk, &t.sorted[i]}
		}
		for slices.SortFunc(heap, func(a, b remainder) int { return t.compare(a.spans[0], b.spans[0]) }); len(heap) > 0; t.sink(heap) {
			top := &heap[0]
			s := top.spans[0]
			top.spans = top.spans[1:]
			if top.sorted.Do(func() { t.sort(top.spans) }); len(top.spans) == 0 {
				*top, heap = heap[len(heap)-1], heap[:len(heap)-1]
			}
			out := Span{Start: time.UnixMicro(s.start).UTC(), End: time.UnixMicro(s.end).UTC(), User: t.callers[s.caller].user, Application: t.callers[s.caller].application}
			if s.node != none {
				out.Model = t.nodes[s.node].ID
			}
			if !yield(out) {
				return
			}
		}
	}
}

// sink moves the top of a heap of chunks down to its place.
func (t *timeline) sink(heap []remainder) {
	before := func(i, j int) bool {
		a, b := &heap[i].spans[0], &heap[j].spans[0]
		return a.start < b.start || a.start == b.start && t.compare(*a, *b) < 0
	}
	for parent, child := 0, 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && before(child+1, child) {
			child++
		}
		if !before(child, parent) {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}
