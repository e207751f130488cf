package planner

import (
	"math"
	"slices"

	"github.com/matadvisor/matadvisor/materialization/plan"
)

// leastEffect is the least, in seconds a day, that is worth listing.
const leastEffect = 0.005

// ownCost is what a node's own runs take, and the statements that name it.
func (w network) ownCost(i int) (builds, reads float64) {
	n := &w[i]
	switch {
	case n.chosen != unchanged:
		builds, reads = w.builds(i, &n.options[n.chosen]), -n.options[n.chosen].spared
	case !n.view:
		builds = n.own.at(n.unit)
	}
	if n.view {
		reads += n.own.at(n.price())
	}
	return builds, reads
}

// makeWithEffects makes a move, and says on which nodes its gain falls.
func (p *planner) makeWithEffects(s *search, m move) (effects []plan.Effect) {
	affected := append([]int{m.node}, s.reach(m.node, false)...)
	for _, i := range affected {
		builds, reads := s.ownCost(i)
		effects = append(effects, plan.Effect{Model: p.nodes[i].ID, BuildSeconds: builds, ReadSeconds: reads})
	}
	s.make(m)
	for at, i := range affected {
		builds, reads := s.ownCost(i)
		effects[at].BuildSeconds -= builds
		effects[at].ReadSeconds -= reads
	}
	effects[0].RefreshSeconds = p.refreshSeconds(s.network, m)
	return slices.Clone(slices.DeleteFunc(effects, func(e plan.Effect) bool {
		return math.Abs(e.BuildSeconds) < leastEffect && math.Abs(e.ReadSeconds) < leastEffect
	}))
}

// refreshSeconds is how much longer a model's runs take a day because some of them are full refreshes.
func (p *planner) refreshSeconds(w network, m move) float64 {
	n, runs := &w[m.node], p.facts[m.node].runs
	full := p.refreshShare(runs)
	if n.options[m.choice].kind == plan.ViewToTable || full >= 1 || runs == 0 {
		return 0
	}
	allWhole := n.own.at(n.unit)
	if n.view {
		allWhole = w.builds(m.node, &n.options[0])
	}
	mixed := w.builds(m.node, &n.options[m.choice])
	allOrdinary := (mixed - full*allWhole) / (1 - full)
	return mixed - max(allOrdinary, 0)
}
