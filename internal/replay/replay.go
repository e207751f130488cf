package replay

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
)

// side is the log under one set of changes.
type side struct {
	change shifts
	meter
	// runs holds the stretches that move, which are yet to be billed: dbt's, and those of statements that queued.
	runs []period.Stretch
	// paces gives the new length of each run that moves, as a share of the old.
	paces []float64
}

func byStart(a, b period.Stretch) int { return cmp.Compare(a.Start, b.Start) }

// addRun joins the tasks that touch, so that a long log needs little memory.
func (s *side) addRun(tasks []period.Stretch) {
	slices.SortFunc(tasks, byStart)
	first := len(s.runs)
	for _, t := range tasks {
		last := len(s.runs) - 1
		switch {
		case t.Length() == 0:
		case last < first || t.Start > s.runs[last].End:
			s.runs = append(s.runs, t)
		default:
			s.work += t.Overlap(s.runs[last])
			s.runs[last].End = max(s.runs[last].End, t.End)
		}
	}
}

func (s *side) billRunsUntil(t period.Instant) {
	for len(s.runs) > 0 && s.runs[0].Start <= t {
		s.add(s.runs[0])
		s.runs = s.runs[1:]
	}
}

// replay reschedules dbt's runs, and leaves every other statement to start when it did. The first side has no change, and the last all.
func (w *Workload) replay(c *changes, sides []*side) {
	all := sides[len(sides)-1].change
	var moved []period.Stretch
	movedOf := map[string][]period.Stretch{}
	for i := 0; i < len(w.runs) && !w.isStopped(); i++ {
		r := &w.runs[i]
		if c.moves(r, all) {
			moved, movedOf[r.user] = append(moved, r.Stretch), append(movedOf[r.user], r.Stretch)
			reschedule(c.networkOf(r), sides)
		} else {
			keep(r, sides)
		}
	}
	w.moveWaiters(moved, sides)
	for _, s := range sides {
		slices.SortFunc(s.runs, byStart)
	}
	for statement := range w.timeline() {
		if taskOf(statement) != "" || isWaiter(statement) || isPartOfRun(statement, movedOf[statement.User]) {
			continue
		}
		isShortened := statement.Role == lineage.Reading && all[statement.Model].ofReads != 0
		for _, s := range sides {
			took := running(statement)
			if isShortened {
				took.End = took.Start + s.lengthOf(statement)
			}
			s.billRunsUntil(took.Start)
			s.add(took)
		}
	}
	for _, s := range sides {
		s.billRunsUntil(math.MaxInt64)
	}
}

func (s *side) lengthOf(statement *lineage.Span) time.Duration {
	took := running(statement).Length()
	if statement.Role != lineage.Reading {
		return took
	}
	return took - time.Duration(float64(took)*s.change[statement.Model].ofReads)
}

func isWaiter(s *lineage.Span) bool { return s.Queued >= resolution && taskOf(s) == "" }

// moveWaiters lets a statement that queued during a run start as much sooner as that run gets there.
func (w *Workload) moveWaiters(moved []period.Stretch, sides []*side) {
	if len(w.observed.Queues) == 0 {
		return
	}
	for statement := range w.spans() {
		if !isWaiter(statement) {
			continue
		}
		began := period.At(statement.Start)
		during := lastBegun(moved, began)
		for _, s := range sides {
			start := began
			if during != nothing && began <= moved[during].End {
				intoRun := float64(began-moved[during].Start) * s.paces[during]
				start = max(moved[during].Start+time.Duration(intoRun), began-statement.Queued)
			}
			s.runs = append(s.runs, period.Stretch{Start: start, End: start + s.lengthOf(statement)})
		}
	}
}

// lastBegun returns the place of the last run to start before an instant, or nothing.
func lastBegun(runs []period.Stretch, t period.Instant) int {
	begun, _ := slices.BinarySearchFunc(runs, t, func(r period.Stretch, t period.Instant) int { return cmp.Compare(r.Start, t) })
	return begun - 1
}

func (c *changes) moves(r *run, change shifts) bool {
	isChanged := func(t task) bool { return change.savedOf(&t) != 0 || len(c.brings[t.node]) > 0 }
	return r.isProduction() && slices.ContainsFunc(r.tasks, isChanged)
}

func reschedule(n *network, sides []*side) {
	tasks := make([]period.Stretch, len(n.steps))
	var today time.Duration
	for _, s := range sides {
		changed := n.schedule(n.lanes, s.change)
		length := changed.end() - n.start
		today = cmp.Or(today, length, 1)
		s.paces = append(s.paces, float64(length)/float64(today))
		for i, slot := range changed.slots {
			tasks[i] = slot.Stretch
		}
		s.addRun(tasks)
	}
}

func keep(r *run, sides []*side) {
	tasks := make([]period.Stretch, len(r.tasks))
	for i := range r.tasks {
		tasks[i] = r.tasks[i].running()
	}
	for _, s := range sides {
		s.addRun(tasks)
	}
}

// isPartOfRun picks out the BEGINs, COMMITs and hooks of a run that moves. Left in place, they would keep the workgroup awake.
func isPartOfRun(s *lineage.Span, runs []period.Stretch) bool {
	took := running(s)
	if len(runs) == 0 || s.Model != "" || took.Length() >= smallWork {
		return false
	}
	during := lastBegun(runs, took.Start)
	return during != nothing && took.Start <= runs[during].End+taskGap
}
