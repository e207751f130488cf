package acceptance_test

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/browsertest"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func recording() source.Sources {
	const folder = "examples/matadvisor/recording"
	s := export.New(os.DirFS(folder+"/export"), export.Options{}).Sources()
	s.Manifest = dbt.New(os.DirFS(folder+"/target"), "manifest.json.gz")
	return s
}

// generated has a thousand chains of five models. In one of four, a view or an ephemeral is worth storing.
func generated() source.Sources {
	w := sourcetest.Warehouse{Days: 7}
	for i := range 1000 {
		name := func(layer string) string {
			return fmt.Sprintf("%s_customer_subscription_revenue_by_region_%d", layer, i)
		}
		costly := sourcetest.Model{Name: name("int"), Parents: []string{name("stg")}, Rows: 1000, Work: time.Second / 100}
		if i%4 == 0 {
			costly.Work = time.Duration(60+i) * time.Second
		}
		if i%8 == 0 {
			costly.Materialized = source.AsEphemeral
		}
		stamped := "select t0.*, getdate() as as_of from dw.main." + name("int") // so it cannot be incremental
		w.Models = append(w.Models,
			sourcetest.Model{Name: name("raw"), Rows: 1e6},
			sourcetest.Model{Name: name("stg"), Parents: []string{name("raw")}},
			costly,
			sourcetest.Model{Name: name("dim"), Parents: []string{name("int")}, Materialized: source.AsTable, SQL: stamped},
			sourcetest.Model{Name: name("fct"), Parents: []string{name("int")}, Materialized: source.AsTable, SQL: stamped},
			sourcetest.Model{Name: name("rpt"), Parents: []string{name("fct")}, ReadsPerDay: i % 2})
	}
	s := must(w.Sources())
	project := must(s.Manifest.Project(context.Background()))
	for i := range project.Nodes {
		n := &project.Nodes[i]
		n.Template, n.Path, n.Owner = n.SQL, fmt.Sprintf("models/%s/%s.sql", n.Name[:3], n.Name), fmt.Sprint("team_", i%7)
	}
	s.Manifest = &source.Memory{DBT: *project}
	return s
}

// visit is a report that is open in a browser.
type visit struct {
	*browsertest.Browser
	*matadvisor.Report
	t       *testing.T
	sources source.Sources
	file    string
}

func writeHTML(t testing.TB, r *matadvisor.Report) string {
	var html bytes.Buffer
	must(0, r.WriteHTML(&html))
	file := filepath.Join(t.TempDir(), "report.html")
	must(0, os.WriteFile(file, html.Bytes(), 0o600))
	return file
}

func (v visit) open(view string, id source.NodeID) {
	v.t.Helper()
	v.Open(v.file + "#/" + strings.TrimSuffix(view+"/"+url.PathEscape(string(id)), "/"))
}

func (v visit) text(selector string) string {
	v.t.Helper()
	return browsertest.Eval[string](v.Browser, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector))
}

func (v visit) is(expression string) bool {
	v.t.Helper()
	return browsertest.Eval[bool](v.Browser, "Boolean("+expression+")")
}

func (v visit) must(expression string) {
	v.t.Helper()
	if !v.is(expression) {
		v.t.Errorf("false: %s", expression)
	}
}

func (v visit) shows(text string, wanted ...string) {
	v.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			v.t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}

// follow reaches a link by keyboard alone.
func (v visit) follow(selector string) {
	v.t.Helper()
	for range 300 {
		v.Press("Tab")
		if v.is(fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			v.Press("Enter")
			return
		}
	}
	v.t.Fatalf("Tab never reaches %s", selector)
}

func (v visit) awaitTitle(part string) {
	v.t.Helper()
	v.Until(fmt.Sprintf(`document.querySelector("h1").textContent.includes(%q)`, part))
}

func (v visit) firstScreen() string {
	return browsertest.Eval[string](v.Browser, `[...document.querySelectorAll("main h1, main p, .tile, main tr")]
		.filter(e => e.getBoundingClientRect().bottom <= innerHeight).map(e => e.innerText).join("\n")`)
}

func (v visit) action(isWanted func(plan.Action) bool) plan.Action {
	return v.Plan.Actions[slices.IndexFunc(v.Plan.Actions, isWanted)]
}

var largeReport = sync.OnceValue(func() *matadvisor.Report { return byCommand(onACluster(generated())) })

func onACluster(s source.Sources) *matadvisor.Report {
	c := matadvisor.DefaultConfig()
	c.Price.Cluster = 10
	return must(matadvisor.Analyze(context.Background(), s, c))
}

type analysed struct {
	name    string
	sources source.Sources
	report  *matadvisor.Report
}

// byCommand gives a report the commands that it has when it is made in a dbt project's folder.
func byCommand(r *matadvisor.Report) *matadvisor.Report {
	r.Command = &plan.Command{Flags: "--export export", Project: "."}
	return r
}

var samples = sync.OnceValue(func() []analysed {
	return []analysed{{"shop", shop(), byCommand(onServerless(shop()))}, {"recording", recording(), byCommand(onServerless(recording()))}}
})

func analysedProjects() []analysed {
	if testing.Short() || os.Getenv("CI") == "" {
		return samples()
	}
	return slices.Concat(samples(), []analysed{{"5,000 models", generated(), largeReport()}})
}
