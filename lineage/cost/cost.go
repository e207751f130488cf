// Package cost shares a warehouse's bill among the statements of its log. It is pure.
package cost

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Price is what the user pays, in USD an hour. Set one field; with neither, nothing is priced.
type Price struct {
	// RPU is for one RPU of Serverless, and Cluster for a whole provisioned cluster.
	RPU, Cluster float64
}

// Report splits the bill. Total is Attributed + Unattributed + Idle. Models sums to Attributed;
// Users and Applications each sum to Attributed + Unattributed.
type Report struct {
	TotalUSD        float64     `json:"total_usd"`
	AttributedUSD   float64     `json:"attributed_usd"`
	UnattributedUSD float64     `json:"unattributed_usd"`
	IdleUSD         float64     `json:"idle_usd"`
	Models          []ModelCost `json:"models"`
	Users           []Share     `json:"users"`
	Applications    []Share     `json:"applications"`
}

// ModelCost is what building and reading a model cost.
type ModelCost struct {
	Model   source.NodeID `json:"dbt_model"`
	USD     float64       `json:"usd"`
	Seconds float64       `json:"seconds"`
	// CashUSD is the part that would not have been billed without these statements.
	CashUSD float64 `json:"cash_usd"`
}

// Share is the cost of one user or application. The name is empty where the log gives none.
type Share struct {
	Name string  `json:"name"`
	USD  float64 `json:"usd"`
}

// minimumCharge is the least that Serverless bills each time it wakes.
const minimumCharge = time.Minute

// slice is a stretch of time with its cost: scaled to the bill, and at list price for what was used.
type slice struct {
	start, end time.Time
	usd, used  float64
}

// Allocate shares the bill over a window among the statements of a timeline, which is in order of
// start. It returns nil without a price, or for Serverless without billing periods.
//
// Serverless: each period's RPU-seconds go to the statements that ran in it, concurrent ones sharing
// each instant equally, and all are scaled to what was charged. Provisioned: each covered second has
// the same price, shared in the same way, and is idle when nothing runs.
func Allocate(timeline iter.Seq[lineage.Span], periods []source.BillingPeriod, covered []source.Window, price Price) *Report {
	a := &allocation{serverless: price.RPU > 0, models: map[source.NodeID]*ModelCost{}, users: map[string]float64{}, applications: map[string]float64{}}
	switch {
	case a.serverless && len(periods) > 0:
		a.slices = serverless(periods, price.RPU)
	case !a.serverless && price.Cluster > 0:
		for _, w := range covered {
			a.slices = append(a.slices, slice{start: w.From, end: w.To, usd: w.To.Sub(w.From).Hours() * price.Cluster})
		}
	default:
		return nil
	}
	a.measure(timeline)
	a.share(timeline)
	return a.report()
}

func serverless(periods []source.BillingPeriod, price float64) (out []slice) {
	periods = slices.SortedFunc(slices.Values(periods), func(a, b source.BillingPeriod) int { return a.Start.Compare(b.Start) })
	var used, charged float64
	for _, p := range periods {
		used, charged = used+p.Used, charged+p.Charged
	}
	for _, p := range periods {
		billed := p.Charged
		if used > 0 {
			billed = p.Used * charged / used
		}
		out = append(out, slice{p.Start, p.End, billed / 3600 * price, min(p.Used, billed) / 3600 * price})
	}
	return out
}

type allocation struct {
	serverless bool
	slices     []slice
	// busy is each slice's seconds with a statement running, and bursts the stretches without a pause of a minute.
	busy                []float64
	bursts              []source.Window
	unattributed        float64
	models              map[source.NodeID]*ModelCost
	users, applications map[string]float64
}

// overlaps calls fn for each slice that shares time with from..to.
func (a *allocation) overlaps(from, to time.Time, fn func(i int, seconds float64)) {
	i, _ := slices.BinarySearchFunc(a.slices, from, func(s slice, t time.Time) int { return s.end.Compare(t) })
	for ; i < len(a.slices) && a.slices[i].start.Before(to); i++ {
		s := a.slices[i]
		if d := min(to.Sub(s.start), s.end.Sub(from), to.Sub(from), s.end.Sub(s.start)); d > 0 {
			fn(i, d.Seconds())
		}
	}
}

