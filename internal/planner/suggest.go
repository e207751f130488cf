package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// suggest gives each model at most one suggestion, the most sweeping.
func (p *planner) suggest(ctx context.Context, w network, actions []plan.Action) []plan.Action {
	suggestions, unread := []plan.Action{}, p.unread()
	for i, n := range p.nodes {
		if !p.advised(n) || ctx.Err() != nil {
			continue
		}
		a, ok := p.retire(i, unread[i])
		becomesView := slices.ContainsFunc(actions, func(other plan.Action) bool { return other.ID == n.ID })
		if !ok && n.Is(source.AsTable) && !becomesView {
			a, ok = p.toView(i)
			isOutdone := ok && w[i].chosen != unchanged && p.isReady(move{i, w[i].chosen}) && -w.gain(move{i, unchanged}) >= a.Seconds
			if !ok || isOutdone {
				a, ok = p.lessOften(i)
			}
		}
		if ok {
			a.Readiness, a.Effects = incremental.Review, []plan.Effect{}
			suggestions = append(suggestions, a)
		}
	}
	return suggestions
}

func (p *planner) buildSeconds(i int) (perDay float64) {
	for _, b := range p.Usage.Node(p.nodes[i].ID).Builds {
		perDay += b.Running().Seconds() / p.Usage.TableDays
	}
	return perDay
}

func (p *planner) lessOften(i int) (plan.Action, bool) {
	n := p.nodes[i]
	builds, terminals := p.Usage.Node(n.ID).Builds, p.Graph.Terminals(n.ID)
	var writes [][]time.Time
	for _, t := range terminals {
		// An input that is never seen written may be fed in a way that the log does not show.
		seen := p.Usage.Relation(t).Writes
		if len(seen) == 0 {
			return plan.Action{}, false
		}
		writes = append(writes, seen)
	}
	idle, seconds := 0, 0.0
	for j := 1; j < len(builds); j++ {
		if needless(builds[j-1], builds[j], writes) {
			idle, seconds = idle+1, seconds+builds[j].Running().Seconds()/p.Usage.TableDays
		}
	}
	if len(terminals) == 0 || idle < minTrendBuilds || seconds < p.config.MinSavedSeconds || !p.isStable(n) {
		return plan.Action{}, false
	}
	a := p.action(plan.BuildLessOften, i, plan.Saving{Seconds: seconds, Low: seconds, High: seconds})
	a.RunsPerDay = float64(len(builds)-idle) / p.Usage.TableDays
	a.Reason = fmt.Sprintf("In %d of its %s, its inputs had not changed since the build before, and neither did its row count. To build it %s would do.",
		idle, plural.Count(len(builds), "build"), figure.Often(a.RunsPerDay))
	assume(&a, "The builds that remain are timed to follow the inputs' writes.")
	return a, true
}

// isStable reports whether a model is known to give the same rows for the same inputs.
func (p *planner) isStable(n *source.Node) bool {
	return p.Graph.Volatile(n.ID) == "" && p.Graph.Unread(n.ID) == nil && p.Graph.UnknownFunction(n.ID) == ""
}

func needless(before, b lineage.Build, writes [][]time.Time) bool {
	if before.Rows == nil || b.Rows == nil || *before.Rows != *b.Rows {
		return false
	}
	return !slices.ContainsFunc(writes, func(times []time.Time) bool {
		i, _ := slices.BinarySearchFunc(times, before.Start, time.Time.Compare)
		return i < len(times) && !times[i].After(b.Start)
	})
}
