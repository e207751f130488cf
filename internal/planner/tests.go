package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// testTime gives a test's runs and seconds a day. Both are 0 for one that reads no rows any more.
func (p *planner) testTime(id source.NodeID) (runs, seconds float64) {
	use := p.Usage.Tests[id]
	if use.IsSpared() {
		return 0, 0
	}
	runs = float64(use.Runs) / p.Usage.ViewDays
	return runs, runs * use.Each().Seconds()
}

// sparedByCheck is what a day of a test takes, less what it takes to check the same in each run of its sliced model.
func (p *planner) sparedByCheck(i int, id source.NodeID, mix runMix, s scenario) float64 {
	f, rates := &p.facts[i], p.Usage.Rates
	at := slices.IndexFunc(f.checks, func(test source.Consumer) bool { return test.ID == id })
	runs, seconds := p.testTime(id)
	if at < 0 || runs == 0 {
		return 0
	}
	check, perRun := f.checks[at].Check, mix.computed*seconds/runs
	// A new value may repeat one in another slice.
	if check.Kind == source.Unique && !slices.Equal(f.config.Spec.Key, []string{check.Column}) {
		perRun += mix.partial * f.trend.rows * (1 + scansPerSearch) * s.expense(rates.Read)
	}
	return seconds - f.runs*perRun - runs*rates.Overhead
}

func hasFailed(n *source.Node, check *source.Check) bool {
	return slices.ContainsFunc(n.Keys, func(key source.DeclaredKey) bool { return key.Refuted && slices.Contains(key.Columns, check.Column) })
}

// provable is a costly test that cannot fail, with its seconds a day.
type provable struct {
	node    int
	test    source.Consumer
	proof   *proven.Proof
	seconds float64
}

// findProvable takes the time of each such test out of its view's reads, so that the other changes are priced on top of it.
func (p *planner) findProvable() (all []provable) {
	for i, n := range p.nodes {
		for _, test := range p.facts[i].checks {
			_, seconds := p.testTime(test.ID)
			if seconds < max(p.config.MinSavedSeconds, noise) || !p.advised(n) || p.keptTests[test.ID] || hasFailed(n, test.Check) {
				continue
			}
			proof := proven.Test(p.Graph, test.Check, p.givenFor(i, test))
			if proof == nil || !p.seesWhatWasTested(i, test.Check) {
				continue
			}
			all = append(all, provable{i, test, proof, seconds})
			if work := p.facts[i].work; n.Inlined() && work.Direct.Mid > 0 {
				left := max(1-seconds*p.Usage.ViewDays/work.Direct.Mid, 0)
				work.Direct, work.Scans = work.Direct.Times(left), work.Scans*left
				p.facts[i].tests = max(p.facts[i].tests-1, 0)
			}
		}
	}
	return all
}

func (p *planner) isProvable(id source.NodeID) bool {
	return slices.ContainsFunc(p.provable, func(t provable) bool { return t.test.ID == id })
}

// undoneTests returns the provable tests whose proof some changes would undo. It is nil if there are none.
func (p *planner) undoneTests(after network, others []plan.Action) (undone map[source.NodeID]bool) {
	for _, t := range p.provable {
		needsOnlyItsSQL := len(t.proof.Tests) == 0 && t.test.Check.Kind != source.Relationships
		undoesIt := func(id source.NodeID) bool {
			i := p.index[id]
			hasCursor := after[i].chosen != unchanged && after[i].options[after[i].chosen].kind != plan.ViewToTable && !p.facts[i].isSliced()
			changesForm := after[i].chosen != unchanged && p.nodes[i].Inlined() || slices.ContainsFunc(others, func(a plan.Action) bool { return a.ID == id })
			return hasCursor || changesForm && !needsOnlyItsSQL
		}
		if !slices.ContainsFunc(t.proof.Models, undoesIt) {
			continue
		}
		if undone == nil {
			undone = map[source.NodeID]bool{}
		}
		undone[t.test.ID] = true
	}
	return undone
}

func (p *planner) skipTests(after network, others []plan.Action) (actions []plan.Action) {
	undone := p.undoneTests(after, others)
	for _, t := range p.provable {
		if !undone[t.test.ID] {
			actions = append(actions, p.skipTest(t.node, t.test, t.proof, t.seconds))
		}
	}
	return actions
}

