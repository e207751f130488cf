package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// ComparisonNote words what a branch would cost, with its new findings and the warnings on production.
func ComparisonNote(c outcome.Comparison, findings []check.Finding, limits []source.Warning) Note {
	priced := Table{Columns: []string{"Model", "Change", "Adds a day", "Low", "High"}, Prose: "Basis"}
	var unpriced, risks, warnings []string
	for _, d := range c.Models {
		switch {
		case d.Seconds == nil:
			unpriced = append(unpriced, fmt.Sprintf("%s (%s): %s", d.Name, editInWords(d), d.Basis))
		case d.Edit != outcome.InputChanged:
			priced.Add(d.Basis, String(d.Name), String(editInWords(d)), timeOrDash(d.Seconds), timeOrDash(d.Low), timeOrDash(d.High))
		}
		if d.IsUnchecked && len(d.Hazards) == 0 {
			risks = append(risks, fmt.Sprintf("In %s, what a run sends could not be read, so the change was not checked.", d.Name))
		}
		for _, h := range d.Hazards {
			risks = append(risks, fmt.Sprintf("%s %s (%s)", h.Message, h.Remedy, h.Code))
		}
	}
	for _, f := range findings {
		if !namesItsModel(f) { // their hazards are listed
			risks = append(risks, fmt.Sprintf("%s: %s %s (%s)", f.Relation.Name, f.Message, f.Fix, f.Code))
		}
	}
	for _, w := range limits {
		warnings = append(warnings, w.Message)
	}
	n := Note{Sections: []Section{
		{Title: "Risks that it brings in", Items: risks}, {Title: "Priced", Table: priced},
		{Title: "Not priced", Items: unpriced}, {Title: "Limits of the evidence", Items: warnings},
	}}
	n.Headline, n.Detail = comparisonHeadline(c)
	if len(c.Models) > 0 && c.Models[0].Gravity() > 0 {
		n.Headline, n.Detail = riskInWords(c.Models[0]), strings.TrimSpace(n.Headline+" "+n.Detail)
	}
	return n
}

func comparisonHeadline(c outcome.Comparison) (headline, detail string) {
	switch {
	case len(c.Models) == 0:
		return "This branch changes no model.", ""
	case c.Unpriced == len(c.Models):
		return "None of this branch's changes could be priced.", ""
	case *c.Seconds < 0:
		headline = "This branch saves about " + lasting(-*c.Seconds) + " of warehouse time a day."
		detail = fmt.Sprintf("The range is %s to %s.", lasting(-*c.High), lasting(-*c.Low))
	default:
		headline = "This branch adds about " + lasting(*c.Seconds) + " of warehouse time a day."
		detail = fmt.Sprintf("The range is %s to %s.", lasting(*c.Low), lasting(*c.High))
	}
	if c.Unpriced > 0 {
		detail += fmt.Sprintf(" That leaves out %d of its %s.", c.Unpriced, plural.Count(len(c.Models), "changed model"))
	}
	return headline, detail
}

// riskInWords gives the worst risk of a change.
func riskInWords(d outcome.Difference) string {
	has := func(code source.Code) bool {
		return slices.ContainsFunc(d.Hazards, func(h incremental.Hazard) bool { return h.Code == code })
	}
	switch {
	case has(codes.NextRunFails):
		return "This branch would make production's next run of " + d.Name + " fail."
	case d.Verdict != nil && *d.Verdict == incremental.Drifts && d.Gravity() > 1:
		return "This branch makes " + d.Name + " drift from a full refresh."
	case has(codes.NeedsRefresh):
		return "This branch needs a full refresh of " + d.Name + "."
	case d.IsUnchecked:
		return "This branch changes " + d.Name + " in a way that could not be checked."
	case has(codes.SlicedUnproven):
		return "This branch makes each run build " + d.Name + " whole."
	}
	return "This branch may leave wrong rows in " + d.Name + "."
}

func editInWords(d outcome.Difference) string {
	switch d.Edit {
	case outcome.Rematerialized:
		return string(d.From) + " → " + string(d.To)
	case outcome.NewModel:
		return "new " + string(d.To)
	case outcome.RemovedModel:
		return "removed"
	case outcome.TestSpared:
		return "test is proven"
	case outcome.TestResumed:
		return "test scans again"
	default:
		return string(d.Edit) + " changed"
	}
}
