package planner

import (
	"github.com/matadvisor/matadvisor/materialization/plan"
)

func (p *planner) flows() []plan.Flow {
	flows, today := []plan.Flow{}, p.today
	for i := range today {
		n := &today[i]
		if !n.view {
			continue
		}
		if n.own.seconds >= leastEffect {
			flows = append(flows, plan.Flow{View: p.nodes[i].ID, Seconds: n.own.seconds})
		}
		for _, e := range n.children {
			if seconds := today[e.node].asks(e).seconds; seconds >= leastEffect {
				flows = append(flows, plan.Flow{View: p.nodes[i].ID, For: new(p.nodes[e.node].ID), Seconds: seconds})
			}
		}
	}
	return flows
}
