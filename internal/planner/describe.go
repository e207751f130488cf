package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// shortLogDays is the coverage below which a weekly rhythm cannot have been seen.
const shortLogDays = 6

var lasting = figure.Lasting

// minDoubt is the share of a view's time that may rest on doubtful steps without lowering confidence.
const minDoubt = 0.1

func (p *planner) action(kind plan.Kind, i int, saving plan.Saving) plan.Action {
	a := plan.Action{
		Kind: kind, Model: lineage.ModelOf(p.nodes[i]), Saving: saving, Readiness: incremental.Review, Confidence: materialization.High,
		Materialized: p.nodes[i].Materialized, Path: p.nodes[i].Path, Owner: p.nodes[i].Owner,
		RunsPerDay: p.facts[i].runs, Tags: []string{}, TagToo: []source.NodeID{},
		Settings: []incremental.Setting{}, Premises: []incremental.Premise{}, Effects: []plan.Effect{},
		Assumptions: []string{fmt.Sprintf("The workload stays as it was in the %.1f days covered.", p.Usage.ViewDays)},
	}
	if saving.Low <= 0 || p.Usage.Rates.Assumed || p.Usage.ViewDays < shortLogDays {
		a.Confidence = materialization.Medium
	}
	return a
}

func assume(a *plan.Action, format string, args ...any) {
	a.Assumptions = append(a.Assumptions, fmt.Sprintf(format, args...))
}

func (p *planner) describe(s step) plan.Action {
	a := p.action(s.state.kind, s.node, s.gains.saving())
	a.Effects = append(a.Effects, s.effects...)
	a.Reason, a.AloneSeconds = p.figures(s), new(p.today.gain(s.move))
	switch a.Kind {
	case plan.ViewToTable:
		a.Readiness = incremental.Ready
		p.describeView(&a, s)
		p.checkStable(&a)
		p.checkStorable(&a)
		p.checkFresh(&a, s)
		p.checkPays(&a, s)
		p.configureTable(&a, s.node)
	case plan.ViewToIncremental:
		p.describeView(&a, s)
		p.describeConfig(&a, s.node)
		if p.facts[s.node].isSliced() {
			p.checkStable(&a)
		}
		p.checkStorable(&a)
		p.checkFresh(&a, s)
		p.checkPays(&a, s)
	default:
		p.describeConfig(&a, s.node)
		p.checkPays(&a, s)
	}
	for _, partner := range s.partners {
		assume(&a, "%s is changed too. The two pay together, and share their saving evenly.", p.Graph.Node(partner).Name)
	}
	return a
}

// figures says what a model takes now, and what it would take after a step.
func (p *planner) figures(s step) string {
	switch s.state.kind {
	case plan.ViewToTable:
		return p.viewFigures(s, "a table")
	case plan.ViewToIncremental:
		return p.viewFigures(s, "an incremental model")
	default:
		return p.tableFigures(s)
	}
}

func (p *planner) tableFigures(s step) string {
	f := &p.facts[s.node]
	text := fmt.Sprintf("Each build writes the whole table, though %.1f%% of its rows have not changed. It is built %s, which takes %s. Incremental runs would take %s.",
		100*max(1-f.trend.changed, 0), figure.Often(f.runs), p.buildsToday(s), lasting(s.state.builds+s.state.reads))
	if s.state.spared > 0 {
		text += fmt.Sprintf(" Its tests would take %s less, as each run checks just the rows that it writes.", lasting(s.state.spared))
	}
	return text
}

// buildsToday quotes the report's figure, which goes by whole days where the plan's goes by single builds.
func (p *planner) buildsToday(s step) string {
	today := p.today.state(s.move).before
	at := slices.IndexFunc(p.Models, func(m cost.Model) bool { return m.ID == p.nodes[s.node].ID })
	if at < 0 || today == 0 {
		return takesToday(today, s.state.before)
	}
	quoted := p.Models[at].BuildSeconds
	return takesToday(quoted, s.state.before*quoted/today)
}

// takesToday gives a model's time as it is today, and what is left of it after the changes that come before its own.
func takesToday(today, left float64) string {
	if left < 0.9*today {
		return fmt.Sprintf("%s a day, of which the plan's other changes leave %s", lasting(today), lasting(left))
	}
	return lasting(today) + " a day"
}

