package acceptance_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/survey"
	"github.com/matadvisor/matadvisor/source"
)

var sourceTag = regexp.MustCompile(`\{\{ source\('(\w+)', '(\w+)'\) \}\}`)

// ruleScene has the sources that the manual's examples read, and the table fct with some code and proven key.
func ruleScene(code, key string) *scene {
	s := newScene(14)
	for _, table := range [][2]string{
		{"events", "event_id user_id amount event_at loaded_at"},
		{"calls", "call_id loaded_at"},
		{"versions", "order_id status updated_at loaded_at"},
		{"orders", "order_id status updated_at"},
		{"lines", "line_id order_id quantity updated_at"},
	} {
		s.source("raw."+table[0], 200e6, table[1])
		s.every(4, "loader", "copy raw."+table[0]+" from 's3://landing'", "1 scan 100k, insert raw."+table[0])
	}
	s.every(4, "loader", "update raw.orders set status = 2, updated_at = getdate()", "")
	s.node("raw.events").Keys = proven("event_id")
	s.node("raw.versions").Keys = append(proven("order_id", "updated_at"), proven("order_id", "loaded_at")...)
	n := s.model("fct", source.AsTable, sourceTag.ReplaceAllString(code, "[$1.$2]"), "", 200e6)
	n.Template = code
	if key != "" {
		n.Keys = proven(key)
	}
	s.build("fct", 8, "42 scan raw.events ROWS, insert TARGET")
	return s
}

func proven(columns ...string) []source.DeclaredKey {
	return []source.DeclaredKey{{Columns: columns, Tested: true, Proven: true}}
}

const (
	fromEvents   = " from {{ source('raw', 'events') }}"
	fromVersions = " from {{ source('raw', 'versions') }}"
	newestFirst  = " qualify row_number() over (partition by order_id order by updated_at desc) = 1"
)

// formOf writes a row's verdict, and how it finds changes by which key.
func formOf(r incremental.Recommendation) string {
	if r.Method == nil {
		return verdictOf(r)
	}
	return fmt.Sprint(verdictOf(r), " ", *r.Method, " ", *r.SliceKey)
}

func TestWhatACursorCannotKeepExactIsSliced(t *testing.T) {
	for code, want := range map[string]string{
		"select order_id, loaded_at from (select *" + fromVersions + " as v" + newestFirst + ") as x where status = 1":                                 "ready fingerprint [order_id]",
		"select order_id as id, updated_at as at, loaded_at" + fromVersions + " as v qualify row_number() over (partition by id order by at desc) = 1": "ready fingerprint [id]",
		"select user_id, count(*) as n, max(loaded_at) as loaded_at" + fromEvents + " group by 1 having count(*) < 5":                                  "ready fingerprint [user_id]",
		"select status, count(*) as n, max(updated_at) as updated_at from {{ source('raw', 'orders') }} group by 1":                                    "ready fingerprint [status]",
		"select nullif(user_id, 0) as user_id, max(loaded_at) as loaded_at" + fromEvents + " group by 1":                                               "ready fingerprint [user_id]",
		"select user_id, count(*) as n" + fromEvents + " group by 1":                                                                                   "ready fingerprint [user_id]",
		"select event_id, loaded_at, getdate() as as_of" + fromEvents:                                                                                  "blocked clock",
		"select event_id, loaded_at, getdate() - event_at as waited_time" + fromEvents:                                                                 "blocked clock",
	} {
		same(t, code, want, formOf(fctConfig(ruleScene(code, "").report())))
	}
}

func TestAnAuditColumnIsUsedForNothingElse(t *testing.T) {
	for child, want := range map[string]string{
		"select event_id, dbt_run_at from [marts.fct]":                        "ready",
		"select event_id from [marts.fct] where dbt_run_at > loaded_at":       "blocked clock",
		"select event_id, dbt_run_at as seen_at from [marts.fct]":             "blocked clock",
		"select max(dbt_run_at) as dbt_run_at from [marts.fct] group by true": "blocked clock",
	} {
		s := ruleScene("select event_id, loaded_at, getdate() as dbt_run_at"+fromEvents, "event_id")
		s.model("child", source.AsView, child, "", 0)
		same(t, child, want, verdictOf(fctConfig(s.report())))
	}
	for item, want := range map[string]string{
		"'{{ run_started_at }}'::timestamp as dbt_run_at":                      "ready",
		"cast('{{ run_started_at }}' as timestamp) as dbt_run_at":              "ready",
		"'{{ invocation_id }}' as invocation_id":                               "ready",
		"loaded_at - '{{ run_started_at }}'::timestamp as dbt_run_at":          "blocked jinja_clock",
		"'{{ run_started_at }}'::timestamp - loaded_at as dbt_run_at":          "blocked jinja_clock",
		"case when loaded_at > '{{ run_started_at }}' then 1 end as load_time": "blocked jinja_clock",
	} {
		s := ruleScene("select event_id, loaded_at, "+item+fromEvents, "event_id")
		n := s.node("marts.fct")
		n.SQL = regexp.MustCompile(`\{\{.*?\}\}`).ReplaceAllString(n.SQL, "2026-03-16 06:05:01")
		same(t, item, want, verdictOf(fctConfig(s.report())))
	}
}

