package lineage

import (
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// Coverage says how much evidence a report rests on.
type Coverage struct {
	Models      int             `json:"models"`
	Statements  int64           `json:"statements"`
	First       *time.Time      `json:"first"`
	Last        *time.Time      `json:"last"`
	CoveredDays float64         `json:"covered_days"`
	Gaps        []source.Window `json:"gaps"`
	// MatchedShare is the part of the log's running time that built or read a model.
	MatchedShare *float64 `json:"matched_time_share"`
}

// Neighbour is a model that a plan changes, or a parent or child of one.
type Neighbour struct {
	ID           source.NodeID          `json:"dbt_model"`
	Name         string                 `json:"model_name"`
	Materialized source.Materialization `json:"materialized"`
	Parents      []source.NodeID        `json:"parents"`
	// SecondsPerDay is the time of the statements that build or read it.
	SecondsPerDay float64 `json:"seconds_per_day"`
}
