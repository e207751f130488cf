package lineage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// layers is a source, a view, an ephemeral, a table, and a view on that.
func layers() *lineage.Graph {
	node := func(name string, m source.Materialization, parent source.NodeID, sql string) source.Node {
		return source.Node{ID: source.NodeID(name), Name: name, Materialized: m, Parents: []source.NodeID{parent}, Relation: source.ParseRelation("dw.main." + name), SQL: sql}
	}
	orders := source.Table{Relation: source.ParseRelation("dw.raw.orders"), Columns: []source.Column{{Name: "id"}, {Name: "cents"}, {Name: "created_at"}}}
	const priced = "select id as order_id, cents / 100.0 as amount, created_at as updated_at from dw.main.stg_orders"
	graph, err := lineage.NewGraph(&source.Project{Nodes: []source.Node{
		{ID: "orders", Kind: source.Source, Relation: orders.Relation},
		node("stg_orders", source.AsView, "orders", "with source as (select * from dw.raw.orders) select * from source"),
		node("int_priced", source.AsEphemeral, "stg_orders", priced),
		node("fct_orders", source.AsTable, "int_priced", "with __dbt__cte__int_priced as ("+priced+") select * from __dbt__cte__int_priced"),
		node("rpt_orders", source.AsView, "fct_orders", "select order_id, amount, updated_at from dw.main.fct_orders"),
		node("broken", source.AsView, "fct_orders", "select order_id\nfrom from dw.main.fct_orders"),
	}}, &source.Inventory{Tables: []source.Table{orders}})
	if err != nil {
		panic(err)
	}
	return graph
}

func ExampleGraph_ColumnLineage() {
	columns, err := layers().ColumnLineage("rpt_orders")
	if err != nil {
		panic(err)
	}
	for _, c := range columns {
		stored, first := c.Stored[0], c.Sources[0]
		fmt.Printf("%s is read from %s, and comes from %s.%s (computed: %t)\n", c.Name, stored.Node, first.Relation, first.Column, first.Computed)
	}
	// Output:
	// order_id is read from fct_orders, and comes from dw.raw.orders.id (computed: false)
	// amount is read from fct_orders, and comes from dw.raw.orders.cents (computed: true)
	// updated_at is read from fct_orders, and comes from dw.raw.orders.created_at (computed: false)
}

func TestColumnLineageNamesItsFailure(t *testing.T) {
	for id, want := range map[source.NodeID]string{"broken": "broken: line 2: expected a name", "orders": "no compiled SQL", "gone": "not in the project"} {
		if _, err := layers().ColumnLineage(id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", id, err)
		}
	}
}
