package prover

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

func table(seconds float64, megabytes int64, rows ...int64) Table {
	t := Table{
		Node: source.Node{ID: "m", Name: "m", SQL: "select * from t"}, Bytes: new(megabytes << 20), CoveredDays: float64(len(rows)), Key: incremental.Key{Columns: []string{"id"}},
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
		want  incremental.Tier
	}{
		{table(300, 2048, 1, 1, 1), incremental.Strong}, {table(299.9, 2048, 1, 1, 1), ""}, {table(300, 2047, 1, 1, 1), ""},
		{table(30, 5120, 1, 1, 1), incremental.Strong}, {table(29.9, 5120, 1, 1, 1), ""}, {table(30, 5119, 1, 1, 1), ""},
		{table(300, 2048, 1, 1), incremental.InsufficientHistory}, {table(300, 2048, 10, 20, 9), incremental.VerifyGrowth}, {table(300, 2048, 0, 0, 0), incremental.VerifyGrowth},
		{table(300, 2048, 900, 1, 1000), incremental.Strong}, {table(300, 2048, 899, 950, 1000), incremental.Good}, {table(300, 2048, 700, 950, 1000), incremental.Good},
		{table(300, 2048, 699, 950, 1000), incremental.Moderate}, {table(300, 2048, 500, 950, 1000), incremental.Moderate}, {table(300, 2048, 499, 950, 1000), incremental.LowROI},
	} {
		if got := append(Candidates([]Table{c.table}, incremental.DefaultConfig()), incremental.Candidate{})[0]; got.Tier != c.want || strings.Contains(got.Reason, "dipped") != (i == 9) {
			t.Errorf("case %d: %q: %s", i, got.Tier, got.Reason)
		}
	}
}

func TestATableAloneGetsAFormThatAssumesNothing(t *testing.T) {
	rehearsed := func(v incremental.Verdict) func(*Table) {
		return func(t *Table) {
			t.Rehearsal = &incremental.Rehearsal{Verdict: v, Spec: &incremental.Spec{Method: incremental.ByFingerprint}}
		}
	}
	sql := func(text string) func(*Table) { return func(t *Table) { t.Node.SQL = text } }
	for name, c := range map[string]struct {
		change func(*Table)
		want   string
	}{
		"named columns":       {sql("select id, loaded_at from t"), "ready [id]"},
		"unknown ones":        {sql("select * from t"), "ready []"},
		"a limit":             {sql("select id from t order by id limit 5"), "ready []"},
		"a rollup":            {sql("select id, sum(n) as n from t group by 1"), "ready [id]"},
		"deletes upstream":    {func(t *Table) { t.UpstreamDML.Deletes = 1 }, "ready []"},
		"no builds":           {func(t *Table) { t.Builds = nil }, "ready []"},
		"another writer":      {func(t *Table) { t.ExternalDML.Deletes = 1 }, "review []"},
		"an unread hook":      {func(t *Table) { t.Node.Config.Hooks = true }, "review []"},
		"a rehearsal":         {rehearsed(incremental.Same), "ready []"},
		"one that differs":    {rehearsed(incremental.Differs), "blocked"},
		"no SQL":              {sql(""), "review"},
		"a random value":      {sql("select id, random() as r from t"), "blocked"},
		"always full refresh": {func(t *Table) { t.Node.Config.AlwaysFullRefresh = true }, "blocked"},
	} {
		subject := table(1, 1, 1, 1, 1)
		c.change(&subject)
		r := Recommend(subject, incremental.DefaultConfig())
		got := string(r.Readiness)
		if r.SliceKey != nil {
			got += fmt.Sprint(" ", *r.SliceKey)
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s: %s", name, got, c.want, r.Notes)
		}
	}
}

func TestALargeTableDeletesAndInserts(t *testing.T) {
	for want, sizes := range map[incremental.Strategy][][2]int64{incremental.Merge: {{10_000_000, 10 << 30}}, incremental.DeleteInsert: {{10_000_001, 1}, {1, 10<<30 + 1}}} {
		for _, size := range sizes {
			if got := (&Table{Rows: &size[0], Bytes: &size[1]}).strategy(incremental.DefaultConfig()); got != want {
				t.Errorf("%v: %s", size, got)
			}
		}
	}
}

func TestAnExistingLayoutIsKeptAndATextKeyIsNoted(t *testing.T) {
	subject, s := table(1, 1, 1, 1, 1), &incremental.Spec{Filter: "loaded_at"}
	subject.Columns = append(subject.Columns, source.Column{Name: "country", Type: "character varying"})
	subject.Node.Config, subject.Sort, subject.Dist = source.ModelConfig{Sort: []string{"country", "id"}, Dist: "all"}, "loaded_at", "id"
	subject.define()
	subject.addLayout(s)
	if notes := subject.cursorNotes(s); len(notes) != 1 || notes[0].Code != "text_layout_key" || fmt.Sprint(s.Sort, s.Dist) != "[country id]all" {
		t.Errorf("%+v\n%+v", s, notes)
	}
}

func TestColumnRanking(t *testing.T) {
	var columns []source.Column
	for spec := range strings.FieldsSeq("x_key:int a_id:int seen:date id:text f_id:float8 created_at:date b_sk:int _synced_at:timestamptz d_key:date primary_key:text Modified_At:timestamp updated_at:text") {
		name, kind, _ := strings.Cut(spec, ":")
		columns = append(columns, source.Column{Name: name, Type: kind})
	}
	got := KeyCandidates(columns, incremental.DefaultConfig())
	for _, c := range FilterColumns(columns, incremental.DefaultConfig()) {
		got = append(got, c.Name)
	}
	if want := "primary_key b_sk id a_id x_key _synced_at Modified_At created_at seen d_key"; strings.Join(got, " ") != want {
		t.Error(got)
	}
}

func ExampleSpec_Template() {
	fmt.Print(incremental.Spec{Strategy: incremental.Merge, Key: []string{"order", "it's"}, Filter: "{{ at }}", OverlapDays: 3}.Template())
	// Output:
	// {{ config(
	//     materialized='incremental',
	//     incremental_strategy='merge',
	//     unique_key=['"order"', '"it\'s"' ~ ''],
	//     on_schema_change='append_new_columns'
	// ) }}
	// select * from (
	// <existing model SQL>
	// ) as src
	// {% if is_incremental() %}
	// where (src."{{ '{' }}{{ '{' }} at }}" >= (
	//     select coalesce(max(t."{{ '{' }}{{ '{' }} at }}"), '1900-01-01') from {{ this }} as t
	//     where t."{{ '{' }}{{ '{' }} at }}" <= (
	//         select max(t."{{ '{' }}{{ '{' }} at }}") from {{ this }} as t
	//         where t."{{ '{' }}{{ '{' }} at }}" <= (select getdate())
	//     ) - interval '3 days'
	// ) or src."{{ '{' }}{{ '{' }} at }}" is null)
	// {% endif %}
}

func ExampleRecommend() {
	r := Recommend(Table{
		Node:    source.Node{Name: "ranks", SQL: "select id, loaded_at,\nrank() over (partition by user_id order by amount) as n, user_id from orders"},
		Columns: []source.Column{{Name: "id", Type: "bigint"}, {Name: "loaded_at", Type: "timestamp"}},
		Key:     incremental.Key{Columns: []string{"id"}},
	}, incremental.DefaultConfig())
	fmt.Println(r.Readiness, *r.Method, *r.SliceKey)
	// Output: ready fingerprint [user_id]
}
