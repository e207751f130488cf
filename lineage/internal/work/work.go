package work

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	tree "github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/source"
)

// sample is one mean computation of a node: its steps, each with its seconds.
type sample struct {
	steps []tree.Step
	// seconds is a step's own cost, and extra that of the expressions evaluated on a scan's rows.
	seconds, extra []float64
	// calls is how many function calls extra pays for.
	calls float64
}

func (s *sample) total() (all, scans float64) {
	for i, step := range s.steps {
		if all += s.seconds[i] + s.extra[i]; step.Op == tree.OpScan {
			scans += s.seconds[i]
		}
	}
	return all, scans
}

// fullness ranks samples: the one that kept most rows is nearest to a whole computation.
func (s *sample) fullness() (rows float64) {
	for _, step := range s.steps {
		if step.Op == tree.OpScan {
			rows += float64(step.Out) + 1
		}
	}
	return rows
}

// part returns the steps that pass, with the share of the expressions that these calls explain.
func (s *sample) part(pass func(step int) bool, calls float64) *sample {
	part, places := &sample{calls: min(calls, s.calls)}, make([]int32, len(s.steps))
	for i, step := range s.steps {
		if places[i] = graph.None; pass(i) {
			places[i] = int32(len(part.steps))
			part.steps, part.seconds = append(part.steps, step), append(part.seconds, s.seconds[i])
			part.extra = append(part.extra, s.extra[i]*part.calls/max(s.calls, 1e-9))
		}
	}
	for i, step := range part.steps {
		if step.Next != graph.None {
			part.steps[i].Next = places[step.Next]
		}
	}
	return part
}

// timed divides each segment's time among its steps. Each is first priced at the warehouse's rate for
// its rows. What is left goes to the steps that can be dear: joins, aggregates, windows, sorts, and
// function calls on scanned rows.
func (p *profile) timed(rates Rates, calls float64) *sample {
	n := len(p.steps)
	s := &sample{steps: slices.Clone(p.steps), seconds: make([]float64, n), extra: make([]float64, n), calls: calls}
	heavy := make([]float64, n)
	for from, to := range tree.BySegment(s.steps) {
		var expected, weight float64
		for i := from; i < to; i++ {
			step := &s.steps[i]
			step.In, step.Out = step.In/p.count, step.Out/p.count
			rate := rates.Read.Mid
			if step.Op == tree.OpInsert {
				rate = rates.Write.Mid
			}
			if s.seconds[i] = float64(step.In)*rate + 1e-12; step.Op.Heavy() {
				heavy[i] = float64(max(step.In, step.Out))
			} else if step.Op == tree.OpScan {
				s.extra[i] = float64(step.Out) * calls
			}
			expected, weight = expected+s.seconds[i], weight+heavy[i]+s.extra[i]
		}
		actual := p.segments[s.steps[from].Segment].Seconds() / float64(p.count)
		for i := from; i < to; i++ {
			if actual <= expected || weight == 0 {
				s.seconds[i], s.extra[i] = s.seconds[i]*actual/expected, 0
			} else {
				s.seconds[i], s.extra[i] = s.seconds[i]+(actual-expected)*heavy[i]/weight, (actual-expected)*s.extra[i]/weight
			}
		}
	}
	return s
}

// bounds returns the time of the segments that are the root's alone, and of all that it has a step in.
func (p *profile) bounds() (alone, touched float64) {
	mixed := make([]bool, len(p.segments))
	for i, s := range p.steps {
		mixed[s.Segment] = mixed[s.Segment] || !p.mine[i]
	}
	for i, d := range p.segments {
		if touched += d.Seconds(); !mixed[i] {
			alone += d.Seconds()
		}
	}
	return alone, touched
}

// read is a group of statements that computed a view for themselves.
type read struct{ count, scanSeconds float64 }

type estimator struct {
	*Ledger
	fullest []*sample
	reads   [][]read
}

func (e *estimator) work(node graph.Node) *Work {
	if e.Nodes[node] == nil {
		e.Nodes[node] = &Work{}
	}
	return e.Nodes[node]
}

func (e *estimator) offer(node graph.Node, s *sample) {
	if best := e.fullest[node]; len(s.steps) > 0 && (best == nil || s.fullness() > best.fullness()) {
		e.fullest[node] = s
	}
}

// Settle turns profiles into each node's Work. A view that no statement names is measured
// inside its children, so children go first.
func (a *Ledger) Settle(ctx context.Context) {
	a.Rates = a.rates.rates()
	e := &estimator{a, make([]*sample, len(a.graph.Vertices)), make([][]read, len(a.graph.Vertices))}
	builds := make([][]*profile, len(a.graph.Vertices))
	for _, key := range slices.Sorted(maps.Keys(a.profiles)) {
		if ctx.Err() != nil {
			return
		}
		switch p := a.profiles[key]; {
		case p.build:
			builds[p.Node] = append(builds[p.Node], p)
		case p.Node != graph.None:
			e.addReads(p, p.Node, 1)
		default:
			views := a.graph.Nameable(p.Class)
			for _, view := range views {
				e.addReads(p, view, 1/float64(len(views)))
			}
		}
	}
	for i := graph.Node(len(a.graph.Vertices)) - 1; i >= 0 && ctx.Err() == nil; i-- {
		if len(builds[i]) > 0 {
			e.table(i, builds[i])
		} else if e.fullest[i] != nil {
			e.view(i)
		}
		e.fullest[i] = nil
	}
}

