package planner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// scenarios holds the same set of changes under each scenario.
type scenarios [3]*search

// networks builds the three once. Each search takes a copy.
func (p *planner) networks() (all [3]network) {
	var building sync.WaitGroup
	for s := range all {
		building.Go(func() { all[s] = p.network(scenario(s)) })
	}
	building.Wait()
	p.today = all[expected]
	return all
}

// gains holds what a change saves under each scenario.
type gains [3]float64

func (all scenarios) gains(m move) gains {
	return gains{all[pessimistic].gain(m), all[expected].gain(m), all[optimistic].gain(m)}
}

func (g gains) saving() plan.Saving {
	return plan.Saving{Seconds: g[expected], Low: slices.Min(g[:]), High: slices.Max(g[:])}
}

// step is a change, with what it saves on top of those before it.
type step struct {
	move
	gains gains
	state state
	// partners are the changes without which it does not pay.
	partners []source.NodeID
	effects  []plan.Effect
}

// state is what a node costs before and after a change.
type state struct {
	kind                  plan.Kind
	before, reads, builds float64
	// spared is what its tests no longer take.
	spared     float64
	isComputed bool
}

func (w network) state(m move) state {
	n := &w[m.node]
	o := &n.options[m.choice]
	return state{kind: o.kind, before: n.in.at(n.unit) - n.in.prints*n.unit.prints, reads: n.in.at(o.stored), builds: w.builds(m.node, o), spared: o.spared, isComputed: n.in.seconds > 0}
}

func (all scenarios) step(m move) step {
	return step{move: m, gains: all.gains(m), state: all[expected].state(m)}
}

func (p *planner) isReady(m move) bool { return p.isProven(m) && !p.doubtful[m] }

// steps makes a set of changes, those that are ready first, so that they save what they claim without the others.
func (p *planner) steps(ctx context.Context, base [3]network, set []move) (steps []step, after scenarios) {
	for s := range after {
		after[s] = &search{network: slices.Clone(base[s])}
	}
	ordering := &search{network: slices.Clone(base[expected])}
	for _, wantsReady := range []bool{true, false} {
		first := len(steps)
		for _, m := range ordering.order(ctx, slices.DeleteFunc(slices.Clone(set), func(m move) bool { return p.isReady(m) != wantsReady })) {
			next := after.step(m)
			for _, s := range after {
				s.touched = s.touched[:0]
			}
			after[pessimistic].make(m)
			after[optimistic].make(m)
			next.effects = p.makeWithEffects(after[expected], m)
			steps = append(steps, next)
		}
		p.pool(steps[first:])
	}
	return steps, after
}

// pool shares out evenly the saving of a parent that loses by itself, and of the runs below it that it lets pay.
func (p *planner) pool(steps []step) {
	for i := range steps {
		if slices.Min(steps[i].gains[:]) >= 0 {
			continue
		}
		group := []*step{&steps[i]}
		for j := i + 1; j < len(steps); j++ {
			isPartner := p.filters(steps[j], p.nodes[steps[i].node].ID) || p.tells(steps[i].node, steps[j].node) || p.tells(steps[j].node, steps[i].node)
			if steps[j].partners == nil && isPartner {
				group = append(group, &steps[j])
			}
		}
		var mean gains
		for _, member := range group {
			for s := range mean {
				mean[s] += member.gains[s] / float64(len(group))
			}
		}
		rescuesLoser := steps[i].gains[expected] < 0 && mean[expected] > 0 || slices.Min(mean[:]) >= 0
		if !rescuesLoser {
			continue
		}
		for _, member := range group {
			member.gains = mean
			for _, other := range group {
				if other != member {
					member.partners = append(member.partners, p.nodes[other.node].ID)
				}
			}
		}
	}
}

// filters reports whether a change's runs filter a node by its cursor.
func (p *planner) filters(s step, id source.NodeID) bool {
	config := p.facts[s.node].config
	if s.state.kind == plan.ViewToTable || config.Spec == nil {
		return false
	}
	return slices.ContainsFunc(cursorsOf(config.Spec), func(c incremental.NodeColumn) bool { return c.Node == id })
}

// plan describes some steps, and sums them with some other actions.
func (p *planner) plan(steps []step, actions []plan.Action) plan.Plan {
	all := plan.Plan{Actions: []plan.Action{}, Rejected: []plan.Action{}, Suggestions: []plan.Action{}, Flows: []plan.Flow{}}
	prices := p.prices()
	if prices != nil {
		all.CashUSD, all.CapacityUSD = new(0.0), new(0.0)
	}
	for _, s := range steps {
		actions = append(actions, p.describe(s))
	}
	for _, a := range actions {
		if prices != nil {
			p.addMoney(&a, prices)
			*all.CashUSD += *a.CashUSD
			*all.CapacityUSD += *a.CapacityUSD
		}
		all.Actions = append(all.Actions, a)
		all.Seconds += a.Seconds
		all.Low += a.Low
		all.High += a.High
	}
	rank(all.Actions)
	return all
}

// prices returns each model's cost, with the sum of all under the empty id.
func (p *planner) prices() map[source.NodeID]cost.ModelCost {
	if p.Cost == nil {
		return nil
	}
	prices := map[source.NodeID]cost.ModelCost{}
	var all cost.ModelCost
	for _, m := range p.Cost.Models {
		prices[m.Model], all = m, addCosts(all, m)
	}
	prices[""] = all
	return prices
}

func addCosts(a, b cost.ModelCost) cost.ModelCost {
	return cost.ModelCost{USD: a.USD + b.USD, CashUSD: a.CashUSD + b.CashUSD, Seconds: a.Seconds + b.Seconds}
}

// addMoney prices a saved second as the statements that it comes from were priced.
func (p *planner) addMoney(a *plan.Action, prices map[source.NodeID]cost.ModelCost) {
	m := prices[a.About()]
	if a.Kind == plan.ViewToTable || a.Kind == plan.ViewToIncremental {
		for _, child := range p.Graph.Children(a.ID) {
			m = addCosts(m, prices[child.ID])
		}
	}
	if m.Seconds == 0 {
		m = prices[""]
	}
	per := a.Seconds / cmp.Or(m.Seconds, 1)
	a.CashUSD, a.CapacityUSD = new(m.CashUSD*per), new((m.USD-m.CashUSD)*per)
}
