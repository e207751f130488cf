package matadvisor

import (
	"context"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

// workload is incomplete if the context ends.
func (e *Evidence) workload(ctx context.Context, c *Config) *capacity.Workload {
	return capacity.Observe(capacity.Input{
		Graph: e.Graph, Usage: e.Usage, Billing: e.Billing, Gauge: e.gauge, RPUPrice: c.Price.RPU, ClusterPrice: c.Price.Cluster,
		Stop: func() bool { return ctx.Err() != nil },
	}, c.Capacity)
}

// replay gives a plan its cash, and says in each action that delays a run by how much.
func replay(w *capacity.Workload, p *plan.Plan) capacity.Report {
	r := w.Under(p.Actions)
	r.Cash.Reprice(p)
	for _, job := range r.CriticalPath {
		for _, effect := range job.Actions {
			if effect.SoonerSeconds >= 0 {
				continue
			}
			a := &p.Actions[slices.IndexFunc(p.Actions, func(a plan.Action) bool { return a.ID == effect.ID })]
			a.Reason += fmt.Sprintf(" By itself it makes the dbt run of %s end %s later.",
				job.Started.Format("15:04 MST"), redshiftquirks.Lasting(-effect.SoonerSeconds))
		}
	}
	return r
}
