// Package measure finds what changes really saved, and prices those of a pull request. It is pure.
package measure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Measure finds the changes in a log, whoever advised them, and compares the work before and after each.
func Measure(g *lineage.Graph, u *lineage.Usage) outcome.Outcomes {
	changes := findChanges(g, u)
	if len(changes) > 0 {
		for _, j := range gatherJobs(g, u, changes) {
			j.settle(u)
		}
	}
	out := outcome.Outcomes{Changes: []outcome.Change{}}
	var total estimate
	measured := 0
	for _, c := range changes {
		if c.isMeasurable() {
			c.Realised = c.saved.realised()
			total.add(c.saved, 1)
			measured++
		} else {
			c.OfBuilds, c.OfReads, c.OfTests, c.OfChildren = 0, 0, 0, 0
		}
		out.Changes = append(out.Changes, c.Change)
	}
	if measured > 0 || len(changes) == 0 && u.Statements > 0 {
		out.Realised = total.realised()
	}
	return out
}

// change is a Change while it is measured.
type change struct {
	outcome.Change
	// rollout is the time that is left out around it.
	rollout source.Window
	saved   estimate
	// hasRun says that the model was built after the rollout.
	hasRun bool
}

const (
	day = 24 * time.Hour
	// A rollout is taken to start this long before the model's first new run, and to end this long after it.
	rolloutLead, rolloutTail = time.Hour, 2 * time.Hour
	// fewestDays is how much of the log each side needs.
	fewestDays = 0.75
)

func (c *change) isMeasurable() bool {
	return min(c.DaysBefore, c.DaysAfter) >= fewestDays && (c.hasRun || c.To == source.AsView)
}

func findChanges(g *lineage.Graph, u *lineage.Usage) (changes []*change) {
	for _, n := range g.Nodes() {
		usage := u.Node(n.ID)
		for i := 1; i < len(usage.Phases); i++ {
			from, to := usage.Phases[i-1], usage.Phases[i]
			c := &change{Change: outcome.Change{Model: lineage.ModelOf(n), Kind: kindOf(from.As, to.As), From: from.As, To: to.As, ChangedAt: to.First}}
			c.rollout = rolloutOf(from, to, usage.Builds)
			before, after := source.Window{From: u.First, To: c.rollout.From}, source.Window{From: c.rollout.To, To: u.Last}
			if i > 1 {
				before.From = from.First
			}
			if i+1 < len(usage.Phases) {
				after.To = usage.Phases[i+1].First
			}
			c.DaysBefore, c.DaysAfter = covered(u, before), covered(u, after)
			c.hasRun = to.Last.After(c.rollout.To)
			changes = append(changes, c)
		}
	}
	changes = append(changes, sparedTests(g, u)...)
	slices.SortStableFunc(changes, func(a, b *change) int { return cmp.Or(a.ChangedAt.Compare(b.ChangedAt), cmp.Compare(a.ID, b.ID)) })
	return changes
}

func kindOf(from, to source.Materialization) plan.Kind { return plan.Kind(from + "_to_" + to) }

func rolloutOf(from, to lineage.Phase, builds []lineage.Build) source.Window {
	w := source.Window{From: to.First.Add(-rolloutLead), To: to.First.Add(rolloutTail)}
	// A table's last build may be the incremental model's first, as the two look alike.
	if from.As == source.AsTable && to.As == source.AsIncremental {
		w.From = from.Last.Add(-rolloutLead)
	}
	for _, b := range builds {
		if b.Start.Equal(to.First) {
			w.To = w.To.Add(b.Elapsed)
		}
	}
	return w
}

func covered(u *lineage.Usage, w source.Window) float64 {
	coverage := u.Windows.Coverage
	coverage.First, coverage.Last = u.First, u.Last
	return coverage.Days(w)
}

// estimate is seconds a day, with the square of their standard error.
type estimate struct{ seconds, variance float64 }

func (e *estimate) add(other estimate, share float64) {
	e.seconds += share * other.seconds
	e.variance += share * other.variance
}

func (e estimate) realised() outcome.Realised {
	margin := 2 * math.Sqrt(e.variance)
	return outcome.Realised{Seconds: &e.seconds, Low: new(e.seconds - margin), High: new(e.seconds + margin)}
}

// Predict puts beside each change what a plan from before it expected, unless the change has a prediction already.
func Predict(o *outcome.Outcomes, earlier plan.Plan, asOf time.Time) {
	for i := range o.Changes {
		c := &o.Changes[i]
		for _, a := range slices.Concat(earlier.Actions, earlier.Suggestions, earlier.Rejected) {
			if c.Predicted == nil && a.ID == c.ID && a.Kind == c.Kind && asOf.Before(c.ChangedAt.Add(day)) {
				c.Predicted = &a.Seconds
			}
		}
	}
}
