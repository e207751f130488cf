package acceptance_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/internal/browsertest"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func TestWhatPeopleComeForInABrowser(t *testing.T) {
	browser := browsertest.Start(t)
	const shop, demo, large = 0, 1, 2
	projects := analysedProjects()
	for _, c := range []struct {
		name    string
		project int
		try     func(visit)
	}{
		{"remedies", shop, aReviewActionGivesWhatToCopy}, {"verdicts", shop, everyVerdictHasItsReason}, {"rates", demo, figuresAreAtTodaysRate},
		{"new model's rate", shop, aNewModelIsPricedAsRunsShowsIt}, {"tag", demo, aViewGetsItsTag}, {"runs", demo, eachRunShowsItsEnd},
		{"cost", demo, costAndCashAgreeOrSayWhyNot}, {"not addressed", shop, whatIsNotAddressedIsRanked}, {"new kinds", demo, newKindsAreInPlainWords},
		{"finding", demo, linksAndFiltersFindJustWhatTheyName}, {"arrows", demo, everyLinePointsToTheReader}, {"days", demo, aDaysFiguresNeedNoHover},
		{"formats", demo, thePageWritesNumbersAsTheTextDoes}, {"many", large, longListsKeepTheFocusAndExactNamesWin},
		{"chain", demo, aChainAccountsForItsTime}, {"limits", demo, theLimitsAreCountedAsListed},
	} {
		if c.project >= len(projects) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			p := projects[c.project]
			browser.In(t).Resize(1280, 720)
			c.try(visit{browser, p.report, t, p.sources, writeHTML(t, p.report)})
		})
	}
}

// page opens a view of a model, and returns its text.
func (v visit) page(view, model string) string {
	v.t.Helper()
	v.open(view, must(v.Explain(model)).ID)
	return v.text("main")
}

func aReviewActionGivesWhatToCopy(v visit) {
	for _, a := range v.Plan.Actions {
		v.open("action", a.ID)
		for _, p := range a.Premises {
			if p.Missing != nil {
				v.shows(v.text("li pre"), strings.TrimSpace(p.Remedies[len(p.Remedies)-1].Settings))
			}
		}
	}
	v.shows(v.page("action", "fct_orders"), "by privacy_job", "accept: {external_dml: ")
	v.shows(v.page("action", "fct_page_views"), "matadvisor explain --export export --rehearse fct_page_views")
	v.shows(v.page("action", "rpt_daily_revenue"), "25 hours old", "max_stale_hours: 25")
}

func everyVerdictHasItsReason(v visit) {
	decisions := v.Decisions()
	for _, config := range slices.Concat(v.Configs, v.OtherConfigs) {
		if config.Spec == nil {
			v.shows(v.page("model", config.Name), "It cannot safely be made incremental. "+config.Hazards[0].Message)
		}
	}
	for _, a := range v.Plan.Suggestions {
		if decisions[a.ID].Decided == plan.ToConsider {
			v.page("model", a.Name)
			if heading := v.text("h2"); !regexp.MustCompile(`consider (build less often|table → view|retire)`).MatchString(heading) {
				v.t.Errorf("%s: %q", a.Name, heading)
			}
		}
	}
}

func figuresAreAtTodaysRate(v visit) {
	for name, most := range map[string]float64{"fct_api_calls": 70, "fct_invoices": 800} {
		x := must(v.Explain(name))
		text := v.page("model", name)
		v.shows(text, "Builds "+figure.Lasting(x.BuildSeconds), "the rate since it changed, on 8 Dec")
		if x.BuildSeconds > most || x.BuildSeconds < most*0.7 || strings.Contains(text, "growing by") {
			v.t.Errorf("%s builds in %v s:\n%s", name, x.BuildSeconds, text)
		}
	}
}

func aNewModelIsPricedAsRunsShowsIt(v visit) {
	x := must(v.Explain("fct_referrals"))
	v.shows(v.page("model", x.Name), "Builds "+figure.Lasting(x.BuildSeconds))
	agree(v.t, "its builds, and what a view would save", x.BuildSeconds, x.Suggestions[0].Seconds, 0.02)
	builds := v.sources.QueryLog.Statements(v.t.Context(), source.Window{})
	for s, err := range builds {
		check(v.t, err)
		if s.Type == source.CTAS && strings.Contains(s.Text, `"fct_referrals__dbt_tmp"`) {
			agree(v.t, "a build, by its rate and in the log", x.BuildSeconds/x.BuildsPerDay, s.Elapsed.Seconds(), 0.5)
		}
	}
	agree(v.t, "its builds a day, and those of the runs that it is in", x.BuildsPerDay, 4, 0.1)
}

