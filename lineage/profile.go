package lineage

import (
	"math/bits"
	"slices"
	"time"
)

// profile sums the statements that computed one root by the same steps at about the same scale. How
// a segment's time divides among its steps depends on rates that are only known at the end, so the
// segments are kept, with the reader's steps in them.
type profile struct {
	// readerCalls sums the function calls in the readers' own text.
	count, readerCalls int64
	steps              []step
	segments           []time.Duration
	mine               []bool
	root
	build bool
}

type profileStore struct {
	profiles slab[profile]
	steps    slab[step]
	segments slab[time.Duration]
}

var unlimited = budget{joins: manyOperators, aggregates: manyOperators, windows: manyOperators}

func (g *Graph) claimant(node int32) claimant {
	o := &g.outlines[node]
	return claimant{o.scans, o.signature, o.budget, !o.inlined}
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
		if n := &s.named[i]; n.relation != none && s.scanOf(n.relation) != nil && (n.node == none || !a.outlines[n.node].isView) {
			claimants = append(claimants, claimant{terminals: s.scanOf(n.relation).relation[:], signature: signatureOf(n.relation), plain: true})
		}
	}
	a.claimants = claimants
	owners := a.splitter.split(s.trace.steps, claimants)
	for i, r := range s.roots {
		if p := a.addProfile(r, false, &s.trace, owners, int32(i)); p != nil {
			p.readerCalls += int64(s.text.calls)
		}
	}
}

func (a *attribution) profileBuild(node int32, t *trace) {
	a.addProfile(root{node, none}, true, t, nil, 0)
}

// addProfile adds the segments that hold a step of the root's: one that has this owner, or any of a build.
func (a *attribution) addProfile(r root, build bool, t *trace, owners []int32, owner int32) *profile {
	mine := func(step int) bool { return build || owners[step] == owner }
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
		p = a.store.newProfile(t, kept, mine)
		p.root, p.build = r, build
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

func (store *profileStore) newProfile(t *trace, kept []int32, mine func(step int) bool) *profile {
	p, segments := &store.profiles.make(1)[0], int32(0)
	p.steps, p.mine = store.steps.make(len(kept)), make([]bool, len(kept))
	for j, i := range kept {
		s := t.steps[i]
		if j == 0 || t.steps[kept[j-1]].segment != s.segment {
			segments++
		}
		p.steps[j], p.mine[j] = step{relation: s.relation, segment: segments - 1, next: none, op: s.op}, mine(int(i))
		if p.mine[j] && s.next != none && mine(int(s.next)) {
			next, _ := slices.BinarySearch(kept, s.next)
			p.steps[j].next = int32(next)
		}
	}
	p.segments = store.segments.make(int(segments))
	return p
}
