package plan

import (
	"cmp"
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// shortLogDays is the coverage below which a weekly rhythm cannot have been seen.
const shortLogDays = 6

// minDoubt is the share of a view's time that may rest on doubtful steps without lowering confidence.
const minDoubt = 0.1

func (p *planner) action(kind Kind, i int, saving Saving) Action {
	a := Action{
		Kind: kind, Model: lineage.ModelOf(p.nodes[i]), Saving: saving, Readiness: incremental.Review, Confidence: materialization.High,
		RunsPerDay: p.runs[i], Settings: []incremental.Setting{}, Premises: []incremental.Premise{},
		Assumptions: []string{fmt.Sprintf("The workload stays as it was in the %.1f days covered.", p.Usage.ViewDays)},
	}
	if saving.Low <= 0 || p.Usage.Rates.Assumed || p.Usage.ViewDays < shortLogDays {
		a.Confidence = materialization.Medium
	}
	return a
}

func (a *Action) assume(format string, args ...any) {
	a.Assumptions = append(a.Assumptions, fmt.Sprintf(format, args...))
}

func (p *planner) describe(i int, saving Saving, state *node) Action {
	if state.view {
		return p.describeView(i, saving, state)
	}
	return p.describeTable(i, saving, state)
}

func (p *planner) describeView(i int, saving Saving, state *node) Action {
	n, a, u := p.nodes[i], p.action(ViewToTable, i, saving), p.Usage.Node(p.nodes[i].ID)
	work := cmp.Or(u.Work, &lineage.Work{})
	a.Readiness, a.Rollout = incremental.Ready, rollout(n, false)
	a.Reason = fmt.Sprintf("Computing it for its readers and downstream builds takes %.0f s a day. As a table, reading it would take %.0f s and building it %.0f s (%.1f builds a day).",
		state.in.at(state.unit), state.in.at(state.stored), state.changed.at(state.unit)+state.fixed, a.RunsPerDay)
	if work.Reads > 0 {
		a.StaleHours = new(24 / a.RunsPerDay)
		a.Reason += fmt.Sprintf(" Its %.0f direct reads a day would see data up to %.0f hours old.", work.Reads/p.Usage.ViewDays, *a.StaleHours)
	}
	a.assume("One computation takes %.1f s and gives %.0f rows.", work.Seconds, work.Rows)
	a.assume("A row takes %.3g µs to read and %.3g µs to write, as in the log's plain scans and copies.", p.Usage.Rates.Read.Mid*1e6, p.Usage.Rates.Write.Mid*1e6)
	a.assume("Readers' filters narrow a scan of the table as they now narrow scans of its inputs.")
	if work.Unconfirmed > 0 {
		a.assume("%.0f%% of its direct read time rests on scans alone, as the text was cut or absent.", 100*work.Unconfirmed/work.Direct.Mid)
		if a.Confidence = materialization.Medium; 2*work.Unconfirmed > work.Direct.Mid {
			a.Confidence = materialization.Low
		}
	}
	if work.Doubtful > minDoubt*work.Direct.Mid {
		a.assume("%.0f%% of its direct read time rests on steps that could be linked or timed in more than one way.", 100*work.Doubtful/work.Direct.Mid)
		if a.Confidence == materialization.High {
			a.Confidence = materialization.Medium
		}
	}
	p.checkStable(&a)
	a.checkPays()
	settings := []setting{{"materialized", string(source.AsTable)}}
	// A name in a reader's text is only a key if the catalog confirms the column.
	if columns := p.Graph.Columns(n); len(columns) > 0 {
		sort, dist := u.Layout(columns)
		settings = append(settings, a.layoutKey("sort", sort, len(n.Config.Sort) > 0)...)
		settings = append(settings, a.layoutKey("dist", dist, n.Config.Dist != "")...)
	}
	p.configure(&a, n, settings)
	return a
}

func (a *Action) layoutKey(name string, use lineage.ColumnUse, configured bool) []setting {
	switch {
	case configured || use.Name == "":
		return nil
	case use.Thin():
		a.assume("It gets no %s key: only %d statements argue for %s.", name, use.Statements, use.Name)
		return nil
	}
	return []setting{{name, redshiftquirks.QuoteNameIfNeeded(use.Name)}}
}

func (p *planner) describeTable(i int, saving Saving, state *node) Action {
	n, a, t := p.nodes[i], p.action(TableToIncremental, i, saving), p.trends[i]
	r := p.Configs[n.ID]
	a.Readiness, a.Template, a.Incremental = cmp.Or(r.Readiness, incremental.Review), r.Template, &r
	a.Reason = fmt.Sprintf("%.1f%% of each build is old rows. Its %.1f builds a day take %.0f s; incremental runs would take %.0f s.",
		100*max(1-t.changed, 0), a.RunsPerDay, state.in.at(state.unit), state.changed.at(state.unit)+state.fixed)
	if r.Readiness != incremental.Ready && len(r.Hazards) > 0 {
		a.Reason += " " + map[bool]string{true: "Blocked: ", false: "For review: "}[r.Readiness == incremental.Blocked] + r.Hazards[0].Message
	}
	a.Premises = append(a.Premises, r.Premises...)
	a.checkPays()
	if r.ComputesAll {
		a.assume("Each run still computes every row, as the filter stands above an aggregate or a join. It saves only the writing.")
	}
	if t.measured {
		a.assume("%.2f%% of rows change between builds, as a rehearsal measured.", 100*t.changed)
	} else {
		a.assume("%.2f%% of rows change between builds, by the trend of row counts, which cannot show updates.", 100*t.changed)
	}
	if p.config.FullRefreshDays > 0 {
		a.assume("It is fully refreshed every %g days.", p.config.FullRefreshDays)
	}
	if s := r.Spec; s != nil {
		a.assume("Each run also reads again %d days of rows, and scans the table for its newest row and for the keys to replace.", s.OverlapDays)
		// The table exists, so the next run is incremental and would keep the old layout.
		a.Settings, a.Rollout = s.Settings(), rollout(n, len(n.Config.Sort) == 0 || s.Dist != n.Config.Dist)
	}
	if p.Graph.Project().Installed(n) {
		a.ProjectYAML = new(projectYAML(n, "+enabled: false"))
	}
	return a
}

func (p *planner) reject(i int, saving Saving, state *node) Action {
	a, t := p.describe(i, saving, state), p.trends[i]
	var why string
	switch {
	case a.Readiness == incremental.Blocked:
		a.Reason = a.Incremental.Notes
	case state.view && p.Graph.OnlyRenames(a.ID):
		why = "It only renames columns, so a table would be a copy that saves nothing."
	case state.view && state.in.seconds == 0:
		why = "Statements scan the same tables, but once the plan is applied none computes this view."
		if p.Usage.Node(a.ID).Work == nil {
			why = "Statements scan the same tables, but none names this view or a view over it."
		}
	case !state.view && !t.known:
		why = fmt.Sprintf("Fewer than %d builds have a known row count, so its saving cannot be estimated.", minTrendBuilds)
	case t.shrinks:
		why = "Its row count falls, and no incremental strategy removes rows."
	default:
		a.Reason = fmt.Sprintf("Beside the plan it would save %.0f s a day, and %g are required. %s", saving.Seconds, p.config.MinSavedSeconds, a.Reason)
	}
	if a.Incremental != nil {
		a.Incremental.Premises = []incremental.Premise{} // its hazards say the same
	}
	a.Reason, a.Premises = cmp.Or(why, a.Reason), []incremental.Premise{}
	a.Template, a.ProjectYAML, a.Rollout, a.Settings = nil, nil, nil, []incremental.Setting{}
	return a
}
