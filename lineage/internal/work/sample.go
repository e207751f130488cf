package work

import (
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// What a call of a function weighs on a row, where a join, an aggregate, a window or a sort weighs 1.
const (
	cheapCallWeight = 0.25
	dearCallWeight  = 2
)

// regroupWeight is small so that an aggregate weighs the same in one phase or two.
const regroupWeight = 0.01

// instant is the cost of a step with no rows. It lets such steps share a stream that has no others.
const instant = 1e-12

func callWeight(calls, dear float64) float64 {
	return (calls-dear)*cheapCallWeight + dear*dearCallWeight
}

func callWeightOf(v *graph.Vertex) float64 {
	return callWeight(float64(v.Work.Calls), float64(v.Work.DearCalls))
}

// cost is the seconds of one step.
type cost struct {
	// base passes its rows at the warehouse's rate. surplus is what a heavy step takes beyond that,
	// and calls what the functions on a scan's rows do.
	base, surplus, calls float64
	// isContested marks a surplus that was split, by rows alone, with a reader's heavy step.
	isContested bool
}

func (c cost) total() float64 { return c.base + c.surplus + c.calls }

// sample is one mean computation of a node.
type sample struct {
	steps []steps.Step
	costs []cost
	// callWeight is that of the functions which the costs pay for.
	callWeight float64
	// yielded is the reader's side of the contested surplus.
	yielded float64
}

// timed divides each stream's time among its steps.
func (p *profile) timed(rates Rates, callWeight float64) *sample {
	s := &sample{steps: make([]steps.Step, len(p.steps)), costs: make([]cost, len(p.steps)), callWeight: callWeight}
	for i, sum := range p.sums {
		s.steps[i] = p.steps[i]
		s.steps[i].In = sum.in / p.count
		s.steps[i].Out = sum.out / p.count
	}
	for from, to := range steps.ByStream(s.steps) {
		for i := from; i < to; i++ {
			s.costs[i] = weigh(&s.steps[i], rates, callWeight)
		}
		fit(s.costs[from:to], p.sums[from].time.Seconds()/float64(p.count))
	}
	return s
}

// weigh prices a step's rows. Its surplus and calls are only weights, until fit makes them seconds.
func weigh(s *steps.Step, rates Rates, callWeight float64) cost {
	in, out := float64(s.In), float64(s.Out)
	c := cost{base: in*rates.Read.Mid + instant}
	switch {
	case s.Op == steps.Idle:
		c.base = instant
	case s.Op == steps.Regroup:
		c = cost{base: instant, surplus: in * regroupWeight}
	case s.Op == steps.Insert:
		c.base = in*rates.Write.Mid + instant
	case s.Op == steps.Scan:
		c.calls = out * callWeight
	case s.Op.IsHeavy():
		c.surplus = max(in, out)
	}
	return c
}

// fit makes the costs of a stream sum to its time. What the rates leave over goes to the heavy steps and the calls.
func fit(costs []cost, seconds float64) {
	var expected, weight float64
	for _, c := range costs {
		expected += c.base
		weight += c.surplus + c.calls
	}
	left := seconds - expected
	for i, c := range costs {
		if left <= 0 || weight == 0 {
			costs[i] = cost{base: c.base * seconds / expected}
		} else {
			costs[i] = cost{base: c.base, surplus: left * c.surplus / weight, calls: left * c.calls / weight}
		}
	}
}

// total returns the sample's seconds, and the part that only scans stored tables.
func (s *sample) total() (all, scans float64) {
	for i, c := range s.costs {
		all += c.total()
		if s.steps[i].Op == steps.Scan {
			scans += c.base
		}
	}
	return all, scans
}

// fullness ranks samples: the one that kept most rows is nearest to a whole computation.
func (s *sample) fullness() (rows float64) {
	for _, step := range s.steps {
		if step.Op == steps.Scan {
			rows += float64(step.Out) + 1
		}
	}
	return rows
}

// part returns some of the steps, with the share of the calls that a weight explains.
func (s *sample) part(isIn func(step int) bool, callWeight float64) *sample {
	part := &sample{callWeight: min(callWeight, s.callWeight)}
	places := make([]steps.Place, len(s.steps))
	for from, to := range steps.ByStream(s.steps) {
		var inside, outside float64
		for i := from; i < to; i++ {
			if isIn(i) {
				inside += s.costs[i].surplus
			} else {
				outside += s.costs[i].surplus
			}
		}
		isContested := inside > 0 && outside > 0
		if isContested {
			part.yielded += outside
		}
		for i := from; i < to; i++ {
			places[i] = graph.None
			if c := s.costs[i]; isIn(i) {
				places[i] = steps.Place(len(part.steps))
				part.steps = append(part.steps, s.steps[i])
				part.costs = append(part.costs, cost{c.base, c.surplus, c.calls, isContested || c.isContested})
			}
		}
	}
	for i, step := range part.steps {
		if step.Next != graph.None {
			part.steps[i].Next = places[step.Next]
		}
		if step.Origin != graph.None {
			part.steps[i].Origin = places[step.Origin]
		}
	}
	part.shareCalls(s.callWeight - part.callWeight)
	return part
}

// shareCalls leaves a reader the time of its own calls. Those work on the sample's result, so of the
// time put down to them it gets only the part that the result is of the scanned rows.
func (s *sample) shareCalls(readersWeight float64) {
	if readersWeight <= 0 {
		return
	}
	rowsPassed := min(s.rowsGiven()/max(s.fullness(), 1), 1)
	readersShare := rowsPassed * readersWeight / (readersWeight + s.callWeight)
	for i := range s.costs {
		s.costs[i].calls *= 1 - readersShare
	}
}

// rowsGiven returns the size of the sample's result: what it inserted, or else what its last steps gave.
func (s *sample) rowsGiven() float64 {
	var inserted, left int64
	for _, step := range s.steps {
		if step.Op == steps.Insert {
			inserted = max(inserted, step.Out)
		} else if step.Next == graph.None && step.Op != steps.Idle {
			left = max(left, step.Out)
		}
	}
	if steps.Count(s.steps, steps.Insert) > 0 {
		return float64(inserted)
	}
	return float64(left)
}
