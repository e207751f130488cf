package matadvisor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// WriteText writes the report for a terminal, in 100 columns, leading with what to do.
func (r *Report) WriteText(w io.Writer) error { return render.Text(w, r.page()) }

// WriteMarkdown writes a summary that is short enough for a pull request or a chat message.
func (r *Report) WriteMarkdown(w io.Writer) error { return render.Markdown(w, r.page()) }

// WriteHTML writes the report as one file that works offline.
func (r *Report) WriteHTML(w io.Writer) error { return render.HTML(w, r.page()) }

// WriteCSV writes one file for each table, with the columns of the JSON report. It calls create with
// each file's name, and closes what that returns.
func (r *Report) WriteCSV(create func(name string) (io.WriteCloser, error)) error {
	files := map[string]func(io.Writer) error{
		"table_materialization_candidates":       render.CSV(r.Views),
		"incremental_materialization_candidates": render.CSV(r.Tables),
		"incremental_config_recommendations":     render.CSV(r.Configs),
		"plan":                                   render.CSV(r.Plan.Actions),
		"plan_rejected":                          render.CSV(r.Plan.Rejected),
		"plan_suggestions":                       render.CSV(r.Plan.Suggestions),
		"incremental_audit":                      render.CSV(r.Audits),
		"models":                                 render.CSV(r.Models),
		"outcomes":                               render.CSV(r.Outcomes.Changes),
		"findings":                               render.CSV(r.Findings),
		"warnings":                               render.CSV(r.Warnings),
		"cost":                                   render.CSV(cmp.Or(r.Cost, &cost.Report{}).Models),
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := create(name + ".csv")
		if err != nil {
			return err
		}
		if err := cmp.Or(files[name](f), f.Close()); err != nil {
			return fmt.Errorf("%s.csv: %w", name, err)
		}
	}
	return nil
}

var changeNames = map[plan.Kind]string{
	plan.ViewToTable: "view → table", plan.ViewToIncremental: "view → incremental", plan.TableToIncremental: "table → incremental",
	plan.TableToView: "table → view", plan.BuildLessOften: "build less often", plan.Retire: "retire", plan.RepairIncremental: "repair",
}

func money(s plan.Saving) string {
	if s.CashUSD == nil || s.CapacityUSD == nil {
		return ""
	}
	return fmt.Sprintf("$%.2f a day in cash, and $%.2f of capacity freed", *s.CashUSD, *s.CapacityUSD)
}

func (r *Report) page() render.Page {
	c := r.Coverage
	p := render.Page{Saved: r.Plan.Seconds, Low: r.Plan.Low, High: r.Plan.High, Money: money(r.Plan.Saving), Basis: fmt.Sprintf("%d models, and no statements.", c.Models)}
	if c.Statements > 0 {
		p.Basis = fmt.Sprintf("%d models and %d statements over %.1f days, up to %s UTC. %.0f%% of their time built or read a model.",
			c.Models, c.Statements, c.CoveredDays, r.AsOf.Format(time.DateTime), 100**cmp.Or(c.MatchedShare, new(0.0)))
	}
	if ch := r.Changes; ch != nil {
		p.Changes = fmt.Sprintf("Since %s: %d new%s, %d standing, %d gone%s.", ch.Since.Format(time.DateOnly), len(ch.New), examples(ch.New), len(ch.Standing), len(ch.Gone), examples(ch.Gone))
	}
	nodes, children := map[source.NodeID]render.Node{}, map[source.NodeID][]render.Node{}
	parents := map[source.NodeID][]source.NodeID{}
	for _, n := range r.Lineage {
		nodes[n.ID], parents[n.ID] = render.Node{Name: n.Name, Kind: cmp.Or(string(n.Materialized), "source"), Seconds: n.SecondsPerDay}, n.Parents
		for _, parent := range n.Parents {
			children[parent] = append(children[parent], nodes[n.ID])
		}
	}
	for _, a := range r.Plan.Actions {
		action := render.Action{
			Model: a.Name, Change: changeNames[a.Kind], Readiness: string(a.Readiness), Confidence: string(a.Confidence),
			Saved: a.Seconds, Low: a.Low, High: a.High, Money: money(a.Saving), Reason: a.Reason, Assumptions: a.Assumptions,
			Config: configOf(a), Rollout: *cmp.Or(a.Rollout, new("")), Self: nodes[a.ID], Children: children[a.ID],
		}
		for _, premise := range a.Premises {
			action.Premises = append(action.Premises, render.Premise{
				Statement: premise.Statement, Holds: premise.Evidence != nil, Why: *cmp.Or(premise.Evidence, premise.Missing, new("")),
			})
		}
		for _, parent := range parents[a.ID] {
			action.Parents = append(action.Parents, nodes[parent])
		}
		for _, h := range cmp.Or(a.Incremental, &incremental.Recommendation{}).Hazards {
			action.Hazards = append(action.Hazards, fmt.Sprintf("%s (%s): %s %s", h.Code, h.Severity, h.Message, h.Remedy))
		}
		p.Actions = append(p.Actions, action)
	}
	for _, w := range r.Warnings {
		p.Warnings = append(p.Warnings, string(w.Code)+": "+w.Message)
	}
	p.Findings, p.Tables = len(r.Findings), r.pageTables()
	return p
}

