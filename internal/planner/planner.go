// Package planner works out what each change saves, net of what it costs, and chooses the set that saves most. It is pure.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Input is the evidence for a plan.
type Input struct {
	Graph *lineage.Graph
	Usage *lineage.Usage
	// Configs holds the incremental config of each table or view that may be changed.
	Configs map[source.NodeID]incremental.Recommendation
	// Scored holds the models that a score recommends. The plan says why it passes over any of them.
	Scored map[source.NodeID]bool
	// Excluded models get no advice.
	Excluded map[source.NodeID]bool
	// Settings holds what the team has decided about single nodes.
	Settings map[source.NodeID]source.NodeSettings
	// Audits holds the verdict on each incremental model, and Repairs the config that could take the place of its own.
	Audits  map[source.NodeID]incremental.Audit
	Repairs map[source.NodeID]incremental.Recommendation
	// Cost gives savings a price, if it is set.
	Cost *cost.Report
	// Models holds the report's rates, which a reason quotes where it has them.
	Models []cost.Model

	// keptTests holds those that are not to be skipped, as another change undoes their proof.
	keptTests map[source.NodeID]bool
}

// Choose finds the best set of changes. It stops, with the context's error, when the context ends.
func Choose(ctx context.Context, in Input, c plan.Config) (plan.Plan, error) {
	chosen := choose(ctx, in, c)
	if err := ctx.Err(); err != nil {
		return plan.Plan{}, err
	}
	return chosen, nil
}

// choose returns part of a plan if the context ends.
func choose(ctx context.Context, in Input, c plan.Config) plan.Plan {
	p := newPlanner(in, c).withChoices()
	steps, after := p.choose(ctx)
	views, fixed := p.tablesToViews(after[expected].network)
	in.keptTests = p.undoneTests(after[expected].network, views)
	if configs := p.withFallbacks(after[expected].network); configs != nil || views != nil || in.keptTests != nil {
		if configs != nil {
			in.Configs = configs
		}
		p = newPlanner(in, c).withChoices()
		p.fixed = fixed
		steps, after = p.choose(ctx)
	}
	others := slices.Concat(views, p.repairs(after[expected].network))
	others = slices.Concat(others, p.skipTests(after[expected].network, others), p.layouts(after[expected].network, others))
	chosen := p.plan(steps, others)
	chosen.Flows = p.flows()
	for i, n := range p.nodes {
		state := &after[expected].network[i]
		if state.chosen != unchanged || len(state.options) == 0 || !p.advised(n) || ctx.Err() != nil {
			continue
		}
		if slices.ContainsFunc(views, func(a plan.Action) bool { return a.ID == n.ID }) {
			continue
		}
		passed := after.step(move{i, 0})
		isBlocked := !n.Inlined() && p.facts[i].config.Spec == nil
		if in.Scored[n.ID] || isBlocked && passed.gains[expected] > c.MinSavedSeconds {
			chosen.Rejected = append(chosen.Rejected, p.reject(passed))
		}
	}
	chosen.Suggestions = p.suggest(ctx, after[expected].network, views)
	rank(chosen.Rejected)
	rank(chosen.Suggestions)
	return chosen
}

// Price prices the caller's own set of changes, whether or not they pay: each view or ephemeral
// becomes a table, and each table incremental. A model is given by its id or its name. A change that
// is blocked goes to Rejected, outside the total.
func Price(ctx context.Context, in Input, c plan.Config, models []source.NodeID) (plan.Plan, error) {
	p := newPlanner(in, c)
	p.tune()
	var set, blocked []move
	for _, model := range models {
		i, err := p.findPriceable(model)
		if err != nil {
			return plan.Plan{}, err
		}
		switch m := (move{i, 0}); {
		case slices.Contains(set, m) || slices.Contains(blocked, m):
		case !p.nodes[i].Inlined() && p.facts[i].config.Spec == nil:
			blocked = append(blocked, m)
		default:
			set = append(set, m)
		}
	}
	slices.SortFunc(set, func(a, b move) int { return cmp.Compare(a.node, b.node) })
	steps, after := p.steps(ctx, p.networks(), set)
	chosen := p.plan(steps, nil)
	for _, m := range blocked {
		chosen.Rejected = append(chosen.Rejected, p.reject(after.step(m)))
	}
	rank(chosen.Rejected)
	return chosen, ctx.Err()
}

func (p *planner) findPriceable(model source.NodeID) (int, error) {
	n, err := source.FindModel(p.nodes, string(model))
	if err != nil {
		return 0, err
	}
	i := p.index[n.ID]
	switch {
	case p.nodes[i].Inlined() && p.Usage.Node(p.nodes[i].ID).Work == nil:
		return 0, fmt.Errorf("%s cannot be priced: no statement in the log computes it", model)
	case !p.nodes[i].Inlined() && !p.facts[i].trend.known:
		return 0, fmt.Errorf("%s cannot be priced: it is not a view, nor a table with %d builds of known size", model, minTrendBuilds)
	}
	return i, nil
}

func rank(actions []plan.Action) {
	slices.SortStableFunc(actions, func(a, b plan.Action) int {
		switch {
		case a.MendsRows == b.MendsRows:
			return lineage.CompareScores(a.Seconds, a.Model, b.Seconds, b.Model)
		case a.MendsRows:
			return -1
		}
		return 1
	})
}
