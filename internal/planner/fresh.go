package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// schedule is when a view would be built once it is stored.
type schedule struct {
	// followsDate says that the view takes only the date from the clock, and that its runs follow each change of that.
	followsDate bool
	// ownRuns is how often a day dbt selects it now, and tags what it needs to be selected more often.
	ownRuns float64
	tags    []string
	// dropped lists the bound views that each rebuild would drop, and that the runs of those tags do not create.
	dropped []source.NodeID
	// One of these is set: why its data stays fresh enough, or why it does not.
	evidence, problem string
	// wait is the longest that a change of its inputs would wait for a run.
	wait time.Duration
}

// staleHours is rounded up, so that a setting of as many allows it.
func (s *schedule) staleHours() float64 { return math.Ceil(s.wait.Hours()) }

// demand is who would see a stored view go stale, and what would make it so.
type demand struct {
	// hasReaders says that something outside dbt reads it, or a view over it.
	hasReaders bool
	// builds are those of the table below it that is built most often.
	builds cadence
}

// scheduler finds each view's schedule.
type scheduler struct {
	*planner
	runs    []cadence
	demands []demand
	tagged  func() []selector
	// whole holds the runs that build the whole project, or nil when the log does not show dbt creating views.
	whole cadence
}

// schedule sets how often each model runs, or would have to.
func (p *planner) schedule() {
	s := &scheduler{planner: p, runs: make([]cadence, len(p.nodes)), demands: make([]demand, len(p.nodes))}
	s.tagged = sync.OnceValue(func() []selector { return p.selectors(s.runs) })
	var viewRuns []cadence
	for i := range p.nodes {
		s.runs[i] = p.runsOf(i)
		p.facts[i].runs = s.perDay(s.runs[i])
		if !p.nodes[i].Inlined() {
			p.facts[i].runs = p.Usage.RunsPerDay(p.nodes[i].ID)
		}
		if p.nodes[i].Inlined() && len(s.runs[i]) > 0 {
			viewRuns = append(viewRuns, s.runs[i])
		}
	}
	// Most views are only created when everything is.
	slices.SortStableFunc(viewRuns, func(a, b cadence) int { return cmp.Compare(len(a), len(b)) })
	if len(viewRuns) > 0 {
		s.whole = viewRuns[len(viewRuns)/4]
	}
	for i, n := range slices.Backward(p.nodes) {
		own := demand{builds: s.runs[i]}
		if n.Inlined() {
			s.demands[i].hasReaders = s.demands[i].hasReaders || !p.facts[i].usage.LastRead.IsZero()
			own = s.demands[i]
			s.settle(i)
		}
		for _, j := range p.facts[i].parents {
			s.demands[j].hasReaders = s.demands[j].hasReaders || own.hasReaders
			if len(own.builds) > len(s.demands[j].builds) {
				s.demands[j].builds = own.builds
			}
		}
	}
}

func (p *planner) runsOf(i int) cadence {
	usage := p.facts[i].usage
	if p.nodes[i].Inlined() {
		return usage.RecreatedAt
	}
	return slices.DeleteFunc(usage.Runs(), func(start time.Time) bool { return !p.Usage.Windows.Views.Contains(start) })
}

func (s *scheduler) perDay(runs cadence) float64 { return float64(len(runs)) / s.Usage.ViewDays }

// settle keeps a view in the runs that it is in if they will do, and else looks for a tag.
func (s *scheduler) settle(i int) {
	f, own := &s.facts[i], s.ownRuns(i)
	f.runs = max(s.perDay(own), 1)
	f.schedule.ownRuns = f.runs
	if f.work.Seconds == 0 {
		return
	}
	inputs := s.inputsOf(i)
	f.schedule.evidence, f.schedule.problem = s.judge(i, own, inputs)
	_, f.schedule.wait = s.furthestBehind(own, inputs)
	if f.schedule.problem == "" {
		f.schedule.followsDate = s.followsDate(i, own)
		return
	}
	for _, candidate := range s.tagged() {
		if evidence, _ := s.judge(i, candidate.runs, inputs); evidence != "" {
			s.tag(i, candidate, evidence)
			if f.schedule.problem == "" {
				_, f.schedule.wait = s.furthestBehind(candidate.runs, inputs)
			}
			f.schedule.followsDate = s.followsDate(i, candidate.runs)
			return
		}
	}
	if s.unseenInput(i) != nil || s.Usage.ViewDays < fewestDays {
		f.schedule.problem += " Supply a log that shows its loads, or allow that with max_stale_hours."
		return
	}
	f.schedule.problem += " No tag selects dbt runs that come often enough. Add such a run, or allow that with max_stale_hours."
}

// ownRuns guesses for an ephemeral, and for a view that the log never shows being created.
func (s *scheduler) ownRuns(i int) cadence {
	if len(s.runs[i]) > 0 {
		return s.runs[i]
	}
	if s.whole != nil {
		return s.whole
	}
	return s.demands[i].builds
}

