package acceptance_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/browsertest"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func TestTheReportInABrowser(t *testing.T) {
	browser := browsertest.Start(t)
	for _, project := range analysedProjects() {
		file := writeHTML(t, project.report)
		if size := must(os.Stat(file)).Size(); size > 8e6 {
			t.Errorf("%s is %d bytes", project.name, size)
		}
		for _, c := range []struct {
			name string
			try  func(visit)
		}{
			{"first screen", firstScreenSaysWhatToDo}, {"no log", noLogIsSaidSo}, {"scores", scoresSayWhatThePlanDecided},
			{"search", everyModelHasAPage}, {"links", linksSurviveAReloadAndBack}, {"action", anActionCanBeAppliedFromItsPage},
			{"lineage", lineageShowsTimeAndCanBeWalked}, {"phone", everyViewFitsAPhone}, {"print", printingShowsAllRowsInLight},
		} {
			t.Run(project.name+"/"+c.name, func(t *testing.T) {
				browser.In(t).Resize(1280, 720)
				c.try(visit{browser, project.report, t, project.sources, file})
			})
		}
	}
}

func firstScreenSaysWhatToDo(v visit) {
	v.open("", "")
	s, lasting := v.Summary, figure.Lasting
	v.shows(v.firstScreen(), v.Project+": "+figure.Grouped(s.Ready.Actions)+" ready changes would save "+lasting(s.Ready.Hours*3600), lasting(s.Ready.Low*3600), string(*s.Confidence)+" confidence",
		"Cash is what", "Capacity is time", "ready is proven", "review means", "The bill is $"+figure.Grouped(*s.BillUSD)+" a month", v.Plan.Actions[0].Name)
	v.Resize(360, 740)
	v.shows(v.firstScreen(), "a month", "confidence", v.Plan.Actions[0].Name)
	v.open("cost", "")
	v.shows(v.text(".tiles"), v.Cost.Period.From.Format("from 2 Jan to "))
	if len(v.Plan.Suggestions) > 0 {
		v.open("plan", "")
		v.shows(v.text("main"), "These are not in the total")
	}
}

func noLogIsSaidSo(v visit) {
	v.file = writeHTML(v.t, byCommand(analyze(source.Sources{Manifest: v.sources.Manifest})))
	for _, view := range []string{"", "plan", "models", "cost", "capacity", "scores"} {
		v.open(view, "")
		text := v.text("main")
		v.shows(text, "Nothing was measured", "--export")
		if misleading := regexp.MustCompile(`(?i)no change was found|monitor|\b0 s`).FindString(text); misleading != "" {
			v.t.Errorf("%q says %q", view, misleading)
		}
	}
}

func scoresSayWhatThePlanDecided(v visit) {
	v.open("scores", "")
	rows := browsertest.Eval[[][]string](v.Browser, `dispatchEvent(new Event("beforeprint")),
		[...document.querySelectorAll("tbody tr")].map(row => [...row.cells].map(cell => cell.textContent))`)
	decisions, byName := v.Decisions(), map[string]plan.Decision{}
	for _, m := range v.Models {
		byName[m.Name] = decisions[m.ID]
	}
	if len(rows) < min(len(v.Views), 1000) {
		v.t.Errorf("%d rows", len(rows))
	}
	for _, row := range rows {
		want := byName[row[0]]
		if !strings.HasPrefix(row[3], strings.ReplaceAll(string(want.Decided), "_", " ")) || row[4] != want.Reason || want.Reason == "" {
			v.t.Fatalf("%q, want %+v", row, want)
		}
	}
}

func everyModelHasAPage(v visit) {
	v.open("", "")
	cheapest := v.Models[len(v.Models)-1]
	for _, key := range "/" + strings.ToUpper(cheapest.Name) {
		v.Press(string(key))
	}
	v.shows(v.text("tbody tr:first-child"), cheapest.Name)
	v.Press("Enter")
	v.Until(`location.hash.startsWith("#/model/") && document.querySelector("h2").textContent.startsWith("The plan says")`)
	v.shows(v.text("main"), cheapest.Name, cheapest.Path)
	pages := browsertest.Eval[int](v.Browser, `models.filter(m => el("div", {}, modelView(m)).textContent.includes("The plan says")).length`)
	same(v.t, "pages", v.Coverage.Models, pages)
	v.open("model", "model.absent")
	v.shows(v.text("main"), "Not in this report")
}

