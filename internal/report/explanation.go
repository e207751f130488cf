package report

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Explanation is all that a report says of one model. What does not apply is nil.
type Explanation struct {
	cost.Model
	Decision plan.Decision   `json:"decision"`
	Children []source.NodeID `json:"children"`
	// From is the time that it spends computing the views above it. To is whom it is computed for, if it is a view.
	From []plan.Flow `json:"time_from"`
	To   []plan.Flow `json:"time_to"`

	Action      *plan.Action  `json:"action"`
	Rejected    *plan.Action  `json:"rejected"`
	Suggestions []plan.Action `json:"suggestions"`
	// Tests holds the actions on its dbt tests.
	Tests      []plan.Action               `json:"test_actions"`
	Audit      *incremental.Audit          `json:"incremental_audit"`
	ViewScore  *materialization.Candidate  `json:"view_score"`
	TableScore *incremental.Candidate      `json:"table_score"`
	Config     *incremental.Recommendation `json:"incremental_config"`
	Outcomes   []outcome.Change            `json:"outcomes"`
	Findings   []check.Finding             `json:"findings"`
	// Warnings are the whole report's.
	Warnings []source.Warning `json:"warnings"`
}

// Where returns the items that are wanted.
func Where[T any](list []T, isWanted func(T) bool) []T {
	found := []T{}
	for _, item := range list {
		if isWanted(item) {
			found = append(found, item)
		}
	}
	return found
}

func first[T any](list []T, isWanted func(T) bool) *T {
	if i := slices.IndexFunc(list, isWanted); i >= 0 {
		return &list[i]
	}
	return nil
}

// Explain finds a model by its name, unique id, relation or file. If there is none, the error suggests the nearest name.
func (r *Report) Explain(model string) (*Explanation, error) {
	nodes := make([]*source.Node, len(r.Models))
	for i, m := range r.Models {
		nodes[i] = &source.Node{ID: m.ID, Name: m.Name, Relation: m.Relation, Path: m.Path}
	}
	n, err := source.FindModel(nodes, model)
	if err != nil {
		return nil, err
	}
	m, id := r.Models[slices.Index(nodes, n)], n.ID
	isItsAction := func(a plan.Action) bool { return a.ID == id }
	x := &Explanation{
		Model: m, Decision: r.Decisions()[id], Children: []source.NodeID{}, Warnings: r.Warnings,
		From:        Where(r.Plan.Flows, func(f plan.Flow) bool { return f.For != nil && *f.For == id }),
		To:          Where(r.Plan.Flows, func(f plan.Flow) bool { return f.View == id }),
		Action:      first(r.Plan.Actions, isItsAction),
		Rejected:    first(r.Plan.Rejected, isItsAction),
		Suggestions: Where(r.Plan.Suggestions, isItsAction),
		Tests:       Where(r.Plan.Actions, func(a plan.Action) bool { return a.Test != nil && a.About() == id }),
		Audit:       first(r.Audits, func(a incremental.Audit) bool { return a.ID == id }),
		ViewScore:   first(r.Views, func(v materialization.Candidate) bool { return v.ID == id }),
		TableScore:  first(r.Tables, func(t incremental.Candidate) bool { return t.ID == id }),
		Config:      first(slices.Concat(r.Configs, r.OtherConfigs), func(c incremental.Recommendation) bool { return c.ID == id }),
		Outcomes:    Where(r.Outcomes.Changes, func(c outcome.Change) bool { return c.ID == id }),
		Findings:    Where(r.Findings, func(f check.Finding) bool { return f.Model == id }),
	}
	for _, child := range r.Models {
		if slices.Contains(child.Parents, id) {
			x.Children = append(x.Children, child.ID)
		}
	}
	return x, nil
}
