package replay

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
)

// slot is when a step holds a lane. after is the step whose end let it start, or nothing.
type slot struct {
	period.Stretch
	after int
}

const nothing = -1

// schedule is a slot for each step of a network.
type schedule struct {
	slots []slot
	// last is the step that ends the run.
	last int
}

func (s *schedule) end() period.Instant { return s.slots[s.last].End }

// scheduler starts each step as soon as its parents have ended and a lane is free, as dbt does.
type scheduler struct {
	*network
	schedule
	takes   []time.Duration
	waitsOn []int
	// ready is in the order in which they will start.
	ready, active []int
}

func (n *network) schedule(lanes int, change shifts) schedule {
	s := scheduler{network: n, takes: make([]time.Duration, len(n.steps)), waitsOn: make([]int, len(n.steps))}
	s.slots, s.last = make([]slot, len(n.steps)), nothing
	for i := range n.steps {
		step := &n.steps[i]
		s.takes[i], s.waitsOn[i] = step.lead+step.running().Length()-change.savedOf(&step.task), step.parents
	}
	now := n.start
	for _, stage := range n.stages {
		now = s.runStage(stage, lanes, now+stage.pause)
	}
	return s.schedule
}

func (s *scheduler) runStage(stage stage, lanes int, now period.Instant) (end period.Instant) {
	for i := stage.first; i < stage.end; i++ {
		if s.waitsOn[i] == 0 {
			s.release(i, now)
		}
	}
	now = s.runReleased(lanes, now)
	// Steps can wait for each other in a circle, where two jobs overlapped and were taken for one run.
	for i := stage.first; i < stage.end; i++ {
		if s.waitsOn[i] > 0 {
			s.waitsOn[i] = 0
			s.release(i, now)
			now = s.runReleased(lanes, now)
		}
	}
	return now
}

func (s *scheduler) runReleased(lanes int, now period.Instant) (end period.Instant) {
	for len(s.ready)+len(s.active) > 0 {
		for len(s.ready) > 0 && len(s.active) < lanes {
			s.begin(s.ready[0], now)
			s.ready = s.ready[1:]
		}
		s.last, s.active = s.active[len(s.active)-1], s.active[:len(s.active)-1]
		now = s.end()
		for _, child := range s.steps[s.last].children {
			s.waitsOn[child]--
			if s.waitsOn[child] == 0 {
				s.release(child, now)
			}
		}
	}
	return now
}

// release lets a step wait for a lane. One that takes no time needs none.
func (s *scheduler) release(i int, now period.Instant) {
	if s.takes[i] == 0 {
		s.begin(i, now)
		return
	}
	place, _ := slices.BinarySearchFunc(s.ready, i, func(a, b int) int {
		return cmp.Or(cmp.Compare(s.steps[a].depth, s.steps[b].depth), cmp.Compare(a, b))
	})
	s.ready = slices.Insert(s.ready, place, i)
}

// begin keeps the active steps in order of end, the latest first.
func (s *scheduler) begin(i int, now period.Instant) {
	s.slots[i] = slot{period.Stretch{Start: now, End: now + s.takes[i]}, s.last}
	place := sort.Search(len(s.active), func(at int) bool { return s.slots[s.active[at]].End < s.slots[i].End })
	s.active = slices.Insert(s.active, place, i)
}
