package inferred_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/inferred"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func ExampleNew() {
	sources, err := sourcetest.Warehouse{Models: []sourcetest.Model{
		{Name: "orders", Rows: 1e6},
		{Name: "revenue", Parents: []string{"orders"}, Materialized: source.AsTable, Rows: 1000, Work: time.Minute},
	}}.Sources()
	if err != nil {
		log.Fatal(err)
	}
	project, err := inferred.New(sources.QueryLog).Project(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range project.Nodes {
		fmt.Println(n.Name, n.Kind == source.Model, len(n.Parents))
	}
	// Unordered output:
	// orders false 0
	// revenue true 1
}
