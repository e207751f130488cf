package billing

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

type allocation struct {
	serverless bool
	slices     []slice
	// busy is each slice's seconds with a statement running, and bursts the stretches without a pause of a minute.
	busy                []float64
	bursts              []period.Stretch
	unattributed        float64
	models              map[source.NodeID]*cost.ModelCost
	users, applications map[string]float64
}

// overlaps calls fn for each slice that shares time with from..to.
func (a *allocation) overlaps(from, to period.Instant, fn func(i int, seconds float64)) {
	i, _ := slices.BinarySearchFunc(a.slices, from, func(s slice, t period.Instant) int { return cmp.Compare(s.end, t) })
	for ; i < len(a.slices) && a.slices[i].start < to; i++ {
		s := a.slices[i]
		if d := min(to, s.end) - max(from, s.start); d > 0 {
			fn(i, d.Seconds())
		}
	}
}

func (a *allocation) measure(timeline iter.Seq[lineage.Span]) {
	a.busy = make([]float64, len(a.slices))
	until := period.Instant(math.MinInt64)
	for s := range timeline {
		start, end := period.At(s.Start), period.At(s.End)
		if end <= until {
			continue
		}
		if start >= until+redshiftquirks.MinimumCharge {
			a.bursts = append(a.bursts, period.Stretch{Start: start})
		}
		a.overlaps(max(start, until), end, func(i int, seconds float64) { a.busy[i] += seconds })
		until, a.bursts[len(a.bursts)-1].End = end, end
	}
}

// running is a statement under way, with the meters' readings when it started.
type running struct {
	period.Stretch
	model             source.NodeID
	user, application string
	usd, cash         float64
}

// share sweeps the timeline with two meters: what one running statement has cost so far, and how
// much of that it ran up alone.
func (a *allocation) share(timeline iter.Seq[lineage.Span]) {
	var active []running // latest end first
	var now period.Instant
	var usd, cash float64
	burst := 0
	tick := func(to period.Instant) {
		for burst < len(a.bursts)-1 && a.bursts[burst].End < to {
			burst++
		}
		a.overlaps(now, to, func(i int, seconds float64) {
			s, over := a.slices[i], a.busy[i]
			if !a.serverless {
				over = (s.end - s.start).Seconds()
			}
			usd += s.usd * seconds / over / float64(len(active))
			if len(active) == 1 {
				length := a.bursts[burst].End - a.bursts[burst].Start
				cash += s.used * seconds / over * max(0, 1-redshiftquirks.MinimumCharge.Seconds()/length.Seconds())
			}
		})
		now = to
	}
	finishUntil := func(t period.Instant) {
		for n := len(active); n > 0 && active[n-1].End <= t; n = len(active) {
			r := &active[n-1]
			tick(r.End)
			a.book(r, usd-r.usd, cash-r.cash)
			active = active[:n-1]
		}
	}
	for s := range timeline {
		start, end := period.At(s.Start), period.At(s.End)
		if finishUntil(start); len(active) > 0 {
			tick(start)
		}
		now = start
		i := sort.Search(len(active), func(i int) bool { return active[i].End <= end })
		active = slices.Insert(active, i, running{period.Stretch{Start: start, End: end}, s.Model, s.User, s.Application, usd, cash})
	}
	finishUntil(math.MaxInt64)
}

func (a *allocation) book(s *running, usd, cash float64) {
	a.users[s.user] += usd
	a.applications[s.application] += usd
	if s.model == "" {
		a.unattributed += usd
		return
	}
	m := a.models[s.model]
	if m == nil {
		m = &cost.ModelCost{Model: s.model}
		a.models[s.model] = m
	}
	m.USD, m.CashUSD = m.USD+usd, m.CashUSD+cash
	a.overlaps(s.Start, s.End, func(_ int, seconds float64) { m.Seconds += seconds })
}
