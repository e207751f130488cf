// Package lineage builds the graph of a dbt project, and attributes a query log to it in one pass.
//
// It is pure, and imports only source, redshiftquirks and the SQL tokenizer.
package lineage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// Graph is a project's lineage with what the catalog says of each relation. It is safe for
// concurrent use. Do not change the slices and records that it returns.
type Graph struct {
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

// outline is what it takes to read a node.
type outline struct {
	// scans is the tables that reading the node scans, and signature sums a hash of each, once for each path to it.
	scans     []int32
	signature uint64
	budget    budget
	// inlines lists the parents that are views or ephemerals.
	inlines []int32

	inlined, isView, isSource bool
}

type anchor struct {
	class     int32
	terminals []int32
}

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
	own  sqltext.Shape
	work workload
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
	volatile                                  string
}

const manyOperators = 1 << 20

func (w *workload) add(o workload) {
	sum := func(a, b int) int { return min(a+b, manyOperators) }
	*w = workload{
		sum(w.joins, o.joins), sum(w.aggregates, o.aggregates), sum(w.windows, o.windows), sum(w.limits, o.limits),
		sum(w.calls, o.calls), w.filters || o.filters, w.computes || o.computes, cmp.Or(w.volatile, o.volatile),
	}
}

// NewGraph links a project. The inventory may be nil. An edge to a node that the project lacks, such
// as a disabled one, is dropped; a cycle is an error that names its models.
func NewGraph(p *source.Project, inv *source.Inventory) (*Graph, error) {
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
	g.findTerminals()
	return g, nil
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

// bases returns the tables that a relation stands for: itself, or what it reads if it is a bound view.
func (g *Graph) bases(id int32) (tables []int32) {
	if g.relations[id].reads == nil {
		return []int32{id}
	}
	seen := map[int32]bool{id: true}
	for queue := []int32{id}; len(queue) > 0; queue = queue[1:] {
		reads := g.relations[queue[0]].reads
		if reads == nil {
			tables = append(tables, queue[0])
		}
		for _, r := range reads {
			if !seen[r] {
				seen[r], queue = true, append(queue, r)
			}
		}
	}
	return distinct(tables)
}

// scans returns the tables that reading a node scans.
func (g *Graph) scans(i int32) []int32 { return g.outlines[i].scans }

func signatureOf(relation int32) uint64 {
	hi, lo := bits.Mul64(uint64(relation)+0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return hi ^ lo | 1
}

func (g *Graph) findTerminals() {
	classes, uses := map[string]int32{}, make([]int, len(g.relations))
	var lists slab[int32]
	var terminals []int32
	g.outlines = make([]outline, len(g.vertices))
	for i := range g.vertices {
		v, o := &g.vertices[i], &g.outlines[i]
		if v.own = (sqltext.Shape{Joins: max(len(v.parents)-1, 0)}); v.SQL != "" {
			v.own = sqltext.Parse(v.SQL).Shape()
		}
		s := v.own
		v.work, terminals = workload{s.Joins, s.Aggregates, s.Windows, s.Limits, s.Calls, s.Filters, s.Renames == nil, s.Volatile}, terminals[:0]
		for _, p := range v.parents {
			if terminals = append(terminals, g.scans(p)...); g.outlines[p].inlined {
				v.work.add(g.vertices[p].work)
				o.inlines = append(o.inlines, p)
			}
			o.signature += g.outlines[p].signature
		}
		o.inlines = lists.clone(o.inlines)
		o.inlined, o.isView, o.isSource = v.Inlined(), v.Is(source.AsView), v.Kind == source.Source
		o.budget = budget{int32(v.work.joins), int32(v.work.aggregates), int32(v.work.windows), int32(v.work.limits)}
		if !o.inlined {
			if o.scans, o.signature = []int32{v.relation}, 0; o.isSource {
				o.scans = g.bases(v.relation)
			}
			for _, id := range o.scans {
				o.signature += signatureOf(id)
			}
			o.scans = lists.clone(o.scans)
		}
		if terminals = distinct(terminals); !o.inlined || len(terminals) == 0 {
			v.terminals = slices.Clone(terminals)
			continue
		}
		key := keyOf(terminals)
		if _, ok := classes[key]; !ok {
			classes[key], g.classes = int32(len(g.classes)), append(g.classes, class{terminals: lists.clone(terminals)})
			for _, t := range terminals {
				uses[t]++
			}
		}
		v.class = classes[key]
		c := &g.classes[v.class]
		c.views, v.terminals, o.scans = append(c.views, int32(i)), c.terminals, c.terminals
	}
	g.anchors, g.owners = make([][]anchor, len(g.relations)), make([]int32, len(g.relations))
	for i, c := range g.classes {
		rarest := slices.MinFunc(c.terminals, func(a, b int32) int { return cmp.Compare(uses[a], uses[b]) })
		g.anchors[rarest] = append(g.anchors[rarest], anchor{int32(i), c.terminals})
	}
	var anchors slab[anchor]
	for i, r := range g.relations {
		g.anchors[i], g.owners[i] = anchors.clone(g.anchors[i]), r.node
	}
	for _, ids := range g.byName {
		g.relations[ids[0]].namesakes = ids
	}
}

// keyOf makes a map key of a list.
func keyOf(list []int32) string {
	key, _ := binary.Append(nil, binary.LittleEndian, list) // it fails only for types of no fixed size
	return string(key)
}
