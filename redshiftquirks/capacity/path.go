package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Limit is what keeps a step, or a run, from ending sooner.
type Limit string

// The limits: the models above it, dbt's threads, or the slots of a WLM queue.
const (
	ByGraph   Limit = "graph"
	ByThreads Limit = "threads"
	ByQueue   Limit = "queue"
)

// Job is a dbt run that recurs. Its times are those of a typical one: the median of the last seven.
type Job struct {
	User       string    `json:"user"`
	RunsPerDay float64   `json:"runs_per_day"`
	Started    time.Time `json:"started_at"`
	// Nodes counts its models and tests, and Threads the most that were under way at once.
	Nodes   int   `json:"nodes"`
	Threads int   `json:"threads"`
	BoundBy Limit `json:"bound_by"`
	// Seconds is from its first statement to its last. ChainSeconds is its longest chain of dependencies, which no number of threads beats.
	Seconds      float64 `json:"seconds"`
	ChainSeconds float64 `json:"longest_chain_seconds"`
	// SecondsAfterPlan is under all the actions, and SecondsAfterReady under those that are ready.
	SecondsAfterPlan  float64 `json:"seconds_after_plan"`
	SecondsAfterReady float64 `json:"seconds_after_ready"`
	// Path is the chain that sets the finish, in order. Of a long one it holds the 40 longest steps.
	Path []PathStep `json:"path"`
	// Actions has those that move the finish by a second or more, each by itself.
	Actions []RunEffect `json:"actions"`
}

// PathStep is a model or test on a critical path.
type PathStep struct {
	ID   source.NodeID `json:"dbt_model"`
	Name string        `json:"model_name"`
	// Offset is its start, in seconds after the run's.
	Offset           float64 `json:"offset_seconds"`
	Seconds          float64 `json:"seconds"`
	SecondsAfterPlan float64 `json:"seconds_after_plan"`
	WaitedFor        Limit   `json:"waited_for"`
}

// RunEffect is how much sooner one action ends a run. Below zero, the run ends later.
type RunEffect struct {
	ID            source.NodeID `json:"dbt_model"`
	Name          string        `json:"model_name"`
	SoonerSeconds float64       `json:"sooner_seconds"`
}

const (
	mostPathSteps = 40
	// A run is bound by its graph if unlimited threads would leave this share of it.
	graphBound = 0.9
)

func (w *Workload) describe(j job, c *changes) Job {
	r := w.typical(j)
	n := c.networkOf(r)
	today := n.schedule(n.lanes, nil)
	// The scheduler's small error is the same before and after a change, so only the difference is used.
	secondsUnder := func(lanes int, change shifts) float64 {
		changed := n.schedule(lanes, change)
		return max(r.length()+changed.end()-today.end(), 0).Seconds()
	}
	all := c.shiftsOf(c.actions, ordinaryRuns)
	ready := slices.DeleteFunc(slices.Clone(c.actions), func(a plan.Action) bool { return !a.Readiness.IsSettled() })
	out := Job{
		User: r.user, RunsPerDay: j.perDay(at(w.in.Usage.Last), w.days), Started: time.Unix(0, int64(r.start)).UTC(),
		Nodes: len(r.tasks), Threads: n.threads, BoundBy: ByGraph,
		Seconds: r.length().Seconds(), ChainSeconds: secondsUnder(len(n.steps), nil),
		SecondsAfterPlan: secondsUnder(n.lanes, all), SecondsAfterReady: secondsUnder(n.lanes, c.shiftsOf(ready, ordinaryRuns)),
		Path: w.pathOf(n, today, all), Actions: []RunEffect{},
	}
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
			out.Actions = append(out.Actions, RunEffect{a.ID, a.Name, sooner})
		}
	}
	out.Actions = largest(out.Actions, len(out.Actions), func(e RunEffect) float64 { return e.SoonerSeconds })
	return out
}

func (n *network) laneLimit() Limit {
	if n.lanes < n.threads {
		return ByQueue
	}
	return ByThreads
}

// models returns those that the run builds or tests.
func (n *network) models() map[source.NodeID]bool {
	models := make(map[source.NodeID]bool, len(n.steps))
	for _, s := range n.steps {
		models[cmp.Or(s.tested, s.node)] = true
	}
	return models
}

func (w *Workload) pathOf(n *network, today schedule, change shifts) []PathStep {
	path := []PathStep{}
	for i := today.last; i != nothing; i = today.slots[i].after {
		s, before := &n.steps[i], today.slots[i].after
		if s.isJoiner {
			continue
		}
		waitedFor := ByGraph
		followsAtOnce := before != nothing && today.slots[before].end == today.slots[i].start
		if followsAtOnce && !slices.Contains(n.steps[before].children, i) {
			waitedFor = n.laneLimit()
		}
		took := s.running().length()
		path = append(path, PathStep{
			ID: s.node, Name: w.nameOf(s.node), Offset: (s.running().start - n.start).Seconds(),
			Seconds: took.Seconds(), SecondsAfterPlan: (took - change.savedOf(&s.task)).Seconds(), WaitedFor: waitedFor,
		})
	}
	path = largest(path, mostPathSteps, func(s PathStep) float64 { return max(s.Seconds, s.SecondsAfterPlan) })
	slices.SortStableFunc(path, func(a, b PathStep) int { return cmp.Compare(a.Offset, b.Offset) })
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