func (s *scheduler) tag(i int, runs selector, evidence string) {
	f := &s.facts[i]
	f.runs = max(s.perDay(runs.runs), f.runs)
	f.schedule.tags, f.schedule.problem = runs.tags, ""
	f.schedule.evidence = fmt.Sprintf("The runs that build every model tagged %s come %s, and it gets that tag. %s", strings.Join(runs.tags, " and "), figure.Often(f.runs), evidence)
	for queue := []source.NodeID{s.nodes[i].ID}; len(queue) > 0; queue = queue[1:] {
		for _, child := range s.Graph.Children(queue[0]) {
			isBound := child.Inlined() && !child.Config.LateBinding
			if !isBound || slices.Contains(f.schedule.dropped, child.ID) {
				continue
			}
			queue = append(queue, child.ID)
			f.schedule.dropped = append(f.schedule.dropped, child.ID)
		}
	}
	f.schedule.dropped = slices.DeleteFunc(f.schedule.dropped, func(id source.NodeID) bool {
		j := s.index[id]
		return s.nodes[j].Is(source.AsEphemeral) || s.runs[j].covers(runs.runs)
	})
	for _, id := range f.schedule.dropped {
		if child := s.Graph.Node(id); s.Graph.Project().Installed(child) {
			f.schedule.problem = fmt.Sprintf("It needs the tag %s, and each of those runs would drop the bound view %s of an installed package. Tag that view too.", runs.tags[0], child.Name)
		}
	}
}

// input is a table that a view scans, with the times at which it changed.
type input struct {
	name    source.Relation
	loads   cadence
	isModel bool
}

func (s *scheduler) inputsOf(i int) (inputs []input) {
	for _, name := range s.Graph.Terminals(s.nodes[i].ID) {
		writes := cadence(s.Usage.Relation(name).Writes)
		writes = writes[writes.next(s.Usage.Windows.Views.From):]
		if owner := s.Graph.Owner(name); len(writes) > 0 {
			inputs = append(inputs, input{name, writes.rounds(), owner != nil && owner.Kind != source.Source})
		}
	}
	return inputs
}

// fewestDays is how many a log must cover to show a schedule.
const fewestDays = 2

// unseenInput returns a table of a view that may change with no statement in the log, as one of a datashare does, or nil.
func (s *scheduler) unseenInput(i int) *source.Relation {
	canShowQuiet := s.showsLoads && s.Usage.TableDays >= shortLogDays
	for _, name := range s.Graph.Terminals(s.nodes[i].ID) {
		owner, table := cmp.Or(s.Graph.Owner(name), &source.Node{}), s.Graph.Table(name)
		isLocal := table.Kind != source.View && table.Kind != source.ExternalTable && !owner.External && name.Database == s.nodes[i].Relation.Database
		isSeen := len(s.Usage.Relation(name).Writes) > 0 || owner.Kind == source.Seed
		if !isSeen && (!canShowQuiet || !isLocal) {
			return &name
		}
	}
	return nil
}

// judge says why some runs would keep a stored view fresh enough, or else why not. With no runs it is taken to be built once a day.
func (s *scheduler) judge(i int, runs cadence, inputs []input) (evidence, problem string) {
	d, perDay := s.demands[i], max(s.perDay(runs), 1)
	behind, wait := s.furthestBehind(runs, inputs)
	age := plural.Count(math.Ceil(wait.Hours()), "hour")
	allowed := *cmp.Or(s.Settings[s.nodes[i].ID].MaxStaleHours, &s.config.MaxStaleHours)
	unseen, isShort := s.unseenInput(i), s.Usage.ViewDays < fewestDays
	switch isShown := unseen == nil && !isShort; {
	case isShown && len(inputs) > 0 && behind == nil:
		return "In the log, a run follows each load of its inputs.", ""
	case isShown && len(inputs) == 0 && runs.covers(d.builds):
		return "The log shows the loads of other sources for a week, and none of its inputs. Each table below it is built in the same run.", ""
	case runs.covers(d.builds) && !d.hasReaders:
		return "Only dbt reads it, and each table below it is built in the same run.", ""
	case wait.Hours() <= allowed:
		return fmt.Sprintf("Its data would be up to %s old, and you allow %g.", age, allowed), ""
	case behind == nil && unseen != nil:
		return "", fmt.Sprintf("The log holds no load of %s, so it cannot show when that changes. Its data could be %s old.", unseen.Name, age)
	case behind == nil && isShort:
		return "", fmt.Sprintf("It takes %d days of log to show that a run follows each load.", fewestDays)
	case behind == nil:
		return "", fmt.Sprintf("A table below it is built %s and it would be built %s, so that table would get older data.", figure.Often(s.perDay(d.builds)), figure.Often(perDay))
	}
	return "", fmt.Sprintf("%s changes %s and it would be built %s, so its data would be up to %s old.",
		behind.name.Name, figure.Often(s.perDay(behind.loads)), figure.Often(perDay), age)
}

// furthestBehind returns the input that some runs serve worst, or nil if they keep up with all, and the longest wait for a run.
func (s *scheduler) furthestBehind(runs cadence, inputs []input) (behind *input, wait time.Duration) {
	wait = runs.interval()
	for i, in := range inputs {
		keepsUp, longest := runs.follows(in.loads)
		switch {
		case len(runs) == 0:
			keepsUp = most*s.perDay(in.loads) <= 1
		case in.isModel: // dbt builds a model after its parents, whatever the order of the times that we have
			keepsUp = keepsUp || runs.covers(in.loads)
		}
		if !keepsUp && (behind == nil || longest > wait) {
			behind, wait = &inputs[i], longest
		}
	}
	return behind, wait
}
