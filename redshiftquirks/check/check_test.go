package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

// fixture is a source, a view on it, a model on that, and the source's table.
type fixture struct {
	Input
	src, view, model source.Node
	table            source.Table
	use              lineage.RelationUsage
	builds           []lineage.Build
	columns          []lineage.ColumnUse
	phases           []lineage.Phase
	others           []source.Node
	tests            []source.Consumer
}

type change = func(*fixture)

func findings(t *testing.T, code source.Code, changes ...change) []Finding {
	node := func(name string, m source.Materialization, parents ...source.NodeID) source.Node {
		return source.Node{ID: source.NodeID(name), Name: name, Materialized: m, Parents: parents, Relation: source.ParseRelation("d.s." + name), SQL: "select a from s.x"}
	}
	f := &fixture{Input: Input{Config: DefaultConfig(), Usage: &lineage.Usage{ViewDays: 1, TableDays: 1}}, src: node("src", ""), view: node("view", "view", "src"), model: node("model", "table", "view")}
	f.src.Kind = source.Source
	f.table = source.Table{Relation: f.src.Relation, Rows: new(int64(5_000_001)), DistStyle: "EVEN", Columns: []source.Column{{Name: "day", Type: "date"}, {Name: "n", Type: "int"}}}
	for _, c := range changes {
		c(f)
	}
	var err error
	if f.Graph, err = lineage.NewGraph(&source.Project{Nodes: append([]source.Node{f.src, f.view, f.model}, f.others...), Tests: f.tests}, &source.Inventory{Tables: []source.Table{f.table}}); err != nil {
		t.Fatal(err)
	}
	f.Usage.Relations, f.Usage.Nodes = map[source.Relation]*lineage.RelationUsage{f.table.Relation: &f.use}, map[source.NodeID]*lineage.NodeUsage{"model": {Builds: f.builds, Columns: f.columns, Phases: f.phases, Work: &lineage.Work{Seconds: 9}}}
	findings, err := RunContext(t.Context(), f.Input)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(findings, func(found Finding) bool { return found.Code != code })
}

func goesStale(f *fixture) {
	f.Plan.Actions = []plan.Action{{Kind: plan.ViewToTable, Model: lineage.Model{ID: "view"}, StaleHours: new(24.0)}}
}

func audit(verdict incremental.Soundness) change {
	return func(f *fixture) {
		f.Audits = map[source.NodeID]incremental.Audit{"model": {Verdict: verdict, Hazards: []incremental.Hazard{{Message: "It skips rows.", Remedy: "Look back."}}}}
	}
}

func wasting(seconds float64) change {
	return func(f *fixture) {
		a := incremental.Audit{ComputesAll: true}
		a.WastedSeconds, a.RowsScanned, a.RowsWritten = &seconds, new(int64(900)), new(int64(1))
		f.Audits = map[source.NodeID]incremental.Audit{"model": a}
	}
}

func changeSaving(low, high float64) change {
	return func(f *fixture) {
		c := outcome.Change{Model: lineage.Model{ID: "model"}, To: source.AsTable}
		c.Seconds, c.Low, c.High = new((low+high)/2), &low, &high
		f.Outcomes.Changes = []outcome.Change{c}
	}
}

