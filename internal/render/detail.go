package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// detailedActions is how many actions the long form gives in full.
const detailedActions = 20

var text = String

func timeCell(seconds float64) Cell { return Amount(lasting(seconds)) }

func timeOrDash(seconds *float64) Cell {
	if seconds == nil {
		return Amount("-")
	}
	return timeCell(*seconds)
}

func usdOrDash(usd *float64, times float64) Cell {
	if usd == nil {
		return Amount("-")
	}
	return Amount(dollars(*usd * times))
}

// Detail is the long form, with each action in full, and the tables.
func Detail(r *report.Report) Note {
	s := r.Summarize()
	sections := []Section{whatToDo(r, s, 0)}
	for i := range r.Plan.Actions[:min(len(r.Plan.Actions), detailedActions)] {
		a := &r.Plan.Actions[i]
		sections = append(sections, Section{
			Title: fmt.Sprintf("Action %d", i+1), Lead: slices.Concat([]string{a.Name + ", " + savingInWords(a), a.Reason}, caveats(a, 1, "a day"), runInWords(a.Incremental)),
			Items: premisesInWords(a.Premises), Code: codeOf(a) + "\n" + commandsOf(r.Command, a),
		}, remedySection(r.Command, a))
	}
	var warnings []string
	for _, w := range r.Warnings {
		warnings = append(warnings, labelled(w.Code, 1, w.Message))
	}
	if s.IsMeasured && r.Capacity.Missing != nil {
		warnings = append(warnings, *r.Capacity.Missing)
	}
	sections = append(sections,
		Section{Title: "Also", Items: news(r)},
		Section{Title: "Limits of the evidence", Items: warnings},
		Section{Title: "Not addressed", Table: unaddressedTable(r)},
		Section{Title: "Findings", Table: findingTable(r.Findings)},
		Section{Title: "Incremental models", Table: auditTable(r.Audits)},
	)
	if s.IsMeasured {
		sections = slices.Concat(sections, []Section{
			{Title: "What changes saved", Table: outcomeTable(r.Outcomes.Changes)},
			{Title: "To consider, outside the total", Table: asideTable(r.Plan.Suggestions)},
			{Title: "Turned down", Table: asideTable(r.Plan.Rejected)},
		}, capacitySections(r), costSections(r), scoreSections(r))
	}
	return Note{Sections: sections}
}

func savingInWords(a *plan.Action) string {
	words := fmt.Sprintf("%s: %s a day (%s to %s, %s confidence)", changeInWords(a.Kind, a.Materialized),
		savesOrCosts(a.Seconds, "saves", "costs"), lasting(a.Low), lasting(a.High), a.Confidence)
	if a.CashUSD != nil {
		effect := ", and takes %s a month off the bill"
		if *a.CashUSD < 0 {
			effect = ", and adds %s a month to the bill"
		}
		words += fmt.Sprintf(effect, dollars(math.Abs(*a.CashUSD)*report.Month))
	}
	return fmt.Sprintf("%s. [%s]", words, a.Readiness)
}

func premisesInWords(premises []incremental.Premise) (items []string) {
	for _, p := range premises {
		if p.Evidence != nil {
			items = append(items, "[x] "+p.Statement+" "+*p.Evidence)
		} else {
			items = append(items, "[ ] "+p.Statement+" "+*cmp.Or(p.Missing, new("")))
		}
	}
	return items
}

// codeOf is the diff or, where no file can be patched, the config.
func codeOf(a *plan.Action) string {
	if a.Diff != nil {
		return *a.Diff
	}
	return configOf(a)
}

func configOf(a *plan.Action) string {
	template := *cmp.Or(a.Template, new(""))
	if a.ProjectYAML == nil {
		return template
	}
	return "# In dbt_project.yml\n" + *a.ProjectYAML + template
}

// remedySection gives the steps of each open premise, with their sentences as comments.
func remedySection(c *plan.Command, a *plan.Action) Section {
	var script string
	for i := range a.Premises {
		for j, step := range stepsOf(c, a, &a.Premises[i]) {
			if j == 0 {
				script += "# To settle: " + oneLine(a.Premises[i].Statement) + "\n"
			}
			script += "# " + oneLine(step.Says) + "\n" + strings.TrimSpace(step.Copy) + "\n\n"
		}
	}
	return Section{Title: "To make it ready", Code: script, IsFlush: true}
}

func commandsOf(c *plan.Command, a *plan.Action) (script string) {
	if patch := patchCommand(c, a); patch != "" {
		script += "# In the folder where this report was made:\n" + patch + "\n"
	}
	if a.Rollout != nil {
		script += "# Then run:\n" + *a.Rollout + "\n"
	}
	if a.Refresh != nil {
		script += "# And now and then:\n" + *a.Refresh + "\n"
	}
	return script
}

func findingTable(findings []check.Finding) Table {
	t := Table{Columns: []string{"Relation", "Code", "Severity"}}
	for _, f := range findings {
		t.Add(f.Message+" Fix: "+f.Fix, text(cmp.Or(f.Relation.String(), "(the warehouse)")), text(string(f.Code)), text(string(f.Severity)))
	}
	return t
}

func unaddressedTable(r *report.Report) Table {
	t := Table{Columns: []string{"Cause", "Models", "Tables", "Time a day", "The costliest"}}
	for _, group := range r.Unaddressed {
		seconds := &group.Seconds
		if !r.Summary.IsMeasured {
			seconds = nil
		}
		t.Add(group.Why+" "+group.Remedy,
			text(string(group.Cause)), Amount(grouped(len(group.Models))), Amount(grouped(group.Tables)), timeOrDash(seconds), text(nameIn(group.Models[0])))
	}
	return t
}

