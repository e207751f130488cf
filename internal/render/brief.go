package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// The short forms show this many actions, kinds of finding and kinds of warning.
const briefActions, briefFindings, briefWarnings = 6, 3, 2

// Brief is about a screen.
func Brief(r *report.Report) Note {
	s := r.Summarize()
	return Note{Sections: []Section{
		whatToDo(r, s, briefActions),
		{Title: "What is wrong", Items: findingsInBrief(r), ItemLines: 2},
		{Title: "Also", Items: news(r), ItemLines: 2},
		{Title: "Limits of the evidence", Items: limitsInBrief(r, s), ItemLines: 2},
		next(r, s),
	}}
}

// Message is short enough for a pull request.
func Message(r *report.Report) Note {
	s := r.Summarize()
	do := whatToDo(r, s, briefActions)
	headline := do.Lead[0]
	do.Title, do.Lead = "", do.Lead[1:]
	return Note{Headline: headline, Sections: []Section{
		do,
		{Title: "What is wrong", Items: findingsInBrief(r)},
		{Title: "Also", Items: news(r)},
		{Title: "Limits of the evidence", Items: limitsInBrief(r, s)},
	}}
}

func whatToDo(r *report.Report, s plan.Summary, most int) Section {
	do := Section{Title: "What to do", Lead: []string{headline(r, s)}}
	switch {
	case !s.IsMeasured:
		do.Lead = append(do.Lead, howToSupplyALog(r.Command))
	case s.All.Actions > 0:
		do.Lead = append(do.Lead, strings.TrimSpace(worth(r, s)+" "+leftForReview(s)))
	}
	do.Lead = append(do.Lead, basis(r))
	do.Table = actionTable(r.Plan.Actions, s.All.CashUSD != nil && !isOnACluster(r))
	do.Table.Most = most
	if s.All.Actions > 0 {
		do.Foot = []string{"Ready: " + terms["ready"], "Review: " + terms["review"]}
	}
	return do
}

// leading returns the changes that the headline is about: those that are ready, or else all.
func leading(s plan.Summary) plan.Total {
	if s.Ready.Actions > 0 {
		return s.Ready
	}
	return s.All
}

func headline(r *report.Report, s plan.Summary) string {
	project, lead := cmp.Or(r.Project, "This project"), leading(s)
	changes := plural.Count(lead.Actions, "ready change")
	if s.Ready.Actions == 0 {
		changes = plural.Count(lead.Actions, "change") + " for review"
	}
	switch {
	case !s.IsMeasured:
		return project + ": nothing was measured, as there is no query log for these dates."
	case lead.Actions == 0:
		return project + ": no change was found that pays for itself."
	}
	return fmt.Sprintf("%s: %s would %s of warehouse time a month.", project, changes, savesOrCosts(lead.Hours*3600, "save", "cost"))
}

// leftForReview is empty if the headline is about those changes, or there are none.
func leftForReview(s plan.Summary) string {
	if s.Ready.Actions == 0 || s.Review.Actions == 0 {
		return ""
	}
	return fmt.Sprintf("%s a review first, and would %s a month on top.",
		plural.Phrase(s.Review.Actions, "more change needs", "more changes need"), savesOrCosts(s.Review.Hours*3600, "save", "cost"))
}

func worth(r *report.Report, s plan.Summary) string {
	lead := leading(s)
	text := fmt.Sprintf("That is %s a day. The range is %s to %s a month", lasting(lead.Hours/report.HoursAMonth), hours(lead.Low), hours(lead.High))
	if s.Confidence != nil {
		text += fmt.Sprintf(", with %s confidence", *s.Confidence)
	}
	if lead.CashUSD == nil {
		return text + ". " + howToPrice(r.Command)
	}
	if isOnACluster(r) && lead.CapacityUSD != nil {
		return text + fmt.Sprintf(". That time is worth %s a month, but a cluster's bill falls only when you resize it.", dollars(*lead.CapacityUSD))
	}
	text += fmt.Sprintf(". %s a month leaves the bill", dollars(*lead.CashUSD))
	if s.BillUSD != nil {
		text += " of " + dollars(*s.BillUSD)
	}
	if lead.CapacityUSD != nil {
		text += fmt.Sprintf(", and time worth %s is freed but still paid for", dollars(*lead.CapacityUSD))
	}
	return text + "."
}

