package replay

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// changes turns the actions' savings a day into changes of single statements.
type changes struct {
	workload *Workload
	actions  []plan.Action
	// newTables holds the action that stores each view or ephemeral.
	newTables map[source.NodeID]*plan.Action
	// tests gives the nodes that each test reads, and brings the new tables that would be built wherever a node is.
	tests, brings map[source.NodeID][]source.NodeID
}

func (w *Workload) changesOf(actions []plan.Action) *changes {
	c := &changes{
		workload: w, actions: actions, newTables: map[source.NodeID]*plan.Action{},
		tests: map[source.NodeID][]source.NodeID{}, brings: map[source.NodeID][]source.NodeID{},
	}
	for i, a := range actions {
		if a.Kind == plan.ViewToTable || a.Kind == plan.ViewToIncremental {
			c.newTables[a.ID] = &actions[i]
			c.noteJoiners(&actions[i])
		}
	}
	for _, test := range w.in.Graph.Project().Tests {
		c.tests[test.ID] = test.Parents
	}
	return c
}

// shift is what becomes of one model's statements.
type shift struct {
	// ofBuilds and ofReads are the shares of their running time that are saved.
	ofBuilds, ofReads float64
	// added is the build of a new table.
	added time.Duration
}

type shifts map[source.NodeID]shift

// refreshes says whether periodic full refreshes count. They are on the bill, but in no ordinary run.
type refreshes bool

const withRefreshes, ordinaryRuns refreshes = true, false

func (c *changes) shiftsOf(actions []plan.Action, count refreshes) shifts {
	sums := map[source.NodeID]plan.Effect{}
	for _, a := range actions {
		for _, e := range a.Effects {
			sum := sums[e.Model]
			sum.BuildSeconds += e.BuildSeconds
			sum.ReadSeconds += e.ReadSeconds
			if count == ordinaryRuns {
				sum.BuildSeconds += e.RefreshSeconds
			}
			sums[e.Model] = sum
		}
	}
	all := make(shifts, len(sums))
	for id, sum := range sums {
		builds, reads := c.workload.secondsADay(id)
		s := shift{ofBuilds: shareOf(sum.BuildSeconds, builds), ofReads: shareOf(sum.ReadSeconds, reads)}
		if a := c.newTables[id]; a != nil {
			s.ofBuilds, s.added = 0, seconds(max(-sum.BuildSeconds, 0)/max(a.RunsPerDay, 1))
		}
		all[id] = s
	}
	return all
}

func shareOf(saved, observed float64) float64 {
	if observed == 0 {
		return 0
	}
	return min(saved/observed, 1)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// secondsADay gives a model's time in the window from which the plan is made.
func (w *Workload) secondsADay(id source.NodeID) (builds, reads float64) {
	const day = 24 * time.Hour
	u := w.in.Usage
	from := u.Windows.Views.From
	for _, d := range u.Node(id).Days {
		inWindow := 1.0
		if u.First.Before(from) {
			inWindow = min(max(float64(d.Start.Add(day).Sub(from))/float64(day), 0), 1)
		}
		builds += inWindow * d.Build.Seconds()
		reads += inWindow * (d.Read + d.Test).Seconds()
	}
	days := max(u.ViewDays, 1)
	return builds / days, reads / days
}

// savedOf returns how much shorter a task gets.
func (all shifts) savedOf(t *task) time.Duration {
	if t.tested != "" {
		return time.Duration(float64(t.own) * all[t.tested].ofReads)
	}
	s := all[t.node]
	return time.Duration(float64(t.own)*s.ofBuilds) - s.added
}

// noteJoiners finds the runs that would build a new table without creating its view today: those of
// the tags that it gets and, if the log never shows it created, those of the tables below it.
func (c *changes) noteJoiners(a *plan.Action) {
	g := c.workload.in.Graph
	if c.workload.in.Usage.Node(a.ID).Recreations == 0 {
		for _, below := range g.DownstreamTables(a.ID) {
			c.brings[below.Node.ID] = append(c.brings[below.Node.ID], a.ID)
		}
	}
	for _, tag := range a.Tags {
		for _, n := range g.Nodes() {
			if slices.Contains(n.Tags, tag) {
				c.brings[n.ID] = append(c.brings[n.ID], a.ID)
			}
		}
	}
}

// withJoiners returns a run's tasks with an empty one for each new table that joins it, before the task that brings it in.
func (c *changes) withJoiners(r *run) []task {
	has := make(map[source.NodeID]bool, len(r.tasks))
	for _, t := range r.tasks {
		has[t.node] = true
	}
	tasks := make([]task, 0, len(r.tasks))
	for _, t := range r.tasks {
		for _, id := range c.brings[t.node] {
			if !has[id] {
				has[id] = true
				tasks = append(tasks, task{identity: &identity{taskKey: taskKey{r.user, id}, isJoiner: true}, Stretch: period.Stretch{Start: t.Start, End: t.Start}})
			}
		}
		tasks = append(tasks, t)
	}
	return tasks
}
