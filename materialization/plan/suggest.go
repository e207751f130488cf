package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// suggest gives each model at most one suggestion, the most sweeping.
func (p *planner) suggest(ctx context.Context, w network) []Action {
	suggestions, unread := []Action{}, p.unread()
	for i, n := range p.nodes {
		if !p.advised(n) || ctx.Err() != nil {
			continue
		}
		a, ok := p.retire(i, unread[i])
		if !ok && n.Is(source.AsTable) {
			a, ok = p.toView(i)
			isOutdone := ok && w[i].chosen != unchanged && p.isReady(move{i, w[i].chosen}) && -w.gain(move{i, unchanged}) >= a.Seconds
			if !ok || isOutdone {
				a, ok = p.lessOften(i)
			}
		}
		if ok {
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

func (p *planner) toView(i int) (Action, bool) {
	n := p.nodes[i]
	work, use := p.Usage.Node(n.ID).Work, p.Usage.Relation(n.Relation)
	if work == nil || work.Seconds == 0 || use.ExternalDML.Total() > 0 {
		return Action{}, false
	}
	reads, builds := float64(use.Scans)/p.Usage.ViewDays, p.facts[i].runs*work.Seconds
	saved := func(write float64) float64 {
		return builds - reads*max(work.Seconds-work.Rows*write-work.ReadSeconds, 0)
	}
	// The low bound has each read pay for a whole build.
	saving := Saving{Seconds: saved(p.Usage.Rates.Write.Mid), Low: builds - reads*work.Seconds, High: saved(p.Usage.Rates.Write.High)}
	if saving.Seconds < p.config.MinSavedSeconds || saving.Low <= 0 {
		return Action{}, false
	}
	a := p.action(TableToView, i, saving)
	a.Reason = fmt.Sprintf("It is built %.1f times a day and read %.1f times. As a view, each read would take up to %s longer.", p.facts[i].runs, reads, lasting(work.Seconds))
	a.RunsPerDay, a.Rollout = 0, rollout(n, false)
	p.configure(&a, n, []setting{{"materialized", string(source.AsView)}})
	return a, true
}

func (p *planner) lessOften(i int) (Action, bool) {
	n := p.nodes[i]
	builds, terminals := p.Usage.Node(n.ID).Builds, p.Graph.Terminals(n.ID)
	var writes [][]time.Time
	for _, t := range terminals {
		// An input that is never seen written may be fed in a way that the log does not show.
		seen := p.Usage.Relation(t).Writes
		if len(seen) == 0 {
			return Action{}, false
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
		return Action{}, false
	}
	a := p.action(BuildLessOften, i, Saving{Seconds: seconds, Low: seconds, High: seconds})
	a.RunsPerDay = float64(len(builds)-idle) / p.Usage.TableDays
	a.Reason = fmt.Sprintf("In %d of its %s, its inputs had not changed since the build before, and neither did its row count. %.1f builds a day would do.",
		idle, plural.Count(len(builds), "build"), a.RunsPerDay)
	a.assume("The builds that remain are timed to follow the inputs' writes.")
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
