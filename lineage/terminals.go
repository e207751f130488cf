package lineage

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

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

func (g *Graph) findTerminals(ctx context.Context) error {
	classes, uses := map[string]int32{}, make([]int, len(g.relations))
	var lists slab[int32]
	var terminals []int32
	g.outlines = make([]outline, len(g.vertices))
	for i := range g.vertices {
		if err := ctx.Err(); err != nil {
			return err
		}
		v, o := &g.vertices[i], &g.outlines[i]
		s := v.own
		v.work, terminals = workload{s.Joins, s.Aggregates, s.Windows, s.Limits, s.Calls, s.Filters, s.Renames == nil, s.Volatile, s.Unknown, nil}, terminals[:0]
		if !v.parsed {
			v.work.unread = v.Node
		}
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
	return nil
}

// keyOf makes a map key of a list.
func keyOf(list []int32) string {
	key, _ := binary.Append(nil, binary.LittleEndian, list) // it fails only for types of no fixed size
	return string(key)
}
