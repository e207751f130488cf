package matadvisor

import (
	"io"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/lineage"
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
	AsOf     time.Time        `json:"as_of"`
	Coverage lineage.Coverage `json:"coverage"`
	// Summary holds the headline figures.
	Summary plan.Summary                 `json:"summary"`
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
	Dismissed   []check.Dismissed   `json:"dismissed"`
	// Excluded lists the models that a setting keeps from all advice.
	Excluded []source.NodeID `json:"excluded_models"`
	// Capacity says who waits, when dbt's runs end, and what wakes the warehouse.
	Capacity capacity.Report `json:"capacity"`
	// Cost is nil without a price.
	Cost     *cost.Report     `json:"cost"`
	Findings []check.Finding  `json:"findings"`
	Warnings []source.Warning `json:"warnings"`
	// Lineage holds the models of the plan's actions, with their parents and children.
	Lineage []lineage.Neighbour `json:"lineage"`
	// Changes is nil until CompareWith is called.
	Changes *outcome.Changes `json:"changes"`
	// Unaddressed groups the models that have no action by the root cause of that, the costliest group first.
	Unaddressed []plan.Unaddressed `json:"unaddressed"`
	// Command is nil unless the caller sets it. Only then do the written forms name the matadvisor command and its flags.
	Command *plan.Command `json:"-"`
}

func (r *Report) parts() *report.Report { return (*report.Report)(r) }

// Has reports whether the report holds a warning or a finding with this code.
func (r *Report) Has(code source.Code) bool {
	return slices.ContainsFunc(r.Warnings, func(w source.Warning) bool { return w.Code == code }) ||
		slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Code == code })
}

// Decisions says for each model what the plan does about it, and why.
func (r *Report) Decisions() map[source.NodeID]plan.Decision { return r.parts().Decisions() }

// CompareWith sets r.Changes to what is new, standing and gone since an earlier report, and takes that report's
// predictions for r.Outcomes. A nil one changes nothing.
func (r *Report) CompareWith(earlier *Report) { r.parts().CompareWith(earlier.parts()) }

// SavedReports is where earlier reports are kept, as by a history.
type SavedReports interface {
	// ReportBefore returns the JSON of the latest report of a UTC day before this one, or nil.
	ReportBefore(day time.Time) ([]byte, error)
}

// Recall calls CompareWith on the last saved report. For each outcome that then has no prediction, it looks in the
// reports of the day of that change and of the last day before it. A report that cannot be read is an error, after which the rest is still done.
func (r *Report) Recall(saved SavedReports, today time.Time) error {
	return r.parts().Recall(saved.ReportBefore, today)
}

// WriteText writes about a screen for a terminal, in 100 columns: what to do, and what is wrong.
func (r *Report) WriteText(w io.Writer) error { return render.Brief(r.parts()).WriteText(w) }

// WriteDetail writes the long form of WriteText, with each action's evidence and config, and the tables.
func (r *Report) WriteDetail(w io.Writer) error { return render.Detail(r.parts()).WriteText(w) }

// WriteMarkdown writes a summary that is short enough for a pull request or a chat message.
func (r *Report) WriteMarkdown(w io.Writer) error { return render.Message(r.parts()).WriteMarkdown(w) }

// WriteHTML writes the report as one file that works offline.
func (r *Report) WriteHTML(w io.Writer) error { return render.WriteHTML(w, r.parts(), "") }

// WriteCSV writes one file for each table, with the columns of the JSON report. It calls create with
// each file's name, and closes what that returns.
func (r *Report) WriteCSV(create func(name string) (io.WriteCloser, error)) error {
	return render.ReportCSV(r.parts(), create)
}

// WriteJSON writes the report as one object, which ReadReport reads back.
func (r *Report) WriteJSON(w io.Writer) error { return render.WriteJSON(w, r) }

// WriteRecord writes the part of a report that Recall reads, as JSON that ReadReport accepts. It is what a history should save.
func (r *Report) WriteRecord(w io.Writer) error { return render.WriteJSON(w, r.parts().Record()) }

// ReadReport reads what WriteJSON or WriteRecord wrote.
func ReadReport(in io.Reader) (*Report, error) {
	r, err := report.Read(in)
	return (*Report)(r), err
}
