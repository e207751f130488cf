package matadvisor

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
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
	ofBranch := c
	if err := production.validate(&c); err != nil {
		return nil, err
	}
	if branch == nil {
		return nil, errors.New("no project to compare")
	}
	g, err := lineage.NewGraph(outcome.Rebase(branch, production.Graph.Project()), production.inventory)
	if err != nil {
		return nil, err
	}
	changed := *production
	changed.Graph = g
	if err := changed.validate(&ofBranch); err != nil {
		return nil, err
	}
	changed.production = production.Graph
	before, known := production.version(&c)
	after, findings := changed.version(&ofBranch)
	differences := outcome.Compare(before, after, production.Usage, c.Plan)
	isNew := func(f check.Finding) bool {
		isKnown := slices.ContainsFunc(known, func(old check.Finding) bool { return old.Code == f.Code && old.Relation == f.Relation })
		isLeftAlone := f.Model != "" && !slices.ContainsFunc(differences.Models, func(d outcome.Difference) bool { return d.ID == f.Model })
		return !isKnown && !isLeftAlone && f.Severity != check.Info && !slices.Contains(aboutPastRuns, f.Code)
	}
	return &Comparison{
		Comparison: differences,
		Findings:   slices.DeleteFunc(findings, func(f check.Finding) bool { return !isNew(f) }),
		Warnings:   append([]source.Warning{}, production.Warnings...),
	}, nil
}

// aboutPastRuns lists the findings that would judge a branch's model by the runs of production's.
var aboutPastRuns = []source.Code{"incremental_mostly_refreshed", "incremental_scans_everything", "incremental_key_unproven"}

func (e *Evidence) version(c *Config) (outcome.Version, []check.Finding) {
	audited, _ := e.audit(context.Background(), c) // its only error is the context's
	in := e.checkInput(c, plan.Plan{})
	in.Audits = audited.verdicts
	findings, _ := c.dismiss(e.Graph, check.Run(in))
	return outcome.Version{Graph: e.Graph, Audits: audited.verdicts}, findings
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
func (c *Comparison) WriteJSON(w io.Writer) error { return writeJSON(w, c) }

// WriteText writes the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error { return c.note().WriteText(w) }

// WriteMarkdown writes the comparison as a comment for a pull request.
func (c *Comparison) WriteMarkdown(w io.Writer) error { return c.note().WriteMarkdown(w) }
