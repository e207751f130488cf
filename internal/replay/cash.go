package replay

import (
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

// replayedActions is how many of a plan's first actions get a replay of their own. The others share one.
const replayedActions = 10

// cash also splits the dollars among the actions, in their order.
func (w *Workload) cash(c *changes) (cash *capacity.Cash, byAction []float64) {
	// Each side has the actions of the one before it, and more.
	sides := []*side{{}}
	replayedAlone := 0
	if w.isPriced() {
		replayedAlone = min(len(c.actions)-1, replayedActions)
	}
	for count := 1; count <= replayedAlone; count++ {
		sides = append(sides, &side{change: c.shiftsOf(c.actions[:count], withRefreshes)})
	}
	sides = append(sides, &side{change: c.shiftsOf(c.actions, withRefreshes)})
	w.replay(c, sides)
	cash = w.compare(&sides[0].meter, &sides[len(sides)-1].meter)
	if !w.isPriced() || len(c.actions) == 0 {
		return cash, nil
	}
	for i := 1; i < len(sides); i++ {
		added := c.actions[i-1 : i]
		if i == len(sides)-1 {
			added = c.actions[i-1:]
		}
		saved := w.savedUSD(&sides[i-1].meter, &sides[i].meter, w.config.ReservedRPUs)
		byAction = append(byAction, shareOut(*saved, added)...)
	}
	return cash, byAction
}

// shareOut goes by the seconds that each action saves, or evenly if none saves any.
func shareOut(usd float64, actions []plan.Action) (shares []float64) {
	total := 0.0
	for _, a := range actions {
		total += max(a.Seconds, 0)
	}
	for _, a := range actions {
		if total == 0 {
			shares = append(shares, usd/float64(len(actions)))
		} else {
			shares = append(shares, usd*max(a.Seconds, 0)/total)
		}
	}
	return shares
}

func (w *Workload) compare(before, after *meter) *capacity.Cash {
	perDay := func(d time.Duration) float64 { return d.Seconds() / w.days }
	busyBefore, billedBefore := before.totals()
	busyAfter, billedAfter := after.totals()
	work, busy, billed := before.work-after.work, busyBefore-busyAfter, billedBefore-billedAfter
	cash := &capacity.Cash{
		BilledSeconds: perDay(billedBefore), BilledSecondsAfterPlan: perDay(billedAfter),
		WorkSeconds: perDay(work), OverlappedSeconds: perDay(work - busy), MinimumSeconds: perDay(busy - billed),
		USD: w.savedUSD(before, after, w.config.ReservedRPUs),
	}
	if w.rpus > 0 {
		cash.RPUs = new(w.rpus)
	}
	if cash.USD != nil {
		cash.ReservedUSD = new(*w.savedUSD(before, after, 0) - *cash.USD)
	}
	return cash
}

// Reprice gives the plan whose actions were replayed its cash. What an action's time is worth beyond that is capacity.
func (r Replayed) Reprice(p *plan.Plan) {
	c := r.Cash
	if c == nil || c.USD == nil || len(r.byAction) != len(p.Actions) {
		return
	}
	p.CashUSD = new(*c.USD)
	if p.CapacityUSD != nil {
		p.CapacityUSD = new(0.0)
	}
	for i := range p.Actions {
		a := &p.Actions[i]
		if a.CapacityUSD != nil && a.CashUSD != nil && p.CapacityUSD != nil {
			a.CapacityUSD = new(partLeft(*a.CashUSD+*a.CapacityUSD, r.byAction[i]))
			*p.CapacityUSD += *a.CapacityUSD
		}
		a.CashUSD = new(r.byAction[i])
	}
}

// partLeft is what remains of a worth once its cash is taken, kept between 0 and the whole.
func partLeft(worth, cash float64) float64 {
	least, most := min(worth, 0), max(worth, 0)
	return min(max(worth-cash, least), most)
}

// Price gives a plan its cash, and says in each action that delays a run by how much.
func (w *Workload) Price(p *plan.Plan) capacity.Report {
	r := w.Under(p.Actions)
	r.Reprice(p)
	for _, job := range r.CriticalPath {
		for _, effect := range job.Actions {
			if effect.SoonerSeconds >= 0 {
				continue
			}
			a := &p.Actions[slices.IndexFunc(p.Actions, func(a plan.Action) bool { return a.ID == effect.ID })]
			a.Reason += fmt.Sprintf(" By itself it makes the dbt run of %s end %s later.",
				job.Started.Format("15:04 MST"), figure.Lasting(-effect.SoonerSeconds))
		}
	}
	return r.Report
}
