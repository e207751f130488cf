package capacity

import (
	"time"

	"github.com/matadvisor/matadvisor/materialization/plan"
)

// Cash is the log replayed with a plan's shorter statements, on Serverless. All figures are for a day.
// Of the work that is saved, only what leaves the workgroup idle leaves the bill:
// WorkSeconds = OverlappedSeconds + MinimumSeconds + BilledSeconds − BilledSecondsAfterPlan.
type Cash struct {
	// RPUs is what a second is billed on, or nil when neither the bill nor a setting says.
	RPUs                   *float64 `json:"rpus"`
	BilledSeconds          float64  `json:"billed_seconds_per_day"`
	BilledSecondsAfterPlan float64  `json:"billed_seconds_per_day_after_plan"`
	WorkSeconds            float64  `json:"work_saved_seconds_per_day"`
	// OverlappedSeconds stay on the bill because something else runs then, and MinimumSeconds because a burst is billed for a minute.
	OverlappedSeconds float64 `json:"overlapped_seconds_per_day"`
	MinimumSeconds    float64 `json:"under_minimum_seconds_per_day"`
	// USD leaves the bill. ReservedUSD would too, but for the reserved RPUs. Both are nil without a price.
	USD         *float64 `json:"cash_saved_usd_per_day"`
	ReservedUSD *float64 `json:"under_reservation_usd_per_day"`

	// byAction splits USD among the actions, in their order.
	byAction []float64
}

// replayedActions is how many of a plan's first actions get a replay of their own. The others share one.
const replayedActions = 10

func (w *Workload) cash(c *changes) *Cash {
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
	cash := w.compare(&sides[0].meter, &sides[len(sides)-1].meter)
	if !w.isPriced() || len(c.actions) == 0 {
		return cash
	}
	for i := 1; i < len(sides); i++ {
		added := c.actions[i-1 : i]
		if i == len(sides)-1 {
			added = c.actions[i-1:]
		}
		saved := w.savedUSD(&sides[i-1].meter, &sides[i].meter, w.config.ReservedRPUs)
		cash.byAction = append(cash.byAction, shareOut(*saved, added)...)
	}
	return cash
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

func (w *Workload) compare(before, after *meter) *Cash {
	perDay := func(d time.Duration) float64 { return d.Seconds() / w.days }
	busyBefore, billedBefore := before.totals()
	busyAfter, billedAfter := after.totals()
	work, busy, billed := before.work-after.work, busyBefore-busyAfter, billedBefore-billedAfter
	cash := &Cash{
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
func (c *Cash) Reprice(p *plan.Plan) {
	if c == nil || c.USD == nil || len(c.byAction) != len(p.Actions) {
		return
	}
	p.CashUSD = new(*c.USD)
	if p.CapacityUSD != nil {
		p.CapacityUSD = new(0.0)
	}
	for i := range p.Actions {
		a := &p.Actions[i]
		if a.CapacityUSD != nil && a.CashUSD != nil && p.CapacityUSD != nil {
			a.CapacityUSD = new(partLeft(*a.CashUSD+*a.CapacityUSD, c.byAction[i]))
			*p.CapacityUSD += *a.CapacityUSD
		}
		a.CashUSD = new(c.byAction[i])
	}
}

// partLeft is what remains of a worth once its cash is taken, kept between 0 and the whole.
func partLeft(worth, cash float64) float64 {
	least, most := min(worth, 0), max(worth, 0)
	return min(max(worth-cash, least), most)
}
