// Package materialization scores views and ephemerals as candidates for tables. It is pure.
//
// The score is that of dbt-cost-optimization: it finds busy views. What a change would save is
// the job of package plan.
package materialization

import (
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Config holds the thresholds. A zero is a real 0; see DefaultConfig.
type Config struct {
	LookbackDays      float64
	MinQueryCount     int64
	MinCompositeScore float64
}

// DefaultConfig returns the defaults of dbt-cost-optimization.
func DefaultConfig() Config {
	return Config{LookbackDays: 14, MinQueryCount: 10, MinCompositeScore: 50}
}

// View is all that the score of a view or an ephemeral depends on.
type View struct {
	lineage.Model
	Materialized source.Materialization
	// Selects counts the SELECTs that scanned all the tables under it, and ScanTime and ScanBytes sum those scans.
	// ConfirmedSelects counts the ones whose text leads to the view.
	Selects, ConfirmedSelects int64
	ScanTime                  time.Duration
	ScanBytes                 int64
	// DownstreamBuildSeconds sums, over the tables that it feeds, the mean time that a build spends in those scans.
	DownstreamBuildSeconds float64
	// DownstreamTables counts those tables, and MinHops is the distance to the nearest.
	DownstreamTables, MinHops int
}

// Recommendation is a row's label.
type Recommendation string

// The labels.
const (
	Materialize Recommendation = "Materialize as TABLE"
	Monitor     Recommendation = "Monitor"
)

// Confidence says how much evidence backs a result.
type Confidence string

// The levels of confidence.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// Candidate is a row of table_materialization_candidates.
type Candidate struct {
	lineage.Model
	Materialized           source.Materialization `json:"materialized"`
	SelectCount            int64                  `json:"select_count"`
	ConfirmedSelectCount   int64                  `json:"confirmed_select_count"`
	AvgQuerySeconds        float64                `json:"avg_query_duration_s"`
	AvgGBScanned           float64                `json:"avg_gb_scanned_per_query"`
	TotalGBScanned         float64                `json:"total_gb_scanned"`
	RelativeDuration       float64                `json:"relative_duration_ratio"`
	QueryActivityScore     float64                `json:"query_activity_score"`
	DownstreamBuildSeconds float64                `json:"downstream_build_time_s"`
	RebuildCostScore       float64                `json:"rebuild_cost_score"`
	CompositeScore         float64                `json:"composite_chain_score"`
	InViewChain            bool                   `json:"is_in_view_chain"`
	DownstreamTables       int                    `json:"downstream_table_count"`
	MinHopsToTable         *int                   `json:"min_hops_to_table"`
	HasQueryActivity       bool                   `json:"has_query_activity_signal"`
	HasRebuildCost         bool                   `json:"has_rebuild_cost_signal"`
	Recommendation         Recommendation         `json:"recommendation"`
	Confidence             Confidence             `json:"recommendation_confidence"`
	Reason                 string                 `json:"recommendation_reason"`
}

// Score lists the views that are read often enough or feed a table, highest score first. A view's
// duration is relative to the others', so pass them all.
func Score(views []View, c Config) []Candidate {
	var meanSeconds, read float64
	for _, v := range views {
		if v.Selects > 0 {
			meanSeconds, read = meanSeconds+v.ScanTime.Seconds()/float64(v.Selects), read+1
		}
	}
	rows := []Candidate{}
	for _, v := range views {
		if v.Selects >= c.MinQueryCount || v.DownstreamTables > 0 {
			rows = append(rows, score(v, meanSeconds/max(read, 1), c))
		}
	}
	slices.SortFunc(rows, func(a, b Candidate) int {
		return lineage.CompareScores(a.CompositeScore, a.Model, b.CompositeScore, b.Model)
	})
	return rows
}

func score(v View, meanSeconds float64, c Config) Candidate {
	r := Candidate{
		Model: v.Model, Materialized: v.Materialized, SelectCount: v.Selects, ConfirmedSelectCount: v.ConfirmedSelects,
		DownstreamBuildSeconds: v.DownstreamBuildSeconds, RebuildCostScore: v.DownstreamBuildSeconds,
		InViewChain: v.DownstreamTables > 0, DownstreamTables: v.DownstreamTables, Recommendation: Monitor, Confidence: Low,
	}
	if r.InViewChain {
		r.MinHopsToTable = &v.MinHops
	}
	if n := float64(v.Selects); n > 0 {
		r.TotalGBScanned = redshiftquirks.GB(v.ScanBytes)
		r.AvgQuerySeconds, r.AvgGBScanned = v.ScanTime.Seconds()/n, r.TotalGBScanned/n
	}
	if meanSeconds > 0 {
		r.RelativeDuration = r.AvgQuerySeconds / meanSeconds
	}
	r.QueryActivityScore = float64(r.SelectCount) * r.AvgGBScanned * r.RelativeDuration
	r.CompositeScore = r.QueryActivityScore + r.DownstreamBuildSeconds
	r.HasQueryActivity, r.HasRebuildCost = r.QueryActivityScore > 0, r.DownstreamBuildSeconds > 0
	if r.HasQueryActivity && r.HasRebuildCost {
		r.Confidence = High
	} else if r.HasQueryActivity || r.HasRebuildCost {
		r.Confidence = Medium
	}
	verdict := "below"
	if r.CompositeScore >= c.MinCompositeScore {
		r.Recommendation, verdict = Materialize, "at or above"
	}
	r.Reason = fmt.Sprintf("%s scanned its tables (%d confirmed by the text), at %.1f s and %.2f GB each; %s %.1f s a build on those scans. Score %.1f is %s %g.",
		plural.Count(r.SelectCount, "SELECT"), r.ConfirmedSelectCount, r.AvgQuerySeconds, r.AvgGBScanned,
		plural.Phrase(r.DownstreamTables, "downstream table spends", "downstream tables spend"), r.DownstreamBuildSeconds, r.CompositeScore, verdict, c.MinCompositeScore)
	return r
}
