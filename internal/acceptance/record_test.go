package acceptance_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func within(t *testing.T, what string, want, got, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*math.Abs(want) {
		t.Errorf("%s: got %.1f, want %.1f", what, got, want)
	}
}

func rowOf(r *matadvisor.Report, name string) cost.Model {
	return r.Models[slices.IndexFunc(r.Models, func(m cost.Model) bool { return m.Name == name })]
}

func TestEveryModelHasARowAndTheRowsAddUp(t *testing.T) {
	r := analyze(shop())
	same(t, "rows", r.Coverage.Models, len(r.Models))
	var total, byDay, usd float64
	for _, m := range r.Models {
		total += m.Seconds()
		if m.Since != nil { // it is at today's rate
			byDay += m.Seconds()
			usd += r.Cost.Models[slices.IndexFunc(r.Cost.Models, func(billed cost.ModelCost) bool { return billed.Model == m.ID })].USD
			continue
		}
		usd += *m.USD * r.Coverage.CoveredDays
		for _, d := range m.Days {
			byDay += (d.BuildSeconds + d.ReadSeconds + d.TestSeconds) / r.Coverage.CoveredDays
		}
	}
	within(t, "days", total, byDay, 1e-9)
	within(t, "dollars", r.Cost.AttributedUSD, usd, 0.01)
	for name, rollups := range map[string][]cost.Rollup{"owners": r.Rollups.Owners, "groups": r.Rollups.Groups, "folders": r.Rollups.Folders, "packages": r.Rollups.Packages} {
		sum := 0.0
		for _, rollup := range rollups {
			sum += rollup.Seconds()
		}
		within(t, name, total, sum, 1e-9)
	}
	orders, revenue := rowOf(r, "fct_orders"), rowOf(r, "rpt_daily_revenue")
	if orders.BuildSeconds == 0 || orders.TestSeconds == 0 || revenue.BuildSeconds != 0 || revenue.Readers[0].Seconds == 0 {
		t.Errorf("%+v\n%+v", orders.Load, revenue.Load)
	}
	if len(r.Regressions)+len(r.Outcomes.Changes) > 0 {
		t.Errorf("a steady log has %+v and %+v", r.Regressions, r.Outcomes.Changes)
	}
}

// builds logs a table's builds for 14 days. Of each day a function gives their number, seconds, rows and SQL.
func builds(on func(day int) (runs int, seconds float64, rows int64, sql string)) *scene {
	s := shopScene(14)
	n := s.model("fct", source.AsTable, "select * from [raw.orders]", "order_id", 50e6)
	for day := range 14 {
		runs, seconds, rows, sql := on(day)
		for i := range runs {
			at := sceneStart.AddDate(0, 0, day).Add(time.Duration(1+i) * time.Hour)
			text := fmt.Sprintf("create table dw.marts.fct__dbt_tmp as (%s%s, '%s')", n.SQL, sql, at)
			s.run(at, "dbt", text, fmt.Sprintf("%g scan raw.orders %d, insert marts.fct__dbt_tmp", seconds, rows)).Type = source.CTAS
		}
	}
	return s
}

func TestAModelsRateIsTodays(t *testing.T) {
	row := rowOf(builds(func(day int) (int, float64, int64, string) {
		return 4, map[bool]float64{false: 10, true: 100}[day >= 10], 50e6, ""
	}).report(), "fct")
	within(t, "builds", 400, row.BuildSeconds, 0.01)
	same(t, "a step is no growth", nil, row.WeeklyGrowth)
}

func TestRegressionsHaveTheirDayAndCause(t *testing.T) {
	type build struct {
		runs    int
		seconds float64
		rows    int64
		sql     string
	}
	usual := build{2, 100, 1e6, ""}
	for name, c := range map[string]struct {
		odd  build
		days []int
		want string
	}{
		"new SQL":       {build{2, 300, 1e6, " where x"}, []int{9, 10, 11, 12, 13}, "2026-03-11 sql"},
		"more rows":     {build{2, 300, 3e6, ""}, []int{9, 10, 11, 12, 13}, "2026-03-11 data"},
		"more runs":     {build{6, 100, 1e6, ""}, []int{5, 6, 7, 8, 9, 10, 11, 12, 13}, "2026-03-07 schedule"},
		"merely slower": {build{2, 300, 1e6, ""}, []int{11, 12, 13}, "2026-03-13 other"},
		"one slow day":  {build{2, 900, 1e6, ""}, []int{12}, ""},
		"twice as slow": {build{2, 200, 1e6, ""}, []int{7, 8, 9, 10, 11, 12, 13}, "2026-03-09 other"},
		"mended since":  {build{2, 300, 1e6, ""}, []int{6, 7, 8, 9}, ""},
		"a little more": {build{2, 125, 1e6, ""}, []int{9, 10, 11, 12, 13}, ""},
	} {
		r := builds(func(day int) (int, float64, int64, string) {
			b := usual
			if slices.Contains(c.days, day) {
				b = c.odd
			}
			return b.runs, b.seconds * (1 + 0.05*float64(day%3)), b.rows, b.sql
		}).report()
		got := ""
		for _, found := range r.Regressions {
			got += fmt.Sprint(found.Began.Format(time.DateOnly), " ", found.Cause)
		}
		same(t, name, c.want, got)
		same(t, name+" as a finding", c.want != "", r.Has("regression"))
	}
}