func linksSurviveAReloadAndBack(v visit) {
	first := v.Plan.Actions[0]
	v.open("", "")
	v.follow(`a[href^="#/action/"]`)
	v.awaitTitle(first.Name + ": ")
	v.must(`document.activeElement.matches("h1")`)
	v.Reload()
	v.awaitTitle(first.Name + ": ")
	v.is("history.back()")
	v.awaitTitle("a month")

	v.open("models", "")
	v.is(`document.querySelector("main input").focus()`)
	v.Do("Input.insertText", browsertest.Params{"text": first.Name})
	v.follow("tbody a")
	v.Until(`location.hash.startsWith("#/model/") && !document.querySelector("h1").textContent.endsWith(" models")`)
	v.is("history.back()")
	v.awaitTitle(" models")
	v.must(fmt.Sprintf(`document.querySelector("main input").value === %q`, first.Name))
}

func anActionCanBeAppliedFromItsPage(v visit) {
	for _, a := range v.Plan.Actions[:min(len(v.Plan.Actions), 10)] {
		v.open("action", a.ID)
		text := v.text("main")
		v.shows(text, "matadvisor patch --export export --only "+a.Name, " | git apply", a.Premises[0].Statement)
		if a.Kind == plan.SkipTest || a.Kind == plan.SetLayout {
			continue
		}
		v.shows(text, a.Path, "+++ b/"+a.Path, "materialized=", *a.Rollout)
		if a.Kind != plan.RepairIncremental {
			v.shows(v.text("h1"), string(a.Materialized)+" → ")
		}
		if a.SliceKey != nil && len(*a.SliceKey) > 0 {
			v.shows(text, "Its key is "+plural.List(*a.SliceKey)+".")
		}
	}
	if v.Coverage.Models == 5000 {
		v.open("action", v.action(func(a plan.Action) bool { return a.Materialized == source.AsEphemeral }).ID)
		v.shows(v.text("h1"), "ephemeral → table")
	}
	const label = `document.querySelector("main button").textContent`
	v.follow("main button")
	v.Until(label + ` === "Copied"`)
	v.Until(label + ` === "Copy"`)
}

func lineageShowsTimeAndCanBeWalked(v visit) {
	isForAChild := func(f plan.Flow) float64 {
		if f.For == nil {
			return 0
		}
		return f.Seconds
	}
	largest := slices.MaxFunc(v.Plan.Flows, func(a, b plan.Flow) int { return int(math.Copysign(1, isForAChild(a)-isForAChild(b))) })
	x, computed := must(v.Explain(string(largest.View))), 0.0
	for _, f := range x.To {
		computed += f.Seconds
	}
	v.open("lineage", x.ID)
	v.shows(v.text(".box[aria-current]"), x.Name, "computed for "+figure.Lasting(computed)+" a day")
	v.shows(v.text("main"), "Where its time comes from", "Where its time goes", figure.Lasting(largest.Seconds))
	v.Until(`document.querySelector("path.flow")`)
	v.must(`document.querySelectorAll(".rank").length >= 3`)
	v.must(`[...document.querySelectorAll(".box")].every(box => box.scrollWidth <= box.clientWidth && !box.innerText.includes("…"))`)
	v.follow(".rank:last-child a")
	v.Until(fmt.Sprintf(`document.querySelector(".box[aria-current] b").textContent !== %q`, x.Name))
}

func (v visit) eachView(try func(view string)) {
	id := v.Plan.Actions[0].ID
	for view, subject := range map[string]source.NodeID{
		"": "", "plan": "", "models": "", "cost": "", "health": "", "capacity": "", "scores": "", "about": "",
		"action": id, "model": id, "lineage": id, "search": "e", "findings": "bound_view_on_source",
	} {
		v.open(view, subject)
		try(view)
	}
}

func everyViewFitsAPhone(v visit) {
	for _, width := range []int{360, 768, 961} {
		v.Resize(width, 740)
		everyViewFits(v, width)
	}
}

