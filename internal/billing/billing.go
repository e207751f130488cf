// Package billing shares a warehouse's bill among the statements of its log, and gives each model's time by day. It is pure.
package billing

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// slice is a stretch of time with its cost: scaled to the bill, and at list price for what was used.
type slice struct {
	start, end period.Instant
	usd, used  float64
}

// Allocate shares the bill over a window among the statements of a timeline, which is in order of
// start. It returns nil without a price, or for Serverless without billing periods.
//
// Serverless: each period's RPU-seconds go to the statements that ran in it, concurrent ones sharing
// each instant equally, and all are scaled to what was charged. Provisioned: each covered second has
// the same price, shared in the same way, and is idle when nothing runs.
func Allocate(timeline iter.Seq[lineage.Span], periods []source.BillingPeriod, covered []source.Window, gauge Gauge, price cost.Price) *cost.Report {
	a := &allocation{serverless: price.RPU > 0, models: map[source.NodeID]*cost.ModelCost{}, users: map[string]float64{}, applications: map[string]float64{}}
	switch {
	case a.serverless && len(periods) > 0:
		a.slices = serverless(periods, price.RPU)
	case !a.serverless && price.Cluster > 0:
		for _, w := range covered {
			a.slices = append(a.slices, slice{start: period.At(w.From), end: period.At(w.To), usd: w.To.Sub(w.From).Hours() * price.Cluster})
		}
	default:
		return nil
	}
	a.measure(timeline)
	a.share(timeline)
	r := a.report()
	if a.serverless {
		r.UnbilledDays = gauge.UnbilledDays()
		for i := range r.Models {
			r.Models[i].CashUSD *= 1 - gauge.IdleShare
		}
	}
	return r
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
		out = append(out, slice{period.At(p.Start), period.At(p.End), billed / 3600 * price, min(p.Used, billed) / 3600 * price})
	}
	return out
}

func (a *allocation) report() *cost.Report {
	r := &cost.Report{UnattributedUSD: a.unattributed, Models: []cost.ModelCost{}, Users: ranked(a.users), Applications: ranked(a.applications)}
	if len(a.slices) > 0 {
		first, last := a.slices[0].start, a.slices[len(a.slices)-1].end
		r.Period = source.Window{From: time.Unix(0, int64(first)).UTC(), To: time.Unix(0, int64(last)).UTC()}
	}
	for i, s := range a.slices {
		r.TotalUSD += s.usd
		if !a.serverless && s.end > s.start {
			r.IdleUSD += s.usd * (1 - a.busy[i]/(s.end-s.start).Seconds())
		} else if a.busy[i] == 0 {
			r.IdleUSD += s.usd
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.models)) {
		r.Models, r.AttributedUSD = append(r.Models, *a.models[id]), r.AttributedUSD+a.models[id].USD
	}
	slices.SortStableFunc(r.Models, func(x, y cost.ModelCost) int { return cmp.Compare(y.USD, x.USD) })
	return r
}

func ranked(costs map[string]float64) []cost.Share {
	shares := []cost.Share{}
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		shares = append(shares, cost.Share{Name: name, USD: costs[name]})
	}
	slices.SortStableFunc(shares, func(x, y cost.Share) int { return cmp.Compare(y.USD, x.USD) })
	return shares
}
