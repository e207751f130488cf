package work

import (
	"math/bits"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// subject is a view that was read, or a table that was built.
type subject struct {
	match.Root
	isBuild bool
}

// profile sums the statements that computed one subject by the same steps at about the same scale. How
// a stream's time divides among its steps depends on rates that are only known at the end, so the
// streams are kept, with the reader's steps in them.
type profile struct {
	count int64
	// sums holds the rows of each step, and the time of each stream at its first step.
	sums []stepSums
	// total is the time of the statements, with the streams that are not kept.
	total time.Duration
	// readerCalls and readerDearCalls sum the function calls in the readers' own text.
	readerCalls, readerDearCalls int64

	subject
	// steps has no rows, and isMine marks those of the subject.
	steps      []steps.Step
	isMine     []bool
	isDoubtful bool
}

type stepSums struct {
	in, out int64
	time    time.Duration
}

// profiles files statements under a hash of their subject and shape.
type profiles struct {
	byKey map[uint64]*profile
	kept  []steps.Place
}

// add sums the streams that hold a step of the subject's. It returns nil if there is none.
func (all *profiles) add(of subject, t *steps.Tree, isMine func(step int) bool) *profile {
	all.keep(t, isMine)
	if len(all.kept) == 0 {
		return nil
	}
	key := keyOf(of, t, all.kept, isMine)
	p := all.byKey[key]
	if p == nil || len(p.sums) != len(all.kept) {
		p = newProfile(of, t, all.kept, isMine)
		all.byKey[key] = p
	}
	p.count++
	for _, d := range t.Streams {
		p.total += d
	}
	for i, place := range all.kept {
		step, sum := &t.Steps[place], &p.sums[i]
		sum.in += step.In
		sum.out += step.Out
		if opensStream := i == 0 || t.Steps[all.kept[i-1]].Stream != step.Stream; opensStream {
			sum.time += t.Streams[step.Stream]
		}
	}
	return p
}

func (all *profiles) keep(t *steps.Tree, isMine func(step int) bool) {
	all.kept = all.kept[:0]
	for from, to := range steps.ByStream(t.Steps) {
		hasMine := false
		for i := from; i < to; i++ {
			hasMine = hasMine || isMine(i)
		}
		for i := from; hasMine && i < to; i++ {
			all.kept = append(all.kept, steps.Place(i))
		}
	}
}

// hash is a running hash of numbers.
type hash uint64

func (h *hash) add(n int64) { *h = hash(graph.Mix(uint64(*h) ^ uint64(n) ^ graph.MixSeed)) }

func (h *hash) addFlag(set bool) {
	if set {
		h.add(-1)
	}
}

func keyOf(of subject, t *steps.Tree, kept []steps.Place, isMine func(step int) bool) uint64 {
	var h hash
	h.add(int64(of.Node))
	h.add(int64(of.Class))
	h.addFlag(t.IsDoubtful)
	var largest int64
	for i, place := range kept {
		s := &t.Steps[place]
		h.add(int64(s.Relation)<<8 | int64(s.Op))
		h.addFlag(i > 0 && t.Steps[kept[i-1]].Stream != s.Stream)
		if !isMine(int(place)) {
			continue
		}
		largest = max(largest, s.Out)
		var distance steps.Place
		if s.Next != graph.None && isMine(int(s.Next)) {
			distance = s.Next - place
		}
		h.add(int64(distance))
	}
	if !of.isBuild {
		const bitsOfScale = 3 // reads within a factor of 8 go together
		h.add(int64(bits.Len64(uint64(largest)) / bitsOfScale))
	}
	return uint64(h)
}

func newProfile(of subject, t *steps.Tree, kept []steps.Place, isMine func(step int) bool) *profile {
	p := &profile{subject: of, isDoubtful: t.IsDoubtful, sums: make([]stepSums, len(kept))}
	moved := func(old steps.Place) steps.Place {
		if old == graph.None || !isMine(int(old)) {
			return graph.None
		}
		place, _ := slices.BinarySearch(kept, old)
		return steps.Place(place)
	}
	for _, place := range kept {
		s := t.Steps[place]
		p.steps = append(p.steps, steps.Step{Relation: s.Relation, Stream: s.Stream, Next: moved(s.Next), Origin: moved(s.Origin), Op: s.Op})
		p.isMine = append(p.isMine, isMine(int(place)))
	}
	return p
}

// bounds returns the time of the streams that are the subject's alone, and of all that it has a step in.
func (p *profile) bounds() (alone, touched float64) {
	for from, to := range steps.ByStream(p.steps) {
		seconds := p.sums[from].time.Seconds()
		touched += seconds
		if !slices.Contains(p.isMine[from:to], false) {
			alone += seconds
		}
	}
	return alone, touched
}
