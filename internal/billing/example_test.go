package billing_test

import (
	"context"
	"fmt"
	"log"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/billing"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func ExampleModels() {
	sources, err := sourcetest.Warehouse{Models: []sourcetest.Model{
		{Name: "events", Rows: 200e6, NewRowsPerDay: 1e6, LoadsPerDay: 4},
		{Name: "copy", Parents: []string{"events"}, Materialized: source.AsTable, BuildsPerDay: 2, Tags: []string{"nightly"}},
	}}.Sources()
	if err != nil {
		log.Fatal(err)
	}
	evidence, err := matadvisor.Load(context.Background(), sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	rows := billing.Models(evidence.Graph, evidence.Usage, nil)
	fmt.Printf("%s is built %.0f times a day\n", rows[0].Name, rows[0].BuildsPerDay)
	fmt.Printf("the tag %s takes %.0f s a day\n", billing.RollUp(rows).Tags[0].Name, billing.RollUp(rows).Tags[0].Seconds())
	fmt.Println(len(billing.Regressions(evidence.Graph, evidence.Usage, nil, cost.DefaultThresholds())), "regressions")
	// Output:
	// copy is built 2 times a day
	// the tag nightly takes 141 s a day
	// 0 regressions
}