func TestEachRuleFiresAndSparesANearMiss(t *testing.T) {
	model := func(sql string) change { return func(f *fixture) { f.model.SQL = sql } }
	view := func(sql string) change { return func(f *fixture) { f.view.SQL = sql } }
	asIncremental := func(c change) change { return func(f *fixture) { f.model.Materialized = source.AsIncremental; c(f) } }
	unsorted := func(percent float64) change { return func(f *fixture) { f.table.Unsorted = &percent } }
	rebuilt := func(f *fixture) { f.table.Relation = f.model.Relation }
	lateBinding := func(f *fixture) { f.view.Config.LateBinding = true }
	const recursion = "with recursive r (a) as (select a from s.x union all select a from r) select a from r"
	cases := []struct {
		code         source.Code
		fire, spared change
	}{
		{"log_not_incremental", model("select * from sys_query_history"), asIncremental(func(*fixture) {})},
		{"materialization_policy", view("select size from svv_table_info"), view("select size from raw.svv_table_info")},
		{"materialization_policy", view("select 1 from pg_class, s.x"), func(f *fixture) {
			f.view.SQL, f.view.Parents = "select 1 from pg_class", nil
			f.model.Materialized = "view"
		}},
		{"materialization_policy", func(f *fixture) { view(recursion)(f); model("select a from s.view where a > 1")(f) }, model("select a from s.view")},
		{"materialization_policy", model(recursion), func(f *fixture) { f.view.Materialized = source.AsTable }},
		{"materialization_policy", model("select 1 from a" + strings.Repeat(", a", 101)), func(f *fixture) { f.Config.MaxJoins++ }},
		{"materialization_policy", func(f *fixture) {
			f.model.Materialized, f.columns = source.AsView, []lineage.ColumnUse{{Name: "day", Statements: 10}}
			f.Plan.Actions = []plan.Action{{Kind: plan.ViewToTable, Model: lineage.Model{ID: "model"}}}
		}, func(f *fixture) { f.Plan.Actions = nil }},
		{"provisioned_only_view", func(f *fixture) { f.Serverless = true; view("select 1 from stv_slices")(f) }, func(f *fixture) { f.Serverless = false }},
		{"uncast_oid", model("select c.oid from pg_class c"), model("select c.oid::bigint from pg_class c")},
		{"distinct_window", view("select count(distinct a) over () from t"), view("select count(distinct a), listagg(distinct a) within group (order by a) over () from t")},
		{"super_join", view("select 1 from s.t o, o.items i join s.p on i.id = p.id"), view("select 1 from s.t o, o.items i join s.p on i.id::int = p.id")},
		{"uncast_case", model("select case when a then 'x' else b || 'y' end as c from t"), model("select case when a then 'x' else b || 'y' end::varchar(99) as c from t")},
		{"failed_statements", func(f *fixture) { f.Usage.Failures = []lineage.Failure{{Code: "view_column_type", Count: 2}} }, func(f *fixture) { f.Config.Off = []source.Code{"failed_statements"} }},
		{"bound_view_on_source", func(*fixture) {}, lateBinding},
		{"bound_view_on_external", func(f *fixture) { f.table.Kind = source.ExternalTable }, lateBinding},
		{"repeated_json_parse", view("select " + strings.Repeat("json_extract_path_text(a, 'x'), ", 3) + "1 from t"), view("select json_parse(a), json_parse(a), json_parse(b) from t")},
		{"incremental_key_unproven", asIncremental(func(f *fixture) { f.model.Config.UniqueKey = []string{"id"} }), func(f *fixture) { f.Keys = map[source.NodeID]incremental.Key{"model": {Columns: []string{"id"}}} }},
		{"incremental_without_filter", asIncremental(func(f *fixture) { f.model.Unfiltered = true }), func(f *fixture) { f.model.Config.Strategy = "microbatch" }},
		{"incremental_mostly_refreshed", asIncremental(func(f *fixture) { f.builds = []lineage.Build{{}, {}, {}, {Batch: true}} }), func(f *fixture) { f.builds[0].Batch = true }},
		{"incremental_mostly_refreshed", asIncremental(func(f *fixture) { f.builds = []lineage.Build{{}, {}, {}, {}, {Start: time.Unix(9, 0), Batch: true}} }),
			func(f *fixture) {
				f.phases = []lineage.Phase{{As: source.AsTable}, {As: source.AsIncremental, First: time.Unix(8, 0)}}
			}},
		{"materialized_view_alternative", goesStale, view("select 1 from a left join b on true")},
		{"materialized_view_alternative", goesStale, view("select 1 from a; select 2")},
		{"append_alternative", asIncremental(func(f *fixture) { f.builds = []lineage.Build{{Batch: true, Rows: new(int64(5_000_001))}} }), func(f *fixture) { *f.builds[0].Rows-- }},
		{"missing_sort_key", func(f *fixture) { f.use.RowsIn, f.use.RowsOut = 100, 24 }, func(f *fixture) { f.use.RowsOut++ }},
		{"interleaved_sort_key", func(f *fixture) { f.table.SortKey = "INTERLEAVED(day)" }, func(f *fixture) { f.table.SortKey = "INTERLEAVED(n)" }},
		{"distribution_skew", func(f *fixture) { f.table.DistStyle, f.table.Skew = "KEY(n)", new(4.0) }, func(f *fixture) { f.table.Skew = new(3.99) }},
		{"date_distribution_key", func(f *fixture) { f.table.DistStyle = "KEY(day)" }, func(f *fixture) { f.table.DistStyle = "KEY(n)" }},
		{"large_table_all", func(f *fixture) { f.table.DistStyle = "ALL" }, func(f *fixture) { *f.table.Rows-- }},
		{"small_table_broadcast", func(f *fixture) { *f.table.Rows, f.use.Broadcasts = 100, 10 }, func(f *fixture) { f.use.Broadcasts-- }},
		{"advisor_recommendation", func(f *fixture) {
			f.Advisor = []source.AdvisorRow{{Relation: source.Relation{Database: "d"}, DDL: `ALTER TABLE "s"."model" ALTER DISTSTYLE KEY DISTKEY "n"`}}
		}, func(f *fixture) { f.Excluded = map[source.NodeID]bool{"model": true} }},
		{"vacuum_sort", unsorted(20.1), unsorted(20)},
		{"vacuum_sort", unsorted(34), rebuilt},
		{"deep_copy", unsorted(50.1), unsorted(50)},
		{"vacuum_delete", func(f *fixture) { f.table.StoredRows = new(int64(5_600_000)) }, func(f *fixture) { f.table.StoredRows = new(int64(5_500_000)) }},
		{"vacuum_reindex", func(f *fixture) {
			f.table.SortKey, f.table.SortSkew, f.table.InterleavedSkew = "INTERLEAVED", new(6.0), new(1.5)
		}, func(f *fixture) { f.table.InterleavedSkew = new(1.4) }},
		{"analyze", func(f *fixture) { f.table.StatsOff = new(22.5) }, rebuilt},
		{"small_inserts", func(f *fixture) { f.use.SmallInserts = 100 }, func(f *fixture) { f.use.SmallInserts-- }},
		{"incremental_drifts", audit(incremental.Drifts), audit(incremental.MayDrift)},
		{"incremental_may_drift", audit(incremental.MayDrift), audit(incremental.Sound)},
		{"incremental_scans_everything", wasting(5), wasting(4.9)},
		{"regression", func(f *fixture) {
			f.Regressions = []cost.Regression{{Model: lineage.Model{ID: "model"}, Cause: cost.SQLChanged}}
		},
			func(f *fixture) { f.Excluded = map[source.NodeID]bool{"model": true} }},
		{"change_lost", changeSaving(-30, -10), changeSaving(-30, 10)},
		{"final_order_by", model("select a from s.x order by a"), model("select a from s.x order by a limit 9")},
		{"unread_columns", func(f *fixture) {
			f.Usage.ViewDays, f.model.SQL = 7, "select a, md5(a) as digest from s.x"
			f.others = []source.Node{{ID: "child", Materialized: source.AsTable, Parents: []source.NodeID{"model"}, SQL: "select a from d.s.model"}}
		}, func(f *fixture) { f.others[0].SQL = "select * from d.s.model" }},
		{"test_proof_lapsed", func(f *fixture) {
			f.model.Template = "select {{ key() }} from s.x"
			proof := &source.TestProof{Code: map[source.NodeID]string{"model": emit.CodeDigest(f.model.Template)}}
			f.tests = []source.Consumer{{ID: "test", Check: &source.Check{Kind: source.Unique, FQN: []string{"t"}, Tested: "model", Column: "a", Proof: proof}}}
		}, model("select distinct a from s.x")},
		{"queue_waits", func(f *fixture) { f.Capacity.Queues = []capacity.Queue{{Seconds: 60, Waits: 60}} }, func(f *fixture) { f.Capacity.Queues[0].Waits++ }},
		{"lock_waits", func(f *fixture) { f.Capacity.LockWaits = []capacity.LockWait{{Seconds: 60}} }, func(f *fixture) { f.Capacity.LockWaits[0].Seconds-- }},
		{"spills", func(f *fixture) { f.Capacity.Spills = []capacity.Spill{{GB: 10}} }, func(f *fixture) { f.Capacity.Spills[0].GB-- }},
		{"concurrency_scaling", func(f *fixture) { f.Capacity.Scaling = &capacity.Scaling{Seconds: 3601, Users: []capacity.Share{{}}} }, func(f *fixture) { f.Capacity.Scaling.Seconds-- }},
		{"wakeups", func(f *fixture) { f.Capacity.Wakeups = []capacity.Wakeup{{WakesPerDay: 30, BilledSeconds: 1800}} }, func(f *fixture) { f.Capacity.Wakeups[0].BilledSeconds = 0 }},
	}
	tested := map[source.Code]bool{}
	for i, c := range cases {
		fired, spared := findings(t, c.code, c.fire), findings(t, c.code, c.fire, c.spared)
		if tested[c.code] = true; len(fired) == 0 || fired[0].Fix == "" || len(spared) > 0 {
			t.Errorf("case %d, %s: fired %v; the near miss gave %v", i, c.code, fired, spared)
		}
	}
	for _, rule := range DefaultConfig().Rules {
		if !tested[rule.Code] {
			t.Errorf("%s has no case", rule.Code)
		}
	}
}

func TestOneRowTakesTheSingular(t *testing.T) {
	scansOneRow := func(f *fixture) { *f.Audits["model"].RowsScanned = 1 }
	isIncremental := func(f *fixture) { f.model.Materialized = source.AsIncremental }
	for code, changes := range map[source.Code][]change{
		"small_table_broadcast":        {func(f *fixture) { *f.table.Rows, f.use.Broadcasts = 1, 10 }},
		"incremental_scans_everything": {isIncremental, wasting(1000), scansOneRow},
	} {
		found := findings(t, code, changes...)
		if len(found) != 1 || !strings.Contains(found[0].Message, " 1 row") || strings.Contains(found[0].Message, " 1 rows") {
			t.Errorf("%s: %v", code, found)
		}
	}
}

func ExampleRunContext() {
	graph, _ := lineage.NewGraph(&source.Project{Nodes: []source.Node{
		{ID: "model.ops.queries", Materialized: source.AsView, SQL: "select query_id from sys_query_history"},
	}}, nil)
	findings, _ := RunContext(context.Background(), Input{Graph: graph, Config: DefaultConfig()})
	for _, f := range findings {
		fmt.Println(f.Model, f.Code)
	}
	// Output: model.ops.queries log_not_incremental
}
