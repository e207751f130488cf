package matadvisor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/internal/settings"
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
	Decision Decision        `json:"decision"`
	Children []source.NodeID `json:"children"`
	// From is the time that it spends computing the views above it. To is whom it is computed for, if it is a view.
	From []plan.Flow `json:"time_from"`
	To   []plan.Flow `json:"time_to"`

	Action      *plan.Action                `json:"action"`
	Rejected    *plan.Action                `json:"rejected"`
	Suggestions []plan.Action               `json:"suggestions"`
	Audit       *incremental.Audit          `json:"incremental_audit"`
	ViewScore   *materialization.Candidate  `json:"view_score"`
	TableScore  *incremental.Candidate      `json:"table_score"`
	Config      *incremental.Recommendation `json:"incremental_config"`
	Outcomes    []outcome.Change            `json:"outcomes"`
	Findings    []check.Finding             `json:"findings"`
	// Warnings are the whole report's.
	Warnings []source.Warning `json:"warnings"`

	report *Report
}

func where[T any](list []T, isWanted func(T) bool) []T {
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
	m, err := r.find(model)
	if err != nil {
		return nil, err
	}
	id := m.ID
	isItsAction := func(a plan.Action) bool { return a.ID == id }
	x := &Explanation{
		Model: m, Decision: r.Decisions()[id], Children: []source.NodeID{}, Warnings: r.Warnings, report: r,
		From:        where(r.Plan.Flows, func(f plan.Flow) bool { return f.For != nil && *f.For == id }),
		To:          where(r.Plan.Flows, func(f plan.Flow) bool { return f.View == id }),
		Action:      first(r.Plan.Actions, isItsAction),
		Rejected:    first(r.Plan.Rejected, isItsAction),
		Suggestions: where(r.Plan.Suggestions, isItsAction),
		Audit:       first(r.Audits, func(a incremental.Audit) bool { return a.ID == id }),
		ViewScore:   first(r.Views, func(v materialization.Candidate) bool { return v.ID == id }),
		TableScore:  first(r.Tables, func(t incremental.Candidate) bool { return t.ID == id }),
		Config:      first(slices.Concat(r.Configs, r.OtherConfigs), func(c incremental.Recommendation) bool { return c.ID == id }),
		Outcomes:    where(r.Outcomes.Changes, func(c outcome.Change) bool { return c.ID == id }),
		Findings:    where(r.Findings, func(f check.Finding) bool { return f.Model == id }),
	}
	for _, child := range r.Models {
		if slices.Contains(child.Parents, id) {
			x.Children = append(x.Children, child.ID)
		}
	}
	return x, nil
}

func (r *Report) find(name string) (cost.Model, error) {
	found := where(r.Models, func(m cost.Model) bool { return m.Name == name || string(m.ID) == name })
	if len(found) == 0 {
		found = where(r.Models, func(m cost.Model) bool {
			isItsRelation := strings.EqualFold(m.Relation.String(), name) || strings.EqualFold(m.Relation.Schema+"."+m.Relation.Name, name)
			return strings.EqualFold(m.Name, name) || isItsRelation || m.Path != "" && m.Path == name
		})
	}
	var names []string
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		for _, m := range found {
			names = append(names, string(m.ID))
		}
		return cost.Model{}, fmt.Errorf("several models are called %q: give one of the ids %q", name, names)
	case len(r.Models) == 0:
		return cost.Model{}, fmt.Errorf("no model is called %q: the project has none", name)
	}
	for _, m := range r.Models {
		names = append(names, m.Name)
	}
	return cost.Model{}, fmt.Errorf("no model is called %q: did you mean %q?", name, settings.Nearest(name, names))
}

// WriteText writes the model's page for a terminal.
func (x *Explanation) WriteText(w io.Writer) error { return x.note().WriteText(w) }

// WriteMarkdown writes it for a pull request or a ticket.
func (x *Explanation) WriteMarkdown(w io.Writer) error { return x.note().WriteMarkdown(w) }

// WriteJSON writes it as one object.
func (x *Explanation) WriteJSON(w io.Writer) error { return writeJSON(w, x) }

// WriteHTML writes the whole report that Explain was called on, which opens at the model's page.
func (x *Explanation) WriteHTML(w io.Writer) error {
	r := x.report
	if r == nil {
		r = &Report{Models: []cost.Model{x.Model}}
	}
	p := r.page()
	p.Start = x.ID
	return render.HTML(w, p.title(), p)
}

// WriteCSV writes the model's row, and its readers, days and findings, as Report.WriteCSV writes its files.
func (x *Explanation) WriteCSV(create func(name string) (io.WriteCloser, error)) error {
	return writeFiles(create, map[string]func(io.Writer) error{
		"model": render.CSV([]Explanation{*x}), "readers": render.CSV(x.Readers), "days": render.CSV(x.Days), "findings": render.CSV(x.Findings),
	})
}
