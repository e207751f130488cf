package cost

import (
	"time"

	"github.com/matadvisor/matadvisor/lineage"
)

// Thresholds say what counts as a regression. A zero is a real 0; see DefaultThresholds.
type Thresholds struct {
	// MinFactor is how many times as long a model must take, and MinAddedSeconds how much longer a day.
	MinFactor, MinAddedSeconds float64
}

// DefaultThresholds returns the defaults.
func DefaultThresholds() Thresholds { return Thresholds{MinFactor: 1.5, MinAddedSeconds: 30} }

// Cause is what changed when a regression began.
type Cause string

// The causes. With OtherCause the SQL, the rows and the schedule stayed the same: a view above it changed, or the warehouse is slower.
const (
	SQLChanged      Cause = "sql"
	DataGrew        Cause = "data"
	ScheduleChanged Cause = "schedule"
	TrafficGrew     Cause = "traffic"
	OtherCause      Cause = "other"
)

// Regression is a lasting rise in the time of a model's builds, or of its reads.
type Regression struct {
	lineage.Model
	OfReads bool `json:"of_reads"`
	// Began is the first UTC day of the rise. Before and After are medians of the days on which it ran,
	// but After is the model's own rate if it changed then.
	Began  time.Time `json:"began"`
	Before float64   `json:"seconds_before"`
	After  float64   `json:"seconds_after"`
	Cause  Cause     `json:"cause"`
	// RunsBefore and RunsAfter count its builds or reads on such a day.
	RunsBefore float64 `json:"runs_before"`
	RunsAfter  float64 `json:"runs_after"`
}