// unaddressedInWords is empty if every model has an action.
func unaddressedInWords(r *report.Report, s plan.Summary) string {
	var left plan.Unaddressed
	for _, group := range r.Unaddressed {
		left.Models = append(left.Models, group.Models...)
		left.Tables += group.Tables
		left.Seconds += group.Seconds
	}
	if left.Models == nil {
		return ""
	}
	tables := len(report.Where(r.Models, func(m cost.Model) bool { return m.Materialized == source.AsTable }))
	words := fmt.Sprintf("The plan leaves %s of %s unchanged, and %s of %s.", grouped(len(left.Models)), plural.Count(len(r.Models), "model"), grouped(left.Tables), plural.Count(tables, "table"))
	if s.ModelSeconds > 0 {
		words += fmt.Sprintf(" They take %s a day, or %.0f%% of the models' time.", lasting(left.Seconds), 100*left.Seconds/s.ModelSeconds)
	}
	return words
}

func isOnACluster(r *report.Report) bool { return r.Capacity.Deployment == capacity.Provisioned }

func basis(r *report.Report) string {
	c := r.Coverage
	if c.Statements == 0 {
		return "The manifest has " + plural.Count(c.Models, "model") + "."
	}
	return fmt.Sprintf("From %s and %s over %.1f days, up to %s UTC.", plural.Count(c.Models, "model"), plural.Count(c.Statements, "statement"), c.CoveredDays, r.AsOf.Format("2006-01-02 15:04"))
}

func actionTable(actions []plan.Action, isPriced bool) Table {
	t := Table{Columns: []string{"Model", "Change", "Saves a day", "Range", "Status"}}
	if isPriced {
		t.Columns = slices.Insert(t.Columns, 4, "Off the bill")
	}
	for _, a := range actions {
		cells := []Cell{
			String(a.Name), String(changeInWords(a.Kind, a.Materialized)),
			Amount(lasting(a.Seconds)), Amount(lasting(a.Low) + " to " + lasting(a.High)), String(string(a.Readiness)),
		}
		if isPriced {
			cells = slices.Insert(cells, 4, Amount(dollars(*cmp.Or(a.CashUSD, new(0.0))*report.Month)+"/month"))
		}
		t.Add("", cells...)
	}
	return t
}

// findingsInBrief gives the first finding of each code, the gravest first.
func findingsInBrief(r *report.Report) (items []string) {
	grave := report.Where(r.Findings, func(f check.Finding) bool { return f.Severity != check.Info })
	slices.SortStableFunc(grave, func(a, b check.Finding) int { return cmp.Compare(urgency(a), urgency(b)) })
	counts, shown := map[source.Code]int{}, 0
	for _, f := range grave {
		counts[f.Code]++
	}
	for _, f := range grave {
		if counts[f.Code] == 0 || len(items) == briefFindings {
			continue
		}
		items = append(items, labelled(f.Code, counts[f.Code], subjectOf(f)+f.Message))
		shown += counts[f.Code]
		counts[f.Code] = 0
	}
	if left := len(r.Findings) - shown; left > 0 {
		items = append(items, "The full report has "+plural.Count(left, "other finding")+".")
	}
	return items
}

// urgency puts wrong data first, and then what has got worse.
func urgency(f check.Finding) int {
	switch {
	case f.Severity == check.Error:
		return 0
	case f.Code == codes.Regression || f.Code == codes.ChangeLost || f.Code == codes.Wakeups:
		return 1
	}
	return 2
}

// namesItsModel reports whether a finding's message is that of a hazard, which begins with the model and the line.
func namesItsModel(f check.Finding) bool {
	return f.Code == codes.IncrementalDrifts || f.Code == codes.IncrementalMayDrift
}

