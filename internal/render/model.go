package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// ModelNote words all that is known of one model.
func ModelNote(x *report.Explanation, c *plan.Command) Note {
	n := Note{Headline: fmt.Sprintf("%s (%s)", x.Name, x.Materialized), Detail: x.Path}
	n.Sections = append(slices.Concat(adviceSections(x, c), testSections(x, c)),
		Section{Title: "Cost", Lead: costInWords(x), Table: readerTable(x)},
		Section{Title: "Lineage", Table: lineageTable(x)},
		auditSection(x),
		Section{Title: "What changing it saved", Table: outcomeTable(x.Outcomes)},
		Section{Title: "Findings", Items: findingsInWords(x)},
	)
	if len(x.Warnings) > 0 {
		limits := limitsInBrief((&report.Report{Warnings: x.Warnings}), plan.Summary{})
		n.Sections = append(n.Sections, Section{Title: "Limits of the evidence", Items: limits, ItemLines: 2})
	}
	return n
}

func adviceSections(x *report.Explanation, c *plan.Command) []Section {
	a := x.Action
	if a == nil {
		decided := Section{Title: "The plan says: " + decisionInWords(x.Decision), Lead: []string{x.Decision.Reason}}
		return []Section{decided, configSection(x.Config)}
	}
	safety := Section{Title: "Why it leaves the rows as they are", Items: premisesInWords(a.Premises)}
	if !a.Readiness.IsSettled() {
		safety.Title = "What to check first"
	}
	if config := a.Incremental; config != nil {
		safety.Items = append(safety.Items, hazardsInWords(notesOf(config))...)
	}
	return []Section{
		{Title: "The plan says: change", Lead: append([]string{savingInWords(a), a.Reason}, caveats(a, 1, "a day")...), Code: codeOf(a)},
		{Title: "How a run works", Items: runInWords(a.Incremental)},
		{Title: "To apply it", Code: commandsOf(c, a)},
		safety,
		remedySection(c, a),
		{Title: "What the estimate assumes", Items: a.Assumptions},
	}
}

func testSections(x *report.Explanation, c *plan.Command) (sections []Section) {
	for i := range x.Tests {
		a := &x.Tests[i]
		sections = append(sections, Section{Title: "One of its tests", Lead: []string{a.Name + ", " + savingInWords(a), a.Reason}, Code: commandsOf(c, a)})
	}
	return sections
}

// configSection says whether a table that the plan leaves alone has an exact incremental form. The config may be nil.
func configSection(r *incremental.Recommendation) Section {
	if r == nil {
		return Section{}
	}
	s := Section{Title: "As an incremental model: " + string(r.Readiness), Items: hazardsInWords(r.Hazards)}
	if r.Template != nil {
		s.Lead, s.Code = []string{r.Notes}, *r.Template
	}
	return s
}

func hazardsInWords(hazards []incremental.Hazard) (items []string) {
	for _, h := range hazards {
		items = append(items, labelled(h.Code, 1, h.Message+" "+h.Remedy))
	}
	return items
}

func costInWords(x *report.Explanation) []string {
	if x.Decision.Decided == plan.NotMeasured && x.Seconds() == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("Each day it takes %s to build, %s to read and %s to test.", lasting(x.BuildSeconds), lasting(x.ReadSeconds), lasting(x.TestSeconds))}
	if x.USD != nil {
		lines[0] += " Its share of the bill is " + dollars(*x.USD*report.Month) + " a month."
	}
	computed := 0.0
	for _, f := range x.To {
		computed += f.Seconds
	}
	if computed > 0 {
		lines = append(lines, fmt.Sprintf("It is computed anew for each reader, which takes %s a day in all, with the models below it.", lasting(computed)))
	}
	if x.Since != nil {
		lines = append(lines, "These are its rates since it changed, on "+x.Since.Format(time.DateOnly)+".")
	}
	if x.WeeklyGrowth != nil && x.Seconds() >= 1 {
		lines = append(lines, fmt.Sprintf("Its time changes by %+.0f%% a week.", 100**x.WeeklyGrowth))
	}
	return lines
}

func readerTable(x *report.Explanation) Table {
	t := Table{Columns: []string{"Reader", "Application", "Reads a day", "Time a day"}}
	for _, r := range x.Readers {
		t.Add("", text(r.User), text(r.Application), Number(&r.Reads, 1), timeCell(r.Seconds))
	}
	return t
}

func lineageTable(x *report.Explanation) Table {
	seconds := map[source.NodeID]*float64{}
	for _, f := range x.From {
		seconds[f.View] = &f.Seconds
	}
	for _, f := range x.To {
		seconds[*cmp.Or(f.For, &x.ID)] = &f.Seconds
	}
	t := Table{Columns: []string{"Is", "Name", "Computing of views, a day"}}
	for _, id := range x.Parents {
		t.Add("", text("parent"), text(nameIn(id)), timeOrDash(seconds[id]))
	}
	for _, id := range x.Children {
		t.Add("", text("child"), text(nameIn(id)), timeOrDash(seconds[id]))
	}
	return t
}

func auditSection(x *report.Explanation) Section {
	if x.Audit == nil {
		return Section{}
	}
	return Section{Title: "Audit", Lead: []string{soundnessInWords[x.Audit.Verdict]}, Items: hazardsInWords(x.Audit.Hazards)}
}

var soundnessInWords = map[incremental.Soundness]string{
	incremental.Sound:           "Sound: each run leaves the rows that a full refresh would.",
	incremental.SoundAsAccepted: "Accepted: it is sound but for what its settings live with.",
	incremental.MayDrift:        "May drift: it is not proven to hold the rows that a full refresh would.",
	incremental.Drifts:          "Drifts: its runs leave other rows than a full refresh would.",
	incremental.Unknown:         "Unknown: its incremental logic could not be read.",
}

func findingsInWords(x *report.Explanation) (items []string) {
	for _, f := range x.Findings {
		items = append(items, labelled(f.Code, 1, f.Message+" Fix: "+f.Fix))
	}
	return items
}
