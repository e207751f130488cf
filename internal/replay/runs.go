package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

const (
	// taskGap is the longest pause between two statements for one model or test.
	taskGap = 30 * time.Second
	// runGap is the longest pause within a run, such as the one between dbt run and dbt test.
	runGap = 2 * time.Minute
)

// task is the statements that one of dbt's threads sent for one model or test. Its start is the arrival of the first.
type task struct {
	*identity
	period.Stretch
	queued time.Duration
	// own is the running time of those that built the model, or ran the test. Only that is changed by a plan.
	own time.Duration
}

// identity is what the tasks of one user and node share.
type identity struct {
	taskKey
	// tested is the model that a test reads, or "".
	tested source.NodeID
	// isNamed says that dbt's comment named it. Other writes to a model's table look like builds.
	isNamed bool
	// isJoiner marks a new table that is in no run of the log.
	isJoiner bool
	// statements is emptied once they are joined into tasks.
	statements []task
}

type taskKey struct {
	user string
	node source.NodeID
}

// taskOf returns the model or test that a statement was sent for, or "".
func taskOf(s *lineage.Span) source.NodeID {
	if s.Sender == "" && s.Role == lineage.Building {
		return s.Model
	}
	return s.Sender
}

type dbtStatements map[taskKey]*identity

func (all dbtStatements) add(s *lineage.Span) {
	key := taskKey{s.User, taskOf(s)}
	if key.node == "" {
		return
	}
	id := all[key]
	if id == nil {
		id = &identity{taskKey: key}
		all[key] = id
	}
	id.isNamed = id.isNamed || s.Sender != ""
	statement := task{identity: id, Stretch: period.Stretch{Start: period.At(s.Arrival()), End: period.At(s.End)}, queued: s.Queued}
	isOwnBuild := s.Role == lineage.Building && s.Model == key.node
	if isOwnBuild || s.Role == lineage.Testing {
		statement.own = s.End.Sub(s.Start)
	}
	if s.Role == lineage.Testing {
		id.tested = max(id.tested, s.Model)
	}
	id.statements = append(id.statements, statement)
}

func compareTasks(a, b task) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.node, b.node))
}

// join makes tasks of the statements, in their memory.
func (id *identity) join() []task {
	slices.SortFunc(id.statements, compareTasks)
	tasks := id.statements[:1]
	for _, s := range id.statements[1:] {
		last := &tasks[len(tasks)-1]
		if s.Start > last.End+taskGap {
			tasks = append(tasks, s)
			continue
		}
		last.End = max(last.End, s.End)
		last.queued = min(last.queued+s.queued, last.Length())
		last.own = min(last.own+s.own, last.Length()-last.queued)
	}
	id.statements = nil
	return tasks
}

// run is one user's tasks without a long pause, in order of start. No node has two.
type run struct {
	user string
	period.Stretch
	tasks []task
}

// runs returns them in order of start.
func (all dbtStatements) runs() (runs []run) {
	byUser := map[string][]task{}
	for key, id := range all {
		byUser[key.user] = append(byUser[key.user], id.join()...)
	}
	for user, tasks := range byUser {
		slices.SortFunc(tasks, compareTasks)
		runs = append(runs, cutIntoRuns(user, tasks)...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.user, b.user)) })
	return runs
}

func cutIntoRuns(user string, tasks []task) (runs []run) {
	// lastRun gives the number of runs there were when each node last had a task.
	lastRun := map[*identity]int{}
	first := 0
	for i, t := range tasks {
		isRepeat := lastRun[t.identity] == len(runs)
		if isRepeat || t.Start > runs[len(runs)-1].End+runGap {
			runs = append(runs, run{user: user, Stretch: t.Stretch})
			first = i
		}
		current := &runs[len(runs)-1]
		current.End = max(current.End, t.End)
		current.tasks = tasks[first : i+1 : i+1]
		lastRun[t.identity] = len(runs)
	}
	return runs
}

// isProduction is false for a developer's run into another schema, and for a stray write to a model's table.
func (r *run) isProduction() bool {
	doesOwnWork := slices.ContainsFunc(r.tasks, func(t task) bool { return t.own > 0 && t.tested == "" })
	onlyTests := !slices.ContainsFunc(r.tasks, func(t task) bool { return t.tested == "" })
	return (doesOwnWork || onlyTests) && (len(r.tasks) > 1 || r.tasks[0].isNamed)
}
