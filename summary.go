package matadvisor

import (
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

// Summary holds the figures with which every form of the report begins. A month is 30 days.
type Summary struct {
	// IsMeasured is false when the log has no statement. All savings are then unknown, not zero.
	IsMeasured bool `json:"measured"`
	// All is the plan's actions, and Ready those of them that can be applied unread.
	All   Total `json:"all"`
	Ready Total `json:"ready"`
	// Confidence is the highest that at least half of the saving has, or nil without a saving.
	Confidence *materialization.Confidence `json:"confidence"`
	// ModelSeconds is what all models take a day, to build, read and test.
	ModelSeconds float64 `json:"model_seconds_per_day"`
	// BillUSD is the bill for a month, or nil without a price.
	BillUSD *float64 `json:"bill_usd_per_month"`
	// Days sums the models' time on each UTC day. The first and the last may be partly logged.
	Days []cost.Day `json:"days"`
}

// Total is what some actions save in a month. Money is nil without a price.
type Total struct {
	Actions     int      `json:"actions"`
	Hours       float64  `json:"saved_hours_per_month"`
	Low         float64  `json:"saved_hours_per_month_low"`
	High        float64  `json:"saved_hours_per_month_high"`
	CashUSD     *float64 `json:"cash_saved_usd_per_month"`
	CapacityUSD *float64 `json:"capacity_freed_usd_per_month"`
}

const (
	month       = capacity.DaysInMonth
	hoursAMonth = month / 3600.0
)

func (t *Total) add(s plan.Saving) {
	t.Actions++
	t.Hours += s.Seconds * hoursAMonth
	t.Low += s.Low * hoursAMonth
	t.High += s.High * hoursAMonth
	t.CashUSD = addMonth(t.CashUSD, s.CashUSD)
	t.CapacityUSD = addMonth(t.CapacityUSD, s.CapacityUSD)
}

func addMonth(sum, perDay *float64) *float64 {
	switch {
	case perDay == nil:
		return sum
	case sum == nil:
		return new(*perDay * month)
	}
	return new(*sum + *perDay*month)
}

// Summarize works the Summary out from the rest of the report, as it now stands.
func (r *Data) Summarize() Summary {
	s := Summary{IsMeasured: r.Coverage.Statements > 0, Confidence: confidenceOf(r.Plan.Actions), BillUSD: r.billAMonth(), Days: []cost.Day{}}
	for _, a := range r.Plan.Actions {
		s.All.add(a.Saving)
		if a.Readiness.IsSettled() {
			s.Ready.add(a.Saving)
		}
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

func (r *Data) billAMonth() *float64 {
	if r.Cost == nil {
		return nil
	}
	days := r.Coverage.CoveredDays - r.Cost.UnbilledDays
	return new(r.Cost.TotalUSD / max(days, 1) * month)
}
