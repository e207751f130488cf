package replay_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// The simulated warehouse moves in ticks, and shares no code with the package's scheduler.
const tick = 250 * time.Millisecond

type model struct {
	parents []int
	depth   int
	isView  bool
	// build and read are how long those take. A view's build is its creation.
	build, read time.Duration
}

type read struct {
	at    time.Duration
	model int
}

// world is a project, and a day of its work.
type world struct {
	models         []model
	threads, slots int
	runs           []time.Duration
	reads          []read
}

func between(r *rand.Rand, least, most int) time.Duration {
	return time.Duration(least+r.IntN(most-least+1)) * time.Second
}

func randomWorld(r *rand.Rand) world {
	w := world{threads: 1 + r.IntN(8), slots: 2 + r.IntN(7), runs: []time.Duration{time.Hour, 7 * time.Hour, 13 * time.Hour, 19 * time.Hour}}
	for i := range 15 + r.IntN(30) {
		m := model{build: between(r, 5, 240), read: between(r, 1, 6)}
		for range min(i, r.IntN(3)) {
			parent := r.IntN(i)
			m.parents, m.depth = append(m.parents, parent), max(m.depth, w.models[parent].depth+1)
		}
		if r.IntN(4) == 0 {
			m.isView, m.build, m.read = true, tick, between(r, 20, 150)
		}
		w.models = append(w.models, m)
	}
	for range 100 + r.IntN(200) {
		w.reads = append(w.reads, read{between(r, 0, 23*3600), r.IntN(len(w.models))})
	}
	slices.SortFunc(w.reads, func(a, b read) int { return cmp.Compare(a.at, b.at) })
	return w
}

// improved makes some tables incremental and stores some views. It returns the plan that says so.
func (w world) improved(r *rand.Rand) (world, []plan.Action) {
	w.models = slices.Clone(w.models)
	runs := float64(len(w.runs))
	var actions []plan.Action
	for i := range w.models {
		m, was := &w.models[i], w.models[i]
		a := plan.Action{Kind: plan.TableToIncremental, RunsPerDay: runs}
		switch {
		case r.IntN(2) == 0:
			continue
		case m.isView:
			a.Kind, m.build, m.read = plan.ViewToTable, m.read, time.Second
		default:
			m.build = (m.build / time.Duration(4+r.IntN(8))).Round(tick)
		}
		reads := len(slices.DeleteFunc(slices.Clone(w.reads), func(r read) bool { return r.model != i }))
		a.ID = idOf(i)
		a.Effects = []plan.Effect{{Model: a.ID, BuildSeconds: runs * (was.build - m.build).Seconds(), ReadSeconds: float64(reads) * (was.read - m.read).Seconds()}}
		actions = append(actions, a)
	}
	return w, actions
}

func nameOf(i int) string { return fmt.Sprintf("m%02d", i) }

func idOf(i int) source.NodeID { return source.NodeID("model.p." + nameOf(i)) }

func (w world) project() (nodes []source.Node) {
	for i, m := range w.models {
		n := table(nameOf(i))
		if m.isView {
			n.Materialized = source.AsView
		}
		for _, parent := range m.parents {
			n.Parents = append(n.Parents, idOf(parent))
		}
		nodes = append(nodes, n)
	}
	return nodes
}

type query struct {
	model                 int
	isBuild               bool
	arrival, start, takes time.Duration
}

// day is what happened.
type day struct {
	log     []source.Statement
	lengths []time.Duration
	billed  time.Duration
}

type simulation struct {
	world
	day
	now, paidUntil, idleSince time.Duration
	queue, underWay           []query
	// sent and done say how far the current run has got.
	sent, done []bool
	began      time.Duration
	inFlight   int
}

func (w world) simulate() day {
	s := &simulation{world: w}
	for ; s.now < 24*time.Hour; s.now += tick {
		s.finish()
		s.send()
		for len(s.queue) > 0 && len(s.underWay) < s.slots && s.queue[0].arrival <= s.now {
			s.queue[0].start = s.now
			s.underWay, s.queue = append(s.underWay, s.queue[0]), s.queue[1:]
		}
		if len(s.underWay) > 0 {
			s.bill()
		}
	}
	return s.day
}

// bill pays for a busy tick, and for a minute if the warehouse has been idle for a second and is not paid for.
func (s *simulation) bill() {
	until := s.now + tick
	if s.billed == 0 || s.now >= s.paidUntil && s.now-s.idleSince >= time.Second {
		s.paidUntil, until = s.now, s.now+time.Minute
	}
	s.billed += max(until-s.paidUntil, 0)
	s.paidUntil, s.idleSince = max(s.paidUntil, until), s.now+tick
}

func (s *simulation) send() {
	if len(s.runs) > 0 && s.runs[0] == s.now {
		s.runs, s.began = s.runs[1:], s.now
		s.sent, s.done = make([]bool, len(s.models)), make([]bool, len(s.models))
	}
	for len(s.reads) > 0 && s.reads[0].at <= s.now {
		s.queue = append(s.queue, query{model: s.reads[0].model, arrival: s.now, takes: s.models[s.reads[0].model].read})
		s.reads = s.reads[1:]
	}
	for s.inFlight < s.threads {
		next := s.shallowestReady()
		if next < 0 {
			return
		}
		s.sent[next] = true
		s.inFlight++
		s.queue = append(s.queue, query{model: next, isBuild: true, arrival: s.now + tick, takes: s.models[next].build})
	}
}

func (s *simulation) shallowestReady() int {
	best := -1
	for i, isSent := range s.sent {
		if isSent || slices.ContainsFunc(s.models[i].parents, func(p int) bool { return !s.done[p] }) {
			continue
		}
		if best < 0 || s.models[i].depth < s.models[best].depth {
			best = i
		}
	}
	return best
}

func (s *simulation) finish() {
	s.underWay = slices.DeleteFunc(s.underWay, func(q query) bool {
		if q.start+q.takes > s.now {
			return false
		}
		s.record(q)
		return true
	})
}

func (s *simulation) record(q query) {
	statement := reading(nameOf(q.model), q.arrival, q.takes)
	if q.isBuild {
		statement = building(nameOf(q.model), q.arrival, q.takes)
		if s.models[q.model].isView {
			statement = creating(nameOf(q.model), q.arrival, q.takes)
		}
		s.inFlight--
		s.done[q.model] = true
		if !slices.Contains(s.done, false) {
			s.lengths, s.sent = append(s.lengths, s.now-s.began), nil
		}
	}
	s.log = append(s.log, queued(statement, q.start-q.arrival))
}
