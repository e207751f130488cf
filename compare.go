package matadvisor

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/measure"
	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Comparison is what a pull request would cost, and what it would put at risk.
type Comparison struct {
	outcome.Comparison
	// Findings holds those that production does not have.
	Findings []check.Finding `json:"findings"`
	// Warnings are those on production's evidence.
	Warnings []source.Warning `json:"warnings"`
}

// Compare prices a branch's project on the evidence of production. The branch may be compiled for another schema,
// and need not have been built. Without a log it still gives the hazards. It is pure.
func Compare(production *Evidence, branch *source.Project, c Config) (*Comparison, error) {
	return CompareContext(context.Background(), production, branch, c)
}

// CompareContext is Compare that stops, with the context's error, when the context ends.
func CompareContext(ctx context.Context, production *Evidence, branch *source.Project, c Config) (*Comparison, error) {
	deployed, err := production.under(c)
	if err != nil {
		return nil, err
	}
	if branch == nil {
		return nil, errors.New("no project to compare")
	}
	changed := *production
	changed.Graph, err = lineage.NewGraphContext(ctx, measure.Rebase(branch, production.Graph.Project()), production.inventory)
	if err != nil {
		return nil, err
	}
	proposed, err := changed.under(c)
	if err != nil {
		return nil, err
	}
	proposed.survey.Production = production.Graph
	before, after := deployed.version(ctx), proposed.version(ctx)
	differences := measure.Compare(ctx, before, after, production.Usage, c.Plan)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &Comparison{differences, measure.NewFindings(before, after, differences), append([]source.Warning{}, production.Warnings...)}, nil
}

// version is incomplete if the context ends, which is the only error of its steps.
func (a *analysis) version(ctx context.Context) measure.Version {
	audited, _ := a.survey.Audit(ctx)
	findings, _ := check.RunContext(ctx, a.checkInput(audited))
	findings, _ = a.choices.Dismiss(findings)
	return measure.Version{Graph: a.Graph, Audits: audited.Verdicts, Findings: findings}
}

// Has reports whether the branch brings in a hazard or a finding with this code, or production has such a warning.
func (c *Comparison) Has(code source.Code) bool {
	for _, d := range c.Models {
		if slices.ContainsFunc(d.Hazards, func(h incremental.Hazard) bool { return h.Code == code }) {
			return true
		}
	}
	return (&Report{Findings: c.Findings, Warnings: c.Warnings}).Has(code)
}

// Unchecked names the changed models whose runs could not be read, and which may therefore have any hazard.
func (c *Comparison) Unchecked() (names []string) {
	for _, d := range c.Models {
		if d.IsUnchecked {
			names = append(names, d.Name)
		}
	}
	return names
}

// WriteJSON writes the comparison as one object.
func (c *Comparison) WriteJSON(w io.Writer) error { return render.WriteJSON(w, c) }

// WriteText writes the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error {
	return render.ComparisonNote(c.Comparison, c.Findings, c.Warnings).WriteText(w)
}

// WriteMarkdown writes the comparison as a comment for a pull request.
func (c *Comparison) WriteMarkdown(w io.Writer) error {
	return render.ComparisonNote(c.Comparison, c.Findings, c.Warnings).WriteMarkdown(w)
}
