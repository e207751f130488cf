package acceptance_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func (s *scene) evidence() *matadvisor.Evidence {
	return must(matadvisor.Load(context.Background(), s.Sources(), matadvisor.DefaultConfig()))
}

// warning returns the message of a warning, or "".
func warning(r *matadvisor.Report, code source.Code) string {
	if i := slices.IndexFunc(r.Warnings, func(w source.Warning) bool { return w.Code == code }); i >= 0 {
		return r.Warnings[i].Message
	}
	return ""
}

// growing has fct, a large table with a proven key that is rebuilt 8 times a day.
func growing(columns string) *scene {
	s := newScene(14)
	s.source("raw.events", 200e6, columns)
	n := s.model("fct", source.AsTable, "select * from [raw.events]", columns, 200e6)
	s.KeyCounts = append(s.KeyCounts, source.KeyCount{Relation: n.Relation, Columns: []string{"event_id"}, Rows: 200e6, Distinct: 200e6})
	s.build("fct", 8, "42 scan raw.events ROWS, insert TARGET")
	return s
}

func TestWaitsAreNoWork(t *testing.T) {
	plain := growing("event_id loaded_at").report()
	for name, waits := range map[string][2]time.Duration{"queue": {30 * time.Second, 0}, "lock": {0, 30 * time.Second}} {
		s := growing("event_id loaded_at")
		for i := range s.Log {
			wait(&s.Log[i], waits[0], waits[1])
		}
		r := s.report()
		for _, kind := range []plan.Kind{plan.TableToIncremental, plan.TableToView} {
			same(t, name, advice(plain, "fct", kind).Seconds, advice(r, "fct", kind).Seconds)
		}
		near(t, name, 14*8*42, s.evidence().Usage.Node(modelID("fct")).Time.Seconds())
	}
	if advice(plain, "fct", plan.TableToIncremental).Seconds <= 0 {
		t.Error("fct has no saving to compare")
	}
}

func TestACursorOrPreparedStatementReadsWhatItWasGiven(t *testing.T) {
	for define, run := range map[string]string{
		`declare "SQL_CUR4" cursor with hold for `: `fetch forward 10000 in "SQL_CUR4";`,
		`prepare totals (int) as `:                 `execute totals (7)`,
	} {
		s := shopScene(14).totals(1, 0, "").view("peaks", strings.Replace(totalsSQL, "sum(", "max(", 1))
		for _, at := range s.times(48) {
			// One session uses the name again and again, and the other view has it in between.
			s.run(at, "bi", define+"select * from marts.peaks", "").Session = -1
			s.run(at.Add(time.Second), "bi", define+totalsRead, "").Session = -1
			s.run(at.Add(2*time.Second), "bi", run, totalsPlan).Session = -1
		}
		slices.Reverse(s.Log)
		r := s.report()
		near(t, define, totalsSaving, advice(r, "region_totals", plan.ViewToTable).Seconds)
		same(t, define, 0.0, advice(r, "peaks", plan.ViewToTable).Seconds)
	}
}

func TestUpkeepIsNoRead(t *testing.T) {
	for text, isRead := range map[string]bool{
		"padb_fetch_sample: select count(*) from old_rates": false,
		"ANALYZE marts.old_rates":                           false,
		"vacuum marts.old_rates":                            false,
		"select count(*) from old_rates":                    true,
	} {
		s := forgotten()
		s.every(1, "ops", text, "0.2 scan marts.old_rates 10M, aggregate 1")
		same(t, text, isRead, advice(s.report(), "old_rates", plan.Retire).Name == "")
	}
}

func TestACallIsNotCountedBesideItsStatements(t *testing.T) {
	s := shopScene(14).totals(1, 24, totalsPlan)
	before := s.evidence().Usage.Elapsed
	for _, at := range s.times(24) {
		s.run(at, "bi", "call ops.check_totals()", "").Elapsed = 21 * time.Second
	}
	same(t, "time of all statements", before, s.evidence().Usage.Elapsed)
}

// overView makes the source raw.orders a view, whose rows are scanned under another name.
func overView(scanned string, reads ...string) *scene {
	s := shopScene(14)
	s.Catalog.Tables[0] = source.Table{Relation: relation("raw.orders"), Kind: source.View, Columns: s.Catalog.Tables[0].Columns}
	for _, name := range reads {
		stored := relation(name)
		stored.Name = name[strings.Index(name, ".")+1:] // as pg_class spells it
		s.Catalog.Dependencies = append(s.Catalog.Dependencies, source.ViewDependency{View: relation("raw.orders"), Reads: stored})
	}
	return s.totals(1, 48, strings.Replace(totalsPlan, "raw.orders", scanned, 1))
}

