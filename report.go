package matadvisor

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Report is the advice. Act on the Plan; Views, Tables and Configs are the three result tables of
// dbt-cost-optimization.
type Report struct {
	// Project is the name of the dbt project, or empty.
	Project string `json:"project_name"`
	// AsOf is zero when there is no log.
	AsOf     time.Time `json:"as_of"`
	Coverage Coverage  `json:"coverage"`
	// Summary is what Summarize gave when the report was made.
	Summary Summary                      `json:"summary"`
	Plan    plan.Plan                    `json:"plan"`
	Views   []materialization.Candidate  `json:"table_materialization_candidates"`
	Tables  []incremental.Candidate      `json:"incremental_materialization_candidates"`
	Configs []incremental.Recommendation `json:"incremental_config_recommendations"`
	// OtherConfigs has the same for every other table, whose builds are too short or too few for that list.
	OtherConfigs []incremental.Recommendation `json:"other_incremental_configs"`
	// Audits has a row for each incremental model, the gravest verdict first, and Models one for every model, the costliest first.
	Audits      []incremental.Audit `json:"incremental_audit"`
	Models      []cost.Model        `json:"models"`
	Rollups     cost.Rollups        `json:"rollups"`
	Regressions []cost.Regression   `json:"regressions"`
	Outcomes    outcome.Outcomes    `json:"outcomes"`
	Dismissed   []Dismissed         `json:"dismissed"`
	// Excluded lists the models that a setting keeps from all advice.
	Excluded []source.NodeID `json:"excluded_models"`
	// Capacity says who waits, when dbt's runs end, and what wakes the warehouse.
	Capacity capacity.Report `json:"capacity"`
	// Cost is nil without a price.
	Cost     *cost.Report     `json:"cost"`
	Findings []check.Finding  `json:"findings"`
	Warnings []source.Warning `json:"warnings"`
	// Lineage holds the models of the plan's actions, with their parents and children.
	Lineage []LineageNode `json:"lineage"`
	// Changes is nil until CompareWith is called.
	Changes *Changes `json:"changes"`
}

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

// LineageNode is a place in a report's lineage.
type LineageNode struct {
	ID           source.NodeID          `json:"dbt_model"`
	Name         string                 `json:"model_name"`
	Materialized source.Materialization `json:"materialized"`
	Parents      []source.NodeID        `json:"parents"`
	// SecondsPerDay is the time of the statements that build or read it.
	SecondsPerDay float64 `json:"seconds_per_day"`
}

// Has reports whether the report holds a warning or a finding with this code.
func (r *Report) Has(code source.Code) bool {
	return slices.ContainsFunc(r.Warnings, func(w source.Warning) bool { return w.Code == code }) ||
		slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Code == code })
}
