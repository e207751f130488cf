package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

// stageGap is the shortest pause of all threads that is taken for the start of another dbt command.
const stageGap = 5 * time.Second

// network is a run as a scheduler sees it.
type network struct {
	start period.Instant
	// steps is in the order in which they began to run.
	steps  []step
	stages []stage
	// threads is the most tasks that were under way at once, and lanes the most that were not in a queue.
	threads, lanes int
}

type step struct {
	task
	// lead is time that it holds a lane without running: dbt compiling it, and waits behind other users.
	lead    time.Duration
	parents int
	// depth counts the steps in the longest chain above it. Of the steps that are ready, dbt starts the shallowest.
	depth    int
	children []int
}

// stage is the steps from first up to end, which start only after a pause that follows all before them.
type stage struct {
	first, end int
	pause      time.Duration
}

func (t *task) running() period.Stretch { return period.Stretch{Start: t.Start + t.queued, End: t.End} }

func (c *changes) networkOf(r *run) *network {
	n := &network{start: r.Start}
	n.threads = mostAtOnce(r.tasks, func(t *task) period.Stretch { return t.Stretch })
	n.lanes = mostAtOnce(r.tasks, (*task).running)
	n.addStages(c.withJoiners(r))
	n.addWaitsBehindOthers()
	for _, s := range n.stages {
		slices.SortStableFunc(n.steps[s.first:s.end], func(a, b step) int { return cmp.Compare(a.running().Start, b.running().Start) })
		c.link(n.steps, s)
	}
	// A queue takes statements as they come, and the order of the log is then the better guide.
	if n.laneLimit() == capacity.ByThreads {
		n.addDepths()
	}
	return n
}

func (n *network) addDepths() {
	var known []int
	waitsOn := make([]int, len(n.steps))
	for i, s := range n.steps {
		waitsOn[i] = s.parents
		if s.parents == 0 {
			known = append(known, i)
		}
	}
	for next := 0; next < len(known); next++ {
		parent := &n.steps[known[next]]
		for _, child := range parent.children {
			n.steps[child].depth = max(n.steps[child].depth, parent.depth+1)
			waitsOn[child]--
			if waitsOn[child] == 0 {
				known = append(known, child)
			}
		}
	}
}

func mostAtOnce(tasks []task, timeOf func(*task) period.Stretch) int {
	starts, ends := make([]period.Instant, len(tasks)), make([]period.Instant, len(tasks))
	for i := range tasks {
		s := timeOf(&tasks[i])
		starts[i], ends[i] = s.Start, s.End
	}
	slices.Sort(starts)
	slices.Sort(ends)
	most, ended := 1, 0
	for started, start := range starts {
		for ended < len(ends) && ends[ended] <= start {
			ended++
		}
		most = max(most, started+1-ended)
	}
	return most
}

// addStages also gives each step the time since the last thing that can have let it start.
func (n *network) addStages(tasks []task) {
	ends := make([]period.Instant, 0, len(tasks))
	for _, t := range tasks {
		if !t.isJoiner {
			ends = append(ends, t.End)
		}
	}
	slices.Sort(ends)
	busyUntil, stageStart := n.start, n.start
	for i, t := range tasks {
		if i == 0 || t.Start >= busyUntil+stageGap {
			n.stages = append(n.stages, stage{first: i, pause: t.Start - busyUntil})
			stageStart = t.Start
		}
		released := stageStart
		if ended, _ := slices.BinarySearch(ends, t.Start+1); ended > 0 {
			released = max(released, ends[ended-1])
		}
		added := step{task: t}
		if t.queued == 0 && !t.isJoiner {
			added.lead = min(t.Start-released, stageGap)
		}
		n.steps = append(n.steps, added)
		n.stages[len(n.stages)-1].end = i + 1
		busyUntil = max(busyUntil, t.End)
	}
}

// addWaitsBehindOthers keeps the part of each wait in which a lane was not the run's own. The scheduler works out the rest.
func (n *network) addWaitsBehindOthers() {
	if !slices.ContainsFunc(n.steps, func(s step) bool { return s.queued > 0 }) {
		return
	}
	type event struct {
		at               period.Instant
		waiting, running int
	}
	var events []event
	for _, s := range n.steps {
		events = append(events, event{s.Start, 1, 0}, event{s.running().Start, -1, 1}, event{s.End, 0, -1})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	// lost gives what a step that had waited since the run began would have lost by each instant.
	lost := map[period.Instant]time.Duration{}
	var now event
	var sum time.Duration
	for _, e := range events {
		if now.waiting > 0 {
			taken := min(now.waiting, max(n.lanes-now.running, 0))
			sum += (e.at - now.at) * time.Duration(taken) / time.Duration(now.waiting)
		}
		lost[e.at] = sum
		now = event{e.at, now.waiting + e.waiting, now.running + e.running}
	}
	for i := range n.steps {
		s := &n.steps[i]
		s.lead += lost[s.running().Start] - lost[s.Start]
	}
}

// linker finds which steps of a stage wait for which.
type linker struct {
	*changes
	// gates lists the steps that a node's children wait for: its own and its tests or, if it has no step, those above it.
	gates map[source.NodeID][]int
	// own holds each model's step and those of its tests.
	own   map[source.NodeID][]int
	steps []step
}

func (c *changes) link(steps []step, s stage) {
	if s.end-s.first < 2 {
		return
	}
	l := linker{changes: c, gates: map[source.NodeID][]int{}, own: map[source.NodeID][]int{}, steps: steps}
	for i := s.first; i < s.end; i++ {
		l.own[steps[i].node] = append(l.own[steps[i].node], i)
		for _, tested := range c.tests[steps[i].node] {
			l.own[tested] = append(l.own[tested], i)
		}
	}
	for i := s.first; i < s.end; i++ {
		for _, parent := range l.gatesAbove(steps[i].node) {
			if l.waited(i, parent) {
				steps[i].parents++
				steps[parent].children = append(steps[parent].children, i)
			}
		}
	}
}

// waited reports whether the log agrees that one step waits for another. Models wait for tests only under dbt build.
func (l *linker) waited(child, parent int) bool {
	c, p := &l.steps[child], &l.steps[parent]
	_, childIsTest := l.tests[c.node]
	_, parentIsTest := l.tests[p.node]
	if c.isJoiner || p.isJoiner {
		return !parentIsTest && !childIsTest
	}
	areBothTests := parentIsTest && childIsTest
	return parent < child && p.End <= c.Start && !areBothTests
}

func (l *linker) gatesAbove(id source.NodeID) (gates []int) {
	parents, isTest := l.tests[id]
	if n := l.workload.in.Graph.Node(id); !isTest && n != nil {
		parents = n.Parents
	}
	for _, parent := range parents {
		gates = append(gates, l.gatesOf(parent)...)
	}
	slices.Sort(gates)
	return slices.Compact(gates)
}

func (l *linker) gatesOf(id source.NodeID) []int {
	gates, isKnown := l.gates[id]
	if isKnown {
		return gates
	}
	gates = l.own[id]
	if !slices.ContainsFunc(gates, func(i int) bool { return l.steps[i].node == id }) {
		gates = append(l.gatesAbove(id), gates...)
	}
	l.gates[id] = gates
	return gates
}
