package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/source"
)

// attempt is a set of changes that was chosen while some others were doubted.
type attempt struct {
	steps    []step
	after    scenarios
	doubtful map[move]bool
}

// maxAttempts bounds how often the changes are chosen again, after some that were proven turned out to be able to lose.
const maxAttempts = 4

// choose finds changes of which none that is ready can lose. Where one can, either it goes to review, or the
// view does whose storing leaves it too little to save.
func (p *planner) choose(ctx context.Context) ([]step, scenarios) {
	base := p.networks()
	first := p.attempt(ctx, base, nil)
	best := p.withoutLosers(ctx, base, first)
	if views := p.viewsAbove(first.losers(p), first.steps); len(views) > 0 {
		other := p.withoutLosers(ctx, base, p.attempt(ctx, base, views))
		if other.readySeconds(p) > best.readySeconds(p) {
			best = other
		}
	}
	p.doubtful = best.doubtful
	return best.steps, best.after
}

func (p *planner) attempt(ctx context.Context, base [3]network, doubts []move) attempt {
	p.doubtful = map[move]bool{}
	for _, m := range doubts {
		p.doubtful[m] = true
	}
	steps, after := p.steps(ctx, base, p.search(ctx, base[expected]))
	return attempt{steps, after, p.doubtful}
}

func (p *planner) withoutLosers(ctx context.Context, base [3]network, a attempt) attempt {
	for range maxAttempts {
		losers := a.losers(p)
		if len(losers) == 0 {
			break
		}
		doubts := slices.Collect(maps.Keys(a.doubtful))
		for _, s := range losers {
			doubts = append(doubts, s.move)
		}
		a = p.attempt(ctx, base, doubts)
	}
	return a
}

// losers returns the ready changes whose low estimate is a loss.
func (a attempt) losers(p *planner) []step {
	return slices.DeleteFunc(slices.Clone(a.steps), func(s step) bool {
		return !p.isProven(s.move) || a.doubtful[s.move] || s.gains.saving().Low >= 0 || p.accepts(p.nodes[s.node], codes.MayNotPay)
	})
}

func (a attempt) readySeconds(p *planner) (seconds float64) {
	for _, s := range a.steps {
		if p.isProven(s.move) && !a.doubtful[s.move] && s.gains.saving().Low >= 0 {
			seconds += s.gains[expected]
		}
	}
	return seconds
}

// viewsAbove returns every option of each stored view that some runs filter, and that they could filter as a view too.
func (p *planner) viewsAbove(runs, all []step) (moves []move) {
	for _, s := range all {
		n := p.nodes[s.node]
		isFiltered := slices.ContainsFunc(runs, func(run step) bool { return p.filters(run, n.ID) })
		if isFiltered && n.Inlined() && !p.Graph.Folds(n.ID) {
			moves = append(moves, move{s.node, 0}, move{s.node, 1})
		}
	}
	return moves
}

// search chooses among the changes that are ready, as those may be applied alone, and then adds the others that still pay.
func (p *planner) search(ctx context.Context, base network) []move {
	s := &search{network: slices.Clone(base), threshold: p.config.MinSavedSeconds}
	s.allows = p.permit(base, func(m move) bool { return m.choice == unchanged || p.isReady(m) })
	s.choose(ctx)
	s.allows = p.permit(base, func(m move) bool {
		return s.network[m.node].chosen == unchanged && (m.choice == unchanged || !p.isReady(m))
	})
	s.choose(ctx)
	return s.chosen()
}

// permit asks once about each move that the plan could make.
func (p *planner) permit(w network, accept func(move) bool) func(move) bool {
	const mostOptions = 2
	allowed := make([][1 + mostOptions]bool, len(w))
	for i := range w {
		for choice := unchanged; choice < len(w[i].options); choice++ {
			allowed[i][1+choice] = p.mayChoose(move{i, choice}) && accept(move{i, choice})
		}
	}
	return func(m move) bool { return allowed[m.node][1+m.choice] }
}

// withFallbacks gives each model that stays as it is, and that has a cursor for review, that config. It returns nil if there is none.
func (p *planner) withFallbacks(chosen network) (configs map[source.NodeID]incremental.Recommendation) {
	for i, n := range p.nodes {
		f := &p.facts[i]
		if f.config == nil || f.config.Fallback == nil || chosen[i].chosen != unchanged || !f.trend.known {
			continue
		}
		if configs == nil {
			configs = maps.Clone(p.Configs)
		}
		configs[n.ID] = *f.config.Fallback
	}
	return configs
}
