package acceptance_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// inUse makes fct incremental. In its code, «» stand around what only a run has, and THIS for its table.
func inUse(code, key, strategy string, compiledAsRun bool) *scene {
	template := strings.NewReplacer("«", "{% if is_incremental() %}", "»", "{% endif %}", "THIS", "{{ this }}").Replace(code)
	s := ruleScene(template, "")
	n := s.node("marts.fct")
	n.Materialized, n.Config.Strategy, n.Config.UniqueKey = source.AsIncremental, strategy, strings.Fields(key)
	if !compiledAsRun {
		code = withoutRunParts.ReplaceAllString(code, "")
	}
	n.SQL = sourceTag.ReplaceAllString(strings.NewReplacer("«", "", "»", "", "THIS", "dw.marts.fct").Replace(code), "dw.$1.$2")
	return s
}

var withoutRunParts = regexp.MustCompile(`(?s)«.*?»`)

func auditVerdict(a incremental.Audit) string {
	if a.Verdict == incremental.Sound {
		return "sound"
	}
	return fmt.Sprint(a.Verdict, " ", a.Hazards[0].Code)
}

const (
	events     = " from {{ source('raw', 'events') }} "
	orders     = " from {{ source('raw', 'orders') }} "
	lines      = " from {{ source('raw', 'lines') }} "
	newLoads   = "loaded_at >= (select max(loaded_at) from THIS)"
	newUpdates = "updated_at >= (select max(updated_at) from THIS)"
	byDay      = "select loaded_at::date as day, count(*) as n, max(loaded_at) as loaded_at" + events
)

func TestAuditVerdicts(t *testing.T) {
	for _, c := range []struct{ code, key, strategy, want string }{
		{"select *" + events + "«where " + newLoads + "»", "event_id", "", "sound"},
		{"select *" + events + "where 1=1 «and (select max(loaded_at) from THIS) - interval '2 hours' < loaded_at»", "event_id", "merge", "sound"},
		{"with «w as (select dateadd(day, -2, max(loaded_at)) as since from THIS),» e as (select *" + events + "«where loaded_at > (select since from w)») select * from e", "event_id", "", "sound"},
		{"select *" + events + "«where event_id not in (select event_id from THIS)»", "", "", "sound"},
		{"select *" + events + "as e «where " + newLoads + " and not exists (select 1 from THIS as t where t.event_id = e.event_id)»", "", "", "sound"},
		{"select *" + events + "«where loaded_at >= current_date - 30»", "event_id", "", "sound"},
		{"select *" + events, "event_id", "", "sound"},
		{"select order_id, updated_at" + orders + "«where " + newUpdates + "»", "order_id", "merge", "sound"},
		{byDay + "«where loaded_at >= (select max(day) - 1 from THIS)» group by 1", "day", "", "sound"},
		{byDay + "group by 1 «having max(loaded_at) >= (select max(loaded_at) from THIS)»", "day", "", "sound"},
		{"select order_id, sum(quantity) as q, max(updated_at) as updated_at" + lines + "«where order_id in (select order_id" + lines + "where " + newUpdates + ")» group by 1", "order_id", "merge", "sound"},
		{"select event_id, rank() over (partition by user_id order by amount) as place, loaded_at" + events + "«where user_id in (select user_id" + events + "where " + newLoads + ")»", "event_id", "", "sound"},
		{"select *" + " from {{ source('raw', 'versions') }} «where " + newLoads + "» qualify row_number() over (partition by order_id order by loaded_at desc) = 1", "order_id", "", "sound"},

		{"select *" + events + "«where " + newLoads + "»", "", "", "drifts append_overlap"},
		{"select *" + events, "", "", "drifts append_overlap"},
		{byDay + "«where " + newLoads + "» group by 1", "day", "", "drifts partial_batch"},
		{byDay + "«where loaded_at >= (select max(day) - interval '12 hours' from THIS)» group by 1", "day", "", "drifts partial_batch"},
		{byDay + "«where loaded_at::date > (select max(day) from THIS)» group by 1", "day", "", "drifts strict_cutoff"},
		{"select * from (select *, sum(amount) over (partition by user_id) as total" + events + ") as e «where " + newLoads + "»", "event_id", "", "drifts window"},
		{"select *" + orders + "«where updated_at > (select max(updated_at) from THIS)»", "", "", "drifts append_on_updates"},
		{"select *" + orders + "«where order_id not in (select order_id from THIS)»", "order_id", "", "drifts upstream_updates"},
		{"select *" + orders + "where status = 1 «and " + newUpdates + "»", "order_id", "", "drifts mutable_filter"},
		{"select l.line_id, o.status, l.updated_at" + lines + "as l join {{ source('raw', 'orders') }} as o using (order_id) «where l." + newUpdates + "»", "line_id", "", "drifts join"},
		{"select *, getdate() - event_at as age" + events + "«where " + newLoads + "»", "event_id", "", "drifts clock"},

		{"select *" + events + "«where loaded_at > (select max(loaded_at) from THIS)»", "event_id", "", "may_drift strict_cutoff"},
		{"select *" + events + "«where event_at >= (select max(event_at) from THIS) - 3»", "event_id", "", "may_drift event_time_filter"},
		{"select *" + events + "«where loaded_at >= current_date - 3»", "event_id", "", "may_drift clock_cutoff"},
		{"select *" + events + "«where " + newLoads + "»", "user_id", "", "may_drift key_not_unique"},
		{"select event_id, amount «* 2» as amount, loaded_at" + events + "«where " + newLoads + "»", "event_id", "", "may_drift branches_differ"},
		{"select *" + events + "«where user_id in (select user_id" + events + "where " + newLoads + " and amount > 0)»", "event_id", "", "may_drift join"},
		{"select *" + events + "«where loaded_at >= '2026-03-01'»", "event_id", "", "unknown unread_filter"},
		{"select *" + events + "«where " + newLoads + "»", "event_id", "my_own", "unknown unread_filter"},
	} {
		for _, asRun := range []bool{true, false} {
			same(t, fmt.Sprintf("%s, compiled as a run: %t", c.code, asRun), c.want, auditVerdict(inUse(c.code, c.key, c.strategy, asRun).report().Audits[0]))
		}
	}
}

