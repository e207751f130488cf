package measure_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/measure"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func load(totals sourcetest.Model) *matadvisor.Evidence {
	totals.Name, totals.Parents, totals.Rows, totals.Work, totals.ReadsPerDay = "totals", []string{"events"}, 1e6, time.Minute, 20
	sources, err := sourcetest.Warehouse{Models: []sourcetest.Model{
		{Name: "events", Rows: 200e6, NewRowsPerDay: 1e6, LoadsPerDay: 4},
		totals,
	}}.Sources()
	if err != nil {
		log.Fatal(err)
	}
	evidence, err := matadvisor.Load(context.Background(), sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	return evidence
}

func ExampleMeasure() {
	evidence := load(sourcetest.Model{Was: source.AsView, Materialized: source.AsTable, ChangedOnDay: 7})
	for _, c := range measure.Measure(evidence.Graph, evidence.Usage).Changes {
		fmt.Printf("%s: %s on %s saves %.0f minutes a day\n", c.Name, c.Kind, c.ChangedAt.Format(time.DateOnly), *c.Seconds/60)
	}
	// Output: totals: view_to_table on 2026-01-08 saves 22 minutes a day
}

func ExampleCompare() {
	production := load(sourcetest.Model{Materialized: source.AsView})
	branch := load(sourcetest.Model{Materialized: source.AsTable}).Graph.Project()
	graph, err := lineage.NewGraph(measure.Rebase(branch, production.Graph.Project()), nil)
	if err != nil {
		log.Fatal(err)
	}
	c := measure.Compare(context.Background(), measure.Version{Graph: production.Graph}, measure.Version{Graph: graph}, production.Usage, plan.DefaultConfig())
	fmt.Printf("%s: %s adds %.0f minutes a day\n", c.Models[0].Name, c.Models[0].Edit, *c.Seconds/60)
	// Output: totals: materialization adds -22 minutes a day
}
