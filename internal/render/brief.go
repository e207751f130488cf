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
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// The short forms show this many actions, kinds of finding and kinds of warning.
const briefActions, briefFindings, briefWarnings = 8, 4, 2

const howToSupplyALog = `Give a query log with --dsn, --workgroup, --export or --history. "matadvisor sql export" prints the queries for an export.`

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
		do.Lead = append(do.Lead, howToSupplyALog)
	case s.All.Actions > 0:
		do.Lead = append(do.Lead, worth(r, s))
	}
	do.Lead = append(do.Lead, basis(r))
	do.Table = actionTable(r.Plan.Actions, s.All.CashUSD != nil && !isOnACluster(r))
	do.Table.Most = most
	if s.All.Actions > 0 {
		do.Foot = []string{"Ready: " + terms["ready"], "Review: " + terms["review"]}
	}
	return do
}

func headline(r *report.Report, s plan.Summary) string {
	project := cmp.Or(r.Project, "This project")
	switch {
	case !s.IsMeasured:
		return project + ": nothing was measured, as there is no query log for these dates."
	case s.All.Actions == 0:
		return project + ": no change was found that pays for itself."
	case s.All.Hours <= 0:
		return fmt.Sprintf("%s: %s to make, at a cost of about %s of warehouse time a month.", project, counted(s.All.Actions, "change"), hours(-s.All.Hours))
	}
	verb := "save"
	if s.All.Actions == 1 {
		verb = "saves"
	}
	return fmt.Sprintf("%s: %s %s about %s of warehouse time a month (%s a day).", project, counted(s.All.Actions, "change"), verb, hours(s.All.Hours), lasting(s.All.Hours/report.HoursAMonth))
}

func worth(r *report.Report, s plan.Summary) string {
	text := fmt.Sprintf("The range is %s to %s", hours(s.All.Low), hours(s.All.High))
	if s.Confidence != nil {
		text += fmt.Sprintf(", with %s confidence", strings.ToLower(string(*s.Confidence)))
	}
	if s.All.CashUSD == nil {
		return text + ". For dollars, give --rpu-price or --cluster-price."
	}
	if isOnACluster(r) && s.All.CapacityUSD != nil {
		return text + fmt.Sprintf(". That time is worth %s a month, but a cluster's bill falls only when you resize it.", dollars(*s.All.CapacityUSD))
	}
	text += fmt.Sprintf(". %s a month leaves the bill", dollars(*s.All.CashUSD))
	if s.BillUSD != nil {
		text += " of " + dollars(*s.BillUSD)
	}
	if s.All.CapacityUSD != nil {
		text += fmt.Sprintf(", and time worth %s is freed but still paid for", dollars(*s.All.CapacityUSD))
	}
	return text + "."
}

func isOnACluster(r *report.Report) bool { return r.Capacity.Deployment == capacity.Provisioned }

func basis(r *report.Report) string {
	c := r.Coverage
	if c.Statements == 0 {
		return "The manifest has " + counted(c.Models, "model") + "."
	}
	return fmt.Sprintf("From %s and %s over %.1f days, up to %s UTC.", counted(c.Models, "model"), counted(c.Statements, "statement"), c.CoveredDays, r.AsOf.Format("2006-01-02 15:04"))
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
		items = append(items, "The full report has "+counted(left, "other finding")+".")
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

func subjectOf(f check.Finding) string {
	if f.Relation.Name == "" || strings.HasPrefix(f.Message, "In "+f.Relation.Name+",") {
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
	next := Section{Title: "Next, with the same flags"}
	add := func(command, does string) { next.Code += fmt.Sprintf("%-51s # %s\n", command, does) }
	if !s.IsMeasured {
		add("matadvisor sql export", "the queries that export a log")
	}
	if len(r.Plan.Actions) > 0 {
		add("matadvisor explain "+shell.Word(nameIn(r.Plan.Actions[0].About())), "its cost, evidence and diff")
	}
	if s.Ready.Actions > 0 {
		add("matadvisor patch --project .", "a diff of the "+counted(s.Ready.Actions, "ready change"))
	}
	add("matadvisor analyze --format html --out report.html", "the full report; --detail prints it here")
	return next
}