func aViewGetsItsTag(v visit) {
	v.shows(v.page("action", "rpt_account_health"), "It gets the tag intraday", "tags=['intraday']")
}

func eachRunShowsItsEnd(v visit) {
	v.open("capacity", "")
	for _, job := range v.Capacity.CriticalPath {
		clock := func(seconds float64) string {
			return job.Started.Add(time.Duration(seconds * float64(time.Second))).Format("15:04:")
		}
		v.shows(v.text("h3"), "Today it ends at "+clock(job.Seconds), "Under the plan it would end at "+clock(job.SecondsAfterPlan))
		v.shows(v.text(".bars .axis"), clock(0), clock(job.Seconds))
		v.shows(v.text("p"), "Its longest chain of dependencies takes "+figure.Lasting(job.ChainSeconds)+": ")
	}
	v.must(`[...document.querySelectorAll(".track")].every(track => track.firstChild.getBoundingClientRect().right <= track.lastChild.getBoundingClientRect().right + 3)`)
	v.must(`document.querySelector(".after + .finish").offsetLeft < document.querySelector(".build + .finish").offsetLeft`)
	v.shows(v.text(".bars"), "rpt_account_health") // a view that the plan adds to the run
}

func aChainAccountsForItsTime(v visit) {
	v.open("capacity", "")
	inWords := func(steps string) string {
		job := "{longest_chain_seconds: 1000, longest_chain: " + steps + "}"
		return browsertest.Eval[string](v.Browser, "paragraph(chainInWords("+job+")).textContent")
	}
	same(v.t, "a full chain", "Its longest chain of dependencies takes 17 min: a.", inWords(`[{model_name: "a", seconds: 990}, {model_name: "b", seconds: 1}]`))
	v.shows(inWords(`[{model_name: "a", seconds: 10}, {model_name: "b", seconds: 10}]`), "a → b. That is 20 s of work, and the rest is pauses")
}

func theLimitsAreCountedAsListed(v visit) {
	v.open("about", "")
	listed := browsertest.Eval[int](v.Browser, `document.querySelector("section").querySelectorAll("li").length`)
	v.shows(v.text("main"), fmt.Sprintf("%d limits on the evidence", listed))
}

func costAndCashAgreeOrSayWhyNot(v visit) {
	wakeups := "$" + figure.Grouped(*v.Capacity.Wakeups[0].USDPerMonth)
	v.open("capacity", "")
	v.shows(v.text("main"), wakeups, "It can be more than that user's share under Cost")
	v.open("cost", "")
	v.shows(v.text("main"), wakeups, "stopping them can save more than their share")
	if text := v.text(".tiles"); strings.Contains(text, "$"+figure.Grouped(v.Cost.TotalUSD)) {
		v.t.Errorf("an amount is of the log's days: %s", text)
	}
	v.shows(v.page("action", "rpt_account_health"), "Added to the bill a month", "It saves time, and yet adds to the bill.")
	alone := must(v.Explain("int_account_activity")).Action.AloneSeconds
	v.shows(v.page("action", "int_account_activity"), "With no other change, it would save "+figure.Lasting(*alone*30)+" a month")
}

func whatIsNotAddressedIsRanked(v visit) {
	v.open("", "")
	text, place := v.text("main"), 0
	v.shows(text, fmt.Sprintf("The plan leaves %d of %d models unchanged", len(v.Models)-len(v.Plan.Actions), len(v.Models)))
	for i, group := range v.Unaddressed {
		next := strings.Index(text, group.Why)
		if next <= place || i > 0 && group.Seconds > v.Unaddressed[i-1].Seconds {
			v.t.Errorf("%s is out of place", group.Cause)
		}
		place = next
	}
	v.open("search", source.NodeID("cause:"+v.Unaddressed[0].Cause))
	v.shows(v.text("[role=status]"), fmt.Sprint(len(v.Unaddressed[0].Models), " model"))
}

func newKindsAreInPlainWords(v visit) {
	v.shows(v.page("action", "fct_sessions"), "Its key is user_id.", "A changed row of stg_events rebuilds the rows of its user_id.")
	v.shows(v.page("action", "fct_charge_ranks"), "It has no key.", "skips the model if none has changed", "Any change of raw.card_charges rebuilds the whole model.")
	v.shows(v.page("action", "fct_invoices"), "add sort or dist", "no saving is counted")
	v.shows(v.page("model", "rpt_card_fees"), "Tests that could be cheaper")
	v.follow(`tbody a[href^="#/action/test."]`)
	v.awaitTitle("skip a proven test")
}

