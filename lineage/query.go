package lineage

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

// Project returns the project that the graph was made from.
func (g *Graph) Project() *source.Project { return cmp.Or(g.project, &source.Project{}) }

// Nodes returns every node, each after its parents.
func (g *Graph) Nodes() []*source.Node { return g.nodes }

func (g *Graph) vertex(id source.NodeID) *vertex {
	if i, ok := g.index[id]; ok {
		return &g.vertices[i]
	}
	return &vertex{}
}

func (g *Graph) pick(list []int32) []*source.Node {
	nodes := make([]*source.Node, len(list))
	for i, n := range list {
		nodes[i] = g.nodes[n]
	}
	return nodes
}

// Node returns the node with this id, or nil.
func (g *Graph) Node(id source.NodeID) *source.Node { return g.vertex(id).Node }

// Parents returns the nodes that a node reads.
func (g *Graph) Parents(id source.NodeID) []*source.Node { return g.pick(g.vertex(id).parents) }

// Children returns the nodes that read a node.
func (g *Graph) Children(id source.NodeID) []*source.Node { return g.pick(g.vertex(id).children) }

// Owner returns the node that builds a relation, or else a source that declares it, or nil.
func (g *Graph) Owner(name source.Relation) *source.Node {
	if id, ok := g.byFQN[name]; ok && g.relations[id].node != none {
		return g.nodes[g.relations[id].node]
	}
	return nil
}

// Table returns what the catalogs say of a relation. Of an unknown one it holds the name alone.
func (g *Graph) Table(name source.Relation) *source.Table {
	if id, ok := g.byFQN[name]; ok && g.relations[id].table != nil {
		return g.relations[id].table
	}
	return &source.Table{Relation: name}
}

// BoundViews returns the views that the catalog shows to read each relation. It cannot show late-binding ones.
func (g *Graph) BoundViews() map[source.Relation][]source.Relation {
	views := map[source.Relation][]source.Relation{}
	for _, view := range g.relations {
		for _, id := range view.reads {
			name := g.relations[id].name
			views[name] = append(views[name], view.name)
		}
	}
	return views
}

// Tables returns every relation that a catalog describes, in order of name.
func (g *Graph) Tables() (tables []*source.Table) {
	for _, r := range g.relations {
		if r.table != nil {
			tables = append(tables, r.table)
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
	for _, t := range g.vertex(id).terminals {
		names = append(names, g.relations[t].name)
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

// walk visits what can be reached from a node through views and ephemerals alone, nearest first.
func (g *Graph) walk(from int32, edges func(*vertex) []int32, visit func(node int32, hops int)) {
	seen := make([]uint64, len(g.vertices)/64+1)
	for level, next, hops := []int32{from}, []int32(nil), 1; len(level) > 0; level, next, hops = next, level[:0], hops+1 {
		for _, i := range level {
			for _, j := range edges(&g.vertices[i]) {
				if bit := uint64(1) << (j % 64); seen[j/64]&bit == 0 {
					seen[j/64] |= bit
					if visit(j, hops); g.outlines[j].inlined {
						next = append(next, j)
					}
				}
			}
		}
	}
}

func up(v *vertex) []int32   { return v.parents }
func down(v *vertex) []int32 { return v.children }

func (v *vertex) isBuiltTable() bool {
	return v.Is(source.AsTable) || v.Is(source.AsIncremental) || v.Kind == source.Snapshot
}

func (g *Graph) reach(id source.NodeID, edges func(*vertex) []int32, keep func(*vertex) bool) (found []Reach) {
	if i, ok := g.index[id]; ok {
		g.walk(i, edges, func(j int32, hops int) {
			if keep(&g.vertices[j]) {
				found = append(found, Reach{g.nodes[j], hops})
			}
		})
	}
	slices.SortFunc(found, func(a, b Reach) int { return cmp.Or(cmp.Compare(a.Hops, b.Hops), cmp.Compare(a.Node.ID, b.Node.ID)) })
	return found
}

// DownstreamTables returns the tables, incrementals and snapshots that a node reaches through views
// and ephemerals alone, nearest first.
func (g *Graph) DownstreamTables(id source.NodeID) []Reach {
	return g.reach(id, down, (*vertex).isBuiltTable)
}

// InlinedAncestors returns the views and ephemerals that are computed whenever a node is, nearest first.
func (g *Graph) InlinedAncestors(id source.NodeID) []Reach {
	return g.reach(id, up, func(v *vertex) bool { return v.Inlined() })
}

// OnlyRenames reports whether a model's own SQL does nothing but pick, rename and cast columns.
func (g *Graph) OnlyRenames(id source.NodeID) bool { return g.vertex(id).own.Renames != nil }

// Volatile returns the first clock, random or current-user value in a model or what is inlined in it, or "".
func (g *Graph) Volatile(id source.NodeID) string { return g.vertex(id).work.volatile }

// UnknownFunction returns the first function that is not built in, such as a UDF, in a model or what is
// inlined in it, or "". Its value may change from run to run.
func (g *Graph) UnknownFunction(id source.NodeID) string { return g.vertex(id).work.unknownFunction }

// Unread returns the first model, of this one and those inlined in it, whose compiled SQL is absent
// or could not be parsed, or nil. Volatile and UnknownFunction cannot speak for that SQL.
func (g *Graph) Unread(id source.NodeID) *source.Node { return g.vertex(id).work.unread }

// Joins counts the joins in a model, with those of each view and ephemeral as often as it is inlined.
func (g *Graph) Joins(id source.NodeID) int { return g.vertex(id).work.joins }
