package work

import (
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// sameScale is the factor within which two computations of a view handle about the same rows.
const sameScale = 1.25

// A stream that holds heavy steps of both a view and its reader does not say whose the time is. Another
// statement that computed the view by the same steps, under a lighter reader, does.

// heavyWork is what one sample says of a view's joins, aggregates, windows and sorts.
type heavyWork struct {
	rows, seconds float64
	// claimed is the part of seconds that was contested, and yielded what the reader got of that contest.
	claimed, yielded float64
}

func (h heavyWork) uncertainty() float64 { return (h.claimed + h.yielded) / max(h.rows, 1) }

// computation is a view with the heavy steps that computed it, in any order.
type computation struct {
	view  graph.Node
	shape uint64
}

// witnesses holds, for each computation, the clearest sample at each scale.
type witnesses map[computation][]heavyWork

func (s *sample) heavyWork(view graph.Node) (computation, heavyWork) {
	c, work := computation{view: view}, heavyWork{yielded: s.yielded}
	for i, step := range s.steps {
		if !step.Op.IsHeavy() || step.Op == steps.Regroup {
			continue
		}
		var h hash
		h.add(int64(step.Op))
		c.shape += uint64(h)
		work.rows += float64(step.In)
		work.seconds += s.costs[i].surplus
		if s.costs[i].isContested {
			work.claimed += s.costs[i].surplus
		}
	}
	return c, work
}

func (w witnesses) find(c computation, rows float64) *heavyWork {
	for i, known := range w[c] {
		if known.rows <= rows*sameScale && rows <= known.rows*sameScale {
			return &w[c][i]
		}
	}
	return nil
}

// hear keeps a sample if it is the clearest so far.
func (w witnesses) hear(view graph.Node, s *sample) {
	c, work := s.heavyWork(view)
	if work.rows == 0 {
		return
	}
	if known := w.find(c, work.rows); known == nil {
		w[c] = append(w[c], work)
	} else if work.uncertainty() < known.uncertainty() {
		*known = work
	}
}

// correct moves a sample's contested time towards what a clearer one says, as far as its own streams allow.
func (w witnesses) correct(view graph.Node, s *sample) {
	c, work := s.heavyWork(view)
	clearest := w.find(c, work.rows)
	if work.claimed == 0 || clearest == nil || clearest.uncertainty() >= work.uncertainty() {
		return
	}
	expected := clearest.seconds * work.rows / clearest.rows
	change := min(max(expected-work.seconds, -work.claimed), work.yielded)
	for i := range s.costs {
		if s.costs[i].isContested && s.steps[i].Op != steps.Regroup {
			s.costs[i].surplus *= 1 + change/work.claimed
		}
	}
	s.yielded -= change
}
