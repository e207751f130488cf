package matadvisor

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Changes sets a report's actions and findings against an earlier report's.
type Changes struct {
	Since    time.Time `json:"since"`
	New      []Advice  `json:"new"`
	Standing []Advice  `json:"standing"`
	Gone     []Advice  `json:"gone"`
	// These say why advice is gone. A finding that no longer fires, and advice on a model that was removed, count as Applied.
	Applied      []Advice `json:"applied"`
	Dismissed    []Advice `json:"dismissed"`
	NoLongerPays []Advice `json:"no_longer_pays"`
}

// Advice identifies an action by its kind, or a finding by its code and subject.
type Advice struct {
	Kind     plan.Kind       `json:"kind,omitempty"`
	Code     source.Code     `json:"code,omitempty"`
	Model    source.NodeID   `json:"dbt_model,omitempty"`
	Relation source.Relation `json:"table_fqn"`
	Subject  string          `json:"subject,omitempty"`
}

// codesWithoutSubjects returns those of the findings that have none, as in a report of an earlier release.
func (r *Report) codesWithoutSubjects() map[source.Code]bool {
	codes := map[source.Code]bool{}
	for _, f := range r.Findings {
		if f.Subject == "" {
			codes[f.Code] = true
		}
	}
	return codes
}

// advice leaves out the subjects of some codes.
func (r *Report) advice(withoutSubject map[source.Code]bool) (list []Advice, has map[Advice]bool) {
	has = map[Advice]bool{}
	add := func(a Advice) {
		if !has[a] {
			list, has[a] = append(list, a), true
		}
	}
	for _, a := range r.Plan.Actions {
		add(Advice{Kind: a.Kind, Model: a.ID, Relation: a.Relation})
	}
	for _, f := range r.Findings {
		if withoutSubject[f.Code] {
			f.Subject = ""
		}
		add(Advice{Code: f.Code, Model: f.Model, Relation: f.Relation, Subject: f.Subject})
	}
	return list, has
}

// CompareWith sets r.Changes to what is new, standing and gone since an earlier report, and takes that report's
// predictions for r.Outcomes. A nil one changes nothing.
func (r *Report) CompareWith(earlier *Report) {
	if earlier == nil {
		return
	}
	withoutSubject := earlier.codesWithoutSubjects()
	now, isNow := r.advice(withoutSubject)
	before, wasBefore := earlier.advice(withoutSubject)
	pick := func(list []Advice, in map[Advice]bool, want bool) []Advice {
		return slices.DeleteFunc(append([]Advice{}, list...), func(a Advice) bool { return in[a] != want })
	}
	c := &Changes{
		Since: earlier.AsOf, New: pick(now, wasBefore, false), Standing: pick(now, wasBefore, true), Gone: pick(before, isNow, false),
		Applied: []Advice{}, Dismissed: []Advice{}, NoLongerPays: []Advice{},
	}
	for _, a := range c.Gone {
		switch {
		case a.Kind != "" && r.hasApplied(a):
			c.Applied = append(c.Applied, a)
		case slices.ContainsFunc(r.Dismissed, func(d Dismissed) bool { return d.Model == a.Model && d.Code == a.Code }):
			c.Dismissed = append(c.Dismissed, a)
		case a.Kind == "":
			c.Applied = append(c.Applied, a)
		default:
			c.NoLongerPays = append(c.NoLongerPays, a)
		}
	}
	r.Changes = c
	r.takePredictions(earlier)
}

// hasApplied reports whether a model no longer has what an action would have changed.
func (r *Report) hasApplied(a Advice) bool {
	if a.Kind == plan.SkipTest {
		return slices.ContainsFunc(r.Outcomes.Changes, func(c outcome.Change) bool { return c.ID == a.Model })
	}
	at := slices.IndexFunc(r.Models, func(m cost.Model) bool { return m.ID == a.Model })
	if at < 0 {
		return true
	}
	switch now := r.Models[at].Materialized; a.Kind {
	case plan.RepairIncremental:
		return !slices.ContainsFunc(r.Audits, func(audit incremental.Audit) bool { return audit.ID == a.Model && audit.NeedsRepair() })
	case plan.SetLayout:
		return r.Models[at].HasLayout
	case plan.TableToView:
		return now == source.AsView
	case plan.TableToIncremental:
		return now == source.AsIncremental || now == source.AsSliced
	default:
		return now != source.AsView && now != source.AsEphemeral
	}
}

func (r *Report) takePredictions(earlier *Report) {
	r.Outcomes.Predict(earlier.Plan, earlier.AsOf)
	for i := range r.Outcomes.Changes {
		c := &r.Outcomes.Changes[i]
		for _, known := range earlier.Outcomes.Changes {
			if c.Predicted == nil && known.ID == c.ID && known.Kind == c.Kind && known.ChangedAt.Sub(c.ChangedAt).Abs() < oneDay {
				c.Predicted = known.Predicted
			}
		}
	}
}

const oneDay = 24 * time.Hour

// SavedReports is where earlier reports are kept, as by a history.
type SavedReports interface {
	// ReportBefore returns the JSON of the latest report of a UTC day before this one, or nil.
	ReportBefore(day time.Time) ([]byte, error)
}

// Recall calls CompareWith on the last saved report. For each outcome that then has no prediction, it looks in the
// reports of the day of that change and of the last day before it. A report that cannot be read is an error, after which the rest is still done.
func (r *Report) Recall(saved SavedReports, today time.Time) error {
	var problems []error
	read := func(before time.Time) *Report {
		data, err := saved.ReportBefore(before)
		var earlier *Report
		if err == nil && data != nil {
			earlier, err = ReadReport(bytes.NewReader(data))
		}
		problems = append(problems, err)
		return earlier
	}
	r.CompareWith(read(today))
	isRead := map[time.Time]bool{}
	for i := range r.Outcomes.Changes {
		day := r.Outcomes.Changes[i].ChangedAt.Truncate(oneDay)
		for _, before := range []time.Time{day.Add(oneDay), day} {
			if r.Outcomes.Changes[i].Predicted != nil || isRead[before] {
				continue
			}
			isRead[before] = true
			if earlier := read(before); earlier != nil {
				r.takePredictions(earlier)
			}
		}
	}
	return cmp.Or(problems...)
}

// WriteRecord writes the part of a report that Recall reads, as JSON that ReadReport accepts. It is what a history should save.
func (r *Report) WriteRecord(w io.Writer) error {
	brief := func(actions []plan.Action) []plan.Action {
		kept := make([]plan.Action, len(actions))
		for i, a := range actions {
			kept[i] = plan.Action{Kind: a.Kind, Model: a.Model, Saving: a.Saving, Readiness: a.Readiness}
		}
		return kept
	}
	record := &Report{Project: r.Project, AsOf: r.AsOf, Summary: r.Summary, Outcomes: r.Outcomes, Plan: plan.Plan{
		Actions: brief(r.Plan.Actions), Suggestions: brief(r.Plan.Suggestions), Rejected: brief(r.Plan.Rejected), Saving: r.Plan.Saving,
	}}
	for _, f := range r.Findings {
		record.Findings = append(record.Findings, check.Finding{Code: f.Code, Model: f.Model, Relation: f.Relation, Subject: f.Subject})
	}
	return writeJSON(w, record)
}