func subjectOf(f check.Finding) string {
	if f.Relation.Name == "" || namesItsModel(f) {
		return ""
	}
	return f.Relation.Name + ": "
}

func labelled(code source.Code, count int, text string) string {
	if count > 1 {
		return fmt.Sprintf("[%s, 1 of %d] %s", code, count, text)
	}
	return fmt.Sprintf("[%s] %s", code, text)
}

// news is what changes saved, what the plan does to the longest run, and what is new since the last report.
func news(r *report.Report) (items []string) {
	if o := r.Outcomes; o.Seconds != nil && len(o.Changes) > 0 {
		items = append(items, fmt.Sprintf("Changes already made (%d) %s a day, as measured in the log.", len(o.Changes), savesOrCosts(*o.Seconds, "save", "cost")))
	}
	if len(r.Capacity.CriticalPath) > 0 && len(r.Plan.Actions) > 0 {
		job := r.Capacity.CriticalPath[0]
		items = append(items, fmt.Sprintf("The dbt run of %s takes %s, and would take %s under the plan.",
			job.Started.Format("15:04 MST"), lasting(job.Seconds), lasting(job.SecondsAfterPlan)))
	}
	if left := unaddressedInWords(r, r.Summary); left != "" && r.Summary.IsMeasured {
		items = append(items, left)
	}
	if c := r.Changes; c != nil {
		items = append(items, fmt.Sprintf("Since %s: %d new%s, %d standing, %d gone%s.",
			c.Since.Format(time.DateOnly), len(c.New), examples(c.New), len(c.Standing), len(c.Gone), examples(c.Gone)))
	}
	return items
}

func savesOrCosts(seconds float64, saves, costs string) string {
	if seconds < 0 {
		return costs + " " + lasting(-seconds)
	}
	return saves + " " + lasting(seconds)
}

func examples(list []outcome.Advice) string {
	const most = 3
	var names []string
	for _, a := range list[:min(len(list), most)] {
		names = append(names, strings.TrimSpace(cmp.Or(a.Relation.Name, a.Subject)+" "+cmp.Or(kindsInWords[a.Kind], string(a.Code))))
	}
	if len(list) > most {
		names = append(names, "…")
	}
	if names == nil {
		return ""
	}
	return " (" + strings.Join(names, "; ") + ")"
}

// limitsInBrief names every code, as any warning may change what the figures mean.
func limitsInBrief(r *report.Report, s plan.Summary) (items []string) {
	counts := map[source.Code]int{}
	var firsts []source.Warning
	for _, w := range r.Warnings {
		counts[w.Code]++
		if counts[w.Code] == 1 {
			firsts = append(firsts, w)
		}
	}
	var rest []string
	for i, w := range firsts {
		if i < briefWarnings {
			items = append(items, labelled(w.Code, counts[w.Code], w.Message))
		} else {
			rest = append(rest, string(w.Code))
		}
	}
	if rest != nil {
		items = append(items, "The full report also warns of "+plural.List(rest)+".")
	}
	if s.IsMeasured && r.Capacity.Missing != nil {
		items = append(items, *r.Capacity.Missing)
	}
	return items
}

func next(r *report.Report, s plan.Summary) Section {
	if r.Command == nil {
		return Section{}
	}
	next := Section{Title: "Next, with the same flags"}
	add := func(command, does string) { next.Code += fmt.Sprintf("%-51s # %s\n", command, does) }
	if !s.IsMeasured {
		add("matadvisor sql export", "the queries that export a log")
	}
	if len(r.Plan.Actions) > 0 {
		add("matadvisor explain "+shell.Word(nameIn(r.Plan.Actions[0].About())), "its cost, evidence and diff")
	}
	if s.Ready.Actions > 0 {
		add(applyCommand(&plan.Command{Project: r.Command.Project}), "the "+plural.Count(s.Ready.Actions, "ready change"))
	}
	add("matadvisor analyze --format html --out report.html", "the full report; --detail prints it here")
	return next
}
