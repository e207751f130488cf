package acceptance_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// tested declares a test, and logs its runs. From the day sparedOn, if the log has that, they read no rows.
func (s *scene) tested(model string, kind source.CheckKind, column string, aDay, sparedOn int, steps string) *source.Check {
	name := fmt.Sprintf("%s_%s_%s", kind, model, column)
	test := source.Consumer{ID: source.NodeID("test.shop." + name), Parents: []source.NodeID{modelID(model)}}
	test.Check = &source.Check{Kind: kind, Name: name, FQN: []string{"shop", name}, Tested: modelID(model), Column: column}
	s.DBT.Tests = append(s.DBT.Tests, test)
	for _, at := range s.times(aDay) {
		from, ran := "dw.marts."+model, steps
		if at.Sub(sceneStart) >= time.Duration(sparedOn)*oneDay {
			from, ran = "(select * from "+from+" "+redshiftquirks.SparedTest, "0.01 scan 0, return"
		}
		text := fmt.Sprintf("%s\nselect count(*) as failures from %s", redshiftquirks.Comment{NodeID: string(test.ID), Target: "prod"}, from)
		s.run(at.Add(10*time.Minute), "dbt", text, ran).Type = source.Select
	}
	return test.Check
}

const never = 1000

// testedTotals has a view that only its test of the GROUP BY key computes.
func testedTotals(sparedOn int) (*scene, *source.Check) {
	s := shopScene(14)
	n := s.model("region_totals", source.AsView, totalsSQL, "region_id amount", 0)
	n.Template = n.SQL
	s.build("region_totals", 4, "")
	return s, s.tested("region_totals", source.Unique, "region_id", 4, sparedOn, totalsPlan)
}

func TestATestThatTheSQLProvesIsSparedItsScan(t *testing.T) {
	s, _ := testedTotals(never)
	r := s.report()
	a := advice(r, "unique_region_totals_region_id", plan.SkipTest)
	same(t, "readiness", incremental.Ready, a.Readiness)
	within(t, "saving", 80, a.Seconds, 0.05)
	same(t, "why", "The SQL gives one row for each region_id.", a.Test.Why)

	files := fstest.MapFS{"dbt_project.yml": {Data: []byte("name: shop\ndata_tests:\n  +severity: error\n")}}
	diff := must(patch.Make(files, &s.DBT, r.Plan, patch.Options{})).Diff
	for _, want := range []string{"+  shop:\n+    unique_region_totals_region_id:\n+      # The SQL gives", "+++ b/macros/cheaper_tests.sql"} {
		if !strings.Contains(diff, want) {
			t.Errorf("the diff lacks %q:\n%s", want, diff)
		}
	}
	files["macros/own.sql"] = &fstest.MapFile{Data: []byte("{% macro get_where_subquery(relation) %}{% endmacro %}")}
	if refused := must(patch.Make(files, &s.DBT, r.Plan, patch.Options{})); refused.Diff != "" || len(refused.Skipped) != 1 {
		t.Errorf("beside the project's own hook: %+v", refused)
	}
}

func TestASparedTestHasAnOutcomeAndAPrice(t *testing.T) {
	before, _ := testedTotals(never)
	proof := advice(before.report(), "unique_region_totals_region_id", plan.SkipTest).Test.Proof
	after, check := testedTotals(7)
	check.Proof = &proof

	r := after.report()
	same(t, "actions", 0, len(r.Plan.Actions))
	same(t, "kind", plan.SkipTest, r.Outcomes.Changes[0].Kind)
	within(t, "realised", 80, *r.Outcomes.Seconds, 0.05)

	c := matadvisor.DefaultConfig()
	compared := must(matadvisor.Compare(must(matadvisor.Load(t.Context(), before.Sources(), c)), &after.DBT, c))
	same(t, "edit", outcome.TestSpared, compared.Models[0].Edit)
	within(t, "added", -80, *compared.Seconds, 0.05)
}

// chain has a staging table, and a costly fact of the same key over it. Both are tested as often as they are built.
func chain() *scene {
	s := newScene(14)
	s.source("raw.plays", 200e6, "play_id amount")
	s.load("raw.plays", 4, 10*time.Minute)
	s.model("staged", source.AsTable, "select play_id, md5(amount) as amount from [raw.plays]", "play_id amount", 200e6).Keys = proven("play_id")
	s.model("fct", source.AsTable, "select play_id, md5(amount) as amount from [marts.staged]", "play_id amount", 200e6).Keys = proven("play_id")
	s.build("staged", 4, "90 scan raw.plays ROWS, insert TARGET")
	s.build("fct", 4, "90 scan marts.staged ROWS, insert TARGET")
	s.every(4, "bi", "select max(amount) from marts.fct", "2 scan marts.fct 200M, aggregate 1")
	s.every(40, "bi", "select max(amount) from marts.staged", "2 scan marts.staged 200M, aggregate 1")
	s.tested("fct", source.Unique, "play_id", 4, never, "30 scan marts.fct 200M, aggregate 200M")
	return s
}

func TestAChainCostsLittleMoreThanItsFirstLink(t *testing.T) {
	r := chain().report()
	parent, child := advice(r, "staged", plan.TableToIncremental), advice(r, "fct", plan.TableToIncremental)
	config := child.Incremental.Spec.Slices
	same(t, "told", []string{"play_id"}, config.Inputs[0].Told)
	same(t, "tests", []source.NodeID{"test.shop.unique_fct_play_id"}, config.Tests)
	same(t, "readiness", []incremental.Readiness{incremental.Ready, incremental.Ready}, []incremental.Readiness{parent.Readiness, child.Readiness})
	if today := 4.0 * (90 + 90 + 30); r.Plan.Seconds < today/2 || r.Plan.Seconds > today {
		t.Errorf("the plan saves %.0f of %.0f s", r.Plan.Seconds, today)
	}
}

func TestATableThatStaysGetsItsReadersKeyForReview(t *testing.T) {
	s := shopScene(14)
	s.model("fct", source.AsTable, "select *, random() as draw from [raw.orders]", "order_id created_at", 50e6)
	s.build("fct", 1, "11 scan raw.orders ROWS, insert TARGET")
	s.every(24, "bi", "select count(*) from marts.fct where created_at > '2026-03-01'", "2 scan marts.fct 50M>1M, aggregate 1")
	a := advice(s.report(), "fct", plan.SetLayout)
	same(t, "action", []any{incremental.Review, 0.0, "sort='created_at'"}, []any{a.Readiness, a.Seconds, a.Settings[0].String()})
	within(t, "at most", 47, a.High, 0.05)
}
