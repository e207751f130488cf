package lineage

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/source"
)

// Span is a statement's place on the timeline.
type Span struct {
	Start, End time.Time
	// Model is the one that the statement built, or else the one it spent most on reading, or "".
	Model             source.NodeID
	User, Application string
}

// timeline keeps 24 bytes a statement. Once the log is read, each of its chunks is in order.
type timeline struct {
	spans   chunks[span]
	callers []caller
	nodes   []*source.Node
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

func (t *timeline) sortChunks(ctx context.Context) error {
	return longrun.Each(ctx, len(t.spans), func(i int) { t.sort(t.spans[i]) })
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
		for heap := slices.SortedFunc(slices.Values(t.spans), func(a, b []span) int { return t.compare(a[0], b[0]) }); len(heap) > 0; t.sink(heap) {
			s := heap[0][0]
			if heap[0] = heap[0][1:]; len(heap[0]) == 0 {
				heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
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
func (t *timeline) sink(heap [][]span) {
	before := func(i, j int) bool {
		a, b := &heap[i][0], &heap[j][0]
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