func (p *planner) viewFigures(s step, storedAs string) string {
	f := &p.facts[s.node]
	takes := takesToday(p.today[s.node].in.seconds, s.state.before)
	text := fmt.Sprintf("Its SQL runs again inside every query and build that reads it, for %s. As %s, it would take %s a day to read and %s to build, as it is built %s.",
		takes, storedAs, lasting(s.state.reads), lasting(s.state.builds), figure.Often(f.runs))
	if f.work.Reads > 0 {
		text += fmt.Sprintf(" The %s it would see the last build, which can be %s old.",
			plural.Phrase(f.work.Reads/p.Usage.ViewDays, "query a day that names", "queries a day that name"), plural.Count(f.schedule.staleHours(), "hour"))
	}
	return text
}

func (p *planner) describeView(a *plan.Action, s step) {
	work := p.facts[s.node].work
	a.Rollout = rollout(p.nodes[s.node], false)
	if work.Reads > 0 {
		a.StaleHours = new(p.facts[s.node].schedule.staleHours())
	}
	assume(a, "Running its SQL once takes %s and gives %s.", lasting(work.Seconds), plural.Agree(figure.Grouped(work.Rows), "row", "rows"))
	assume(a, "A billion rows take %s to read and %s to write, as in the simplest statements of your log.", lasting(p.Usage.Rates.Read.Mid*1e9), lasting(p.Usage.Rates.Write.Mid*1e9))
	assume(a, "A reader's WHERE clause skips as much of the new table as it now skips of the view's inputs.")
	if work.Unconfirmed > 0 {
		assume(a, "%.0f%% of its read time is from queries whose SQL is cut off or missing. They scan the same tables, so they are taken to read it.", 100*work.Unconfirmed/work.Direct.Mid)
		a.Confidence = materialization.Medium
		if 2*work.Unconfirmed > work.Direct.Mid {
			a.Confidence = materialization.Low
		}
	}
	if work.Doubtful > minDoubt*work.Direct.Mid {
		assume(a, "For %.0f%% of its read time, the log leaves open how much was this view's work and how much the reader's.", 100*work.Doubtful/work.Direct.Mid)
		if a.Confidence == materialization.High {
			a.Confidence = materialization.Medium
		}
	}
}

func (p *planner) configureTable(a *plan.Action, i int) {
	n := p.nodes[i]
	settings := []setting{{"materialized", string(source.AsTable)}}
	// A name in a reader's text is only a key if the catalog confirms the column.
	if columns := p.Graph.Columns(n); len(columns) > 0 {
		sort, dist := p.facts[i].usage.Layout(columns)
		settings = append(settings, layoutKey(a, "sort", sort, len(n.Config.Sort) > 0)...)
		settings = append(settings, layoutKey(a, "dist", dist, n.Config.Dist != "")...)
	}
	p.configure(a, n, settings)
}

func layoutKey(a *plan.Action, name string, use lineage.ColumnUse, configured bool) []setting {
	switch {
	case configured || use.Name == "":
		return nil
	case use.Thin():
		assume(a, "It gets no %s key: the best column is used by only %s (%s).", name, plural.Count(use.Statements, "statement"), use.Name)
		return nil
	}
	return []setting{{name, redshiftquirks.QuoteNameIfNeeded(use.Name)}}
}

// describeConfig gives an action its incremental config, with that config's readiness.
func (p *planner) describeConfig(a *plan.Action, i int) {
	n, r := p.nodes[i], *p.facts[i].config
	a.Readiness, a.Template, a.Incremental = cmp.Or(r.Readiness, incremental.Review), r.Template, &r
	if r.Readiness == incremental.Blocked && len(r.Hazards) > 0 {
		a.Reason += " Blocked: " + r.Hazards[0].Message
	} else if !r.Readiness.IsSettled() && len(r.Hazards) > 0 {
		a.Reason += " For review: " + r.Hazards[0].Message
	}
	a.Premises, a.Method, a.SliceKey = append(a.Premises, r.Premises...), r.Method, r.SliceKey
	p.describeRuns(a, i)
	if s := r.Spec; s != nil {
		// A table exists, so its next run is incremental and would keep the old layout.
		getsNewLayout := !n.Inlined() && s.Slices == nil && (len(n.Config.Sort) == 0 || s.Dist != n.Config.Dist)
		a.Settings, a.Rollout = s.Settings(), rollout(n, getsNewLayout)
	}
	switch {
	case !p.Graph.Project().Installed(n):
	case p.facts[i].isSliced():
		a.ProjectYAML = new(emit.ProjectYAML(n, emit.SlicedLines(r.Spec.Slices)...))
	default:
		a.ProjectYAML = new(emit.ProjectYAML(n, "+enabled: false"))
	}
}