func TestAnAuditGivesTheLine(t *testing.T) {
	code := "select event_id,\n  rank() over (partition by user_id order by amount) as place,\n  loaded_at\n" + events + "\n«\n-- new rows\nwhere " + newLoads + "\n»"
	for _, asRun := range []bool{true, false} {
		same(t, "line", 2, *inUse(code, "event_id", "", asRun).report().Audits[0].Hazards[0].Line)
	}
}

func TestAFilterInAMacroIsReadFromTheCompiledSQL(t *testing.T) {
	for asRun, want := range map[bool]string{true: "sound", false: "unknown unread_filter"} {
		s := inUse("select *"+events+"«where "+newLoads+"»", "event_id", "", asRun)
		n := s.node("marts.fct")
		n.Template = "select *" + events + "{{ only_new('loaded_at') }}"
		n.Macros = []source.Macro{{Name: "only_new", Code: "{% macro only_new(c) %}{% if is_incremental() %}where {{ c }} >= 1{% endif %}{% endmacro %}"}}
		same(t, "verdict", want, auditVerdict(s.report().Audits[0]))
	}
}

func TestMicrobatchIsAuditedWithoutCompiledSQL(t *testing.T) {
	for _, c := range []struct {
		code, eventTime string
		lookback        int
		want            string
	}{
		{"select *" + events, "loaded_at", 7, "sound"},
		{"select *" + events, "loaded_at", 1, "may_drift clock_cutoff"},
		{"select *" + events, "event_at", 7, "may_drift event_time_filter"},
		{"select *, sum(amount) over (partition by user_id) as total" + events, "loaded_at", 7, "drifts append_overlap"},
	} {
		s := inUse(c.code, "", "microbatch", false)
		n := s.node("marts.fct")
		n.SQL, n.Config.EventTime, n.Config.BatchSize, n.Config.BatchLookback = "", c.eventTime, "day", &c.lookback
		s.node("raw.events").Config.EventTime = c.eventTime
		same(t, fmt.Sprint(c), c.want, auditVerdict(s.report().Audits[0]))
	}
}

func TestARepairComesFirstAndHasAPatch(t *testing.T) {
	s := inUse("select *"+events+"\n«\nwhere "+newLoads+"\n»\n", "", "", true)
	s.source("raw.customers", 1e6, "customer_id region_id")
	s.totals(4, 100, totalsPlan)
	r := s.report()
	first := r.Plan.Actions[0]
	if first.Kind != plan.RepairIncremental || !first.MendsRows || first.Readiness != incremental.Review || first.Seconds >= r.Plan.Actions[1].Seconds {
		t.Fatalf("%+v", r.Plan.Actions)
	}
	n := s.node("marts.fct")
	files := fstest.MapFS{"dbt_project.yml": {}, n.Path: {Data: []byte(n.Template)}}
	diff := must(patch.Make(files, &s.DBT, r.Plan, patch.Options{Admit: []string{"fct"}, Only: []string{"fct"}})).Diff
	if !strings.Contains(diff, "-where loaded_at >= (select max(loaded_at) from {{ this }})") || !strings.Contains(diff, "unique_key=") {
		t.Error(diff)
	}
	n.Template, n.SQL, n.Config.UniqueKey = *first.Template, "", first.Incremental.Spec.Key
	same(t, "the repaired model", "sound", auditVerdict(s.report().Audits[0]))
}
