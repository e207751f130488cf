package measure

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// jobKey names work that is compared with itself: a model's builds, one test, or one caller's reads of it. A read
// of two models has them in order of id, as which of them it counts for can change with their costs.
type jobKey struct {
	role                 lineage.Role
	model, partner, test source.NodeID
	user, application    string
}

func (k jobKey) compare(other jobKey) int {
	return cmp.Or(cmp.Compare(k.role, other.role), cmp.Compare(k.model, other.model), cmp.Compare(k.partner, other.partner), cmp.Compare(k.test, other.test),
		cmp.Compare(k.user, other.user), cmp.Compare(k.application, other.application))
}

// job is the statements of one key. Each statement is in one job, so none is counted twice.
type job struct {
	jobKey
	statements []statement
	// causes holds the changes that bear on it, in order of time.
	causes []cause
	// anyCaller is the same reads by all callers. It speaks for a caller who is new.
	anyCaller *job
}

type statement struct {
	start time.Time
	took  time.Duration
}

// cause is a change that lies some hops above a job's model.
type cause struct {
	*change
	hops int
}

// reach holds, for each model, the changes that bear on its builds and those that bear on reads of it.
type reach struct{ builds, reads map[source.NodeID][]cause }

func reachOf(g *lineage.Graph, changes []*change) reach {
	r := reach{map[source.NodeID][]cause{}, map[source.NodeID][]cause{}}
	storedAt := map[source.NodeID]time.Time{}
	for _, c := range changes {
		if c.From == source.AsView && c.To != source.AsView {
			storedAt[c.ID] = c.ChangedAt
		}
	}
	for _, c := range changes {
		if c.Kind == plan.SkipTest {
			r.reads[c.ID] = []cause{{change: c}}
			continue
		}
		hops := map[source.NodeID]int{c.ID: 0}
		for queue := []source.NodeID{c.ID}; len(queue) > 0; queue = queue[1:] {
			id := queue[0]
			r.builds[id] = append(r.builds[id], cause{c, hops[id]})
			wasView := g.Node(id).Inlined() || storedAt[id].After(c.ChangedAt.Add(-day))
			if id != c.ID && !wasView {
				continue // a stored child hides the change from all below it
			}
			r.reads[id] = append(r.reads[id], cause{c, hops[id]})
			for _, child := range g.Children(id) {
				if _, isSeen := hops[child.ID]; !isSeen {
					hops[child.ID] = hops[id] + 1
					queue = append(queue, child.ID)
				}
			}
		}
	}
	return r
}

func (r reach) causesOf(k jobKey) []cause {
	if k.role == lineage.Building {
		return r.builds[k.model]
	}
	if own := r.reads[k.test]; own != nil {
		return own
	}
	if len(r.reads[k.partner]) == 0 {
		return r.reads[k.model]
	}
	both := slices.Concat(r.reads[k.model], r.reads[k.partner])
	slices.SortStableFunc(both, func(a, b cause) int {
		return cmp.Or(a.ChangedAt.Compare(b.ChangedAt), cmp.Compare(a.ID, b.ID), cmp.Compare(a.hops, b.hops))
	})
	return slices.CompactFunc(both, func(a, b cause) bool { return a.change == b.change })
}

// keyOf takes the parents of each test, as a test that reads no rows has no scan to say whose it is.
func keyOf(s lineage.Span, tested map[source.NodeID][]source.NodeID) jobKey {
	if parents := tested[s.Sender]; s.Role == lineage.Testing && len(parents) > 0 {
		k := jobKey{role: s.Role, test: s.Sender, model: parents[0]}
		if len(parents) > 1 {
			k.partner = parents[1]
		}
		return k
	}
	k := jobKey{role: s.Role, model: s.Model}
	if s.Role == lineage.Building {
		return k
	}
	if s.Partner != "" {
		k.model, k.partner = min(s.Model, s.Partner), max(s.Model, s.Partner)
	}
	if s.Role == lineage.Reading {
		k.user, k.application = s.User, s.Application
	}
	return k
}

func gatherJobs(g *lineage.Graph, u *lineage.Usage, changes []*change) []*job {
	affected := reachOf(g, changes)
	jobs, pooled := map[jobKey]*job{}, map[jobKey]*job{}
	tested := map[source.NodeID][]source.NodeID{}
	for _, test := range g.Project().Tests {
		tested[test.ID] = test.Parents
	}
	for s := range u.Spans() {
		mayBeAffected := affected.builds[s.Model] != nil || affected.reads[s.Partner] != nil || s.Role == lineage.Testing
		if s.Role == lineage.OtherWork || !mayBeAffected {
			continue
		}
		key := keyOf(s, tested)
		j := jobs[key]
		if j == nil {
			j = &job{jobKey: key, causes: affected.causesOf(key)}
			jobs[key] = j
			key.user, key.application = "", ""
			pooled[key] = cmp.Or(pooled[key], &job{})
			j.anyCaller = pooled[key]
		}
		if j.causes != nil {
			j.statements = append(j.statements, statement{s.Start, s.End.Sub(s.Start)})
			j.anyCaller.statements = append(j.anyCaller.statements, j.statements[len(j.statements)-1])
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *job) int { return a.compare(b.jobKey) })
}

// wave is changes that were rolled out so close together that no job can tell them apart.
type wave struct {
	source.Window
	causes []cause
}

func (j *job) waves() (waves []wave) {
	for _, c := range j.causes {
		last := len(waves) - 1
		if last < 0 || c.rollout.From.Sub(waves[last].To) >= day {
			waves = append(waves, wave{c.rollout, []cause{c}})
			continue
		}
		w := &waves[last]
		w.causes = append(w.causes, c)
		w.From = slices.MinFunc([]time.Time{w.From, c.rollout.From}, time.Time.Compare)
		w.To = slices.MaxFunc([]time.Time{w.To, c.rollout.To}, time.Time.Compare)
	}
	return waves
}

// longestBefore bounds how far back the work is taken to speak for the time of the change.
const longestBefore = 14 * day

// settle compares the job on the two sides of each wave, and credits the changes.
func (j *job) settle(u *lineage.Usage) {
	waves := j.waves()
	for i, w := range waves {
		before := source.Window{From: w.From.Add(-longestBefore), To: w.From}
		if i > 0 && waves[i-1].To.After(before.From) {
			before.From = waves[i-1].To
		}
		after := source.Window{From: w.To, To: u.Last}
		if i+1 < len(waves) {
			after.To = waves[i+1].From
		}
		nearest := slices.MinFunc(w.causes, func(a, b cause) int { return cmp.Compare(a.hops, b.hops) }).hops
		saved := j.saving(u, before, after, nearest == 0)
		// Changes that were made together share a gain evenly. A cost is that of the nearest.
		credited := slices.DeleteFunc(slices.Clone(w.causes), func(c cause) bool { return saved.seconds < 0 && c.hops > nearest })
		for _, c := range credited {
			j.credit(c, saved, 1/float64(len(credited)))
		}
	}
}

func (j *job) credit(c cause, saved estimate, share float64) {
	c.saved.add(saved, share)
	switch {
	case j.role == lineage.Reading:
		c.OfReads += share * saved.seconds
	case j.role == lineage.Testing:
		c.OfTests += share * saved.seconds
	case c.hops == 0:
		c.OfBuilds += share * saved.seconds
	default:
		c.OfChildren += share * saved.seconds
	}
}