// givenFor offers the tests that the log shows to run as often as the one to be proven.
func (p *planner) givenFor(i int, wanted source.Consumer) proven.Given {
	return func(parent *source.Node) (tests []source.Consumer) {
		j, isKnown := p.index[parent.ID]
		// A table may be built from other rows than were tested a moment before.
		if !isKnown || !p.nodes[i].Inlined() && !p.changesInRunsOnly(j) {
			return nil
		}
		for _, test := range p.facts[j].checks {
			runsAsOften := float64(p.Usage.Tests[test.ID].Runs) >= most*float64(p.Usage.Tests[wanted.ID].Runs)
			if runsAsOften && !test.Check.OnlyWarns && !hasFailed(parent, test.Check) {
				tests = append(tests, test)
			}
		}
		return tests
	}
}

func (p *planner) changesInRunsOnly(i int) bool {
	isWrittenByOthers := func(name source.Relation) bool {
		owner := p.Graph.Owner(name)
		return owner == nil || owner.Kind == source.Source || owner.Kind == source.Stub || p.Usage.Relation(name).ExternalDML.Total() > 0
	}
	if n := p.nodes[i]; !n.Inlined() {
		return !isWrittenByOthers(n.Relation)
	}
	return !slices.ContainsFunc(p.Graph.Terminals(p.nodes[i].ID), isWrittenByOthers)
}

// seesWhatWasTested reports whether a table holds just what its builds gave it, from the rows that a related table still has.
func (p *planner) seesWhatWasTested(i int, check *source.Check) bool {
	if p.nodes[i].Inlined() {
		return true
	}
	if check.Kind != source.Relationships {
		return p.changesInRunsOnly(i)
	}
	to, isKnown := p.index[check.To]
	return isKnown && !p.nodes[to].Inlined() && p.changesInRunsOnly(i) && p.changesInRunsOnly(to) && p.runsOf(i).covers(p.runsOf(to))
}

func (p *planner) skipTest(i int, test source.Consumer, proof *proven.Proof, seconds float64) plan.Action {
	runs, _ := p.testTime(test.ID)
	saved := max(seconds-runs*p.Usage.Rates.Overhead, seconds/2)
	a := p.action(plan.SkipTest, i, plan.Saving{Seconds: saved, Low: seconds / 2, High: seconds})
	a.ID, a.Name, a.Readiness, a.RunsPerDay = test.ID, test.Check.Name, incremental.Ready, runs
	a.Test = &plan.ProvenTest{Tested: p.nodes[i].ID, Why: p.whyProven(test.Check, proof), Proof: proof.RestsOn(p.Graph)}
	a.Reason = fmt.Sprintf("This test of %s takes %s a day, and cannot fail. %s", p.nodes[i].Name, lasting(seconds), a.Test.Why)
	a.Effects = []plan.Effect{{Model: p.nodes[i].ID, ReadSeconds: saved}}
	a.ProjectYAML = new(emit.Nested("", append([]string{"tests"}, test.Check.FQN...), emit.ProofLines(&a.Test.Proof, a.Test.Why)))
	shown(&a, "The test cannot fail.", a.Test.Why)
	shown(&a, "It scans again if that stops being so.", "It stays in the project, and reads all rows once the model's file is edited, or a test that the proof counts on is gone.")
	return a
}

var groundsInWords = map[proven.Ground]string{
	proven.Grouped:    "The SQL gives one row for each %s.",
	proven.Ranked:     "The SQL keeps the first row of each %s.",
	proven.Filtered:   "A condition on %s leaves out every row that would fail.",
	proven.Computed:   "The SQL that computes %s gives no value that would fail.",
	proven.Joined:     "Each %s comes from the very column in which the test looks for it.",
	proven.ParentTest: "%s comes unchanged from a parent that is tested for the same.",
}

func (p *planner) whyProven(check *source.Check, proof *proven.Proof) string {
	why := fmt.Sprintf(groundsInWords[proof.Grounds[0]], check.Column)
	if check.Kind == source.Unique && len(proof.Grounds) > 1 {
		why += " No join can repeat a row."
	}
	var names []string
	for _, test := range p.Graph.Project().Tests {
		if slices.Contains(proof.Tests, test.ID) {
			names = append(names, test.Check.Name)
		}
	}
	if names != nil {
		why += " That counts on " + strings.Join(names, " and ") + "."
	}
	return why
}