func linksAndFiltersFindJustWhatTheyName(v visit) {
	count := func(isWanted func(id source.NodeID, owner string, as source.Materialization) bool) (n int) {
		for _, m := range v.Models {
			if isWanted(m.ID, m.Owner, m.Materialized) {
				n++
			}
		}
		return n
	}
	v.page("model", "fct_events")
	v.follow(`a[href$="analytics"]`)
	v.awaitTitle("owner:analytics")
	owned := count(func(_ source.NodeID, owner string, _ source.Materialization) bool { return owner == "analytics" })
	v.shows(v.text("[role=status]"), fmt.Sprint(owned, " models and 0 findings"))
	decisions := v.Decisions()
	for word, want := range map[string]int{
		"ephemeral": count(func(_ source.NodeID, _ string, as source.Materialization) bool { return as == source.AsEphemeral }),
		"consider": count(func(id source.NodeID, _ string, _ source.Materialization) bool {
			return decisions[id].Decided == plan.ToConsider
		}),
	} {
		v.open("models", "")
		v.is(`document.querySelector("main input").select()`)
		v.Do("Input.insertText", browsertest.Params{"text": word})
		v.shows(v.text("[role=status]"), fmt.Sprintf("Showing %d of %[1]d.", want))
	}
}

func everyLinePointsToTheReader(v visit) {
	const parentsComeFirst = `[...document.querySelectorAll(".box")].every((box, _, all) => {
		const nodeOf = box => nodesByID.get(decodeURIComponent(box.hash.split("/")[2]));
		const parents = all.filter(other => nodeOf(box).parents.includes(nodeOf(other)));
		const hasArrow = getComputedStyle(box.parentNode, "::before").content !== "none";
		return hasArrow === parents.length > 0 && parents.every(p => p.getBoundingClientRect().right < box.getBoundingClientRect().left);
	})`
	for _, m := range v.Models {
		v.open("lineage", m.ID)
		v.must(parentsComeFirst)
	}
	v.page("lineage", "stg_accounts")
	v.Do("Emulation.setEmulatedMedia", browsertest.Params{"media": "print"})
	v.must(`[...document.querySelectorAll(".gap path")].every(path => path.getBoundingClientRect().width > 0)`)
	v.Do("Emulation.setEmulatedMedia", browsertest.Params{"media": ""})
	v.Resize(360, 740)
	v.must(`[...document.querySelectorAll("path")].every(path => path.getBoundingClientRect().width === 0)`)
	v.shows(v.text(".box"), "reads stg_accounts")
}

func aDaysFiguresNeedNoHover(v visit) {
	v.open("cost", "")
	v.follow("summary")
	for _, day := range v.Summary.Days {
		v.shows(v.text("details"), figure.Lasting(day.BuildSeconds))
	}
}

func thePageWritesNumbersAsTheTextDoes(v visit) {
	v.open("", "")
	for _, n := range []float64{0, -0.01, 0.42, 0.98, 1.5, 9.96, 42, 99.6, 100, 210, -600, 5999, 6000, 8640, 359_000, 1e6, 270351965} {
		want := []string{figure.Lasting(n), figure.Grouped(max(n, 0)), figure.Often(max(n, 0))}
		same(v.t, fmt.Sprint(n), want, browsertest.Eval[[]string](v.Browser, fmt.Sprintf("[lasting(%v), whole(%v), timesADay(%[2]v)]", n, max(n, 0))))
	}
	v.eachView(func(view string) {
		same(v.t, view+": slips", "", regexp.MustCompile(`[^.,\d](`+slips.String()+`)`).FindString(v.text("main")))
	})
}

func longListsKeepTheFocusAndExactNamesWin(v visit) {
	v.open("models", "")
	v.is(`document.querySelector("table + button").focus()`)
	v.Press("Enter")
	v.Press("Tab")
	v.must(`document.activeElement.closest("tr") === document.querySelector("tbody").rows[50]`)
	x := must(v.Explain("dim_customer_subscription_revenue_by_region_99"))
	v.Press("/")
	v.Do("Input.insertText", browsertest.Params{"text": x.Relation.String()})
	v.Press("Enter")
	v.Until(fmt.Sprintf(`document.querySelector("h1").textContent === %q`, x.Name))
}
