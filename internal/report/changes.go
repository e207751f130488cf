package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/measure"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

func (r *Report) advice() (list []outcome.Advice) {
	for _, a := range r.Plan.Actions {
		list = append(list, outcome.Advice{Kind: a.Kind, Model: a.ID, Relation: a.Relation})
	}
	for _, f := range r.Findings {
		list = append(list, outcome.Advice{Code: f.Code, Model: f.Model, Relation: f.Relation, Subject: f.Subject})
	}
	return list
}

// CompareWith is that of matadvisor.Report.
func (r *Report) CompareWith(earlier *Report) {
	if earlier == nil {
		return
	}
	now, before := r.advice(), earlier.advice()
	isNow, wasBefore := setOf(now), setOf(before)
	pick := func(list []outcome.Advice, in map[outcome.Advice]bool, want bool) []outcome.Advice {
		return slices.DeleteFunc(append([]outcome.Advice{}, list...), func(a outcome.Advice) bool { return in[a] != want })
	}
	c := &outcome.Changes{
		Since: earlier.AsOf, New: pick(now, wasBefore, false), Standing: pick(now, wasBefore, true), Gone: pick(before, isNow, false),
		Applied: []outcome.Advice{}, Dismissed: []outcome.Advice{}, NoLongerPays: []outcome.Advice{},
	}
	for _, a := range c.Gone {
		switch {
		case a.Kind != "" && r.hasApplied(a):
			c.Applied = append(c.Applied, a)
		case slices.ContainsFunc(r.Dismissed, func(d check.Dismissed) bool { return d.Model == a.Model && d.Code == a.Code }):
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
func (r *Report) hasApplied(a outcome.Advice) bool {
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
	measure.Predict(&r.Outcomes, earlier.Plan, earlier.AsOf)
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

// Recall is that of matadvisor.Report. Its function returns the JSON of the latest report before a day, or nil.
func (r *Report) Recall(saved func(before time.Time) ([]byte, error), today time.Time) error {
	var problems []error
	read := func(before time.Time) *Report {
		data, err := saved(before)
		var earlier *Report
		if err == nil && data != nil {
			earlier, err = Read(bytes.NewReader(data))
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

// Record returns the part of a report that Recall reads.
func (r *Report) Record() *Report {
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
	return record
}

func setOf(list []outcome.Advice) map[outcome.Advice]bool {
	set := map[outcome.Advice]bool{}
	for _, a := range list {
		set[a] = true
	}
	return set
}

// Read reads what was written as JSON.
func Read(in io.Reader) (*Report, error) {
	r := &Report{}
	if err := json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop))).Decode(r); err != nil {
		return nil, fmt.Errorf("not a JSON report: %w", err)
	}
	if r.Plan.Actions == nil && r.Views == nil {
		return nil, errors.New("not a JSON report: it has no plan")
	}
	return r, nil
}
