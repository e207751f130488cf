// Package graph numbers a project's nodes and relations, and works out what reading each node scans.
package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Node is a place in Graph.Vertices, Relation one in Graph.Relations, and Class one in Graph.Classes.
type (
	Node     int32
	Relation int32
	Class    int32
)

// None stands for no node, relation or class.
const None = -1

// Graph is a project's lineage. Nothing changes it once New has returned, and its zero value is empty.
type Graph struct {
	Project *source.Project
	// Nodes and Vertices have each node after its parents.
	Nodes     []*source.Node
	Vertices  []Vertex
	Relations []Entry
	// Classes groups the views that scan the same tables.
	Classes []Peers
	// Anchored lists, by relation, the classes whose rarest terminal it is.
	Anchored [][]Anchor
	// Tests holds the nodes that each test reads.
	Tests  map[source.NodeID][]Node
	Parsed map[source.NodeID]*sqlbind.Model

	byID       map[source.NodeID]Node
	byFullName map[nameKey]Relation
	byBareName map[string][]Relation
	// These repeat what Relations and Vertices say, packed closely enough to stay in a processor's cache.
	owners           []Node
	isModel, isTable []bool
}

// Vertex is a node with its place in the lineage.
type Vertex struct {
	// IsInlined and IsSource repeat what the node says, where the loop over the log finds it at once.
	IsInlined, IsSource bool
	// IsOpaque says that reading the node scans tables which the catalog does not name, through a source that is a late-binding view.
	IsOpaque bool
	// Stored is None for an ephemeral.
	Stored Relation
	Class  Class
	// Scans is the tables that reading the node scans, and Terminals those that computing it does. Both are in order.
	Scans, Terminals []Relation
	// Signature sums that of each table in Scans, once for each path to it.
	Signature         uint64
	Parents, Children []Node
	// ChainEnd is the last view of the unbranched chain that starts here, and ChainHops its distance. It may be the node itself.
	ChainEnd  Node
	ChainHops int
	// Own is the work in the node's SQL, and Work the same with its views and ephemerals inlined.
	Work Workload
	Own  sqlast.Shape
	*source.Node
}

// IsBuiltTable reports whether dbt fills the node's table by running its SQL.
func (v *Vertex) IsBuiltTable() bool {
	return v.Is(source.AsTable) || v.KeepsRows() || v.Kind == source.Snapshot
}

// New links a project to a catalog.
func New(ctx context.Context, p *source.Project, inv *source.Inventory) (*Graph, error) {
	nodes, err := parentsFirst(p.Nodes)
	if err != nil {
		return nil, err
	}
	g := &Graph{
		Project: p, Nodes: nodes, Vertices: make([]Vertex, len(nodes)), Tests: map[source.NodeID][]Node{},
		byID: map[source.NodeID]Node{}, byFullName: map[nameKey]Relation{}, byBareName: map[string][]Relation{},
	}
	for i, n := range nodes {
		g.link(Node(i), n)
	}
	for _, t := range p.Tests {
		g.Tests[t.ID] = g.resolve(t.Parents)
	}
	g.followChains()
	g.describe(p.Tables)
	g.describe(inv.Tables)
	g.bind(inv.Dependencies)
	for i := range g.Relations {
		entry := &g.Relations[i]
		isOurView := entry.Owner != None && g.Vertices[entry.Owner].IsInlined
		g.owners = append(g.owners, entry.Owner)
		g.isTable = append(g.isTable, !isOurView && entry.Reads == nil)
	}
	if err := cmp.Or(g.parse(ctx), g.findTerminals(ctx)); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Graph) link(id Node, n *source.Node) {
	v := &g.Vertices[id]
	*v = Vertex{Node: n, IsInlined: n.Inlined(), IsSource: n.Kind == source.Source, Parents: g.resolve(n.Parents), Stored: None, Class: None}
	g.byID[n.ID] = id
	g.isModel = append(g.isModel, !v.IsSource)
	for _, parent := range v.Parents {
		g.Vertices[parent].Children = append(g.Vertices[parent].Children, id)
	}
	if n.Is(source.AsEphemeral) {
		return
	}
	v.Stored = g.intern(n.Relation)
	entry := &g.Relations[v.Stored]
	entry.IsMaterialized = entry.IsMaterialized || n.Is(source.AsMaterializedView)
	outranksSource := entry.Owner != None && g.Vertices[entry.Owner].IsSource && !v.IsSource
	if entry.Owner == None || outranksSource {
		entry.Owner = id
	}
}

func (g *Graph) followChains() {
	for i := range slices.Backward(g.Vertices) {
		v := &g.Vertices[i]
		v.ChainEnd = Node(i)
		if len(v.Children) != 1 {
			continue
		}
		if child := &g.Vertices[v.Children[0]]; child.IsInlined {
			v.ChainEnd, v.ChainHops = child.ChainEnd, child.ChainHops+1
		}
	}
}

// IsModel reports whether dbt builds a node, which may be None.
func (g *Graph) IsModel(node Node) bool { return node != None && g.isModel[node] }

// IsTable reports whether a relation, which may be None, is neither a view of the project nor a bound one.
func (g *Graph) IsTable(id Relation) bool { return id != None && g.isTable[id] }

// Find returns the node with an id, or None.
func (g *Graph) Find(id source.NodeID) Node {
	if node, ok := g.byID[id]; ok {
		return node
	}
	return None
}

// resolve drops the ids that the project lacks, such as those of disabled nodes.
func (g *Graph) resolve(ids []source.NodeID) (found []Node) {
	for _, id := range ids {
		if node := g.Find(id); node != None {
			found = append(found, node)
		}
	}
	return distinct(found)
}

func distinct[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}

// Up and Down are the directions of a Walk.
func Up(v *Vertex) []Node   { return v.Parents }
func Down(v *Vertex) []Node { return v.Children }

// Walk visits what can be reached from a node through views and ephemerals alone, nearest first.
func (g *Graph) Walk(from Node, direction func(*Vertex) []Node, visit func(node Node, hops int)) {
	seen := map[Node]bool{}
	level, next := []Node{from}, []Node(nil)
	for hops := 1; len(level) > 0; hops++ {
		for _, i := range level {
			for _, j := range direction(&g.Vertices[i]) {
				if seen[j] {
					continue
				}
				seen[j] = true
				visit(j, hops)
				if g.Vertices[j].IsInlined {
					next = append(next, j)
				}
			}
		}
		level, next = next, level[:0]
	}
}
