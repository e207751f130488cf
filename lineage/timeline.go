package lineage

import (
	"cmp"
	"container/heap"
	"iter"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Span is a statement's place on the timeline.
type Span struct {
	// Start and End bound its running. It arrived before Start by its two waits.
	Start, End time.Time
	// Model is the one that the statement built, or else the one it spent most on reading, or "".
	Model             source.NodeID
	User, Application string
	Role              Role
	// Partner is another model that a read names, or "".
	Partner source.NodeID
	// Sender is the model or test that dbt's comment names, or "".
	Sender           source.NodeID
	Queued, LockWait time.Duration
	// Queue is the name of its WLM service class, or "". OnScalingCluster says that concurrency scaling ran it.
	Queue            string
	OnScalingCluster bool
	SpilledBytes     int64
}

// Arrival returns when the statement was sent.
func (s Span) Arrival() time.Time { return s.Start.Add(-s.Queued - s.LockWait) }

// Role says what a statement did for its model.
type Role uint8

// The roles. OtherWork includes failed runs, and the statements by which dbt creates views and runs hooks.
const (
	OtherWork Role = iota
	Building
	Reading
	Testing
)

// timeline keeps about 17 bytes a statement. Only a priced analysis needs it in order, so a chunk
// is sorted when a merge gets to it.
type timeline struct {
	chunks  []*chunk
	callers interned[caller]
	senders interned[source.NodeID]
	nodes   []*source.Node
	// busy holds the running time in each of the log's last minutes.
	busy minutes
}

type span struct {
	start, end int64 // microseconds
	caller     int32
	node       graph.Node
	label
	extras
}

// extras is what most statements lack.
type extras struct {
	// sender is one more than a place in the timeline's senders, or 0.
	sender           int32
	queued, lockWait int64 // microseconds
	spilled          int64
}

// label is what a statement did for its node.
type label struct {
	partner graph.Node
	role    Role
}

type caller struct {
	user, application, queue string
	onScalingCluster         bool
}

// interned numbers each distinct value.
type interned[T comparable] struct {
	values []T
	places map[T]int32
	last   int32
}

func (n *interned[T]) placeOf(value T) int32 {
	if len(n.values) > 0 && n.values[n.last] == value {
		return n.last
	}
	place, known := n.places[value]
	if !known {
		if n.places == nil {
			n.places = map[T]int32{}
		}
		place = int32(len(n.values))
		n.places[value] = place
		n.values = append(n.values, value)
	}
	n.last = place
	return place
}

// open makes room for a statement, and returns where its node is kept. For some builds that is known only when the log has ended.
func (t *timeline) open() *graph.Node {
	if len(t.chunks) == 0 || t.chunks[len(t.chunks)-1].isFull() {
		t.chunks = append(t.chunks, newChunk())
	}
	return t.chunks[len(t.chunks)-1].open()
}

// write places the statement that was opened last on the timeline.
func (t *timeline) write(s *match.Logged, l label) {
	arrival := s.Start.UnixMicro()
	waits := s.Elapsed - s.Running()
	queued := min(s.Queued, waits)
	queue := redshiftquirks.QueueName(s.ServiceClassID, s.ServiceClass)
	added := span{
		start:  arrival + waits.Microseconds(),
		end:    arrival + s.Elapsed.Microseconds(),
		label:  l,
		caller: t.callers.placeOf(caller{s.User, s.Application, queue, s.ComputeType == redshiftquirks.ScalingCompute}),
		extras: extras{queued: queued.Microseconds(), lockWait: (waits - queued).Microseconds()},
	}
	if s.Comment.NodeID != "" {
		added.sender = 1 + t.senders.placeOf(source.NodeID(s.Comment.NodeID))
	}
	for i := range s.Segments {
		added.spilled += s.Segments[i].SpilledBytes
	}
	t.chunks[len(t.chunks)-1].write(&added)
}

func (t *timeline) senderOf(s *span) source.NodeID {
	if s.sender == 0 {
		return ""
	}
	return t.senders.values[s.sender-1]
}

func (t *timeline) compare(a, b span) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	x, y := t.callers.values[a.caller], t.callers.values[b.caller]
	return cmp.Or(
		cmp.Compare(a.end, b.end), cmp.Compare(a.node, b.node), cmp.Compare(a.role, b.role), cmp.Compare(a.partner, b.partner),
		cmp.Compare(x.user, y.user), cmp.Compare(x.application, y.application), cmp.Compare(x.queue, y.queue),
		cmp.Compare(t.senderOf(&a), t.senderOf(&b)), cmp.Compare(a.queued, b.queued), cmp.Compare(a.lockWait, b.lockWait),
	)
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
	who := &t.callers.values[s.caller]
	out := Span{
		Start: time.UnixMicro(s.start).UTC(), End: time.UnixMicro(s.end).UTC(), User: who.user, Application: who.application, Role: s.role,
		Sender: t.senderOf(&s), Queued: redshiftquirks.Microseconds(s.queued), LockWait: redshiftquirks.Microseconds(s.lockWait),
		Queue: who.queue, OnScalingCluster: who.onScalingCluster, SpilledBytes: s.spilled,
	}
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
