package lineage

import (
	"math/bits"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// profile sums the statements that computed one root by the same steps at about the same scale. How
// a segment's time divides among its steps depends on rates that are only known at the end, so the
// segments are kept, with the reader's steps in them.
type profile struct {
	root
	key      uint64
	build    bool
	count    int64
	steps    []step
	mine     []bool
	segments []time.Duration
	// readerCalls sums the function calls in the readers' own text.
	readerCalls int64
}

var unlimited = workload{joins: manyOperators, aggregates: manyOperators, windows: manyOperators}

func (g *Graph) claimant(node int32) claimant {
	v := &g.vertices[node]
	if !v.Inlined() {
		return claimant{terminals: v.scanned, signature: v.signature, plain: true}
	}
	return claimant{terminals: v.terminals, signature: v.signature, budget: v.work}
}

func (a *attribution) profileRoots() {
	s := &a.current
	claimants := a.claimants[:0]
	for _, r := range s.roots {
		if r.node == none {
			claimants = append(claimants, claimant{terminals: a.classes[r.class].terminals, budget: unlimited})
		} else {
			claimants = append(claimants, a.claimant(r.node))
		}
	}
	for i := range s.named {
		if n := &s.named[i]; n.relation != none && a.perRelation[n.relation].stamp == a.usage.Statements && (n.node == none || !a.vertices[n.node].Is(source.AsView)) {
			claimants = append(claimants, claimant{terminals: []int32{n.relation}, signature: signatureOf(n.relation), plain: true})
		}
	}
	a.claimants = claimants
	owners := a.splitter.split(s.trace.steps, claimants)
	for i, r := range s.roots {
		if p := a.addProfile(r, false, &s.trace, func(step int) bool { return owners[step] == int32(i) }); p != nil {
			p.readerCalls += int64(s.text.Calls)
		}
	}
}

func (a *attribution) profileBuild(node int32, t *trace) {
	a.addProfile(root{node, none}, true, t, func(int) bool { return true })
}

// addProfile adds the segments that hold a step of the root's.
func (a *attribution) addProfile(r root, build bool, t *trace, mine func(step int) bool) *profile {
	kept, key, largest := a.kept[:0], uint64(r.node)<<32^uint64(uint32(r.class)), int64(0)
	mix := func(n uint64) {
		hi, lo := bits.Mul64(key^n^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		key = hi ^ lo
	}
	mix(0)
	for from, to := range bySegment(t.steps) {
		used := false
		for i := from; i < to; i++ {
			used = used || mine(i)
		}
		for i := from; used && i < to; i++ {
			s := &t.steps[i]
			n := uint64(uint32(s.relation))<<32 | uint64(s.op)<<24 | uint64(i-from)<<16
			if mine(i) {
				if largest, n = max(largest, s.out), n|1; s.next != none && mine(int(s.next)) {
					n |= uint64(uint16(int(s.next)-i)) << 1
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
		p.root, p.key, p.build = r, key, build
		a.profiles[key] = p
	}
	p.count++
	for j, i := range kept {
		from, to := &t.steps[i], &p.steps[j]
		if to.in, to.out = to.in+from.in, to.out+from.out; j == 0 || p.steps[j-1].segment != to.segment {
			p.segments[to.segment] += t.segments[from.segment]
		}
	}
	return p
}

func newProfile(t *trace, kept []int32, mine func(step int) bool) *profile {
	p := &profile{steps: make([]step, len(kept)), mine: make([]bool, len(kept))}
	places := map[int32]int32{}
	for j, i := range kept {
		places[i] = int32(j)
	}
	for j, i := range kept {
		s := t.steps[i]
		if j == 0 || t.steps[kept[j-1]].segment != s.segment {
			p.segments = append(p.segments, 0)
		}
		p.steps[j], p.mine[j] = step{relation: s.relation, segment: int32(len(p.segments) - 1), next: none, op: s.op}, mine(int(i))
		if p.mine[j] && s.next != none && mine(int(s.next)) {
			p.steps[j].next = places[s.next]
		}
	}
	return p
}
