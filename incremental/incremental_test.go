package incremental

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

func table(seconds float64, megabytes int64, rows ...int64) Table {
	t := Table{
		Node: source.Node{ID: "m", Name: "m", SQL: "select * from t"}, Bytes: new(megabytes << 20), CoveredDays: float64(len(rows)), Key: Key{Columns: []string{"id"}},
		Columns: []source.Column{{Name: "id", Type: "int"}, {Name: "loaded_at", Type: "timestamp", NotNull: true}},
	}
	for day, n := range rows {
		t.Builds = append(t.Builds, lineage.Build{Start: time.Unix(int64(day)*86400, 0), Elapsed: time.Duration(seconds * 1e9), Rows: &n})
	}
	return t
}

func TestListingAndTiers(t *testing.T) {
	for i, c := range []struct {
		table Table
		want  Tier
	}{
		{table(300, 2048, 1, 1, 1), Strong}, {table(299.9, 2048, 1, 1, 1), ""}, {table(300, 2047, 1, 1, 1), ""},
		{table(30, 5120, 1, 1, 1), Strong}, {table(29.9, 5120, 1, 1, 1), ""}, {table(30, 5119, 1, 1, 1), ""},
		{table(300, 2048, 1, 1), InsufficientHistory}, {table(300, 2048, 10, 20, 9), VerifyGrowth}, {table(300, 2048, 0, 0, 0), VerifyGrowth},
		{table(300, 2048, 900, 1, 1000), Strong}, {table(300, 2048, 899, 950, 1000), Good}, {table(300, 2048, 700, 950, 1000), Good},
		{table(300, 2048, 699, 950, 1000), Moderate}, {table(300, 2048, 500, 950, 1000), Moderate}, {table(300, 2048, 499, 950, 1000), LowROI},
	} {
		if got := append(Score([]Table{c.table}, DefaultConfig()), Candidate{})[0]; got.Tier != c.want || strings.Contains(got.Reason, "dipped") != (i == 9) {
			t.Errorf("case %d: %q: %s", i, got.Tier, got.Reason)
		}
	}
}

