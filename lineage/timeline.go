package lineage

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/source"
)

// Span is a statement's place on the timeline.
type Span struct {
	Start, End time.Time
	// Model is the one that the statement built, or else the one it spent most on reading, or "".
	Model             source.NodeID
	User, Application string
}

const chunkSize = 4096

// timeline keeps 24 bytes a statement, in chunks that never move. Only a priced analysis needs it in
// order, so each chunk merely starts with its earliest span, and the rest is sorted when a merge gets past that.
type timeline struct {
	chunks  [][]span
	sorted  []sync.Once
	callers []caller
	places  map[caller]int32
	nodes   []*source.Node
}

type span struct {
	start, end int64 // microseconds
	node       graph.Node
	caller     int32
}

type caller struct{ user, application string }

// add places a statement on the timeline, and returns where to note the node that it belongs to.
func (t *timeline) add(s *source.Statement) (label *graph.Node) {
	if len(t.chunks) == 0 || len(t.chunks[len(t.chunks)-1]) == chunkSize {
		t.chunks = append(t.chunks, make([]span, 0, chunkSize))
	}
	start := s.Start.UnixMicro()
	waits := s.Elapsed - steps.Running(s)
	last := &t.chunks[len(t.chunks)-1]
	*last = append(*last, span{
		start:  start + waits.Microseconds(),
		end:    start + s.Elapsed.Microseconds(),
		node:   graph.None,
		caller: t.placeOf(caller{s.User, s.Application}),
	})
	return &(*last)[len(*last)-1].node
}

func (t *timeline) placeOf(c caller) int32 {
	place, known := t.places[c]
	if !known {
		if t.places == nil {
			t.places = map[caller]int32{}
		}
		place = int32(len(t.callers))
		t.places[c] = place
		t.callers = append(t.callers, c)
	}
	return place
}

func (t *timeline) compare(a, b span) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	x, y := t.callers[a.caller], t.callers[b.caller]
	return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.node, b.node), cmp.Compare(x.user, y.user), cmp.Compare(x.application, y.application))
}

// close ends the adding of spans, and returns the time of each node's, and of the rest.
func (t *timeline) close(nodes []*source.Node) (byNode []time.Duration, unmatched time.Duration) {
	t.nodes, t.sorted = nodes, make([]sync.Once, len(t.chunks))
	byNode = make([]time.Duration, len(nodes))
	for _, chunk := range t.chunks {
		earliest := 0
		for i, s := range chunk {
			took := time.Duration(s.end-s.start) * time.Microsecond
			if s.node == graph.None {
				unmatched += took
			} else {
				byNode[s.node] += took
			}
			if t.compare(s, chunk[earliest]) < 0 {
				earliest = i
			}
		}
		chunk[0], chunk[earliest] = chunk[earliest], chunk[0]
	}
	return byNode, unmatched
}

// Timeline yields the running time of every statement, in order of start.
func (u *Usage) Timeline() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		t := &u.timeline
		m := &merge{timeline: t}
		for i, chunk := range t.chunks {
			m.rests = append(m.rests, rest{chunk, &t.sorted[i]})
		}
		heap.Init(m)
		for m.Len() > 0 {
			if !yield(t.public(m.next())) {
				return
			}
		}
	}
}

func (t *timeline) public(s span) Span {
	who := t.callers[s.caller]
	out := Span{Start: time.UnixMicro(s.start).UTC(), End: time.UnixMicro(s.end).UTC(), User: who.user, Application: who.application}
	if s.node != graph.None {
		out.Model = t.nodes[s.node].ID
	}
	return out
}

// merge is a heap of what is left of each chunk. It needs no copy of the spans, and can stop at any.
type merge struct {
	*timeline
	rests []rest
}

type rest struct {
	spans  []span
	sorted *sync.Once
}

func (m *merge) next() span {
	top := &m.rests[0]
	first := top.spans[0]
	top.spans = top.spans[1:]
	top.sorted.Do(func() { slices.SortFunc(top.spans, m.compare) })
	if len(top.spans) == 0 {
		heap.Pop(m)
	} else {
		heap.Fix(m, 0)
	}
	return first
}

func (m *merge) Len() int           { return len(m.rests) }
func (m *merge) Less(i, j int) bool { return m.compare(m.rests[i].spans[0], m.rests[j].spans[0]) < 0 }
func (m *merge) Swap(i, j int)      { m.rests[i], m.rests[j] = m.rests[j], m.rests[i] }
func (m *merge) Push(x any)         { m.rests = append(m.rests, x.(rest)) }

func (m *merge) Pop() any {
	m.rests = m.rests[:len(m.rests)-1]
	return nil
}