func (a *allocation) measure(timeline iter.Seq[lineage.Span]) {
	a.busy = make([]float64, len(a.slices))
	var until time.Time
	for s := range timeline {
		if !s.End.After(until) {
			continue
		}
		if until.IsZero() || s.Start.Sub(until) >= minimumCharge {
			a.bursts = append(a.bursts, source.Window{From: s.Start})
		}
		if s.Start.After(until) {
			until = s.Start
		}
		a.overlaps(until, s.End, func(i int, seconds float64) { a.busy[i] += seconds })
		until, a.bursts[len(a.bursts)-1].To = s.End, s.End
	}
}

// running is a statement under way, with the meters' readings when it started.
type running struct {
	lineage.Span
	usd, cash float64
}

// share sweeps the timeline with two meters: what one running statement has cost so far, and how
// much of that it ran up alone.
func (a *allocation) share(timeline iter.Seq[lineage.Span]) {
	var active []running // latest end first
	var now time.Time
	var usd, cash float64
	burst := 0
	tick := func(to time.Time) {
		for burst < len(a.bursts)-1 && a.bursts[burst].To.Before(to) {
			burst++
		}
		a.overlaps(now, to, func(i int, seconds float64) {
			s, over := a.slices[i], a.busy[i]
			if !a.serverless {
				over = s.end.Sub(s.start).Seconds()
			}
			if usd += s.usd * seconds / over / float64(len(active)); len(active) == 1 {
				length := a.bursts[burst].To.Sub(a.bursts[burst].From)
				cash += s.used * seconds / over * max(0, 1-minimumCharge.Seconds()/length.Seconds())
			}
		})
		now = to
	}
	finishUntil := func(t time.Time) {
		for n := len(active); n > 0 && (t.IsZero() || !active[n-1].End.After(t)); n = len(active) {
			r := active[n-1]
			tick(r.End)
			a.book(r.Span, usd-r.usd, cash-r.cash)
			active = active[:n-1]
		}
	}
	for s := range timeline {
		if finishUntil(s.Start); len(active) > 0 {
			tick(s.Start)
		}
		now = s.Start
		i, _ := slices.BinarySearchFunc(active, s.End, func(r running, end time.Time) int { return end.Compare(r.End) })
		active = slices.Insert(active, i, running{s, usd, cash})
	}
	finishUntil(time.Time{})
}

func (a *allocation) book(s lineage.Span, usd, cash float64) {
	a.users[s.User] += usd
	a.applications[s.Application] += usd
	if s.Model == "" {
		a.unattributed += usd
		return
	}
	if a.models[s.Model] == nil {
		a.models[s.Model] = &ModelCost{Model: s.Model}
	}
	m := a.models[s.Model]
	m.USD, m.CashUSD = m.USD+usd, m.CashUSD+cash
	a.overlaps(s.Start, s.End, func(_ int, seconds float64) { m.Seconds += seconds })
}

func (a *allocation) report() *Report {
	r := &Report{UnattributedUSD: a.unattributed, Models: []ModelCost{}, Users: ranked(a.users), Applications: ranked(a.applications)}
	for i, s := range a.slices {
		if r.TotalUSD += s.usd; !a.serverless && s.end.After(s.start) {
			r.IdleUSD += s.usd * (1 - a.busy[i]/s.end.Sub(s.start).Seconds())
		} else if a.busy[i] == 0 {
			r.IdleUSD += s.usd
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.models)) {
		r.Models, r.AttributedUSD = append(r.Models, *a.models[id]), r.AttributedUSD+a.models[id].USD
	}
	slices.SortStableFunc(r.Models, func(x, y ModelCost) int { return cmp.Compare(y.USD, x.USD) })
	return r
}

func ranked(costs map[string]float64) []Share {
	shares := []Share{}
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		shares = append(shares, Share{name, costs[name]})
	}
	slices.SortStableFunc(shares, func(x, y Share) int { return cmp.Compare(y.USD, x.USD) })
	return shares
}