// shopWith is a fixture whose view totals feeds a table and a dashboard. A function edits its three models.
func shopWith(edit func(events, totals, child *sourcetest.Model)) source.Sources {
	models := []sourcetest.Model{
		{Name: "events", Rows: 200e6, NewRowsPerDay: 1e6, LoadsPerDay: 4},
		{Name: "totals", Parents: []string{"events"}, Rows: 1e6, Work: time.Minute, ReadsPerDay: 20},
		{Name: "child", Parents: []string{"totals"}, Materialized: source.AsTable, BuildsPerDay: 2},
	}
	edit(&models[0], &models[1], &models[2])
	return must(sourcetest.Warehouse{Models: models}.Sources())
}

// secondsOnLastDay is the true cost of a fixture as it ends.
func secondsOnLastDay(r *matadvisor.Report) (seconds float64) {
	for _, m := range r.Models {
		if last := len(m.Days) - 1; last >= 0 && m.Days[last].Date == "2026-01-14" {
			seconds += m.Days[last].BuildSeconds + m.Days[last].ReadSeconds
		}
	}
	return seconds
}

const newRows = "loaded_at >= (select max(loaded_at) from {{ this }})"

func TestOutcomesEqualTheDifferenceBetweenTwoWorlds(t *testing.T) {
	copies := func(m *sourcetest.Model) {
		m.Rows, m.NewRowsPerDay, m.Work, m.BuildsPerDay, m.Key, m.Filter = 200e6, 8e6, 0, 4, []string{"id"}, newRows
	}
	for kind, edit := range map[string]func(m *sourcetest.Model){
		"view_to_table":        func(*sourcetest.Model) {},
		"table_to_view":        func(*sourcetest.Model) {},
		"table_to_incremental": copies,
		"incremental_to_table": copies,
	} {
		from, to, _ := strings.Cut(kind, "_to_")
		world := func(was, is string) *matadvisor.Report {
			return analyze(shopWith(func(events, totals, _ *sourcetest.Model) {
				events.NewRowsPerDay = 8e6
				edit(totals)
				totals.Was, totals.Materialized, totals.ChangedOnDay = source.Materialization(was), source.Materialization(is), 9
			}))
		}
		changed, unchanged := world(from, to), world("", from)
		if len(changed.Outcomes.Changes) != 1 || len(unchanged.Outcomes.Changes) != 0 {
			t.Fatalf("%s: %+v", kind, changed.Outcomes)
		}
		c, want := changed.Outcomes.Changes[0], secondsOnLastDay(unchanged)-secondsOnLastDay(changed)
		same(t, "the change", kind+" 2026-01-10", fmt.Sprint(c.Kind, " ", c.ChangedAt.Format(time.DateOnly)))
		within(t, kind, want, *changed.Outcomes.Seconds, 0.1)
		within(t, kind+" by parts", *c.Seconds, c.OfBuilds+c.OfReads+c.OfTests+c.OfChildren, 1e-9)
		same(t, kind+" lost", want < 0, changed.Has("change_lost"))
		same(t, kind+" regressed", false, slices.ContainsFunc(changed.Regressions, func(r cost.Regression) bool { return r.Name == "totals" }))
	}
}

func TestAnOutcomeAllowsForTrafficAndCountsNothingTwice(t *testing.T) {
	s := shopWith(func(_, totals, child *sourcetest.Model) {
		totals.Was, totals.Materialized, totals.ChangedOnDay = source.AsView, source.AsTable, 9
		child.Was, child.ChangedOnDay, child.ReadsPerDay = source.AsView, 9, 5
	})
	steady := analyze(s)
	same(t, "changes", 2, len(steady.Outcomes.Changes))
	within(t, "total", *steady.Outcomes.Seconds, *steady.Outcomes.Changes[0].Seconds+*steady.Outcomes.Changes[1].Seconds, 1e-9)
	const oneRead = 70 // a minute of work and a scan
	within(t, "25 reads less one build", 24*oneRead, *steady.Outcomes.Seconds, 0.05)

	memory := s.QueryLog.(*source.Memory)
	for _, st := range slices.Clone(memory.Log) {
		if st.Type == source.Select && st.Start.Day() >= 10 {
			st.QueryID += 1e6
			memory.Log = append(memory.Log, st)
		}
	}
	within(t, "twice the reads", 49*oneRead, *analyze(s).Outcomes.Seconds, 0.05)
}

