package work

import (
	"math/bits"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	tree "github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/source"
)

// profile sums the statements that computed one root by the same steps at about the same scale. How
// a segment's time divides among its steps depends on rates that are only known at the end, so the
// segments are kept, with the reader's steps in them.
type profile struct {
	// readerCalls sums the function calls in the readers' own text.
	count, readerCalls int64
	steps              []tree.Step
	segments           []time.Duration
	mine               []bool
	match.Root
	build bool
}

var unlimited = budget{joins: graph.ManyOperators, aggregates: graph.ManyOperators, windows: graph.ManyOperators}

func (a *Ledger) claimant(node graph.Node) claimant {
	v := &a.graph.Vertices[node]
	return claimant{v.Scans, v.Signature, budget{int32(v.Work.Joins), int32(v.Work.Aggregates), int32(v.Work.Windows), int32(v.Work.Limits)}, !v.IsInlined}
}

// AddRead samples a statement.
func (a *Ledger) AddRead(s *match.Statement) {
	a.rates.add(&s.Tree)
	if len(s.Roots) == 0 {
		return
	}
	var claimants []claimant
	for _, r := range s.Roots {
		if r.Node == graph.None {
			claimants = append(claimants, claimant{terminals: a.graph.Classes[r.Class].Terminals, budget: unlimited})
		} else {
			claimants = append(claimants, a.claimant(r.Node))
		}
	}
	for _, n := range s.Named {
		if n.Relation != graph.None && s.ScanOf(n.Relation) != nil && (n.Node == graph.None || !a.graph.Vertices[n.Node].Is(source.AsView)) {
			claimants = append(claimants, claimant{terminals: []graph.Relation{n.Relation}, signature: n.Relation.Signature(), plain: true})
		}
	}
	owners := a.splitter.split(s.Tree.Steps, claimants)
	for i, r := range s.Roots {
		if p := a.addProfile(r, false, &s.Tree, owners, int32(i)); p != nil {
			p.readerCalls += int64(s.Says.Calls)
		}
	}
}

// AddBuild samples a build.
func (a *Ledger) AddBuild(node graph.Node, t *tree.Tree) {
	a.rates.addBuild(t, t.Elapsed)
	a.addProfile(match.Root{Node: node, Class: graph.None}, true, t, nil, 0)
}

// addProfile adds the segments that hold a step of the root's: one that has this owner, or any of a build.
func (a *Ledger) addProfile(r match.Root, build bool, t *tree.Tree, owners []int32, owner int32) *profile {
	mine := func(step int) bool { return build || owners[step] == owner }
	kept, key, largest := a.kept[:0], uint64(r.Node)<<32^uint64(uint32(r.Class)), int64(0)
	mix := func(n uint64) {
		hi, lo := bits.Mul64(key^n^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		key = hi ^ lo
	}
	mix(0)
	for from, to := range tree.BySegment(t.Steps) {
		used := false
		for i := from; i < to; i++ {
			used = used || mine(i)
		}
		for i := from; used && i < to; i++ {
			s := &t.Steps[i]
			n := uint64(uint32(s.Relation))<<32 | uint64(s.Op)<<24 | uint64(i-from)<<16
			if mine(i) {
				if largest, n = max(largest, s.Out), n|1; s.Next != graph.None && mine(int(s.Next)) {
					n |= uint64(uint16(int(s.Next)-i)) << 1
				}
			}
			kept = append(kept, int32(i))
			mix(n)
		}
	}
	if a.kept = kept; len(kept) == 0 {
		return nil
	}
	if !build {
		mix(uint64(bits.Len64(uint64(largest)) / 3))
	}
	p := a.profiles[key]
	if p == nil || len(p.steps) != len(kept) {
		p = newProfile(t, kept, mine)
		p.Root, p.build = r, build
		a.profiles[key] = p
	}
	p.count++
	for j, i := range kept {
		from, to := &t.Steps[i], &p.steps[j]
		if to.In, to.Out = to.In+from.In, to.Out+from.Out; j == 0 || p.steps[j-1].Segment != to.Segment {
			p.segments[to.Segment] += t.Segments[from.Segment]
		}
	}
	return p
}

func newProfile(t *tree.Tree, kept []int32, mine func(step int) bool) *profile {
	p, segments := &profile{}, int32(0)
	p.steps, p.mine = make([]tree.Step, len(kept)), make([]bool, len(kept))
	for j, i := range kept {
		s := t.Steps[i]
		if j == 0 || t.Steps[kept[j-1]].Segment != s.Segment {
			segments++
		}
		p.steps[j], p.mine[j] = tree.Step{Relation: s.Relation, Segment: segments - 1, Next: graph.None, Op: s.Op}, mine(int(i))
		if p.mine[j] && s.Next != graph.None && mine(int(s.Next)) {
			next, _ := slices.BinarySearch(kept, s.Next)
			p.steps[j].Next = int32(next)
		}
	}
	p.segments = make([]time.Duration, int(segments))
	return p
}
