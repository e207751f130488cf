package lineage

import (
	"cmp"
	"container/heap"
	"iter"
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
	Role              Role
	// Partner is another model that a read names, or "".
	Partner source.NodeID
}

// Role says what a statement did for its model.
type Role uint8

// The roles. OtherWork includes failed runs, and the statements by which dbt creates views and runs hooks.
const (
	OtherWork Role = iota
	Building
	Reading
	Testing
)

// timeline keeps about 20 bytes a statement. Only a priced analysis needs it in order, so a chunk
// is sorted when a merge gets to it.
type timeline struct {
	chunks  []*chunk
	callers []caller
	places  map[caller]int32
	nodes   []*source.Node
	// busy holds the running time in each of the log's last minutes.
	busy minutes
}

type span struct {
	start, end int64 // microseconds
	caller     int32
	label
}

// label is what a statement belongs to. For some builds the node is known only when the log has ended.
type label struct {
	node, partner graph.Node
	role          Role
}

type caller struct{ user, application string }

// add places a statement on the timeline, and returns its label to be filled in.
func (t *timeline) add(s *source.Statement) *label {
	if len(t.chunks) == 0 || t.chunks[len(t.chunks)-1].isFull() {
		t.chunks = append(t.chunks, newChunk())
	}
	start := s.Start.UnixMicro()
	waits := s.Elapsed - steps.Running(s)
	return t.chunks[len(t.chunks)-1].add(span{
		start:  start + waits.Microseconds(),
		end:    start + s.Elapsed.Microseconds(),
		label:  label{node: graph.None, partner: graph.None},
		caller: t.placeOf(caller{s.User, s.Application}),
	})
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
	return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.node, b.node), cmp.Compare(a.role, b.role), cmp.Compare(a.partner, b.partner),
		cmp.Compare(x.user, y.user), cmp.Compare(x.application, y.application))
}

// Spans yields the same as Timeline in no particular order, which is quicker.
func (u *Usage) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, c := range u.timeline.chunks {
			for rest := c.settledSpans(); !rest.isEmpty(); {
				if !yield(u.timeline.public(rest.next())) {
					return
				}
			}
		}
	}
}

// Timeline yields the running time of every statement, in order of start.
func (u *Usage) Timeline() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		t := &u.timeline
		m := &merge{timeline: t}
		for _, c := range t.chunks {
			m.rests = append(m.rests, &rest{head: c.earliest, unopened: c})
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
	out := Span{Start: time.UnixMicro(s.start).UTC(), End: time.UnixMicro(s.end).UTC(), User: who.user, Application: who.application, Role: s.role}
	if s.node != graph.None {
		out.Model = t.nodes[s.node].ID
	}
	if s.partner != graph.None {
		out.Partner = t.nodes[s.partner].ID
	}
	return out
}

// merge is a heap of what is left of each chunk. It needs no copy of the spans, and can stop at any.
type merge struct {
	*timeline
	rests []*rest
}

type rest struct {
	head span
	tail packedSpans
	// unopened is the chunk, until its tail is needed.
	unopened *chunk
}

func (m *merge) next() span {
	top := m.rests[0]
	first := top.head
	if top.unopened != nil {
		top.tail = top.unopened.sortedSpans(m.compare)
		top.tail.next()
		top.unopened = nil
	}
	if top.tail.isEmpty() {
		heap.Pop(m)
		return first
	}
	top.head = top.tail.next()
	heap.Fix(m, 0)
	return first
}

func (m *merge) Len() int           { return len(m.rests) }
func (m *merge) Less(i, j int) bool { return m.compare(m.rests[i].head, m.rests[j].head) < 0 }
func (m *merge) Swap(i, j int)      { m.rests[i], m.rests[j] = m.rests[j], m.rests[i] }
func (m *merge) Push(x any)         { m.rests = append(m.rests, x.(*rest)) }

func (m *merge) Pop() any {
	m.rests = m.rests[:len(m.rests)-1]
	return nil
}
