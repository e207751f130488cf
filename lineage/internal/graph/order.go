package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/matadvisor/matadvisor/source"
)

// parentsFirst orders nodes, and breaks ties by id. A cycle is an error that names its models.
func parentsFirst(list []source.Node) ([]*source.Node, error) {
	nodes := make([]*source.Node, len(list))
	for i := range list {
		nodes[i] = &list[i]
	}
	slices.SortFunc(nodes, func(a, b *source.Node) int { return cmp.Compare(a.ID, b.ID) })
	dag, ids := simple.NewDirectedGraph(), map[source.NodeID]simple.Node{}
	for i, n := range nodes {
		if _, repeated := ids[n.ID]; repeated {
			return nil, fmt.Errorf("two nodes have the id %q", n.ID)
		}
		ids[n.ID] = simple.Node(i)
		dag.AddNode(simple.Node(i))
	}
	for _, n := range nodes {
		for _, parent := range n.Parents {
			if parent == n.ID {
				return nil, fmt.Errorf("the lineage has a cycle: %s", n.ID)
			}
			if from, ok := ids[parent]; ok {
				dag.SetEdge(simple.Edge{F: from, T: ids[n.ID]})
			}
		}
	}
	order, err := topo.SortStabilized(dag, nil)
	pick := func(list []graph.Node) (picked []*source.Node) {
		for _, n := range list {
			picked = append(picked, nodes[n.ID()])
		}
		return picked
	}
	if cycles, ok := errors.AsType[topo.Unorderable](err); ok {
		var names []string
		for _, n := range pick(cycles[0]) {
			names = append(names, string(n.ID))
		}
		return nil, fmt.Errorf("the lineage has a cycle: %s", strings.Join(names, ", "))
	}
	return pick(order), err
}
