// Package lineage builds the graph of a dbt project, and attributes a query log to it in one pass.
//
// It is pure, and imports only source, redshiftquirks and the SQL packages.
package lineage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Graph is a project's lineage with what the catalog says of each relation. It is safe for
// concurrent use. Do not change the slices and records that it returns.
type Graph struct {
	shelf
	project  *source.Project
	nodes    []*source.Node // parents first
	vertices []vertex
	index    map[source.NodeID]int32
	tests    map[source.NodeID][]int32

	relations []relation
	byFQN     map[source.Relation]int32
	byName    map[string][]int32
	classes   []class
	words     *words

	// These repeat, in few bytes, what the loop over the log asks of each node and relation.
	outlines []outline
	owners   []int32
	// anchors lists, by relation, the classes whose rarest terminal it is.
	anchors [][]anchor
}

// shelf holds each node's parsed SQL for this module's other packages.
type shelf = sqlbind.Shelf

// none stands for no node, relation or step.
const none = -1

type vertex struct {
	*source.Node
	parents, children []int32
	relation          int32
	// terminals is what computing the node scans; class groups the views that have the same.
	terminals []int32
	class     int32
	// own is the work in the node's SQL, and work the same with its views and ephemerals inlined.
	own sqlast.Shape
	// parsed says that its SQL is there, and was read in full.
	parsed bool
	work   workload
}

type relation struct {
	name  source.Relation
	table *source.Table
	// node builds the relation or, failing that, declares it as a source.
	node int32
	// reads is set on a bound view, and namesakes on the first relation to have its bare name.
	reads, namesakes []int32
}

type class struct{ terminals, views []int32 }

// workload counts operators, up to a bound that keeps a ladder of diamonds from overflowing.
type workload struct {
	joins, aggregates, windows, limits, calls int
	filters, computes                         bool
	volatile, unknownFunction                 string
	// unread is the first model whose SQL is absent or could not be parsed, or nil.
	unread *source.Node
}

const manyOperators = 1 << 20

func (w *workload) add(o workload) {
	sum := func(a, b int) int { return min(a+b, manyOperators) }
	*w = workload{
		sum(w.joins, o.joins), sum(w.aggregates, o.aggregates), sum(w.windows, o.windows), sum(w.limits, o.limits),
		sum(w.calls, o.calls), w.filters || o.filters, w.computes || o.computes,
		cmp.Or(w.volatile, o.volatile), cmp.Or(w.unknownFunction, o.unknownFunction), cmp.Or(w.unread, o.unread),
	}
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
	if inv == nil {
		inv = &source.Inventory{}
	}
	nodes, err := parentsFirst(p.Nodes)
	if err != nil {
		return nil, err
	}
	g := &Graph{
		project: p, nodes: nodes, vertices: make([]vertex, len(nodes)), index: map[source.NodeID]int32{},
		tests: map[source.NodeID][]int32{}, byFQN: map[source.Relation]int32{}, byName: map[string][]int32{},
		words: &words{known: map[string]string{}},
	}
	for i, n := range nodes {
		v := &g.vertices[i]
		*v = vertex{Node: n, parents: g.resolve(n.Parents), relation: none, class: none}
		g.index[n.ID] = int32(i)
		for _, parent := range v.parents {
			g.vertices[parent].children = append(g.vertices[parent].children, int32(i))
		}
		if !n.Is(source.AsEphemeral) {
			v.relation = g.intern(n.Relation)
			if r := &g.relations[v.relation]; r.node == none || nodes[r.node].Kind == source.Source && n.Kind != source.Source {
				r.node = int32(i)
			}
		}
	}
	for _, t := range p.Tests {
		g.tests[t.ID] = g.resolve(t.Parents)
	}
	g.describe(p.Tables)
	g.describe(inv.Tables)
	g.bind(inv.Dependencies)
	if err = cmp.Or(g.parse(ctx), g.findTerminals(ctx)); err != nil {
		return nil, err
	}
	return g, nil
}

// parse reads each model's SQL, side by side.
func (g *Graph) parse(ctx context.Context) error {
	models := make([]*sqlbind.Model, len(g.vertices))
	for i, v := range g.vertices {
		parents := make([]*sqlbind.Model, len(v.parents))
		for j, parent := range v.parents {
			parents[j] = models[parent]
		}
		models[i] = sqlbind.NewModel(v.Node, parents, g.Table)
	}
	g.shelf = sqlbind.NewShelf(models...)
	return longrun.Each(ctx, len(models), func(i int) {
		v := &g.vertices[i]
		query, err := models[i].Syntax()
		v.parsed = err == nil
		if v.parsed {
			v.own = sqlast.Measure(query, v.SQL)
		} else {
			v.own = sqlast.Shape{Joins: max(len(v.parents)-1, 0)}
		}
	})
}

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

func (g *Graph) resolve(ids []source.NodeID) (found []int32) {
	for _, id := range ids {
		if i, ok := g.index[id]; ok {
			found = append(found, i)
		}
	}
	return distinct(found)
}

func distinct(list []int32) []int32 {
	slices.Sort(list)
	return slices.Compact(list)
}

func (g *Graph) intern(name source.Relation) int32 {
	id, ok := g.byFQN[name]
	if !ok {
		id, name = int32(len(g.relations)), source.Relation{Database: g.words.intern(name.Database), Schema: g.words.intern(name.Schema), Name: g.words.intern(name.Name)}
		g.relations = append(g.relations, relation{name: name, node: none})
		g.byFQN[name], g.byName[name.Name] = id, append(g.byName[name.Name], id)
	}
	return id
}

func (g *Graph) relationNamed(name source.Relation) int32 {
	if id, ok := g.byFQN[name]; ok {
		return id
	}
	return none
}

// describe lays tables over those already known.
func (g *Graph) describe(tables []source.Table) {
	for _, t := range tables {
		id := g.intern(t.Relation)
		if old := g.relations[id].table; old != nil {
			if len(t.Columns) == 0 {
				t.Columns = old.Columns
			}
			t.Bytes, t.StoredRows = cmp.Or(t.Bytes, old.Bytes), cmp.Or(t.StoredRows, old.StoredRows)
		}
		g.relations[id].table = &t
	}
}

func (g *Graph) bind(dependencies []source.ViewDependency) {
	for _, d := range dependencies {
		if d.View.Database != "" {
			g.intern(d.View)
		}
	}
	// A dependency without a database applies where its view is known, which each round extends by a level.
	done := map[[2]int32]bool{}
	for grew := true; grew; {
		grew = false
		for _, d := range dependencies {
			for _, view := range g.byName[d.View.Name] {
				name := g.relations[view].name
				if name.Schema != d.View.Schema || name.Database != cmp.Or(d.View.Database, name.Database) {
					continue
				}
				target := d.Reads
				target.Database = cmp.Or(target.Database, name.Database)
				if reads := g.intern(target); !done[[2]int32{view, reads}] {
					done[[2]int32{view, reads}], grew = true, true
					g.relations[view].reads = append(g.relations[view].reads, reads)
				}
			}
		}
	}
}
