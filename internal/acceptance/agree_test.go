package acceptance_test

import (
	"bytes"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

func onBothSamples(t *testing.T, try func(*testing.T, *matadvisor.Report)) {
	for _, project := range samples() {
		t.Run(project.name, func(t *testing.T) { try(t, project.report) })
	}
}

func agree(t *testing.T, what string, a, b, share float64) {
	t.Helper()
	if math.Abs(a-b) > share*max(math.Abs(a), math.Abs(b))+1e-6 {
		t.Errorf("%s: %v and %v", what, a, b)
	}
}

func TestTheTotalsAreThoseOfTheirParts(t *testing.T) {
	onBothSamples(t, func(t *testing.T, r *matadvisor.Report) {
		s, hoursOf := r.Summary, func(secondsADay float64) float64 { return secondsADay * 30 / 3600 }
		agree(t, "the plan", hoursOf(r.Plan.Seconds), s.All.Hours, 0)
		agree(t, "ready and review", s.Ready.Hours+s.Review.Hours, s.All.Hours, 0)
		agree(t, "cash, in the summary and under runs", *s.All.CashUSD, *r.Capacity.Cash.USD*30, 0)
		var byOwner, byCause, changed, byUser float64
		for _, owner := range r.Rollups.Owners {
			byOwner += owner.Seconds()
		}
		for _, group := range r.Unaddressed {
			byCause += group.Seconds
		}
		decisions := r.Decisions()
		for _, m := range r.Models {
			if decisions[m.ID].Decided == plan.ToChange {
				changed += m.Seconds()
			}
		}
		for _, user := range r.Cost.Users {
			byUser += user.USD
		}
		agree(t, "time by owner", byOwner, s.ModelSeconds, 0)
		agree(t, "addressed and not", byCause+changed, s.ModelSeconds, 0)
		agree(t, "the bill by user", byUser+r.Cost.IdleUSD, r.Cost.TotalUSD, 0)
	})
}

func TestAnActionsFiguresAreThoseOfItsModel(t *testing.T) {
	onBothSamples(t, func(t *testing.T, r *matadvisor.Report) {
		for _, a := range r.Plan.Actions {
			x := must(r.Explain(string(a.About())))
			says := func(text string) {
				if !strings.Contains(a.Reason, text) {
					t.Errorf("%s: %q is not in: %s", a.Name, text, a.Reason)
				}
			}
			switch a.Kind {
			case plan.TableToIncremental:
				says("It is built " + figure.Often(x.BuildsPerDay) + ", which takes " + figure.Lasting(x.BuildSeconds) + " a day")
			case plan.ViewToTable, plan.ViewToIncremental:
				computed := 0.0
				for _, flow := range x.To {
					computed += flow.Seconds
				}
				says("for " + figure.Lasting(computed) + " a day")
				same(t, a.Name+": its schedules", 1, len(distinct(`it (?:is|would be) built ([\w. ]+? a day)`, a)))
				same(t, a.Name+": its ages are at most one", true, len(distinct(`(\d+) hours? old`, a)) <= 1)
			default:
			}
		}
	})
}

// distinct returns what a pattern's group matches in an action's reason, premises and remedies.
func distinct(pattern string, a plan.Action) map[string]bool {
	text, found := a.Reason, map[string]bool{}
	for _, p := range a.Premises {
		for _, remedy := range p.Remedies {
			text += " " + *p.Missing + " " + remedy.When
		}
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found[match[1]] = true
	}
	return found
}

func TestAModelsFiguresAreAtOneRate(t *testing.T) {
	onBothSamples(t, func(t *testing.T, r *matadvisor.Report) {
		for _, m := range r.Models {
			read := 0.0
			for _, reader := range m.Readers {
				read += reader.Seconds
			}
			agree(t, m.Name+": its readers and its reads", read, m.ReadSeconds, 0.001)
		}
		for _, slower := range r.Regressions {
			if m := must(r.Explain(slower.Name)); !slower.OfReads {
				agree(t, m.Name+": its builds, and those since they got slower", m.BuildSeconds, slower.After, 0)
			}
		}
	})
}

func TestEachChainEndsWithItsRun(t *testing.T) {
	onBothSamples(t, func(t *testing.T, r *matadvisor.Report) {
		last := func(path []capacity.PathStep) capacity.PathStep { return path[len(path)-1] }
		for _, job := range r.Capacity.CriticalPath {
			agree(t, "today", last(job.Path).Offset+last(job.Path).Seconds, job.Seconds, 0.02)
			agree(t, "under the plan", last(job.PathAfterPlan).Offset+last(job.PathAfterPlan).SecondsAfterPlan, job.SecondsAfterPlan, 0.02)
			agree(t, "the longest chain", last(job.Chain).Offset+last(job.Chain).Seconds, job.ChainSeconds, 0.02)
		}
	})
}

var slips = regexp.MustCompile(`\b1(\.0)? (times|days|hours|rows|models)\b|\b\d{5,} rows|\ba ephemeral|\bnot shown\b`)

func TestTheLibrarysTextNamesNoFlagAndHasNoSlip(t *testing.T) {
	onBothSamples(t, func(t *testing.T, r *matadvisor.Report) {
		var text bytes.Buffer
		plain := *r
		plain.Command = nil
		check(t, plain.WriteText(&text))
		check(t, plain.WriteDetail(&text))
		ours := regexp.MustCompile(`matadvisor \w+|--(dsn|export|rehearse|probe|project|rpu-price)`)
		same(t, "commands and flags", "", ours.FindString(text.String()))
		same(t, "slips", "", regexp.MustCompile(`[^.,\d](`+slips.String()+`)`).FindString(text.String()))
	})
}

func TestAFailedStatementIsNoRead(t *testing.T) {
	x := must(shopReport().Explain("rpt_basket_sizes"))
	same(t, "its readers", 0, len(x.Readers))
}