var bases = map[basis]string{
	byRowCounts:   "going by the growth of its row count, which cannot show updates",
	byInputWrites: "going by the rows that are written to its inputs",
	byRehearsal:   "as a rehearsal measured",
}

func (p *planner) describeRuns(a *plan.Action, i int) {
	r, t := a.Incremental, p.facts[i].trend
	assume(a, "%.2f%% of rows change between builds, %s.", 100*t.changed, bases[t.basis])
	if r.Spec == nil {
		return
	}
	if p.facts[i].isSliced() {
		p.describeSlicedRuns(a, i)
	} else {
		assume(a, "Each run computes %.1f%% of the rows, with its %s of lookback, and scans the table for its newest row and for the keys to replace.",
			100*p.batchShare(i, r.Spec, expected), plural.Count(r.Spec.OverlapDays, "day"))
	}
	if len(r.Spec.AuditColumns) > 0 {
		assume(a, "%s will hold the value of each row's last write.", strings.Join(r.Spec.AuditColumns, " and "))
	}
	if len(r.Guards) > 0 {
		assume(a, "The dbt tests that the patch adds take %s a day.", lasting(p.guardSeconds(i, expected)))
	}
	if p.config.FullRefreshDays > 0 && p.facts[i].needsRefresh() {
		a.Refresh = new(refresh(p.nodes[i]))
		assume(a, "It is fully refreshed every %s, with: %s", plural.Measure(p.config.FullRefreshDays, "day"), *a.Refresh)
	}
}

func (p *planner) whyTooLittle(saved float64) string {
	if saved < 0 {
		return fmt.Sprintf("After the plan's other changes, it would cost %s a day more than it saves.", lasting(-saved))
	}
	return fmt.Sprintf("After the plan's other changes it would save %s a day, and a change must save %s to be worth making.", lasting(saved), lasting(p.config.MinSavedSeconds))
}

func (p *planner) reject(s step) plan.Action {
	a, f := p.describe(s), &p.facts[s.node]
	isView := a.Kind == plan.ViewToTable
	switch {
	case a.Incremental != nil && a.Incremental.Spec == nil:
		a.Reason = a.Incremental.Notes
	case p.fixed[s.node] && a.Seconds >= p.config.MinSavedSeconds:
		a.Reason = "A table beside it becomes a view, and the two changes were not priced together."
	case isView && p.Graph.OnlyRenames(a.ID):
		a.Reason = "It only renames columns, so a table would be a copy that saves nothing."
	case isView && f.usage.Work == nil:
		a.Reason = "No query or build in the log uses this view. Its score comes from other queries that scan the same tables."
	case isView && !s.state.isComputed:
		a.Reason = "Once the plan's other changes are made, nothing runs this view's SQL, so a table would save nothing."
	case !isView && !f.trend.known:
		a.Reason = fmt.Sprintf("Fewer than %d builds have a known row count, so its saving cannot be estimated.", minTrendBuilds)
	case !isView && f.trend.shrinks && !f.isSliced():
		a.Reason = "Its row count falls, and dbt's own incremental removes no rows."
	default:
		a.Reason = p.whyTooLittle(a.Seconds) + " " + p.figures(s)
	}
	if a.Incremental != nil {
		a.Incremental.Premises = []incremental.Premise{} // its hazards say the same
	}
	a.Premises, a.Settings = []incremental.Premise{}, []incremental.Setting{}
	a.Tags, a.TagToo = []string{}, []source.NodeID{}
	a.Template, a.ProjectYAML, a.Rollout, a.Refresh = nil, nil, nil, nil
	return a
}
