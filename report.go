package matadvisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Report is the advice. Act on the Plan; Views, Tables and Configs are the three result tables of
// dbt-cost-optimization.
type Report struct {
	// AsOf is zero when there is no log.
	AsOf     time.Time                    `json:"as_of"`
	Coverage Coverage                     `json:"coverage"`
	Plan     plan.Plan                    `json:"plan"`
	Views    []materialization.Candidate  `json:"table_materialization_candidates"`
	Tables   []incremental.Candidate      `json:"incremental_materialization_candidates"`
	Configs  []incremental.Recommendation `json:"incremental_config_recommendations"`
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

// Changes sets a report's actions and findings against an earlier report's.
type Changes struct {
	Since    time.Time `json:"since"`
	New      []Advice  `json:"new"`
	Standing []Advice  `json:"standing"`
	Gone     []Advice  `json:"gone"`
}

// Advice identifies an action by its kind, or a finding by its code.
type Advice struct {
	Kind     plan.Kind       `json:"kind,omitempty"`
	Code     source.Code     `json:"code,omitempty"`
	Model    source.NodeID   `json:"dbt_model,omitempty"`
	Relation source.Relation `json:"table_fqn"`
}

func (r *Report) advice() (list []Advice, has map[Advice]bool) {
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
		add(Advice{Code: f.Code, Model: f.Model, Relation: f.Relation})
	}
	return list, has
}

// CompareWith sets r.Changes to what is new, standing and gone since an earlier report. A nil one changes nothing.
func (r *Report) CompareWith(earlier *Report) {
	if earlier == nil {
		return
	}
	now, isNow := r.advice()
	before, wasBefore := earlier.advice()
	pick := func(list []Advice, in map[Advice]bool, want bool) []Advice {
		return slices.DeleteFunc(append([]Advice{}, list...), func(a Advice) bool { return in[a] != want })
	}
	r.Changes = &Changes{earlier.AsOf, pick(now, wasBefore, false), pick(now, wasBefore, true), pick(before, isNow, false)}
}

// Has reports whether the report holds a warning or a finding with this code.
func (r *Report) Has(code source.Code) bool {
	return slices.ContainsFunc(r.Warnings, func(w source.Warning) bool { return w.Code == code }) ||
		slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Code == code })
}

// WriteJSON writes the report as one object, which ReadReport reads back.
func (r *Report) WriteJSON(w io.Writer) error {
	// This writes what encoding/json would, without building all of it twice in memory.
	return jsonv2.MarshalEncode(jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  ")), r)
}

// ReadReport reads what WriteJSON wrote.
func ReadReport(in io.Reader) (*Report, error) {
	r := &Report{}
	if err := json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop))).Decode(r); err != nil {
		return nil, fmt.Errorf("not a JSON report: %w", err)
	}
	if r.Plan.Actions == nil && r.Views == nil {
		return nil, errors.New("not a JSON report: it has no plan")
	}
	return r, nil
}