func TestAChangeOfThisMorningIsNotMeasuredYet(t *testing.T) {
	s := shopWith(func(_, totals, _ *sourcetest.Model) {
		totals.Was, totals.Materialized, totals.ChangedOnDay = source.AsView, source.AsTable, 13
	})
	o := analyze(s).Outcomes
	if len(o.Changes) != 1 || o.Changes[0].Seconds != nil || o.Seconds != nil {
		t.Errorf("%+v", o)
	}
}

func TestASavedReportGivesThePredictionAndTellsWhyAdviceIsGone(t *testing.T) {
	asView := func(events, _, _ *sourcetest.Model) { events.LoadsPerDay = 0 }
	c := matadvisor.DefaultConfig()
	c.AsOf = time.Date(2026, 1, 8, 0, 0, 0, 0, time.UTC)
	earlier := must(matadvisor.Analyze(t.Context(), shopWith(asView), c))
	h := history.Open(t.TempDir())
	must(h.Collect(t.Context(), shopWith(asView), history.Options{}))
	check(t, h.SaveReport(t.Context(), earlier.AsOf, asJSON(earlier)))
	fate := func(r *matadvisor.Report) string {
		check(t, r.Recall(h, r.AsOf))
		has := func(list []outcome.Advice) bool {
			return slices.ContainsFunc(list, func(a outcome.Advice) bool { return a.Kind != "" && a.Relation.Name == "totals" })
		}
		return fmt.Sprint(has(r.Changes.Applied), has(r.Changes.Dismissed), has(r.Changes.NoLongerPays))
	}
	stored := shopWith(func(_, totals, _ *sourcetest.Model) {
		totals.Was, totals.Materialized, totals.ChangedOnDay = source.AsView, source.AsTable, 9
	})
	same(t, "applied", "true false false", fate(analyze(stored)))
	same(t, "unread", "false false true", fate(analyze(shopWith(func(events, totals, child *sourcetest.Model) {
		events.LoadsPerDay, totals.ReadsPerDay, child.BuildsPerDay = 0, 0, 1
	}))))
	c = matadvisor.DefaultConfig()
	must(c.ReadSettings(strings.NewReader("models: {totals: {dismiss: must be live}}")))
	same(t, "dismissed", "false true false", fate(must(matadvisor.Analyze(t.Context(), shopWith(asView), c))))

	// A later report that was saved without the prediction does not hide it.
	check(t, h.SaveReport(t.Context(), earlier.AsOf.AddDate(0, 0, 5), asJSON(analyze(stored))))
	r := analyze(stored)
	check(t, r.Recall(h, r.AsOf))
	same(t, "prediction", &earlier.Plan.Actions[0].Seconds, r.Outcomes.Changes[0].Predicted)
}

func TestRunsThatScanEverythingAreNamed(t *testing.T) {
	for _, scansAll := range []bool{true, false} {
		r := analyze(shopWith(func(_, totals, _ *sourcetest.Model) {
			*totals = sourcetest.Model{
				Name: "totals", Parents: []string{"events"}, Materialized: source.AsIncremental, NewRowsPerDay: 400e3, BuildsPerDay: 4,
				Key: []string{"id"}, Filter: newRows, ScansEverything: scansAll,
			}
		}))
		a := r.Audits[0]
		same(t, "verdict", "sound", auditVerdict(a))
		same(t, "scans everything", []bool{scansAll, scansAll}, []bool{*a.ScansEverything, r.Has("incremental_scans_everything")})
		if scansAll {
			within(t, "four scans of ten seconds", 42, *a.WastedSeconds, 0.05)
		}
	}
}

func TestFixturesShowUpdatesAndDeletes(t *testing.T) {
	for want, edit := range map[string]func(*sourcetest.Model){
		"sound":                   func(m *sourcetest.Model) { m.UpdatesPerDay = 100 },
		"drifts upstream_updates": func(m *sourcetest.Model) { m.UpdatesPerDay, m.Sets = 100, []string{"amount"} },
		"drifts upstream_deletes": func(m *sourcetest.Model) { m.DeletesPerDay = 100 },
	} {
		r := analyze(shopWith(func(events, totals, _ *sourcetest.Model) {
			edit(events)
			*totals = sourcetest.Model{Name: "totals", Parents: []string{"events"}, Materialized: source.AsIncremental, Key: []string{"id"}, Filter: newRows}
		}))
		same(t, "verdict", want, auditVerdict(r.Audits[0]))
	}
}

