package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// loadedTotals has region_totals, whose sources are loaded before each run.
func loadedTotals(days int) *scene {
	s := shopScene(days).totals(1, 96, totalsPlan)
	s.load("raw.orders", 1, time.Hour)
	return s
}

func TestAViewIsStoredOnlyWhereATableCanStandForIt(t *testing.T) {
	contract := func(amount string) func(*scene, *source.Node) {
		return func(_ *scene, n *source.Node) {
			n.Config.Contract, n.Columns = true, []source.Column{{Name: "amount", Type: amount}}
		}
	}
	for want, change := range map[string]func(*scene, *source.Node){
		"":                   contract("numeric(38, 2)"),
		"bare type numeric":  contract("numeric"),
		"bare type varchar":  contract("varchar"),
		"has constraints":    func(_ *scene, n *source.Node) { n.Config.Contract, n.Config.Constraints = true, true },
		"none of its column": func(_ *scene, n *source.Node) { n.Config.Sort = []string{"day"} },
		"sql_header":         func(_ *scene, n *source.Node) { n.Config.Header = true },
		"takes it for a":     func(_ *scene, n *source.Node) { n.Config.HookCode = []string{"comment on view {{ this }} is 'x'"} },
		"masking policy":     func(s *scene, _ *source.Node) { s.Catalog.Protected = []source.Relation{relation("raw.customers")} },
		"without ref()": func(s *scene, _ *source.Node) {
			s.model("plain", source.AsTable, "select * from marts.region_totals", "region_id amount", 1000)
		},
	} {
		s := loadedTotals(14)
		change(s, s.node("marts.region_totals"))
		a := advice(s.report(), "region_totals", plan.ViewToTable)
		if (a.Readiness == incremental.Ready) != (want == "") || !strings.Contains(a.Reason, want) {
			t.Errorf("want %q, got %s: %s", want, a.Readiness, a.Reason)
		}
	}
	same(t, "with one day of log", incremental.Review, advice(loadedTotals(1).report(), "region_totals", plan.ViewToTable).Readiness)
}

func TestTheAdviceSaysWhetherItCouldLookForPolicies(t *testing.T) {
	for _, shows := range []bool{true, false} {
		s := loadedTotals(14)
		s.Catalog.ShowsPolicies = shows
		admits := slices.ContainsFunc(advice(s.report(), "region_totals", plan.ViewToTable).Premises, func(p incremental.Premise) bool {
			return strings.Contains(*p.Evidence, "could not look")
		})
		same(t, "admits that it could not look", !shows, admits)
	}
}

func TestWhatDbtsIncrementalWouldBreakIsSliced(t *testing.T) {
	for name, change := range map[string]func(*source.Node){
		"a unit test":   func(n *source.Node) { n.HasUnitTests = true },
		"a foreign key": func(n *source.Node) { n.Config.Contract, n.Config.Constraints, n.Config.ForeignKey = true, true, true },
		"predicates":    func(n *source.Node) { n.Config.PartialMerge = true },
	} {
		s := candidate{}.scene()
		change(s.node("marts.fct"))
		same(t, name, "fingerprint", methodOf(fctConfig(s.report())))
		if r := fctConfig(s.report("incremental_built_in_only=true")); r.Readiness == incremental.Ready {
			t.Errorf("with %s and no macro it is ready", name)
		}
	}
}

func TestACTEThatOnlyHasTheNameOfAnEphemeral(t *testing.T) {
	s := candidate{sql: "with __dbt__cte__x as (select * from [raw.events]) select * from __dbt__cte__x"}.scene()
	same(t, "readiness", incremental.Ready, fctConfig(s.report()).Readiness)
}

func TestAFrozenInputIsAccepted(t *testing.T) {
	s := selecting("join [raw.voided] as v on v.id > e.id").scene()
	r := fctConfig(reportWith(t, s, "sources: {voided: {frozen: true}}"))
	if r.Readiness != incremental.Accepted || !strings.Contains(r.Notes, "can lag until the next full refresh") || strings.Contains(*r.Template, "Exact") {
		t.Errorf("%s: %s\n%s", r.Readiness, r.Notes, *r.Template)
	}
}

