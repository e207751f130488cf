package graph

import (
	"maps"
	"testing"

	"github.com/matadvisor/matadvisor/source"
)

func TestAWalkMeetsEachNodeOnceByItsShortestWay(t *testing.T) {
	view := func(id source.NodeID, parents ...source.NodeID) source.Node {
		return source.Node{ID: id, Kind: source.Model, Materialized: source.AsView, Parents: parents}
	}
	g, err := New(t.Context(), &source.Project{Nodes: []source.Node{view("a"), view("b", "a"), view("c", "b"), view("d", "a", "c")}}, &source.Inventory{})
	if err != nil {
		t.Fatal(err)
	}
	got := map[Node]int{}
	g.Walk(g.Find("a"), Down, func(node Node, hops int) { got[node] += hops })
	if want := map[Node]int{g.Find("b"): 1, g.Find("c"): 2, g.Find("d"): 1}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACycleIsAnError(t *testing.T) {
	nodes := []source.Node{{ID: "a", Parents: []source.NodeID{"b"}}, {ID: "b", Parents: []source.NodeID{"a"}}}
	if _, err := New(t.Context(), &source.Project{Nodes: nodes}, &source.Inventory{}); err == nil {
		t.Error("no error")
	}
}