func (e *estimator) addReads(p *profile, view graph.Node, weight float64) {
	calls := float64(e.graph.Vertices[view].Work.Calls)
	whole := p.timed(e.Rates, calls+float64(p.readerCalls)/float64(p.count))
	s := whole.part(func(i int) bool { return p.mine[i] }, calls)
	if p.Node == graph.None {
		owners := e.splitter.split(s.steps, []claimant{e.claimant(view)})
		s = s.part(func(i int) bool { return owners[i] == 0 }, calls)
	}
	w, count := e.work(view), float64(p.count)*weight
	seconds, scans := s.total()
	alone, touched := p.bounds()
	w.Reads, w.Direct.Mid, w.Direct.High = w.Reads+count, w.Direct.Mid+seconds*count, w.Direct.High+touched*weight
	if p.Node == graph.None {
		w.Unconfirmed += seconds * count
	} else { // of a mixed segment, the low bound allows the view half of its estimate
		w.Direct.Low += (min(alone, seconds*count) + seconds*count) / 2
	}
	e.reads[view] = append(e.reads[view], read{count, scans})
	e.offer(view, s)
}

// divide hands each inlined parent its part of a sample, and adds that part's seconds to its share.
func (e *estimator) divide(node graph.Node, s *sample, weight float64, shares map[source.NodeID]float64) {
	v := &e.graph.Vertices[node]
	claimants := make([]claimant, len(v.Parents))
	for i, p := range v.Parents {
		claimants[i] = e.claimant(p)
	}
	owners := e.splitter.split(s.steps, claimants)
	for i, p := range v.Parents {
		if e.graph.Vertices[p].Inlined() {
			part := s.part(func(step int) bool { return owners[step] == int32(i) }, float64(e.graph.Vertices[p].Work.Calls))
			seconds, _ := part.total()
			shares[e.graph.Nodes[p].ID] += seconds * weight
			e.offer(p, part)
		}
	}
}

func normalize(shares map[source.NodeID]float64, total float64) {
	for id, seconds := range shares {
		shares[id] = min(seconds/max(total, 1e-12), 1)
	}
}

func (e *estimator) table(node graph.Node, profiles []*profile) {
	w, builds := e.work(node), 0.0
	w.Shares = map[source.NodeID]float64{}
	for _, p := range profiles {
		builds += float64(p.count)
	}
	for _, p := range profiles {
		s, weight := p.timed(e.Rates, float64(e.graph.Vertices[node].Work.Calls)), float64(p.count)/builds
		seconds, scans := s.total()
		w.Seconds, w.ScanSeconds, w.Rows = w.Seconds+seconds*weight, w.ScanSeconds+scans*weight, w.Rows+float64(s.steps[len(s.steps)-1].Out)*weight
		e.divide(node, s, weight, w.Shares)
	}
	w.Reads, w.ReadSeconds = builds, w.Rows*e.Rates.Read.Mid
	normalize(w.Shares, w.Seconds)
}

func (e *estimator) view(node graph.Node) {
	s, w, v := e.fullest[node], e.work(node), &e.graph.Vertices[node]
	w.Shares = map[source.NodeID]float64{}
	seconds, scans := s.total()
	e.divide(node, s, 1, w.Shares)
	normalize(w.Shares, seconds)

	var scanned float64
	var largest tree.Step
	for _, step := range s.steps {
		if step.Next == graph.None {
			w.Rows = max(w.Rows, float64(step.Out))
		}
		if step.Op == tree.OpScan {
			scanned += float64(step.In)
			if step.In >= largest.In {
				largest = step
			}
		}
	}
	// Even the fullest read may have pushed a filter down. A view with graph.None of its own keeps every row.
	scanScale, rowScale := 1.0, 1.0
	if stored := e.storedRows(largest); !v.Work.Filters && v.Work.Limits == 0 && largest.In > 0 {
		// A table that merely grew since the sample has not been pruned.
		if stored > 2*float64(largest.In) {
			scanScale = stored / float64(largest.In)
		}
		rowScale = scanScale * float64(largest.In) / float64(max(largest.Out, 1))
	}
	rate := e.Rates.Read.Mid
	if w.ScanSeconds = scans * scanScale; rowScale > 2 {
		w.ScanSeconds = max(w.ScanSeconds, scanned*scanScale*rate)
	}
	w.Seconds, w.Rows = w.ScanSeconds+(seconds-scans)*rowScale, w.Rows*rowScale
	w.ReadSeconds = w.Rows * max(rate, w.ScanSeconds/max(scanned*scanScale, 1))
	// Reads come by chance, so the low bound takes two standard errors off their count.
	w.Direct.Low *= max(1-2/math.Sqrt(max(w.Reads, 1)), 0)
	for _, r := range e.reads[node] {
		w.Scans += r.count * min(r.scanSeconds/cmp.Or(w.ScanSeconds, 1), 1)
	}
}

func (e *estimator) storedRows(scan tree.Step) float64 {
	if scan.Op != tree.OpScan || scan.Relation == graph.None {
		return 0
	}
	if t := e.graph.Relations[scan.Relation].Table; t != nil && t.RowCount() != nil {
		return float64(*t.RowCount())
	}
	return 0
}
