package planner_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// Without Configs, only views are considered.
func ExampleChoose() {
	sources, err := sourcetest.Warehouse{Models: []sourcetest.Model{
		{Name: "orders", Rows: 200e6},
		{Name: "stg_orders", Parents: []string{"orders"}, ReadsPerDay: 50},
		{Name: "revenue", Parents: []string{"stg_orders"}, Rows: 1000, Work: time.Minute, ReadsPerDay: 40},
	}}.Sources()
	if err != nil {
		log.Fatal(err)
	}
	evidence, err := matadvisor.Load(context.Background(), sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	chosen, err := planner.Choose(context.Background(), planner.Input{Graph: evidence.Graph, Usage: evidence.Usage}, plan.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range chosen.Actions {
		fmt.Println(a.Name, a.Kind)
	}
	// Output: revenue view_to_table
}
