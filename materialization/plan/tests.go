package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/source"
)

// ProvenTest is a dbt test that the SQL of its model cannot fail.
type ProvenTest struct {
	Tested source.NodeID `json:"tested_model"`
	// Why is a sentence on what proves it.
	Why   string           `json:"why"`
	Proof source.TestProof `json:"rests_on"`
}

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

// provenTests gives an action to each costly test that cannot fail once the plan's other changes are made.
func (p *planner) provenTests(after network, others []Action) (actions []Action) {
	isChanged := func(id source.NodeID) bool {
		i := p.index[id]
		keepsItsRows := after[i].chosen == unchanged || !p.nodes[i].Inlined() && p.facts[i].isSliced()
		return !keepsItsRows || slices.ContainsFunc(others, func(a Action) bool { return a.ID == id })
	}
	for i, n := range p.nodes {
		f := &p.facts[i]
		for _, test := range f.checks {
			_, seconds := p.testTime(test.ID)
			if n.Inlined() {
				seconds *= min(after[i].unit.seconds, 1)
			}
			isChecked := after[i].chosen != unchanged && f.isSliced() && slices.Contains(f.config.Spec.Slices.Tests, test.ID)
			if seconds < max(p.config.MinSavedSeconds, noise) || !p.advised(n) || isChecked || hasFailed(n, test.Check) {
				continue
			}
			proof := proven.Test(p.Graph, test.Check, p.givenFor(i, test))
			if proof != nil && !slices.ContainsFunc(proof.Models, isChanged) && p.seesWhatWasTested(i, test.Check) {
				actions = append(actions, p.skipTest(i, test, proof, seconds))
			}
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

func (p *planner) skipTest(i int, test source.Consumer, proof *proven.Proof, seconds float64) Action {
	runs, _ := p.testTime(test.ID)
	saved := max(seconds-runs*p.Usage.Rates.Overhead, seconds/2)
	a := p.action(SkipTest, i, Saving{Seconds: saved, Low: seconds / 2, High: seconds})
	a.ID, a.Name, a.Readiness, a.RunsPerDay = test.ID, test.Check.Name, incremental.Ready, runs
	a.Test = &ProvenTest{Tested: p.nodes[i].ID, Why: p.whyProven(test.Check, proof), Proof: proof.RestsOn(p.Graph)}
	a.Reason = fmt.Sprintf("This test of %s takes %s a day, and cannot fail. %s", p.nodes[i].Name, lasting(seconds), a.Test.Why)
	a.Effects = []Effect{{Model: p.nodes[i].ID, ReadSeconds: saved}}
	a.ProjectYAML = new(emit.Nested("", append([]string{"tests"}, test.Check.FQN...), emit.ProofLines(&a.Test.Proof, a.Test.Why)))
	a.shown("The test cannot fail.", a.Test.Why)
	a.shown("It scans again if that stops being so.", "It stays in the project, and reads all rows once the model's file is edited, or a test that the proof counts on is gone.")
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