func TestStrategyAndReadiness(t *testing.T) {
	filter := func(name, kind string) func(*Table) {
		return func(t *Table) { t.Columns[1].Name, t.Columns[1].Type = name, kind }
	}
	over := func(view string) func(*Table) {
		return func(t *Table) {
			t.Definition = NewDefinition(&t.Node, NewDefinition(&source.Node{ID: "view", Materialized: source.AsView, SQL: view}))
		}
	}
	keyless := func(t *Table) { t.Key = Key{} }
	keyWith := func(part string) func(*Table) {
		return func(t *Table) {
			t.Columns = append(t.Columns, source.Column{Name: part, Type: "int"})
			t.Key.Columns = []string{"id", part}
		}
	}
	deletes := func(t *Table) { t.ExternalDML.Deletes = 1 }
	rehearsed := func(v Verdict) func(*Table) { return func(t *Table) { t.Rehearsal = &Rehearsal{Verdict: v} } }
	sql := func(text string) func(*Table) { return func(t *Table) { t.Node.SQL = text } }
	for i, c := range []struct {
		changes []func(*Table)
		want    string
	}{
		{nil, "merge ready"},
		{[]func(*Table){func(t *Table) { t.Rows = new(int64(10_000_000)); t.Bytes = new(int64(10 << 30)) }}, "merge ready"},
		{[]func(*Table){func(t *Table) { t.Rows = new(int64(10_000_001)) }}, "delete+insert ready"},
		{[]func(*Table){func(t *Table) { t.Bytes = new(int64(10<<30 + 1)) }}, "delete+insert ready"},
		{[]func(*Table){deletes}, "delete+insert review"},
		{[]func(*Table){deletes, filter("a", "int")}, "merge blocked"},
		{[]func(*Table){keyless}, "append review"},
		{[]func(*Table){keyWith("line_number")}, "merge ready"},
		{[]func(*Table){keyWith("country")}, "merge review"},
		{[]func(*Table){keyless, filter("updated_at", "timestamp")}, "append blocked"},
		{[]func(*Table){keyless, filter("day", "date")}, "append blocked day"},
		{[]func(*Table){filter("created_at", "timestamptz")}, "merge review"},
		{[]func(*Table){func(t *Table) { t.UpstreamDML.Deletes = 1 }}, "merge review"},
		{[]func(*Table){func(t *Table) { t.Builds = nil }}, "merge review"},
		{[]func(*Table){func(t *Table) { t.Node.Config.Hooks = true }}, "merge review"},
		{[]func(*Table){func(t *Table) { t.Columns[1].NotNull = false }}, "merge ready"},
		{[]func(*Table){keyless, rehearsed(Same)}, "append review"},
		{[]func(*Table){keyless, rehearsed(Inconclusive)}, "append review"},
		{[]func(*Table){rehearsed(Differs)}, "merge blocked"},
		{[]func(*Table){rehearsed(Same), func(t *Table) { t.Rehearsal.NullFilterRows = new(int64(1)) }}, "merge ready"},
		{[]func(*Table){keyless, rehearsed(Same), func(t *Table) { t.Rehearsal.NullFilterRows = new(int64(1)) }}, "append blocked"},
		{[]func(*Table){rehearsed(Same), func(t *Table) { t.Builds = t.Builds[:1] }}, "merge ready"},
		{[]func(*Table){rehearsed(Same), func(t *Table) { t.UpstreamDML.Deletes = 1 }}, "merge review"},
		{[]func(*Table){rehearsed(Same), func(t *Table) { t.Rehearsal.Spec = &Spec{Strategy: Merge, Filter: "loaded_at", OverlapDays: 14} }}, "merge review"},
		{[]func(*Table){rehearsed(Same), func(t *Table) {
			t.Columns = append(t.Columns, source.Column{Name: "created_at", Type: "timestamp"})
			t.Rehearsal.Spec = &Spec{Strategy: Merge, Filter: "created_at", OverlapDays: 3}
		}}, "merge review"},
		{[]func(*Table){func(t *Table) { t.Builds[1].Rows = new(int64(2)) }}, "merge review"},
		{[]func(*Table){rehearsed(Same), sql("select * from t limit 5")}, "merge blocked"},
		{[]func(*Table){rehearsed(Same), sql("")}, "merge review"},
		{[]func(*Table){rehearsed(Same), over("select * from t")}, "merge ready"},
		{[]func(*Table){rehearsed(Same), over("")}, "merge review"},
		{[]func(*Table){rehearsed(Same), over("select * from t" + strings.Repeat(" ", 2<<20))}, "merge review"},
		{[]func(*Table){sql("select id, date_trunc('month', at) as loaded_at, sum(n) from t group by 1, 2")}, "merge review month"},
	} {
		subject := table(1, 1, 1, 1, 1)
		for _, change := range c.changes {
			change(&subject)
		}
		r := Recommend(subject, DefaultConfig())
		got := fmt.Sprint(r.Strategy, " ", r.Readiness)
		if a := r.Alternative; a != nil && strings.Contains(a.Template, "date_trunc('"+a.Spec.Bucket+"', coalesce(") {
			got += " " + a.Spec.Bucket
		}
		if got != c.want {
			t.Errorf("case %d: %s, want %s: %s", i, got, c.want, r.Notes)
		}
	}
}

func TestAnExistingLayoutIsKeptAndATextKeyIsNoted(t *testing.T) {
	subject := table(1, 1, 1, 1, 1)
	subject.Columns = append(subject.Columns, source.Column{Name: "country", Type: "character varying"})
	subject.Node.Config, subject.Sort, subject.Dist = source.ModelConfig{Sort: []string{"country", "id"}, Dist: "all"}, "loaded_at", "id"
	r := Recommend(subject, DefaultConfig())
	if r.Readiness != Ready || len(r.Hazards) != 1 || r.Hazards[0].Code != "text_layout_key" || !strings.Contains(*r.Template, "sort=['country', 'id'],\n    dist='all'") {
		t.Errorf("%s\n%+v", *r.Template, r.Hazards)
	}
}

func TestColumnRanking(t *testing.T) {
	var columns []source.Column
	for spec := range strings.FieldsSeq("x_key:int a_id:int seen:date id:text f_id:float8 created_at:date b_sk:int _synced_at:timestamptz d_key:date primary_key:text Modified_At:timestamp updated_at:text") {
		name, kind, _ := strings.Cut(spec, ":")
		columns = append(columns, source.Column{Name: name, Type: kind})
	}
	got := KeyCandidates(columns, DefaultConfig())
	for _, c := range FilterColumns(columns, DefaultConfig()) {
		got = append(got, c.Name)
	}
	if want := "primary_key b_sk id a_id x_key _synced_at Modified_At created_at seen d_key"; strings.Join(got, " ") != want {
		t.Error(got)
	}
}

