package acceptance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/inferred"
)

const sample, answers = "examples/matadvisor/sample", "examples/matadvisor/testdata/shop"

// The tests name files from the root of the module.
func TestMain(m *testing.M) {
	if err := os.Chdir("../.."); err != nil {
		log.Fatal(err)
	}
	os.Exit(pgtest.Main(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateApprox(1e-6, 1e-9))...); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

// shop returns the sample's sources, less the files whose names hold one of these parts.
func shop(without ...string) source.Sources {
	files := fstest.MapFS{}
	for _, name := range must(fs.Glob(os.DirFS(sample), "*/*")) {
		if !slices.ContainsFunc(without, func(part string) bool { return strings.Contains(name, part) }) {
			files[name] = &fstest.MapFile{Data: must(os.ReadFile(filepath.Join(sample, name)))}
		}
	}
	s := export.New(must(fs.Sub(files, "export")), export.Options{}).Sources()
	s.Manifest = dbt.New(files, "target/manifest.json.gz")
	return s
}

func priced() matadvisor.Config {
	c := matadvisor.DefaultConfig()
	c.Price.RPU = 0.375
	return c
}

func analyze(s source.Sources) *matadvisor.Report {
	return must(matadvisor.Analyze(context.Background(), s, priced()))
}

var shopReport = sync.OnceValue(func() *matadvisor.Report { return analyze(shop()) })

func asJSON(r *matadvisor.Report) []byte {
	var b bytes.Buffer
	_ = r.WriteJSON(&b)
	return b.Bytes()
}

// agrees compares a report with every column of tables that were computed elsewhere.
func agrees(t *testing.T, expected []byte, r *matadvisor.Report) {
	t.Helper()
	var want, got map[string]json.RawMessage
	check(t, errors.Join(json.Unmarshal(expected, &want), json.Unmarshal(asJSON(r), &got)))
	for table := range want {
		var wantRows, gotRows []map[string]any
		check(t, errors.Join(json.Unmarshal(want[table], &wantRows), json.Unmarshal(got[table], &gotRows)))
		same(t, table, wantRows, gotRows, cmpopts.IgnoreMapEntries(func(key string, _ any) bool { _, ok := wantRows[0][key]; return !ok }))
	}
}

func TestShopTablesEqualAnIndependentComputation(t *testing.T) {
	agrees(t, must(os.ReadFile(answers+"/expected.json")), shopReport())
	same(t, "warnings", []source.Warning{}, shopReport().Warnings)
}

func TestShopConfigs(t *testing.T) {
	got := map[string]string{}
	for _, c := range shopReport().Configs {
		got[c.Name] = fmt.Sprint(c.Readiness, " ", c.Strategy, " ", c.Columns)
		if (c.Template == nil) != (c.Readiness == incremental.Blocked) {
			t.Errorf("%s is %s, and its template is %v", c.Name, c.Readiness, c.Template)
		}
		has := func(code source.Code) bool {
			return slices.ContainsFunc(c.Hazards, func(h incremental.Hazard) bool { return h.Code == code && h.Model == c.ID })
		}
		if c.Name == "fct_line_ranks" && !has("uses_date") || c.Name == "fct_events" && *c.FilterColumn != "loaded_at" {
			t.Errorf("%s: %+v", c.Name, c)
		}
	}
	same(t, "configs", map[string]string{
		"fct_events": "ready delete+insert [event_id]", "fct_orders": "review delete+insert [order_id]",
		"fct_order_lines": "ready delete+insert [order_id line_number]", "fct_payments": "ready delete+insert []",
		"fct_recent_events": "ready delete+insert [event_id]", "bridge_order_products": "ready delete+insert [order_id product_id]",
		"fct_line_ranks": "ready delete+insert [order_id line_number]",
	}, got)
	bare := analyze(shop("key_counts", "run_results"))
	for _, c := range bare.Configs {
		if *c.Method == incremental.ByCursor {
			t.Errorf("without proofs %s is %s with %s", c.Name, c.Readiness, c.Strategy)
		}
	}
	same(t, "rows and warnings without proofs", []int{7, 2}, []int{len(bare.Configs), len(bare.Warnings)})
}

func TestShopPlanAgainstTheReplay(t *testing.T) {
	var truth struct {
		Billed float64            `json:"billed_rpu_seconds"`
		Saved  map[string]float64 `json:"seconds_a_day_saved_as_tables"`
		Reads  map[string]int64
	}
	check(t, json.Unmarshal(must(os.ReadFile(answers+"/truth.json")), &truth))
	r := shopReport()
	for _, v := range r.Views {
		if strings.HasPrefix(v.Name, "rpt_") {
			same(t, v.Name, truth.Reads[v.Name], v.ConfirmedSelectCount)
		}
	}
	var views []string
	saved := 0.0
	for _, a := range r.Plan.Actions {
		if a.Kind == plan.ViewToTable && a.Name != "int_customer_spend" && a.Name != "int_events_parsed" { // the replay did not try these with the others
			views, saved = append(views, a.Name), saved+a.Seconds
		}
	}
	same(t, "new tables", []string{"rpt_daily_revenue", "int_lines_enriched", "rpt_active_spend"}, views)
	if measured := truth.Saved["int_lines_enriched,rpt_daily_revenue,rpt_active_spend"]; math.Abs(saved/measured-1) > 0.3 {
		t.Errorf("the plan saves %.0f s a day, and the replay %.0f", saved, measured)
	}
	if !slices.ContainsFunc(r.Plan.Actions, func(a plan.Action) bool { return a.Name == "fct_clicks" && a.Template != nil }) {
		t.Error("fct_clicks is not made incremental")
	}
	bill := truth.Billed / 3600 * 0.375
	same(t, "bill", []float64{bill, bill}, []float64{r.Cost.TotalUSD, r.Cost.AttributedUSD + r.Cost.UnattributedUSD + r.Cost.IdleUSD})
	e := must(matadvisor.Load(t.Context(), shop(), priced()))
	for name, replayed := range truth.Saved {
		if strings.Contains(name, ",") || name == "rpt_basket_sizes" { // nothing in the log computes that one
			continue
		}
		p := must(matadvisor.Price(e, priced(), source.NodeID(name)))
		t.Logf("%s: priced at %.0f s, replayed at %.0f", name, p.Seconds, replayed)
		if p.Seconds*replayed <= 0 {
			t.Errorf("%s is priced with the wrong sign", name)
		}
	}
}

func TestShopFindings(t *testing.T) {
	got := map[string][]source.Code{}
	for _, f := range shopReport().Findings {
		got[f.Relation.Name] = append(got[f.Relation.Name], f.Code)
		if f.Code == "advisor_recommendation" {
			same(t, "fix", "Set sort='customer_id' in its config.", f.Fix)
		}
	}
	for name, want := range map[string][]source.Code{
		"orders": {"analyze", "vacuum_delete", "vacuum_sort"}, "int_events_parsed": {"repeated_json_parse"},
		"stg_orders": {"bound_view_on_source"}, "stg_events": nil, "fct_orders": {"advisor_recommendation"},
	} {
		same(t, name, want, got[name])
	}
}

func TestShopWithoutAManifest(t *testing.T) {
	labels := func(r *matadvisor.Report) (rows []string) {
		for _, c := range r.Tables {
			rows = append(rows, fmt.Sprint(c.Relation, c.Tier, c.BuildCount, c.DeleteCount))
		}
		return rows
	}
	s := shop()
	s.Manifest = inferred.New(s.QueryLog)
	r := analyze(s)
	same(t, "second table", labels(shopReport()), labels(r))
	same(t, "warned, and best action", []any{true, "rpt_daily_revenue"}, []any{r.Has(source.InferredLineage), r.Plan.Actions[0].Name})
}

func TestEachAbsentFileIsNamed(t *testing.T) {
	for _, entry := range must(os.ReadDir(sample + "/export")) {
		view, _, _ := strings.Cut(entry.Name(), ".")
		if r := analyze(shop(view)); !slices.ContainsFunc(r.Warnings, func(w source.Warning) bool { return strings.Contains(w.Message, view+".csv") }) {
			t.Errorf("without %s: %v", view, r.Warnings)
		}
	}
}

func TestADevManifestIsNoticed(t *testing.T) {
	s := shop()
	p := must(s.Manifest.Project(t.Context()))
	for i := range p.Nodes {
		p.Nodes[i].Relation.Schema = strings.Replace(p.Nodes[i].Relation.Schema, "prod", "alice", 1)
	}
	s.Manifest = &source.Memory{DBT: *p}
	warnings := analyze(s).Warnings
	i := slices.IndexFunc(warnings, func(w source.Warning) bool { return w.Code == source.LogMismatch })
	if i < 0 || !strings.Contains(warnings[i].Message, "alice_marts") || !strings.Contains(warnings[i].Message, "_marts.fct_orders") {
		t.Errorf("%v", warnings)
	}
}

func TestOrderAndConcurrencyChangeNoByte(t *testing.T) {
	s, reversed := shop(), &source.Memory{}
	for st, err := range s.QueryLog.Statements(t.Context(), source.Window{}) {
		reversed.Log = append(reversed.Log, must(st, err))
	}
	slices.Reverse(reversed.Log)
	backwards := s
	backwards.QueryLog = reversed
	var wg sync.WaitGroup
	for _, sources := range []source.Sources{s, s, backwards} {
		wg.Go(func() { same(t, "report", string(asJSON(shopReport())), string(asJSON(analyze(sources)))) })
	}
	wg.Wait()
}

func TestACountOfOneTakesTheSingular(t *testing.T) {
	c := priced()
	c.Views.LookbackDays, c.Incremental.LookbackDays = 1, 1
	c.Incremental.OverlapDays, c.Plan.FullRefreshDays = 1, 1
	text := string(asJSON(must(matadvisor.Analyze(t.Context(), shop(), c))))
	same(t, "counts one day", true, strings.Contains(text, " 1 day "))
	oneWithAPlural := regexp.MustCompile(`[ "]1 [a-zA-Z]{3,}s\b`)
	same(t, "plurals", []string(nil), oneWithAPlural.FindAllString(text, -1))
}

func TestAViewOfOneRowTakesTheSingular(t *testing.T) {
	s := shopScene(14)
	s.model("total", source.AsView, "select sum(amount) as amount from [raw.orders]", "amount", 0)
	s.build("total", 1, "")
	s.every(96, "bi", "select amount from marts.total", "20 scan raw.orders 90M, aggregate 1\n0.001 scan 1, return")
	assumptions := strings.Join(advice(s.report(), "total", plan.ViewToTable).Assumptions, " ")
	same(t, assumptions, true, strings.Contains(assumptions, "gives 1 row."))
}

func TestJSONReadsBack(t *testing.T) {
	r := must(matadvisor.ReadReport(bytes.NewReader(asJSON(shopReport()))))
	same(t, "report", string(asJSON(shopReport())), string(asJSON(r)))
	earlier := *r
	earlier.Plan.Actions = append(slices.Clone(r.Plan.Actions[1:]), plan.Action{Kind: plan.ViewToTable})
	r.CompareWith(&earlier)
	same(t, "changes", []any{r.Plan.Actions[0].ID, 1, 1}, []any{r.Changes.New[0].Model, len(r.Changes.New), len(r.Changes.Gone)})
	if _, err := matadvisor.ReadReport(strings.NewReader(`{"nodes": {}}`)); err == nil {
		t.Error("a manifest was read as a report")
	}
}