func configOf(a plan.Action) string {
	template := *cmp.Or(a.Template, new(""))
	if a.ProjectYAML == nil {
		return template
	}
	return "# In dbt_project.yml\n" + *a.ProjectYAML + template
}

func examples(list []Advice) string {
	const most = 3
	var names []string
	for _, a := range list[:min(len(list), most)] {
		names = append(names, a.Relation.Name+" "+cmp.Or(changeNames[a.Kind], string(a.Code)))
	}
	if len(list) > most {
		names = append(names, "…")
	}
	if names == nil {
		return ""
	}
	return " (" + strings.Join(names, "; ") + ")"
}

func (r *Report) pageTables() []render.Table {
	text, number := render.String, render.Number[float64]
	actions := func(title string, list []plan.Action) render.Table {
		t := render.Table{Title: title, Columns: []string{"Model", "Change", "Saves s/day"}, Prose: "Why"}
		for _, a := range list {
			t.Add(a.Reason, text(a.Name), text(changeNames[a.Kind]), number(&a.Seconds, 0))
		}
		return t
	}
	findings := render.Table{Title: "Findings", Columns: []string{"Relation", "Code", "Severity"}, Prose: "Evidence and fix"}
	for _, f := range r.Findings {
		findings.Add(f.Message+" Fix: "+f.Fix, text(f.Relation.String()), text(string(f.Code)), text(string(f.Severity)))
	}
	views := render.Table{Title: "View scores", Columns: []string{"Model", "Score", "Selects", "Confirmed", "Build s", "Recommendation"}}
	for _, v := range r.Views {
		views.Add("", text(v.Name), number(&v.CompositeScore, 1), render.Number(&v.SelectCount, 0), render.Number(&v.ConfirmedSelectCount, 0), number(&v.DownstreamBuildSeconds, 1), text(string(v.Recommendation)))
	}
	tables := render.Table{Title: "Incremental candidates", Columns: []string{"Model", "GB", "Builds/day", "Waste", "Redundancy", "Recommendation"}, Trend: "Rows by day"}
	for _, t := range r.Tables {
		tables.Add("", text(t.Name), number(t.SizeGB, 1), number(&t.BuildsPerDay, 1), number(t.WasteScore, 1), number(t.RedundancyRate, 2), text(string(t.Tier)))
		for _, day := range t.Growth {
			row := &tables.Rows[len(tables.Rows)-1]
			row.Trend = append(row.Trend, day.Rows)
		}
	}
	configs := render.Table{Title: "Incremental configs", Columns: []string{"Model", "Readiness", "Strategy", "Filter", "Proven key"}, Prose: "Notes"}
	for _, c := range r.Configs {
		configs.Add(c.Notes, text(c.Name), text(string(c.Readiness)), text(string(c.Strategy)), text(*cmp.Or(c.FilterColumn, new(""))), text(strings.Join(c.Columns, ", ")))
	}
	all := []render.Table{actions("Suggestions", r.Plan.Suggestions), actions("Rejected", r.Plan.Rejected), findings, views, tables, configs}
	if b := r.Cost; b != nil {
		costs := render.Table{Title: "Cost by model", Columns: []string{"Model", "USD", "Seconds"}, Bar: 1,
			Note: fmt.Sprintf("The bill is $%.2f: $%.2f for models, $%.2f for other statements and $%.2f idle.", b.TotalUSD, b.AttributedUSD, b.UnattributedUSD, b.IdleUSD)}
		for _, m := range b.Models {
			costs.Add("", text(string(m.Model)), number(&m.USD, 2), number(&m.Seconds, 0))
		}
		all = append(all, costs, shareTable("User", b.Users), shareTable("Application", b.Applications))
	}
	return slices.DeleteFunc(all, func(t render.Table) bool { return len(t.Rows) == 0 })
}

func shareTable(name string, shares []cost.Share) render.Table {
	t := render.Table{Title: "Cost by " + strings.ToLower(name), Columns: []string{name, "USD"}, Bar: 1}
	for _, s := range shares {
		t.Add("", render.String(cmp.Or(s.Name, "(unknown)")), render.Number(&s.USD, 2))
	}
	return t
}