func TestAMaterializedViewIsASourceLikeAnyTable(t *testing.T) {
	for scanned, stored := range map[string]string{
		"raw.mv_tbl__orders__0":         "raw.mv_tbl__orders__0",
		"storage.mv_tbl__orders__2":     "storage.mv_tbl__orders__2",
		"pg_internal.mv_tbl__orders__0": "raw.mv_tbl__orders__0",
	} {
		r := overView(scanned, stored).report()
		a := advice(r, "region_totals", plan.ViewToTable)
		near(t, scanned, totalsSaving, a.Seconds)
		same(t, scanned, materialization.High, a.Confidence)
		same(t, scanned, "", warning(r, source.OpaqueSource))
	}
}

func TestARefreshIsTheCostOfItsView(t *testing.T) {
	s := shopScene(14)
	s.model("stored", source.AsTable, "select * from [raw.orders]", "amount", 50e6)
	s.model("summary", source.AsMaterializedView, "select sum(amount) from [marts.stored]", "amount", 1)
	s.every(2, "ops", "refresh materialized view marts.summary", "5 scan marts.stored 50M, aggregate 1, insert marts.mv_tbl__summary__0")
	u := s.evidence().Usage
	near(t, "the view's time", 28*5, u.Node(modelID("summary")).Time.Seconds())
	same(t, "its input's time", time.Duration(0), u.Node(modelID("stored")).Time)
	same(t, "refreshes", int64(28), u.Relation(relation("marts.summary")).Refreshes)
}

func TestALateBindingSourceGetsTheUnexplainedScans(t *testing.T) {
	r := overView("landing.sales").report()
	a := advice(r, "region_totals", plan.ViewToTable)
	near(t, "saving", totalsSaving, a.Seconds)
	same(t, "confidence", materialization.Medium, a.Confidence)
	if message := warning(r, source.OpaqueSource); !strings.Contains(message, "raw.orders") {
		t.Errorf("the warning is %q", message)
	}
}

func TestAdvisorsRowCanAlterBothKeys(t *testing.T) {
	s := growing("event_id parent_id loaded_at")
	s.Catalog.Advisor = []source.AdvisorRow{{
		Relation: relation("marts.fct"), DDL: `ALTER TABLE "marts"."fct" ALTER DISTSTYLE KEY DISTKEY "parent_id", ALTER COMPOUND SORTKEY ("loaded_at");`,
	}}
	var fixes string
	for _, f := range s.report().Findings {
		if f.Code == "advisor_recommendation" {
			fixes += f.Fix
		}
	}
	if !strings.Contains(fixes, "parent_id") || !strings.Contains(fixes, "loaded_at") {
		t.Errorf("the fix is %q", fixes)
	}
}

func TestALogWithoutStepsSaysWhyItSavesNothing(t *testing.T) {
	s := shopScene(14).totals(1, 48, totalsPlan)
	same(t, "with steps", "", warning(s.report(), source.NoSteps))
	for i := range s.Log {
		s.Log[i].Segments = nil
	}
	if message := warning(s.report(), source.NoSteps); !strings.Contains(message, "672 statements") {
		t.Errorf("the warning is %q", message)
	}
}

func TestAdviseNamesAWindowThatWasNotLoaded(t *testing.T) {
	e := shopScene(14).evidence()
	for want, change := range map[string]func(*matadvisor.Config){
		"":                   func(*matadvisor.Config) {},
		"3 days for views":   func(c *matadvisor.Config) { c.Views.LookbackDays = 3 },
		"90 days for tables": func(c *matadvisor.Config) { c.Incremental.LookbackDays = 90 },
		"as of 2026-03-02":   func(c *matadvisor.Config) { c.AsOf = sceneStart },
	} {
		c := matadvisor.DefaultConfig()
		change(&c)
		got := warning(must(matadvisor.Advise(e, c)), source.OtherWindow)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestPriceTakesNamesAndLeavesBlockedChangesOut(t *testing.T) {
	s := growing("event_id amount")
	s.node("marts.fct").SQL += " where random() < 0.5"
	s.source("raw.orders", 50e6, "customer_id amount")
	s.source("raw.customers", 1e6, "customer_id region_id")
	s.totals(1, 48, totalsPlan)
	c := matadvisor.DefaultConfig()
	p := must(matadvisor.Price(s.evidence(), c, "fct", modelID("region_totals"), "region_totals"))
	same(t, "actions and rejected", []string{"region_totals", "fct"}, []string{p.Actions[0].Name, p.Rejected[0].Name})
	same(t, "total", p.Actions[0].Seconds, p.Seconds)

	s.model("twin", source.AsView, "select 1", "", 0).Name = "fct"
	if _, err := matadvisor.Price(s.evidence(), c, "fct"); err == nil || !strings.Contains(err.Error(), "model.shop.twin") {
		t.Errorf("a name of two models gives %v", err)
	}
}
