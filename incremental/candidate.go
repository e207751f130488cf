package incremental

import (
	"time"

	"github.com/matadvisor/matadvisor/lineage"
)

// Tier is a candidate's label.
type Tier string

// The tiers.
const (
	InsufficientHistory Tier = "Candidate — Insufficient History"
	VerifyGrowth        Tier = "Candidate — Verify Growth Signal"
	Strong              Tier = "Strong Candidate"
	Good                Tier = "Candidate"
	Moderate            Tier = "Candidate — Moderate Redundancy"
	LowROI              Tier = "Low ROI — Minimal Rebuild Redundancy"
)

// Candidate is a row of incremental_materialization_candidates. A nil figure is unknown.
type Candidate struct {
	lineage.Model
	SizeGB           *float64 `json:"table_size_gb"`
	TotalRows        *int64   `json:"total_rows"`
	BuildCount       int      `json:"table_build_count"`
	AvgBuildSeconds  float64  `json:"avg_build_time_sec"`
	MaxBuildSeconds  float64  `json:"max_build_time_sec"`
	BuildsPerDay     float64  `json:"builds_per_day"`
	QualifiedDays    int      `json:"qualified_build_days"`
	RowsAtStart      *int64   `json:"rows_at_period_start"`
	RowsAtEnd        *int64   `json:"rows_at_period_end"`
	GrowthReliable   bool     `json:"growth_signal_reliable"`
	RedundancyRate   *float64 `json:"rebuild_redundancy_rate"`
	WasteScore       *float64 `json:"compute_waste_score"`
	DailyRedundantGB *float64 `json:"est_daily_redundant_gb_scanned"`
	DMLCount         int64    `json:"dml_count"`
	InsertCount      int64    `json:"insert_count"`
	UpdateCount      int64    `json:"update_count"`
	DeleteCount      int64    `json:"delete_count"`
	MergeCount       int64    `json:"merge_count"`
	Tier             Tier     `json:"recommendation"`
	Reason           string   `json:"recommendation_reason"`
	// Growth holds each qualified day's figure.
	Growth []DayRows `json:"rows_by_day"`
}

// DayRows is the rows that a UTC day's last build wrote.
type DayRows struct {
	Day  time.Time `json:"day"`
	Rows int64     `json:"rows"`
}