func everyViewFits(v visit, width int) {
	v.eachView(func(view string) {
		fits := v.is(fmt.Sprint("document.documentElement.scrollWidth <= ", width)) && v.is(`[...document.querySelectorAll("section")].every(s => s.scrollWidth <= s.clientWidth)`)
		showsAllCells := v.is(`[...document.querySelectorAll("td")].every(cell => !cell.textContent || cell.offsetWidth > 0)`)
		slip := regexp.MustCompile(`undefined|NaN|\[object|Infinity|\bfalse\b[^.,]`).FindString(v.text("h1, .tile, td:not(.prose), .legend, .quiet.small"))
		if !fits || !showsAllCells || slip != "" {
			v.t.Errorf("%q at %d: fits %t, shows all cells %t, says %q", view, width, fits, showsAllCells, slip)
		}
	})
}

func printingShowsAllRowsInLight(v visit) {
	emulate := func(media, scheme string) {
		v.Do("Emulation.setEmulatedMedia", browsertest.Params{"media": media, "features": []browsertest.Params{{"name": "prefers-color-scheme", "value": scheme}}})
	}
	defer emulate("", "light")
	const inkIsDark = `parseInt(getComputedStyle(document.body).color.slice(4)) < 100`
	emulate("", "dark")
	v.open("plan", "")
	v.must("!(" + inkIsDark + ")")
	v.follow("#theme")
	v.must(inkIsDark)
	v.Reload()
	v.must(inkIsDark)
	v.follow("#theme")
	defer v.is("localStorage.clear()")
	emulate("print", "dark")
	v.must(inkIsDark + ` && !document.querySelector("nav").offsetWidth`)
	v.is(`addEventListener("beforeprint", () => (window.printed = document.querySelector("tbody").rows.length))`)
	v.Do("Page.printToPDF", browsertest.Params{"pageRanges": "1"})
	v.must(fmt.Sprint("printed === ", len(v.Plan.Actions)))
}

func TestUsersNamesStayTextInEveryView(t *testing.T) {
	const hostile = `__proto__ </script><img src=x onerror="document.title='run'"> %zz #/ 日本語`
	s := recording()
	project := must(s.Manifest.Project(t.Context()))
	for i := range project.Nodes {
		n := &project.Nodes[i]
		n.Name, n.Owner, n.Tags, n.Path = n.Name+hostile, hostile, append(n.Tags, hostile), "<b>x/"+n.Path
		n.Template += "\n-- " + hostile
	}
	project.Name = project.Nodes[0].Package
	memory := &source.Memory{DBT: *project}
	for st, err := range s.QueryLog.Statements(t.Context(), source.Window{}) {
		check(t, err)
		st.User, st.Application, st.ServiceClass = st.User+hostile, hostile, hostile
		memory.Log = append(memory.Log, st)
	}
	s.Manifest, s.QueryLog = memory, memory
	r := onServerless(s)
	r.Project = hostile
	v := visit{browsertest.Start(t), r, t, s, writeHTML(t, r)}
	v.Resize(360, 740)
	v.eachView(func(view string) {
		isInert := v.is(`document.images.length === 0 && document.scripts.length === 2 && document.title !== "run" && document.documentElement.scrollWidth <= 360`)
		if isNamed := strings.Contains(v.text("main"), hostile); !isInert || !isNamed && view != "about" && view != "findings" {
			t.Errorf("%q: inert %t, shows the name %t", view, isInert, isNamed)
		}
	})
}

func TestAnEmptyReportOpens(t *testing.T) {
	v := visit{Browser: browsertest.Start(t), t: t, file: writeHTML(t, &matadvisor.Report{})}
	for _, view := range []string{"", "plan", "models", "cost", "health", "capacity", "scores", "about", "search", "model"} {
		v.open(view, "")
		v.must(`document.querySelector("h1")`)
	}
}

// BenchmarkOpen is the time from opening a report of 5,000 models until its first view is drawn.
func BenchmarkOpen(b *testing.B) {
	browser, file := browsertest.Start(b), writeHTML(b, largeReport())
	for b.Loop() {
		browser.Open(file)
		browsertest.Eval[float64](browser, "new Promise(requestAnimationFrame)")
	}
	b.ReportMetric(float64(must(os.Stat(file)).Size())/1e6, "MB")
}