var hazardCases = map[string]string{
	`select 'rank() over ()' as "limit", t.current_date, at /* group by */ from t -- getdate()`: "",
	"select at, lag(n) over (partition by id order by at) from t":                               "window",
	"select at, rank() over (partition by at order by n) from t":                                "bucketed_aggregate",
	"select * from t qualify row_number() over (partition by id order by at desc) = 2":          "mutable_filter window",
	"select session_id, min(ts) as at from t group by 1":                                        "aggregate",
	"with d as (select ts::date as day, sum(n) from t group by 1) select day as at from d":      "bucketed_aggregate",
	"with d as (select at, max(ts) as ts from t group by 1) select ts as at from d":             "",
	"select distinct id, at from t":                                                             "",
	"select at, n / (select sum(n) from t) from t":                                              "aggregate join",
	"select top 5 at from t":                                                                 "limit",
	"select at from t minus select at from u":                                                "set_difference",
	"select at from t union all select ts from u":                                            "union",
	"select at from t where id not in (select id from u)":                                    "anti_join",
	"select t.at from t left join u on t.id = u.id where u.id is null":                       "anti_join join",
	"select a.at from t a join t b on a.parent = b.id":                                       "join self_join",
	"with recursive r (at) as (select at from t union all select at from r) select * from r": "recursive_cte",
	"select at, random(), current_user from t":                                               "current_user random",
	"select at from t where at > dateadd(day, -7, sysdate)":                                  "rolling_window",
	"select getdate() as at from t":                                                          "build_time_filter clock",
	"select at from t where not _fivetran_deleted":                                           "mutable_filter",
	"select at from t where (":                                                               "unreadable_sql",
}

func TestHazards(t *testing.T) {
	for sql, want := range hazardCases {
		view := &source.Node{ID: "v", Name: "v", Materialized: source.AsView, Relation: source.ParseRelation("d.s.v"), SQL: "\n" + sql}
		var codes []string
		for _, h := range NewDefinition(&source.Node{ID: "m", SQL: `select x.*, x.at as loaded_at from "d"."s"."v" as x`}, NewDefinition(view)).Hazards("loaded_at") {
			if codes = append(codes, string(h.Code)); h.Model != "v" || h.Line != nil && *h.Line != 2 || h.Remedy == "" {
				t.Errorf("%s: %+v", sql, h)
			}
		}
		if slices.Sort(codes); strings.Join(codes, " ") != want {
			t.Errorf("%s: %v, want %s", sql, codes, want)
		}
	}
	above := NewDefinition(&source.Node{ID: "t", Materialized: source.AsTable, SQL: "select at, rank() over () from u"})
	if got := NewDefinition(&source.Node{SQL: "select * from t"}, above).Hazards("at"); len(got) != 1 || got[0].Code != "upstream_rebuild" {
		t.Errorf("%+v", got)
	}
}

func FuzzHazards(f *testing.F) {
	for sql := range hazardCases {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, h := range NewDefinition(&source.Node{SQL: sql}).Hazards("at") {
			if h.Line != nil && *h.Line > 1+strings.Count(sql, "\n") {
				t.Errorf("%+v is past the end", h)
			}
		}
	})
}

func ExampleSpec_Template() {
	fmt.Print(Spec{Strategy: Merge, Key: []string{"order", "it's"}, Filter: "{{ at }}", OverlapDays: 3}.Template())
	// Output:
	// {{ config(
	//     materialized='incremental',
	//     incremental_strategy='merge',
	//     unique_key=['"order"', '"it\'s"'],
	//     on_schema_change='append_new_columns'
	// ) }}
	// select * from (
	// <existing model SQL>
	// ) as src
	// {% if is_incremental() %}
	// where (src."{{ '{' }}{{ '{' }} at }}" >= (
	//     select coalesce(max(t."{{ '{' }}{{ '{' }} at }}"), '1900-01-01') - interval '3 days' from {{ this }} as t
	//     where t."{{ '{' }}{{ '{' }} at }}" <= (select getdate())
	// ) or src."{{ '{' }}{{ '{' }} at }}" is null)
	// {% endif %}
}

func ExampleRecommend() {
	r := Recommend(Table{
		Node:    source.Node{Name: "ranks", SQL: "select id, loaded_at,\nrank() over (order by amount) as n from orders"},
		Columns: []source.Column{{Name: "id", Type: "bigint"}, {Name: "loaded_at", Type: "timestamp"}},
		Key:     Key{Columns: []string{"id"}},
	}, DefaultConfig())
	fmt.Println(r.Readiness, r.Hazards[0].Message)
	// Output: blocked In ranks, line 2, a window function lets new rows change old ones, and the result has no column that tells which old rows.
}