// onBranch returns a fixture's project as dbt would compile it for another schema.
func onBranch(t *testing.T, s source.Sources) *source.Project {
	p := must(s.Manifest.Project(t.Context()))
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if n.Kind == source.Model {
			n.Relation.Schema = "ci_42"
		}
		for _, name := range []string{"totals", "child"} {
			n.SQL = strings.ReplaceAll(n.SQL, `"main"."`+name, `"ci_42"."`+name)
		}
	}
	return p
}

func TestCompareAgreesWithTheBranchsOwnLog(t *testing.T) {
	copying := func(m source.Materialization) func(*sourcetest.Model) {
		return func(totals *sourcetest.Model) {
			*totals = sourcetest.Model{Name: "totals", Parents: []string{"events"}, Materialized: m, NewRowsPerDay: 1e6, BuildsPerDay: 4, Key: []string{"id"}}
			if m == source.AsIncremental {
				totals.Filter = newRows
			}
		}
	}
	as := func(m source.Materialization) func(*sourcetest.Model) {
		return func(totals *sourcetest.Model) { totals.Materialized = m }
	}
	for name, c := range map[string][2]func(*sourcetest.Model){
		"view to table":        {as(source.AsView), as(source.AsTable)},
		"table to view":        {as(source.AsTable), as(source.AsView)},
		"table to incremental": {copying(source.AsTable), copying(source.AsIncremental)},
		"incremental to table": {copying(source.AsIncremental), copying(source.AsTable)},
	} {
		world := func(i int) source.Sources {
			return shopWith(func(_, totals, child *sourcetest.Model) { c[i](totals); child.BuildsPerDay = 1 })
		}
		production := must(matadvisor.Load(t.Context(), world(0), matadvisor.DefaultConfig()))
		got := must(matadvisor.Compare(production, onBranch(t, world(1)), matadvisor.DefaultConfig()))
		if len(got.Models) != 1 || got.Unpriced > 0 {
			t.Fatalf("%s: %+v", name, got.Models)
		}
		within(t, name, secondsOnLastDay(analyze(world(1)))-secondsOnLastDay(analyze(world(0))), *got.Seconds, 0.3)
	}
}

func TestCompareOfNewRemovedAndRewrittenModels(t *testing.T) {
	plain := func(*sourcetest.Model, *sourcetest.Model, *sourcetest.Model) {}
	production := must(matadvisor.Load(t.Context(), shopWith(plain), matadvisor.DefaultConfig()))
	branch := onBranch(t, shopWith(func(_, totals, child *sourcetest.Model) {
		totals.SQL = `select id, amount, loaded_at from "dw"."main"."events" where amount > 0`
		child.Name, child.Parents = "<b>@twin", []string{"events"}
	}))
	got := must(matadvisor.Compare(production, branch, matadvisor.DefaultConfig()))
	signs := map[string]string{}
	for _, d := range got.Models {
		signs[d.Name] = string(d.Edit)
		if d.Seconds != nil {
			signs[d.Name] += fmt.Sprint(" adds: ", *d.Seconds > 0)
		}
	}
	same(t, "models", map[string]string{"totals": "sql", "child": "removed adds: false", "<b>@twin": "new adds: true"}, signs)
	var comment bytes.Buffer
	check(t, got.WriteMarkdown(&comment))
	if text := comment.String(); strings.ContainsAny(text, "<@") || !strings.Contains(text, "Not priced") {
		t.Error(text)
	}
}

func TestCompareGivesHazardsFromManifestsAlone(t *testing.T) {
	version := func(totalsSQL string) source.Sources {
		s := shopWith(func(_, totals, child *sourcetest.Model) {
			totals.SQL, totals.Work = totalsSQL+` from "dw"."main"."events"`, 0
			child.Materialized, child.Key, child.Filter = source.AsIncremental, []string{"id"}, newRows
		})
		return source.Sources{Manifest: s.Manifest}
	}
	production := must(matadvisor.Load(t.Context(), version("select id, amount, loaded_at"), matadvisor.DefaultConfig()))
	got := must(matadvisor.Compare(production, onBranch(t, version("select id, sum(amount) over () as amount, loaded_at")), matadvisor.DefaultConfig()))
	if got.Seconds != nil || !got.Has("window") || !got.Has("incremental_drifts") || got.Has("writes_unseen") {
		t.Errorf("%+v", got)
	}
}