func TestAFailedTestOutranksOlderCounts(t *testing.T) {
	for age, want := range map[time.Duration][]string{oneDay: nil, -oneDay: {"parent_id"}} {
		s := candidate{}.scene()
		s.DBT.TestedAt = sceneStart
		s.node("marts.fct").Keys = []source.DeclaredKey{{Columns: []string{"id"}, Tested: true, Refuted: true}}
		s.KeyCounts = []source.KeyCount{{Relation: relation("marts.fct"), Columns: []string{"parent_id"}, Rows: 9, Distinct: 9, CountedOn: sceneStart.Add(-age)}}
		same(t, fmt.Sprint("a count that is older by ", age), want, fctConfig(s.report()).Columns)
	}
}

const oneDay = 24 * time.Hour

func TestAPatchLeavesOutWhatWasEditedSinceTheManifest(t *testing.T) {
	s := ruleScene("select 1", "event_id")
	staged := s.model("staged", source.AsView, "select * from [raw.events]", "event_id loaded_at", 0)
	staged.Template = "select *" + fromEvents
	fct := s.node("marts.fct")
	fct.SQL, fct.Template, fct.Parents = "select * from dw.marts.staged", "select * from {{ ref('staged') }}", []source.NodeID{staged.ID}
	r := s.report()
	for name, edited := range map[string][2]string{
		"nothing":    {fct.Template + " -- a comment", staged.Template},
		"its SQL":    {"select distinct * from {{ ref('staged') }}", staged.Template},
		"its config": {"{{ config(materialized='incremental') }}\n" + fct.Template, staged.Template},
		"its parent": {fct.Template, staged.Template + " limit 5"},
	} {
		files := fstest.MapFS{"dbt_project.yml": {}, fct.Path: {Data: []byte(edited[0])}, staged.Path: {Data: []byte(edited[1])}}
		p := must(patch.Make(files, &s.DBT, r.Plan, patch.Options{Only: []string{"fct"}}))
		same(t, name+" changed, and it is patched", name == "nothing", p.Diff != "" && p.Skipped == nil)
	}
}

func TestARepairDropsNoHistory(t *testing.T) {
	s := inUse("select *, getdate() as seen"+orders, "", "", true)
	repair := advice(s.report(), "fct", plan.RepairIncremental)
	same(t, "a repair with no patch", []any{plan.RepairIncremental, 0}, []any{repair.Kind, len(repair.Settings)})
	declared := reportWith(t, s, "models: {fct: {keeps_history: true}}")
	same(t, "declared", []any{incremental.SoundAsAccepted, plan.Kind("")}, []any{declared.Audits[0].Verdict, advice(declared, "fct", plan.RepairIncremental).Kind})
}

func TestATableInADatashareIsKept(t *testing.T) {
	for _, statement := range []string{"alter datashare partners add table marts.old_rates", "alter datashare partners add all tables in schema marts"} {
		s := forgotten()
		s.run(sceneStart.Add(oneDay), "admin", statement, "")
		same(t, statement, plan.Kind(""), advice(s.report(), "old_rates", plan.Retire).Kind)
	}
}

func TestAMaterializedViewIsSuggestedOnlyWhereRedshiftRefreshesItIncrementally(t *testing.T) {
	for sql, want := range map[string]bool{
		totalsSQL: true,
		strings.Replace(totalsSQL, "sum(", "median(", 1):                              false,
		strings.Replace(totalsSQL, "sum(", "listagg(", 1):                             false,
		strings.Replace(totalsSQL, "o.amount)", "f_net(o.amount))", 1):                false,
		strings.Replace(totalsSQL, "[raw.orders]", "(select * from [raw.orders])", 1): false,
		totalsSQL + " order by 1":                                                     false,
	} {
		s := loadedTotals(14)
		s.node("marts.region_totals").SQL = parentName.ReplaceAllString(sql, "dw.$1")
		same(t, sql, want, s.report().Has("materialized_view_alternative"))
	}
}