func TestAnIncrementalParentIsNoCursorsInput(t *testing.T) {
	s := ruleScene("select 1", "event_id")
	parent := s.model("parent", source.AsIncremental, "select * from [raw.events] where loaded_at > (select max(loaded_at) from dw.marts.parent)", "event_id loaded_at", 200e6)
	fct := s.node("marts.fct")
	fct.SQL, fct.Template, fct.Parents = "select * from dw.marts.parent", "select * from {{ ref('parent') }}", []source.NodeID{parent.ID}
	same(t, "form", "ready fingerprint [event_id]", formOf(fctConfig(s.report())))
}

func TestAnInputThatTheCodeHidesGetsAFilterOnTheResult(t *testing.T) {
	for _, code := range []string{
		"select * from {{ events_of('raw') }}",
		"{% for _ in [1] %}select *" + fromEvents + "{% endfor %}",
		"{% set body %}select *" + fromEvents + "{% endset %}{{ body }}",
	} {
		s := candidate{}.scene()
		s.node("marts.fct").Template = code
		r := fctConfig(s.report())
		if r.Readiness != incremental.Ready || r.Spec.Inputs != nil || r.Hazards[0].Code != "hidden_ref" || !strings.Contains(*r.Template, incremental.ModelPlaceholder) {
			t.Errorf("%s: %s with %+v", code, r.Readiness, r.Hazards)
		}
	}
}

func TestAColumnThatIsQualifiedByItsRefKeepsItsTable(t *testing.T) {
	code := "select {{ source('raw', 'events') }}.event_id, loaded_at" + fromEvents + " where amount = 1 or amount = 2"
	s := ruleScene(code, "event_id")
	s.Catalog.Tables[len(s.Catalog.Tables)-1].Columns = []source.Column{{Name: "event_id", Type: "bigint"}, {Name: "loaded_at", Type: "timestamp"}}
	if r := fctConfig(s.report()); r.Readiness != incremental.Ready || r.Spec.Inputs != nil {
		t.Errorf("%s:\n%s", r.Readiness, *r.Template)
	}
}

func TestMeasuredLatenessDoesNotMakeABusinessTimeACursor(t *testing.T) {
	s := ruleScene("select event_id, event_at"+fromEvents, "event_id")
	e := s.evidence()
	cursor := incremental.Cursor{Relation: relation("raw.events"), Column: "event_at", LoadTime: "loaded_at"}
	probes := map[source.NodeID]survey.Probed{modelID("fct"): {
		Key: incremental.Key{Columns: []string{"event_id"}}, Cursors: []incremental.CursorCount{{Cursor: cursor, Rows: 200e6, LateSeconds: new(3600.0)}},
	}}
	probed := &survey.Survey{Graph: e.Graph, Usage: e.Usage, Probes: probes, Config: incremental.DefaultConfig()}
	same(t, "form", "ready fingerprint [event_id]", formOf(must(probed.Configs(t.Context(), probed.Tables()))[modelID("fct")]))
}

func TestMicrobatchIsOfferedWhereTheInputsDeclareAnEventTime(t *testing.T) {
	const daily = "select event_at::date as day, count(*) as n" + fromEvents + " group by 1"
	for eventTime, want := range map[string]bool{"event_at": true, "loaded_at": false, "": false} {
		s := ruleScene(daily, "")
		s.node("raw.events").Config.EventTime = eventTime
		offer := fctConfig(s.report()).Microbatch
		if (offer != nil) != want || want && !strings.Contains(offer.Template, "event_time='day',\n    batch_size='day',\n    lookback=3") {
			t.Errorf("with the event_time %q: %+v", eventTime, offer)
		}
	}
}
