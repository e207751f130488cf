package replay

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
)

const (
	// likeness is the share of their models and tests that two runs of one job have in common.
	likeness = 0.8
	// recentRuns is how many of a job's last runs its typical one is chosen from.
	recentRuns = 7
	// aRhythm is the fewest days in which a daily job can be seen to recur.
	aRhythm = 2
)

// job is the runs that select much the same nodes, in order.
type job []*run

// recurring groups the runs into jobs, and keeps those that took most time.
func (w *Workload) recurring() []job {
	var jobs []job
	// members lists the jobs whose first run has each task.
	members := map[*identity][]int32{}
	var shared []int32
	for i := range w.runs {
		r := &w.runs[i]
		if !r.isProduction() {
			continue
		}
		clear(shared)
		enough := int32(math.Ceil(likeness * float64(len(r.tasks))))
		var candidates []int32
		for _, t := range r.tasks {
			for _, j := range members[t.identity] {
				shared[j]++
				if shared[j] == enough {
					candidates = append(candidates, j)
				}
			}
		}
		like := mostLike(jobs, candidates, shared, len(r.tasks))
		if like >= 0 {
			jobs[like] = append(jobs[like], r)
			continue
		}
		for _, t := range r.tasks {
			members[t.identity] = append(members[t.identity], int32(len(jobs)))
		}
		jobs, shared = append(jobs, job{r}), append(shared, 0)
	}
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		return w.days >= aRhythm && (len(j) == 1 || j.hasStopped(period.At(w.in.Usage.Last)))
	})
	return largest(jobs, mostRows, job.seconds)
}

// mostLike returns the place of the job that a run belongs to, by the tasks that it shares with each, or -1.
func mostLike(jobs []job, candidates, shared []int32, tasks int) int {
	like, most := -1, 0.0
	for _, j := range candidates {
		common := float64(shared[j]) / float64(max(tasks, len(jobs[j][0].tasks)))
		if common >= likeness && common > most {
			like, most = int(j), common
		}
	}
	return like
}

func (j job) seconds() (total float64) {
	for _, r := range j {
		total += r.Length().Seconds()
	}
	return total
}

// hasStopped reports whether it has not run for a day, and for twice its longest pause.
func (j job) hasStopped(now period.Instant) bool {
	var longest time.Duration
	for i := 1; i < len(j); i++ {
		longest = max(longest, j[i].Start-j[i-1].Start)
	}
	return now-j[len(j)-1].Start > max(2*longest, 24*time.Hour)
}

// perDay counts from its first run, as a job can be newer than the log.
func (j job) perDay(now period.Instant, covered float64) float64 {
	age := (now - j[0].Start).Hours() / 24
	return float64(len(j)) / min(max(math.Ceil(age), 1), covered)
}

// typical returns the median of the recent runs, by length. It passes over those up to the last change of a model's materialization.
func (w *Workload) typical(j job) *run {
	last := j[len(j)-1]
	var changed period.Instant
	for _, t := range last.tasks {
		began, hasChanged := w.in.Usage.Node(t.node).LastChange()
		if hasChanged {
			changed = max(changed, period.At(began))
		}
	}
	recent := slices.Clone(j[max(len(j)-recentRuns, 0):])
	recent = slices.DeleteFunc(recent, func(r *run) bool { return r != last && r.Start <= changed })
	slices.SortStableFunc(recent, func(a, b *run) int { return cmp.Compare(a.Length(), b.Length()) })
	return recent[len(recent)/2]
}
