package planner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

type model = sourcetest.Model

func randomWarehouse(seed uint64, views, days int) sourcetest.Warehouse {
	r, w := rand.New(rand.NewPCG(seed, 0)), sourcetest.Warehouse{Days: days}
	for i := range views + views/2 + 3 {
		m := model{Name: fmt.Sprint("m", i), Rows: int64(1e6 * (1 + 100*r.Float64()))}
		if i >= 3 {
			m.Parents = slices.Compact([]string{fmt.Sprint("m", r.IntN(i)), fmt.Sprint("m", r.IntN(i))}[:1+r.IntN(2)])
			if m.Work, m.ReadsPerDay = time.Duration(1+r.IntN(60))*time.Second, r.IntN(2)*r.IntN(6); i%3 == 2 {
				m.Materialized, m.BuildsPerDay, m.Columns = source.AsTable, 1+r.IntN(4), []string{"id int"}
			}
		}
		w.Models = append(w.Models, m)
	}
	return w
}

func load(t testing.TB, w sourcetest.Warehouse) (planner.Input, float64) {
	s, err := w.Sources()
	if err != nil {
		t.Fatal(err)
	}
	e, err := matadvisor.Load(t.Context(), s, matadvisor.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	return planner.Input{Graph: e.Graph, Usage: e.Usage}, e.Usage.Elapsed.Seconds() / e.Usage.ViewDays
}

func TestTheSearchIsNearlyExhaustive(t *testing.T) {
	total, graphs := 0.0, 0.0
	for seed := range uint64(map[bool]int{true: 8, false: 40}[testing.Short()]) {
		in, day := load(t, randomWarehouse(seed, 5+int(seed%8), 1))
		var views []source.NodeID
		for _, n := range in.Graph.Nodes() {
			if n.Inlined() && in.Usage.Node(n.ID).Work != nil {
				views = append(views, n.ID)
			}
		}
		best := 0.0
		for mask := range 1 << len(views) {
			set := slices.DeleteFunc(slices.Clone(views), func(id source.NodeID) bool { return mask>>slices.Index(views, id)&1 == 0 })
			p, err := planner.Price(t.Context(), in, plan.Config{}, set)
			if best = max(best, p.Seconds); err != nil || p.Seconds > day {
				t.Fatalf("seed %d: %v saves %v of %v s: %v", seed, set, p.Seconds, day, err)
			}
		}
		if chosen := choose(t, in, plan.Config{}); best > 0 {
			total, graphs = total+chosen.Seconds/best, graphs+1
		}
	}
	if t.Logf("%.2f%% of the best over %v graphs", 100*total/graphs, graphs); !(total/graphs >= 0.98) {
		t.Fail()
	}
}

// The made-up warehouse is run again with the plan applied.
func TestSavingsHoldInAReplay(t *testing.T) {
	var claimed, measured, worst float64
	for seed := range uint64(40) {
		w := randomWarehouse(seed, 12, 2)
		in, before := load(t, w)
		p := choose(t, in, plan.DefaultConfig())
		for _, a := range p.Actions {
			m := &w.Models[slices.IndexFunc(w.Models, func(m model) bool { return m.Name == a.Name })]
			if m.Materialized, m.BuildsPerDay = source.AsTable, int(math.Round(a.RunsPerDay)); a.Low > a.Seconds || a.High < a.Seconds {
				t.Errorf("%+v", a.Saving)
			}
		}
		_, after := load(t, w)
		claimed, measured, worst = claimed+p.Seconds, measured+before-after, max(worst, math.Abs(p.Seconds-before+after)/before)
	}
	if t.Logf("claimed %.0f s, measured %.0f s; the worst miss is %.1f%% of a day's work", claimed, measured, 100*worst); math.Abs(claimed/measured-1) > 0.15 {
		t.Fail()
	}
}

func TestActionsAndSuggestions(t *testing.T) {
	w := sourcetest.Warehouse{Days: 31, Models: []model{
		{Name: "raw", Rows: 100e6},
		{Name: "heavy", Parents: []string{"raw"}, Rows: 1e6, Work: 2 * time.Minute},
		{Name: "thin", Parents: []string{"heavy"}, ReadsPerDay: 10},
		{Name: "aged", Parents: []string{"raw"}, Rows: 10, Work: time.Minute, ReadsPerDay: 10, SQL: "select current_date, sum(a) from raw"},
		{Name: "daily", Parents: []string{"raw"}, Materialized: source.AsTable, Columns: []string{"id int"}},
		{Name: "hourly", Parents: []string{"daily"}, Materialized: source.AsTable, BuildsPerDay: 4, ReadsPerDay: 9, Columns: []string{"id int"}},
		{Name: "feeds", Parents: []string{"thin"}, Materialized: source.AsTable, BuildsPerDay: 6, ReadsPerDay: 9},
		{Name: "unread", Parents: []string{"raw"}, Materialized: source.AsTable, Columns: []string{"id int"}},
	}}
	suggestions := func(r *matadvisor.Report) (list []string) {
		for _, a := range r.Plan.Suggestions {
			list = append(list, fmt.Sprint(a.Name, " ", a.Kind))
		}
		return list
	}
	r := w.Analyze(t, matadvisor.DefaultConfig())
	sourcetest.Expect(t, r, "heavy view_to_table ready", "aged view_to_table review")
	if runs := r.Plan.Actions[0].RunsPerDay; math.Abs(runs-6) > 0.01 {
		t.Errorf("heavy must run as often as feeds, not %v times", runs)
	}
	if got := suggestions(r); !slices.Equal(got, []string{"feeds table_to_view", "hourly build_less_often", "unread retire"}) {
		t.Error(got)
	}
	s, _ := w.Sources()
	s.Manifest.(*source.Memory).DBT.Exposures = []source.Consumer{{Parents: []source.NodeID{"model.test.unread"}}}
	exposed, _ := matadvisor.Analyze(t.Context(), s, matadvisor.DefaultConfig())
	w.Days = 29
	if got := append(suggestions(exposed), suggestions(w.Analyze(t, matadvisor.DefaultConfig()))...); slices.Contains(got, "unread retire") || !slices.Contains(got, "unread table_to_view") {
		t.Errorf("with an exposure, or 29 days: %v", got)
	}
}

func TestAViewIsForReviewWhenAnySQLInlinedInItWasNotRead(t *testing.T) {
	for name, sql := range map[string]string{"absent": "", "too long": "select a from raw" + strings.Repeat(" ", 2<<20)} {
		for _, unread := range []string{"staged", "heavy"} {
			s, _ := sourcetest.Warehouse{Models: []model{
				{Name: "raw", Rows: 100e6},
				{Name: "other", Rows: 1e6},
				{Name: "staged", Parents: []string{"raw"}},
				{Name: "heavy", Parents: []string{"staged", "other"}, Rows: 1e6, Work: 2 * time.Minute, ReadsPerDay: 10},
			}}.Sources()
			nodes := s.Manifest.(*source.Memory).DBT.Nodes
			nodes[slices.IndexFunc(nodes, func(n source.Node) bool { return n.Name == unread })].SQL = sql
			r, err := matadvisor.Analyze(t.Context(), s, matadvisor.DefaultConfig())
			if err != nil {
				t.Fatal(err)
			}
			t.Run(unread+" "+name, func(t *testing.T) {
				if sourcetest.Expect(t, r, "heavy view_to_table review"); !t.Failed() && !strings.Contains(r.Plan.Actions[0].Reason, "SQL of "+unread) {
					t.Error(r.Plan.Actions[0].Reason)
				}
			})
		}
	}
}

func TestAnIncrementalRunIsNotFree(t *testing.T) {
	w := sourcetest.Warehouse{Models: []model{
		{Name: "raw", Rows: 100e6, ReadsPerDay: 1},
		{Name: "still", Parents: []string{"raw"}, Materialized: source.AsTable, BuildsPerDay: 2, Key: []string{"id"}},
	}}
	// A build takes 35 s. A run passes over the rows five times, at 5 s each: the input, the watermark's two, and
	// the delete's scan and join. One run in 14 is a full refresh.
	got, want := w.Analyze(t, matadvisor.DefaultConfig()).Plan.Actions[0].Seconds, 2*(35-5*5)*13.0/14
	if math.Abs(got/want-1) > 0.1 {
		t.Errorf("it saves %.1f s a day, and about %.1f were expected", got, want)
	}
}

func BenchmarkChoose5000(b *testing.B) {
	in, _ := load(b, randomWarehouse(1, 3333, 1))
	for b.Loop() {
		choose(b, in, plan.DefaultConfig())
	}
}

func TestLoadsOfUnknownSizeMayChangeEverySlice(t *testing.T) {
	w := sourcetest.Warehouse{Models: []model{
		{Name: "raw", Rows: 1e6},
		{Name: "totals", Parents: []string{"raw"}, Materialized: source.AsTable, Rows: 1e6, Work: time.Minute, ReadsPerDay: 9, SQL: `select id, sum(amount) as amount from "dw"."main"."raw" group by 1`},
	}}
	sourcetest.Expect(t, w.Analyze(t, matadvisor.DefaultConfig()))
}

func choose(t testing.TB, in planner.Input, c plan.Config) plan.Plan {
	t.Helper()
	p, err := planner.Choose(t.Context(), in, c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
