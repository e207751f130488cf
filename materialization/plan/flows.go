package plan

import "github.com/matadvisor/matadvisor/source"

// Flow is time that is spent computing a view or an ephemeral today, and for whom. A view's flows sum
// to all of its computing, which includes that of the views above it.
type Flow struct {
	View source.NodeID `json:"dbt_model"`
	// For is the child that it is computed for, or nil for the statements that name it.
	For     *source.NodeID `json:"for"`
	Seconds float64        `json:"seconds_per_day"`
}

func (p *planner) flows() []Flow {
	flows, today := []Flow{}, p.today
	for i := range today {
		n := &today[i]
		if !n.view {
			continue
		}
		if n.own.seconds >= leastEffect {
			flows = append(flows, Flow{View: p.nodes[i].ID, Seconds: n.own.seconds})
		}
		for _, e := range n.children {
			if seconds := today[e.node].asks(e).seconds; seconds >= leastEffect {
				flows = append(flows, Flow{p.nodes[i].ID, new(p.nodes[e.node].ID), seconds})
			}
		}
	}
	return flows
}