func auditTable(audits []incremental.Audit) Table {
	t := Table{Columns: []string{"Model", "Verdict", "Runs a day", "Of that, on old rows"}}
	for _, a := range audits {
		t.Add("", text(a.Name), text(string(a.Verdict)), timeOrDash(a.Seconds), timeOrDash(a.WastedSeconds))
	}
	return t
}

func outcomeTable(changes []outcome.Change) Table {
	t := Table{Columns: []string{"Model", "Change", "On", "Predicted", "Saves a day", "Low", "High"}}
	for _, c := range changes {
		t.Add("", text(c.Name), text(string(c.From)+" → "+string(c.To)), text(c.ChangedAt.Format(time.DateOnly)),
			timeOrDash(c.Predicted), timeOrDash(c.Seconds), timeOrDash(c.Low), timeOrDash(c.High))
	}
	return t
}

func asideTable(actions []plan.Action) Table {
	t := Table{Columns: []string{"Model", "Change", "Would save a day"}}
	for _, a := range actions {
		t.Add(a.Reason, text(a.Name), text(changeInWords(a.Kind, a.Materialized)), timeCell(a.Seconds))
	}
	return t
}

func capacitySections(r *report.Report) []Section {
	runs := Table{Columns: []string{"User", "At", "Models, tests", "Threads", "Bound by", "Takes", "Under the plan"}}
	for _, j := range r.Capacity.CriticalPath {
		runs.Add("", text(j.User), text(j.Started.Format("15:04 MST")), Amount(grouped(j.Nodes)), Amount(grouped(j.Threads)),
			text(string(j.BoundBy)), timeCell(j.Seconds), timeCell(j.SecondsAfterPlan))
	}
	queues := Table{Columns: []string{"User", "Queue", "Waits a day", "Longest"}}
	for _, q := range r.Capacity.Queues {
		queues.Add("", text(q.User), text(cmp.Or(q.Name, "-")), timeCell(q.Seconds), timeCell(q.LongestSeconds))
	}
	wakeups := Table{Columns: []string{"User", "Application", "Wake-ups a day", "Billed a day", "A month"}}
	for _, w := range r.Capacity.Wakeups {
		wakeups.Add("", text(w.User), text(w.Application), Number(&w.WakesPerDay, 1), timeCell(w.BilledSeconds), usdOrDash(w.USDPerMonth, 1))
	}
	return []Section{{Title: "dbt runs", Table: runs}, {Title: "Queues", Table: queues}, {Title: "Wake-ups", Table: wakeups}}
}

func costSections(r *report.Report) []Section {
	columns := []string{"Builds a day", "Reads a day", "Tests a day", "A month"}
	cellsOf := func(name string, l cost.Load) []Cell {
		return []Cell{text(name), timeCell(l.BuildSeconds), timeCell(l.ReadSeconds), timeCell(l.TestSeconds), usdOrDash(l.USD, report.Month)}
	}
	models := Section{Title: "Time by model", Table: Table{Columns: append([]string{"Model"}, columns...)}}
	for _, m := range r.Models {
		models.Table.Add("", cellsOf(m.Name, m.Load)...)
	}
	if b := r.Cost; b != nil {
		toMonth := *r.Summarize().BillUSD / cmp.Or(b.TotalUSD, 1)
		models.Lead = []string{fmt.Sprintf("The bill is %s a month: %s for models, %s for other statements and %s idle. That is the rate from %s to %s. A model that changed in that time is given at today's rate.",
			dollars(b.TotalUSD*toMonth), dollars(b.AttributedUSD*toMonth), dollars(b.UnattributedUSD*toMonth), dollars(b.IdleUSD*toMonth),
			b.Period.From.Format(time.DateOnly), b.Period.To.Format(time.DateOnly))}
	}
	owners := Section{Title: "Time by owner", Table: Table{Columns: append([]string{"Owner"}, columns...)}}
	if slices.ContainsFunc(r.Rollups.Owners, func(o cost.Rollup) bool { return o.Name != "" }) {
		for _, o := range r.Rollups.Owners {
			owners.Table.Add("", cellsOf(cmp.Or(o.Name, "(none)"), o.Load)...)
		}
	}
	return []Section{models, owners}
}

func scoreSections(r *report.Report) []Section {
	decisions := r.Decisions()
	add := func(t *Table, id source.NodeID, cells ...Cell) {
		d := decisions[id]
		t.Add(d.Reason, append(cells, text(decisionInWords(d)))...)
	}
	views := Table{Columns: []string{"Model", "Score", "Selects", "The score says", "The plan says"}}
	for _, v := range r.Views {
		add(&views, v.ID, text(v.Name), Number(&v.CompositeScore, 1), Number(&v.SelectCount, 0), text(string(v.Recommendation)))
	}
	tables := Table{Columns: []string{"Model", "GB", "Waste", "The score says", "The plan says"}}
	for _, t := range r.Tables {
		add(&tables, t.ID, text(t.Name), Number(t.SizeGB, 1), Number(t.WasteScore, 1), text(string(t.Tier)))
	}
	return []Section{{Title: "View scores", Table: views}, {Title: "Table scores", Table: tables}}
}
