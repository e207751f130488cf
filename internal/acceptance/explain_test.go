package acceptance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
)

func TestTheTextReportFitsAScreen(t *testing.T) {
	for _, project := range analysedProjects() {
		name, r := project.name, project.report
		var brief, detail strings.Builder
		check(t, r.WriteText(&brief))
		check(t, r.WriteDetail(&detail))
		lines := strings.Count(brief.String(), "\n")
		if lines > 45 || !strings.Contains(brief.String(), "matadvisor explain "+r.Plan.Actions[0].Name) {
			t.Errorf("%s has %d lines:\n%s", name, lines, &brief)
		}
		if !strings.Contains(detail.String(), "+++ b/"+r.Plan.Actions[0].Path) || !strings.Contains(detail.String(), "The plan says") {
			t.Errorf("%s in detail:\n%s", name, &detail)
		}
	}
}

func TestTextWithoutALogSaysThatNothingWasMeasured(t *testing.T) {
	r := analyze(source.Sources{Manifest: shop().Manifest})
	var text strings.Builder
	check(t, r.WriteDetail(&text))
	check(t, r.WriteMarkdown(&text))
	if got := text.String(); strings.Count(got, "nothing was measured, as") != 2 || strings.Contains(got, "Monitor") || r.Summary.IsMeasured {
		t.Error(got)
	}
}

func TestLikeWarningsAreSaidOnce(t *testing.T) {
	warnings := analyze(shop("pg_")).Warnings
	about := slices.DeleteFunc(warnings, func(w source.Warning) bool { return w.Code != source.MissingInput })
	if len(about) != 1 || !strings.HasPrefix(about[0].Message, "pg_class, pg_namespace, pg_rewrite and pg_depend are not in the export, so a source") {
		t.Errorf("got %+v", about)
	}
}

func TestTheSummaryIsThePlanForAMonth(t *testing.T) {
	r := onServerless(recording())
	within(t, "hours", r.Plan.Seconds*30/3600, r.Summary.All.Hours, 1e-9)
	within(t, "cash", *r.Plan.CashUSD*30, *r.Summary.All.CashUSD, 1e-9)
	within(t, "bill", r.Cost.TotalUSD/r.Coverage.CoveredDays*30, *r.Summary.BillUSD, 1e-9)
	if ready := r.Summary.Ready; ready.Actions == 0 || ready.Actions >= r.Summary.All.Actions {
		t.Errorf("ready: %+v", ready)
	}
}

func TestTheRecordingShowsEveryPartOfTheReport(t *testing.T) {
	r := onServerless(recording())
	for part, count := range map[string]int{
		"outcomes": len(r.Outcomes.Changes), "regressions": len(r.Regressions), "audits": len(r.Audits), "owners": len(r.Rollups.Owners) - 1,
		"runs": len(r.Capacity.CriticalPath), "queues": len(r.Capacity.Queues), "wake-ups": len(r.Capacity.Wakeups),
	} {
		if count <= 0 {
			t.Errorf("no %s", part)
		}
	}
	for _, f := range must(r.Explain("fct_api_calls")).From {
		if f.Seconds > 60 {
			t.Errorf("%.0f s a day of %s are still put down to full builds that have ended", f.Seconds, f.View)
		}
	}
	same(t, "a model that was just made incremental is called mostly refreshed", false, r.Has("incremental_mostly_refreshed"))
}

func TestAViewsFlowsHoldItsReadersAndItsChildren(t *testing.T) {
	s := shopScene(7)
	s.model("v", source.AsView, "select customer_id, sum(amount) as amount from [raw.orders] group by 1", "customer_id amount", 0)
	s.model("t", source.AsTable, "select * from [marts.v]", "customer_id amount", 1000)
	s.every(10, "bi", "select * from marts.v", "20 scan raw.orders 50M, aggregate 1k\n0.001 scan 1k, return")
	s.build("t", 2, "20 scan raw.orders 50M, aggregate 1k\n0.001 scan 1k, insert TARGET ROWS")
	r := s.report()
	view, table := must(r.Explain("v")), must(r.Explain("marts.t"))
	if len(view.To) != 2 || view.To[0].For != nil || len(table.From) != 1 {
		t.Fatalf("got %+v and %+v", view.To, table.From)
	}
	within(t, "for readers", 200, view.To[0].Seconds, 0.05)
	within(t, "for the table", 40, table.From[0].Seconds, 0.05)
}

func TestExplain(t *testing.T) {
	r := analyze(shop())
	for _, name := range []string{"fct_clicks", "FCT_CLICKS", "model.shop.fct_clicks", "prod_marts.fct_clicks", "models/marts/fct_clicks.sql"} {
		x := must(r.Explain(name))
		same(t, name, plan.TableToIncremental, x.Decision.Kind)
	}
	if _, err := r.Explain("fct_evnts"); err == nil || !strings.Contains(err.Error(), `did you mean "fct_events"`) {
		t.Errorf("got %v", err)
	}
	for _, m := range r.Models {
		x := must(r.Explain(string(m.ID)))
		var text, data bytes.Buffer
		var keys map[string]json.RawMessage
		check(t, x.WriteText(&text))
		check(t, x.WriteJSON(&data))
		check(t, json.Unmarshal(data.Bytes(), &keys))
		if !strings.Contains(text.String(), "THE PLAN SAYS") || keys["readers"] == nil || keys["build_seconds_per_day"] == nil || x.Decision.Reason == "" {
			t.Errorf("%s:\n%s", m.Name, &text)
		}
	}
}

func TestAModelThatIsSetAsideSaysSo(t *testing.T) {
	s := forgotten()
	same(t, "decision", plan.SetAside, must(s.report("exclude_models=old_rates").Explain("old_rates")).Decision.Decided)
	same(t, "otherwise", plan.ToConsider, must(s.report().Explain("old_rates")).Decision.Decided)
}

func TestTheJSONIsWhatTheStandardLibraryWrites(t *testing.T) {
	r := onServerless(recording())
	var got, want bytes.Buffer
	check(t, r.WriteJSON(&got))
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	check(t, encoder.Encode(r))
	same(t, "bytes", true, bytes.Equal(got.Bytes(), want.Bytes()))
}

func TestAReportThatIsReadBackGivesTheSamePages(t *testing.T) {
	r := onServerless(recording())
	var saved, want, got bytes.Buffer
	check(t, r.WriteJSON(&saved))
	again := must(matadvisor.ReadReport(&saved))
	check(t, errors.Join(r.WriteHTML(&want), r.WriteDetail(&want), again.WriteHTML(&got), again.WriteDetail(&got)))
	same(t, "bytes", true, bytes.Equal(got.Bytes(), want.Bytes()))
}

func ExampleReport_Explain() {
	sources := export.New(os.DirFS("examples/matadvisor/sample/export"), export.Options{}).Sources()
	sources.Manifest = dbt.New(os.DirFS("examples/matadvisor/sample/target"), "manifest.json.gz")
	report, err := matadvisor.Analyze(context.Background(), sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	page, err := report.Explain("rpt_daily_revenue")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Path, page.Decision.Decided, page.Decision.Kind)
	// Output: models/reports/rpt_daily_revenue.sql change view_to_table
}
