// Package lineage builds the graph of a dbt project, follows its columns, and attributes a query log to it in one pass.
//
// It is pure, and imports only source, redshiftquirks and internal packages.
package lineage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// Graph is a project's lineage with what the catalog says of each relation. It is safe for
// concurrent use. Do not change the slices and records that it returns.
type Graph struct {
	inner graph.Graph
	// protected holds the relations under a policy.
	protected     []source.Relation
	showsPolicies bool
}

// NewGraph links a project. The inventory may be nil. An edge to a node that the project lacks, such
// as a disabled one, is dropped; a cycle is an error that names its models.
func NewGraph(p *source.Project, inv *source.Inventory) (*Graph, error) {
	return NewGraphContext(context.Background(), p, inv)
}

// NewGraphContext is NewGraph that stops, with the context's error, when the context ends.
func NewGraphContext(ctx context.Context, p *source.Project, inv *source.Inventory) (*Graph, error) {
	if p == nil {
		return nil, errors.New("no project")
	}
	inner, err := graph.New(ctx, p, orEmpty(inv))
	if err != nil {
		return nil, err
	}
	return &Graph{*inner, orEmpty(inv).Protected, orEmpty(inv).ShowsPolicies}, nil
}

// Parsed returns a node's SQL, which is parsed once for all the steps of an analysis. Its type may change in any release.
func (g *Graph) Parsed(id source.NodeID) *sqlbind.Model { return g.inner.Parsed[id] }

// Project returns the project that the graph was made from.
func (g *Graph) Project() *source.Project { return orEmpty(g.inner.Project) }

// ShowsPolicies reports whether the catalog could look for row-level security and masking.
func (g *Graph) ShowsPolicies() bool { return g.showsPolicies }

// IsProtected reports whether a row-level security or masking policy was applied to a relation.
func (g *Graph) IsProtected(name source.Relation) bool { return slices.Contains(g.protected, name) }

// Nodes returns every node, each after its parents.
func (g *Graph) Nodes() []*source.Node { return g.inner.Nodes }

// vertex is empty for a node that the project lacks.
func (g *Graph) vertex(id source.NodeID) *graph.Vertex {
	if node := g.inner.Find(id); node != graph.None {
		return &g.inner.Vertices[node]
	}
	return &graph.Vertex{}
}

func (g *Graph) pick(list []graph.Node) []*source.Node {
	nodes := make([]*source.Node, len(list))
	for i, node := range list {
		nodes[i] = g.inner.Nodes[node]
	}
	return nodes
}

// Node returns the node with this id, or nil.
func (g *Graph) Node(id source.NodeID) *source.Node { return g.vertex(id).Node }

// Parents returns the nodes that a node reads.
func (g *Graph) Parents(id source.NodeID) []*source.Node { return g.pick(g.vertex(id).Parents) }

// Children returns the nodes that read a node.
func (g *Graph) Children(id source.NodeID) []*source.Node { return g.pick(g.vertex(id).Children) }

// Owner returns the node that builds a relation, or else a source that declares it, or nil.
func (g *Graph) Owner(name source.Relation) *source.Node {
	if node := g.inner.OwnerOf(g.inner.Named(name)); node != graph.None {
		return g.inner.Nodes[node]
	}
	return nil
}

// Table returns what the catalogs say of a relation. Of an unknown one it holds the name alone.
func (g *Graph) Table(name source.Relation) *source.Table { return g.inner.Table(name) }

// BoundViews returns the views that the catalog shows to read each relation. It cannot show late-binding ones.
func (g *Graph) BoundViews() map[source.Relation][]source.Relation {
	views := map[source.Relation][]source.Relation{}
	for _, view := range g.inner.Relations {
		for _, id := range view.Reads {
			name := g.inner.Relations[id].Name
			views[name] = append(views[name], view.Name)
		}
	}
	return views
}

// Tables returns every relation that a catalog describes, in order of name.
func (g *Graph) Tables() (tables []*source.Table) {
	for _, entry := range g.inner.Relations {
		if entry.Table != nil {
			tables = append(tables, entry.Table)
		}
	}
	slices.SortFunc(tables, func(a, b *source.Table) int { return a.Relation.Compare(b.Relation) })
	return tables
}

