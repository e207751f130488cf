package plan

import (
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
)

// Summary holds the figures with which every form of the report begins. A month is 30 days.
type Summary struct {
	// IsMeasured is false when the log has no statement. All savings are then unknown, not zero.
	IsMeasured bool `json:"measured"`
	// All is the plan's actions, Ready those of them that can be applied unread, and Review the others.
	All    Total `json:"all"`
	Ready  Total `json:"ready"`
	Review Total `json:"review"`
	// Confidence is the highest that at least half of the saving has, which is that of the ready actions if there are any, or nil
	// without a saving.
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
