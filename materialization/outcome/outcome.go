// Package outcome holds what changes really saved, as [Outcomes], and what a pull request would cost, as a [Comparison].
package outcome

import (
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Realised is warehouse time that is saved a day, at today's traffic and size, with bounds. It is nil until it can be measured.
type Realised struct {
	Seconds *float64 `json:"realised_seconds_per_day"`
	Low     *float64 `json:"realised_seconds_per_day_low"`
	High    *float64 `json:"realised_seconds_per_day_high"`
}

// Change is one change that the log shows: of a model's materialization, or a test that has stopped reading rows.
type Change struct {
	lineage.Model
	// Kind is From and To, as in view_to_table, or skip_test.
	Kind      plan.Kind              `json:"kind"`
	From      source.Materialization `json:"from"`
	To        source.Materialization `json:"to"`
	ChangedAt time.Time              `json:"changed_at"`
	// Predicted is nil unless a saved report holds the action.
	Predicted *float64 `json:"predicted_seconds_per_day"`
	Realised
	// The saving is the sum of these: on its own builds, on reads and tests of it and of the views below, and on its children's builds.
	OfBuilds   float64 `json:"builds_seconds_per_day"`
	OfReads    float64 `json:"reads_seconds_per_day"`
	OfTests    float64 `json:"tests_seconds_per_day"`
	OfChildren float64 `json:"children_seconds_per_day"`
	// DaysBefore and DaysAfter are what the log covers on each side of the rollout.
	DaysBefore float64 `json:"days_before"`
	DaysAfter  float64 `json:"days_after"`
}

// Lost reports whether the change costs time even on the high estimate.
func (c Change) Lost() bool { return c.High != nil && *c.High < 0 }

// Outcomes is every change in the log, in order of time, with their total. No second is counted twice.
type Outcomes struct {
	Changes []Change `json:"changes"`
	Realised
}
