package matadvisor_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
)

func sampleSources() source.Sources {
	sources := export.New(os.DirFS("examples/matadvisor/sample/export"), export.Options{}).Sources()
	sources.Manifest = dbt.New(os.DirFS("examples/matadvisor/sample/target"), "manifest.json.gz")
	return sources
}

func sampleEvidence() *matadvisor.Evidence {
	evidence, err := matadvisor.Load(context.Background(), sampleSources(), matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	return evidence
}

func ExampleAnalyze() {
	config := matadvisor.DefaultConfig()
	config.Plan.MaxStaleHours = 24 // the sample's log has no loads, so it cannot show how fresh a table would be
	report, err := matadvisor.Analyze(context.Background(), sampleSources(), config)
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range report.Plan.Actions[:3] {
		fmt.Println(a.Name, a.Kind, a.Readiness)
	}
	// Output:
	// rpt_daily_revenue view_to_table ready
	// int_lines_enriched view_to_table ready
	// int_events_parsed view_to_table ready
}

func ExampleLoad() {
	evidence, err := matadvisor.Load(context.Background(), sampleSources(), matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(evidence.Graph.Terminals("model.shop.rpt_daily_revenue"), len(evidence.Usage.Node("model.shop.fct_orders").Builds))
	// Output: [analytics.raw.order_lines analytics.raw.orders] 56
}

// One reading serves any number of configs.
func ExampleAdvise() {
	config := matadvisor.DefaultConfig()
	config.Plan.MinSavedSeconds = 600
	report, err := matadvisor.Advise(sampleEvidence(), config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Plan.Actions[1].Name, report.Plan.Actions[2].Kind)
	// Output: int_lines_enriched repair_incremental
}

func ExamplePrice() {
	priced, err := matadvisor.Price(sampleEvidence(), matadvisor.DefaultConfig(), "model.shop.stg_orders")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("it pays:", priced.Seconds > 0)
	// Output: it pays: false
}

func ExampleKeyCountsSQL() {
	sql, err := matadvisor.KeyCountsSQL(context.Background(), sampleEvidence(), matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(sql, "fct_payments"), strings.Contains(sql, "fct_orders"))
	// Output: true false
}

func ExampleRehearse() {
	live, err := redshift.Open(os.Getenv("MATADVISOR_DSN"), redshift.Options{})
	if err != nil {
		log.Fatal(err)
	}
	advice, err := matadvisor.Rehearse(context.Background(), live, sampleEvidence(), matadvisor.DefaultConfig(), "fct_orders")
	if live.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(advice.Rehearsal.Verdict, advice.Readiness)
}

func Example_history() {
	dir, err := os.MkdirTemp("", "history")
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		result, err := history.Open(dir).Collect(context.Background(), sampleSources(), history.Options{})
		fmt.Println(result.Added, err)
	}
	_ = os.RemoveAll(dir)
	// Output:
	// 11353 <nil>
	// 0 <nil>
}

func ExampleConfig_ReadSettings() {
	config := matadvisor.DefaultConfig()
	_, err := config.ReadSettings(strings.NewReader("price:\n  rpus: 0.375"))
	fmt.Println(err)
	// Output: line 2: unknown key "rpus": did you mean "rpu"?
}
