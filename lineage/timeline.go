package lineage

import (
	"cmp"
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

// The roles. OtherWork includes failed runs and reads, and the statements by which dbt creates views and runs hooks.
const (
	OtherWork Role = iota
	Building
	Reading
	Testing
)

// timeline keeps about 18 bytes a statement. Only a priced analysis needs it in order, so a chunk
// is sorted when a merge gets to it.
type timeline struct {
	chunks  []*chunk
	callers callers
	senders []source.NodeID
	// senderPlaces holds the place of each in senders.
	senderPlaces map[source.NodeID]int32
	// ids holds each node's.
	ids []source.NodeID
	// busy holds the running time in each of the log's last minutes.
	busy minutes
}

func newTimeline(g *graph.Graph) timeline {
	t := timeline{
		callers:      callers{places: map[caller]int32{}, lastOf: map[string]int32{}},
		senderPlaces: map[source.NodeID]int32{},
	}
	for _, n := range g.Nodes {
		t.ids = append(t.ids, n.ID)
	}
	return t
}

type span struct {
	start, end int64 // microseconds
	caller     int32
	node       graph.Node
	// sender is one more than a place in the timeline's senders, or 0.
	sender int32
	label
	extras
}

func (s *span) running() time.Duration { return redshiftquirks.Microseconds(s.end - s.start) }

// extras is what most statements lack.
type extras struct {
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

// callers numbers each distinct caller.
type callers struct {
	values []caller
	places map[caller]int32
	// lastOf holds the place of each user's last, which is nearly always that of the next.
	lastOf map[string]int32
}

func (all *callers) placeOf(c caller) int32 {
	if last, known := all.lastOf[c.user]; known && all.values[last] == c {
		return last
	}
	place := placeOf(&all.values, all.places, c)
	all.lastOf[c.user] = place
	return place
}

// placeOf finds a value in a list, or adds it.
func placeOf[T comparable](list *[]T, places map[T]int32, value T) int32 {
	place, known := places[value]
	if !known {
		place = int32(len(*list))
		places[value] = place
		*list = append(*list, value)
	}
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
		added.sender = 1 + placeOf(&t.senders, t.senderPlaces, source.NodeID(s.Comment.NodeID))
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
	return t.senders[s.sender-1]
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
func (u *Usage) Spans() iter.Seq[Span] { return u.timeline.public(spansOf(u.timeline.chunks)) }

// Timeline yields the running time of every statement, in order of start.
func (u *Usage) Timeline() iter.Seq[Span] { return u.timeline.public(u.timeline.inOrder) }

func (t *timeline) public(spans iter.Seq[*span]) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for s := range spans {
			who := &t.callers.values[s.caller]
			isWanted := yield(Span{
				Start: time.UnixMicro(s.start).UTC(), End: time.UnixMicro(s.end).UTC(),
				Model: t.idOf(s.node), Partner: t.idOf(s.partner), Sender: t.senderOf(s), Role: s.role,
				User: who.user, Application: who.application, Queue: who.queue, OnScalingCluster: who.onScalingCluster,
				Queued: redshiftquirks.Microseconds(s.queued), LockWait: redshiftquirks.Microseconds(s.lockWait), SpilledBytes: s.spilled,
			})
			if !isWanted {
				return
			}
		}
	}
}

func (t *timeline) idOf(node graph.Node) source.NodeID {
	if node == graph.None {
		return ""
	}
	return t.ids[node]
}
