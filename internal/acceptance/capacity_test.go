package acceptance_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func onServerless(s source.Sources) *matadvisor.Report {
	c := matadvisor.DefaultConfig()
	c.Price.RPU, c.Capacity.BaseRPUs = 0.375, 8
	return must(matadvisor.Analyze(context.Background(), s, c))
}

func capacityFindings(r *matadvisor.Report) (found []string) {
	codes := []source.Code{"queue_waits", "lock_waits", "spills", "concurrency_scaling", "wakeups"}
	for _, f := range r.Findings {
		if slices.Contains(codes, f.Code) {
			found = append(found, f.Message+" "+f.Fix)
		}
	}
	return found
}

func TestAHealthCheckIsNamedWithItsCost(t *testing.T) {
	s := newScene(7)
	same(t, "findings of a quiet log", 0, len(capacityFindings(onServerless(s.Sources()))))
	s.every(288, "balancer", "select 1", "")
	found := capacityFindings(onServerless(s.Sources()))
	// 287 minutes a day of 8 RPUs, and the log is a little short of 7 days.
	if len(found) != 1 || !strings.Contains(found[0], "balancer") || !strings.Contains(found[0], "$430.") || !strings.Contains(found[0], "every 5 min") {
		t.Errorf("got %+v", found)
	}
	same(t, "findings where it may be a cluster", 0, len(capacityFindings(s.report())))
}

func waitingBehindDBT(queue string) *scene {
	s := shopScene(7)
	s.model("fct", source.AsTable, "select * from [raw.orders]", "id", 1e6)
	s.build("fct", 1, "600 scan raw.orders 1M, insert TARGET ROWS")
	for _, at := range s.times(1) {
		read := s.run(at, "looker", "select * from marts.fct", "2 scan marts.fct 1M, return")
		read.Queued = 10 * time.Minute
		read.Elapsed += read.Queued
		read.Segments[0].SpilledBytes = 20 << 30
	}
	for i := range s.Log {
		s.Log[i].ServiceClass = queue
	}
	return s
}

func TestOnlyAClusterGetsAdviceOnItsQueues(t *testing.T) {
	for queue, getsWLM := range map[string]bool{"Default queue": true, "": false} {
		found := capacityFindings(waitingBehindDBT(queue).report())[0]
		namesAll := strings.Contains(found, "looker") && strings.Contains(found, "behind dbt (dbt), above all on fct")
		if !namesAll || !strings.Contains(found, "Move the dbt run") {
			t.Errorf("%q: got %+v", queue, found)
		}
		same(t, "query_group", getsWLM, strings.Contains(found, "query_group"))
		same(t, "acceleration", getsWLM, strings.Contains(found, "short query acceleration"))
	}
}

func TestAHistoryKeepsWaitsAndSpills(t *testing.T) {
	s := waitingBehindDBT("Default queue")
	h := history.Open(t.TempDir())
	must(h.Collect(t.Context(), s.Sources(), history.Options{}))
	sources := s.Sources()
	sources.QueryLog = h
	want, got := s.report().Capacity, analyze(sources).Capacity
	same(t, "spills", 1, len(got.Spills))
	same(t, "GB", want.Spills[0].GB, got.Spills[0].GB)
	same(t, "waits", want.Queues[0].Seconds, got.Queues[0].Seconds)
}

func TestAnActionsEffectsAddUpToItsSaving(t *testing.T) {
	r := analyze(shop())
	for _, a := range r.Plan.Actions {
		sum := 0.0
		for _, e := range a.Effects {
			sum += e.BuildSeconds + e.ReadSeconds
		}
		within(t, a.Name, a.Seconds, sum, 0.01)
	}
	if reason := advice(r, "rpt_daily_revenue", plan.ViewToTable).Reason; !strings.Contains(reason, "later") {
		t.Errorf("a new table in a run of one thread does not say that it delays it: %s", reason)
	}
	same(t, "findings", 0, len(capacityFindings(r)))
	same(t, "lines on what is missing", 0, strings.Count(*r.Capacity.Missing, "\n"))
}

func TestThePlansCashIsWhatAChangedWarehouseStopsPaying(t *testing.T) {
	warehouse := func(revenue source.Materialization) source.Sources {
		return must(sourcetest.Warehouse{Models: []sourcetest.Model{
			{Name: "orders", Rows: 50e6, ReadsPerDay: 2},
			{Name: "copy", Parents: []string{"orders"}, Materialized: source.AsTable},
			{Name: "revenue", Parents: []string{"orders"}, Materialized: revenue, Rows: 1000, Work: 150 * time.Second, ReadsPerDay: 40},
		}}.Sources())
	}
	before, after := onServerless(warehouse(source.AsView)), onServerless(warehouse(source.AsTable))
	saved := before.Capacity.Cash.BilledSeconds - after.Capacity.Cash.BilledSeconds
	within(t, "cash", saved/3600*8*0.375, *before.Plan.CashUSD, 0.1)
	if saved < 3000 {
		t.Errorf("only %.0f s left the bill", saved)
	}
}
