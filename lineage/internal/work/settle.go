package work

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// read is a group of statements that computed a view for themselves.
type read struct {
	*profile
	sample *sample
	// share is below 1 when the statements may as well have read other views.
	share float64
}

// estimator holds what is known of each node while the profiles are settled.
type estimator struct {
	*Ledger
	builds    [][]*profile
	reads     [][]read
	fullest   []*sample
	witnesses witnesses
}

// Settle turns profiles into each node's Work. A view that no statement names is measured
// inside its children, so children go first.
func (l *Ledger) Settle(ctx context.Context) {
	l.Rates = l.rates.rates()
	nodes := len(l.graph.Vertices)
	e := &estimator{l, make([][]*profile, nodes), make([][]read, nodes), make([]*sample, nodes), witnesses{}}
	for _, key := range slices.Sorted(maps.Keys(l.profiles.byKey)) {
		if ctx.Err() != nil {
			return
		}
		e.file(l.profiles.byKey[key])
	}
	for node := graph.Node(nodes) - 1; node >= 0 && ctx.Err() == nil; node-- {
		if len(e.builds[node]) > 0 {
			l.Nodes[node] = e.table(node)
		} else if e.fullest[node] != nil {
			l.Nodes[node] = e.view(node)
		}
		e.fullest[node], e.reads[node] = nil, nil
	}
}

func (e *estimator) file(p *profile) {
	switch {
	case p.isBuild:
		e.builds[p.Node] = append(e.builds[p.Node], p)
	case p.Node != graph.None:
		e.addRead(p, p.Node, 1)
	default:
		views := e.graph.Nameable(p.Class)
		for _, view := range views {
			e.addRead(p, view, 1/float64(len(views)))
		}
	}
}

func (e *estimator) addRead(p *profile, view graph.Node, share float64) {
	v := &e.graph.Vertices[view]
	readers := callWeight(float64(p.readerCalls), float64(p.readerDearCalls)) / float64(p.count)
	s := p.timed(e.Rates, callWeightOf(v)+readers).part(func(i int) bool { return p.isMine[i] }, callWeightOf(v))
	if p.Node == graph.None {
		owners := e.splitter.split(s.steps, []claimant{e.byNode[view]})
		s = s.part(func(i int) bool { return owners[i] == 0 }, callWeightOf(v))
	} else if !p.isDoubtful {
		e.witnesses.hear(view, s)
	}
	e.reads[view] = append(e.reads[view], read{p, s, share})
	e.offer(view, s)
}

func (e *estimator) offer(view graph.Node, s *sample) {
	if best := e.fullest[view]; len(s.steps) > 0 && (best == nil || s.fullness() > best.fullness()) {
		e.fullest[view] = s
	}
}

// divide hands each inlined parent its part of a sample, and adds that part's seconds to its share.
func (e *estimator) divide(node graph.Node, s *sample, weight float64, shares map[source.NodeID]float64) {
	v := &e.graph.Vertices[node]
	claimants := make([]claimant, len(v.Parents))
	for i, parent := range v.Parents {
		claimants[i] = e.byNode[parent]
	}
	if v.Work.Unread == nil {
		concede(claimants, budget{joins: int32(v.Own.Joins), aggregates: int32(v.Own.Aggregates), windows: int32(v.Own.Windows)})
	}
	owners := e.splitter.split(s.steps, claimants)
	for i, id := range v.Parents {
		parent := &e.graph.Vertices[id]
		if !parent.IsInlined {
			continue
		}
		part := s.part(func(step int) bool { return owners[step] == owner(i) }, callWeightOf(parent))
		e.witnesses.correct(id, part)
		e.witnesses.hear(id, part)
		seconds, _ := part.total()
		shares[parent.ID] += seconds * weight
		e.offer(id, part)
	}
}

// normalize turns seconds into parts of a total.
func normalize(shares map[source.NodeID]float64, total float64) {
	for id, seconds := range shares {
		shares[id] = min(seconds/max(total, instant), 1)
	}
}

func (e *estimator) table(node graph.Node) *Work {
	w := &Work{Shares: map[source.NodeID]float64{}}
	for _, p := range e.builds[node] {
		w.Reads += float64(p.count)
	}
	for _, p := range e.builds[node] {
		s := p.timed(e.Rates, callWeightOf(&e.graph.Vertices[node]))
		weight := float64(p.count) / w.Reads
		seconds, scans := s.total()
		w.Seconds += seconds * weight
		w.ScanSeconds += scans * weight
		w.Rows += s.rowsGiven() * weight
		e.divide(node, s, weight, w.Shares)
	}
	w.ReadSeconds = w.Rows * e.Rates.Read.Mid
	normalize(w.Shares, w.Seconds)
	return w
}

func (e *estimator) view(node graph.Node) *Work {
	for _, r := range e.reads[node] {
		e.witnesses.correct(node, r.sample)
	}
	s := e.fullest[node]
	w := e.whole(&e.graph.Vertices[node], s)
	seconds, _ := s.total()
	e.divide(node, s, 1, w.Shares)
	normalize(w.Shares, seconds)
	for _, r := range e.reads[node] {
		w.addDirect(r)
	}
	// Reads come by chance, so the low bound takes two standard errors off their count.
	w.Direct.Low *= max(1-2/math.Sqrt(max(w.Reads, 1)), 0)
	return w
}

func (w *Work) addDirect(r read) {
	count := float64(r.count) * r.share
	each, scans := r.sample.total()
	seconds := each * count
	alone, touched := r.bounds()
	w.Reads += count
	w.Scans += count * min(scans/cmp.Or(w.ScanSeconds, 1), 1)
	w.Direct.Mid += seconds
	switch {
	case r.Node == graph.None:
		w.Unconfirmed += seconds
		w.Direct.High += touched * r.share
	case r.isDoubtful:
		w.Doubtful += seconds
		w.Direct.Low += min(alone, seconds) / 2
		w.Direct.High += r.total.Seconds()
	default: // of a mixed stream, the low bound allows the view half of its estimate
		w.Direct.Low += (min(alone, seconds) + seconds) / 2
		w.Direct.High += touched
	}
}