// Columns returns a node's columns from the catalog or, under a contract, from the project. A column
// is NotNull if either says so.
func (g *Graph) Columns(n *source.Node) []source.Column {
	columns := slices.Clone(g.Table(n.Relation).Columns)
	if len(columns) == 0 && n.Config.Contract {
		return n.Columns
	}
	for i, c := range columns {
		documented, _ := source.FindColumn(n.Columns, c.Name)
		columns[i].NotNull = c.NotNull || documented.NotNull
	}
	return columns
}

// Terminals returns the terminal ancestors of a node: the tables that are scanned to compute it, in order of name.
func (g *Graph) Terminals(id source.NodeID) (names []source.Relation) {
	for _, t := range g.vertex(id).Terminals {
		names = append(names, g.inner.Relations[t].Name)
	}
	slices.SortFunc(names, source.Relation.Compare)
	return names
}

// Reach is a node at some distance from another.
type Reach struct {
	Node *source.Node
	// Hops is the fewest edges between them.
	Hops int
}

func (g *Graph) reach(id source.NodeID, direction func(*graph.Vertex) []graph.Node, keep func(*graph.Vertex) bool) (found []Reach) {
	from := g.inner.Find(id)
	if from == graph.None {
		return nil
	}
	g.inner.Walk(from, direction, func(node graph.Node, hops int) {
		if v := &g.inner.Vertices[node]; keep(v) {
			found = append(found, Reach{v.Node, hops})
		}
	})
	slices.SortFunc(found, func(a, b Reach) int { return cmp.Or(cmp.Compare(a.Hops, b.Hops), cmp.Compare(a.Node.ID, b.Node.ID)) })
	return found
}

// DownstreamTables returns the tables, incrementals and snapshots that a node reaches through views
// and ephemerals alone, nearest first.
func (g *Graph) DownstreamTables(id source.NodeID) []Reach {
	v := g.vertex(id)
	if v.Node == nil {
		return nil
	}
	tables := g.reach(g.inner.Nodes[v.ChainEnd].ID, graph.Down, (*graph.Vertex).IsBuiltTable)
	for i := range tables {
		tables[i].Hops += v.ChainHops
	}
	return tables
}

// InlinedAncestors returns the views and ephemerals that are computed whenever a node is, nearest first.
func (g *Graph) InlinedAncestors(id source.NodeID) []Reach {
	return g.reach(id, graph.Up, func(v *graph.Vertex) bool { return v.IsInlined })
}

// OnlyRenames reports whether a model's own SQL does nothing but pick, rename and cast columns.
func (g *Graph) OnlyRenames(id source.NodeID) bool { return g.vertex(id).Own.Renames != nil }

// Folds reports whether a model's own SQL aggregates, removes duplicates, or has a window or a limit.
// A filter on its result does not reach the scans of its inputs.
func (g *Graph) Folds(id source.NodeID) bool {
	own := &g.vertex(id).Own
	return own.Aggregates+own.Windows+own.Limits > 0
}

// Volatile returns the first clock, random or current-user value in a model or what is inlined in it, or "".
func (g *Graph) Volatile(id source.NodeID) string { return g.vertex(id).Work.Volatile }

// UnknownFunction returns the first function that is not built in, such as a UDF, in a model or what is
// inlined in it, or "". Its value may change from run to run.
func (g *Graph) UnknownFunction(id source.NodeID) string { return g.vertex(id).Work.UnknownFunction }

// Unread returns the first model, of this one and those inlined in it, whose compiled SQL is absent
// or could not be parsed, or nil. Volatile and UnknownFunction cannot speak for that SQL.
func (g *Graph) Unread(id source.NodeID) *source.Node { return g.vertex(id).Work.Unread }

// Joins counts the joins in a model, with those of each view and ephemeral as often as it is inlined.
func (g *Graph) Joins(id source.NodeID) int { return g.vertex(id).Work.Joins }
