package report

import (
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

const (
	// Month turns a figure a day into one a month, and HoursAMonth seconds a day into hours a month.
	Month       = capacity.DaysInMonth
	HoursAMonth = Month / 3600.0
)

func add(t *plan.Total, s plan.Saving) {
	t.Actions++
	t.Hours += s.Seconds * HoursAMonth
	t.Low += s.Low * HoursAMonth
	t.High += s.High * HoursAMonth
	t.CashUSD = addMonth(t.CashUSD, s.CashUSD)
	t.CapacityUSD = addMonth(t.CapacityUSD, s.CapacityUSD)
}

func addMonth(sum, perDay *float64) *float64 {
	switch {
	case perDay == nil:
		return sum
	case sum == nil:
		return new(*perDay * Month)
	}
	return new(*sum + *perDay*Month)
}

// Summarize works the Summary out from the rest of the report, as it now stands.
func (r *Report) Summarize() plan.Summary {
	s := plan.Summary{IsMeasured: r.Coverage.Statements > 0, Confidence: confidenceOf(r.Plan.Actions), BillUSD: r.billAMonth(), Days: []cost.Day{}}
	for _, a := range r.Plan.Actions {
		add(&s.All, a.Saving)
		if a.Readiness.IsSettled() {
			add(&s.Ready, a.Saving)
		} else {
			add(&s.Review, a.Saving)
		}
	}
	if s.Ready.Actions > 0 {
		s.Confidence = confidenceOf(Where(r.Plan.Actions, func(a plan.Action) bool { return a.Readiness.IsSettled() }))
	}
	days := map[string]*cost.Day{}
	for i := range r.Models {
		s.ModelSeconds += r.Models[i].Seconds()
		for _, d := range r.Models[i].Days {
			sum := days[d.Date]
			if sum == nil {
				sum = &cost.Day{Date: d.Date}
				days[d.Date] = sum
			}
			sum.BuildSeconds += d.BuildSeconds
			sum.ReadSeconds += d.ReadSeconds
			sum.TestSeconds += d.TestSeconds
		}
	}
	for _, date := range slices.Sorted(maps.Keys(days)) {
		s.Days = append(s.Days, *days[date])
	}
	return s
}

func confidenceOf(actions []plan.Action) *materialization.Confidence {
	seconds, total := map[materialization.Confidence]float64{}, 0.0
	for _, a := range actions {
		seconds[a.Confidence] += max(a.Seconds, 0)
		total += max(a.Seconds, 0)
	}
	switch high := seconds[materialization.High]; {
	case total == 0:
		return nil
	case 2*high >= total:
		return new(materialization.High)
	case 2*(high+seconds[materialization.Medium]) >= total:
		return new(materialization.Medium)
	}
	return new(materialization.Low)
}

func (r *Report) billAMonth() *float64 {
	if r.Cost == nil {
		return nil
	}
	days := r.Coverage.CoveredDays - r.Cost.UnbilledDays
	return new(r.Cost.TotalUSD / max(days, 1) * Month)
}
