package replay

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

const (
	mostPathSteps = 40
	// A run is bound by its graph if unlimited threads would leave this share of it.
	graphBound = 0.9
)

func (w *Workload) describe(j job, c *changes) capacity.Job {
	r := w.typical(j)
	n := c.networkOf(r)
	today := n.schedule(n.lanes, nil)
	// The scheduler's small error is the same before and after a change, so only the difference is used.
	secondsUnder := func(lanes int, change shifts) float64 {
		changed := n.schedule(lanes, change)
		return max(r.Length()+changed.end()-today.end(), 0).Seconds()
	}
	all := c.shiftsOf(c.actions, ordinaryRuns)
	ready := slices.DeleteFunc(slices.Clone(c.actions), func(a plan.Action) bool { return !a.Readiness.IsSettled() })
	out := capacity.Job{
		User: r.user, RunsPerDay: j.perDay(period.At(w.in.Usage.Last), w.days), Started: time.Unix(0, int64(r.Start)).UTC(),
		Nodes: len(r.tasks), Threads: n.threads, BoundBy: capacity.ByGraph,
		Seconds: r.Length().Seconds(), ChainSeconds: secondsUnder(len(n.steps), nil),
		SecondsAfterPlan: secondsUnder(n.lanes, all), SecondsAfterReady: secondsUnder(n.lanes, c.shiftsOf(ready, ordinaryRuns)),
		Actions: []capacity.RunEffect{},
	}
	out.Path = w.pathOf(n, today, all, func(i int) time.Duration { return n.steps[i].running().Start - n.start })
	out.PathAfterPlan = w.scheduledPath(n, n.schedule(n.lanes, all), all, all, out.SecondsAfterPlan)
	out.Chain = w.scheduledPath(n, n.schedule(len(n.steps), nil), all, nil, out.ChainSeconds)
	if out.ChainSeconds < graphBound*out.Seconds {
		out.BoundBy = n.laneLimit()
	}
	touched := n.models()
	for i, a := range c.actions {
		if !slices.ContainsFunc(a.Effects, func(e plan.Effect) bool { return touched[e.Model] }) || w.isStopped() {
			continue
		}
		sooner := out.Seconds - secondsUnder(n.lanes, c.shiftsOf(c.actions[i:i+1], ordinaryRuns))
		if math.Abs(sooner) >= 1 {
			out.Actions = append(out.Actions, capacity.RunEffect{ID: a.ID, Name: a.Name, SoonerSeconds: sooner})
		}
	}
	out.Actions = largest(out.Actions, len(out.Actions), func(e capacity.RunEffect) float64 { return e.SoonerSeconds })
	return out
}

func (n *network) laneLimit() capacity.Limit {
	if n.lanes < n.threads {
		return capacity.ByQueue
	}
	return capacity.ByThreads
}

// models returns those that the run builds or tests.
func (n *network) models() map[source.NodeID]bool {
	models := make(map[source.NodeID]bool, len(n.steps))
	for _, s := range n.steps {
		models[cmp.Or(s.tested, s.node)] = true
	}
	return models
}

// scheduledPath is the path of a run that the log does not have. It is moved by the scheduler's error, to end after some seconds.
func (w *Workload) scheduledPath(n *network, run schedule, planned, made shifts, seconds float64) []capacity.PathStep {
	start := run.end() - time.Duration(seconds*float64(time.Second))
	return w.pathOf(n, run, planned, func(i int) time.Duration {
		s := &n.steps[i]
		takes := s.running().Length() - made.savedOf(&s.task)
		return max(run.slots[i].End-takes-start, 0)
	})
}

func (w *Workload) pathOf(n *network, run schedule, change shifts, offsetOf func(step int) time.Duration) []capacity.PathStep {
	path := []capacity.PathStep{}
	for i := run.last; i != nothing; i = run.slots[i].after {
		s, before := &n.steps[i], run.slots[i].after
		if isAbsent := s.isJoiner && run.slots[i].Length() == 0; isAbsent {
			continue
		}
		waitedFor := capacity.ByGraph
		followsAtOnce := before != nothing && run.slots[before].End == run.slots[i].Start
		if followsAtOnce && !slices.Contains(n.steps[before].children, i) {
			waitedFor = n.laneLimit()
		}
		took := s.running().Length()
		path = append(path, capacity.PathStep{
			ID: s.node, Name: w.nameOf(s.node), Offset: offsetOf(i).Seconds(),
			Seconds: took.Seconds(), SecondsAfterPlan: (took - change.savedOf(&s.task)).Seconds(), WaitedFor: waitedFor,
		})
	}
	path = largest(path, mostPathSteps, func(s capacity.PathStep) float64 { return max(s.Seconds, s.SecondsAfterPlan) })
	slices.SortStableFunc(path, func(a, b capacity.PathStep) int { return cmp.Compare(a.Offset, b.Offset) })
	return path
}

// nameOf also names a test, whose id is test.PACKAGE.NAME.HASH.
func (w *Workload) nameOf(id source.NodeID) string {
	if n := w.in.Graph.Node(id); n != nil {
		return n.Name
	}
	parts := strings.Split(string(id), ".")
	return parts[min(2, len(parts)-1)]
}
