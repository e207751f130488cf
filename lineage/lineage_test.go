package lineage

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/source"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func node(name string, m source.Materialization, parents ...source.NodeID) source.Node {
	n := source.Node{ID: source.NodeID("model." + name), Name: name, Materialized: m, Relation: source.ParseRelation("dw.s." + name)}
	for _, p := range parents {
		n.Parents = append(n.Parents, "model."+p)
	}
	if m == "" {
		n.Kind = source.Source
	}
	return n
}

// run makes a statement with a segment of a second for each step, written as kind:relation.
func run(kind source.StatementType, text string, steps ...string) source.Statement {
	s := source.Statement{Session: 1, Database: "dw", Type: kind, Status: source.Success, Text: text, Elapsed: time.Duration(len(steps)) * time.Second}
	for _, step := range steps {
		kind, name, _ := strings.Cut(step, ":")
		s.Segments = append(s.Segments, source.Segment{Duration: time.Second, Steps: []source.Step{{Kind: source.StepKind(kind), Relation: source.ParseRelation(name), RowsIn: 10, RowsOut: 10, Bytes: 80}}})
	}
	return s
}

func attribute(nodes []source.Node, inv *source.Inventory, log ...source.Statement) (*Graph, *Usage) {
	g, err := NewGraph(&source.Project{Nodes: nodes}, inv)
	if err != nil {
		panic(err)
	}
	u, _ := AttributeContext(context.Background(), g, func(yield func(source.Statement, error) bool) {
		for i, s := range log {
			s.Start = epoch.Add(time.Duration(i) * time.Minute)
			yield(s, nil)
		}
	}, Windows{})
	return g, u
}

func TestAttributionEqualsANaiveOne(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		nodes, byID := []source.Node{}, map[source.NodeID]source.Node{}
		pick := func(label string) source.Node { return rapid.SampledFrom(nodes).Draw(t, label) }
		for i := range rapid.IntRange(4, 14).Draw(t, "nodes") {
			n := node(fmt.Sprint("n", i), "")
			if i >= 3 {
				n = node(n.Name, rapid.SampledFrom([]source.Materialization{"view", "view", "ephemeral", "table", "custom"}).Draw(t, "kind"))
				n.Parents = []source.NodeID{pick("parent").ID, pick("parent").ID}
			}
			nodes, byID[n.ID] = append(nodes, n), n
		}
		var closure func(n source.Node, into map[string]bool) map[string]bool // by every path
		closure = func(n source.Node, into map[string]bool) map[string]bool {
			for _, id := range n.Parents {
				p := byID[id]
				if into[p.Name] = !p.Inlined(); p.Inlined() {
					closure(p, into)
				}
			}
			return into
		}
		terminals := func(n source.Node) []string {
			all := closure(n, map[string]bool{})
			return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return !all[name] })
		}
		var log []source.Statement
		want, builds := map[string][4]float64{}, map[[2]string][]float64{}
		for range 25 {
			a, b := pick("read"), pick("joined")
			scans := rapid.SliceOfN(rapid.SampledFrom(slices.Concat(terminals(a), terminals(b), []string{"n0"})), 0, 8).Draw(t, "scans")
			s := run(source.Select, "select 1 from s."+a.Name+", s."+b.Name)
			if a.Is(source.AsTable) {
				s = run(source.CTAS, "", "insert:s."+a.Name+"__dbt_tmp")
			}
			for _, name := range scans {
				s.Segments, s.Elapsed = append(s.Segments, run("", "", "scan:s."+name).Segments...), s.Elapsed+time.Second
			}
			log = append(log, s)
			for _, v := range nodes {
				own, w := terminals(v), want[v.Name]
				hits := float64(len(slices.DeleteFunc(slices.Clone(scans), func(name string) bool { return !slices.Contains(own, name) })))
				leads := func(n source.Node) bool { _, ok := closure(n, map[string]bool{})[v.Name]; return ok || n.ID == v.ID }
				if v.Inlined() && s.Type == source.CTAS && leads(a) && hits > 0 {
					builds[[2]string{v.Name, a.Name}] = append(builds[[2]string{v.Name, a.Name}], hits)
				}
				if v.Inlined() && s.Type == source.Select && !slices.ContainsFunc(own, func(name string) bool { return !slices.Contains(scans, name) }) {
					if w[0], w[1] = w[0]+1, w[1]+hits; a.Is(source.AsView) && leads(a) || b.Is(source.AsView) && leads(b) {
						w[2]++
					}
				}
				want[v.Name] = w
			}
		}
		for pair, seconds := range builds {
			w := want[pair[0]]
			for _, s := range seconds {
				w[3] += s / float64(len(seconds))
			}
			want[pair[0]] = w
		}
		_, u := attribute(nodes, nil, log...)
		direct := 0.0
		for _, n := range nodes {
			got, w := u.Node(n.ID), want[n.Name]
			if [3]float64{float64(got.Selects), got.ScanTime.Seconds(), float64(got.ConfirmedSelects)} != [3]float64(w[:]) || math.Abs(got.DownstreamBuildSeconds-w[3]) > 1e-9 {
				t.Fatalf("%s: %+v, want %v", n.Name, got, w)
			}
			if got.Work != nil {
				direct += got.Work.Direct.Mid
			}
		}
		if direct > u.Elapsed.Seconds()+1e-6 {
			t.Fatalf("%v s are attributed of %v", direct, u.Elapsed)
		}
	})
}

func TestACycleNamesItsModels(t *testing.T) {
	_, err := NewGraph(&source.Project{Nodes: []source.Node{node("a", "view", "b"), node("b", "view", "a"), node("c", "view", "a")}}, nil)
	if err == nil || !strings.HasSuffix(err.Error(), "cycle: model.a, model.b") {
		t.Error(err)
	}
}

func TestBuildsAndWrites(t *testing.T) {
	long := strings.Repeat("x", 125)
	nodes := []source.Node{node("src", ""), node("t", "table", "src"), node("inc", "incremental", "src"), node(long, "table", "src")}
	by := func(name, target string) string {
		return fmt.Sprintf(`/* {"node_id": "model.%s", "target_name": "%s"} */ `, name, target)
	}
	in := func(session int64, s source.Statement) source.Statement { s.Session = session; return s }
	const batch = "dw..inc__dbt_tmp123456789012"
	_, u := attribute(nodes, nil,
		run(source.CTAS, "", "scan:s.src", "insert:dw..volt_tt_1", "insert:s.t__dbt_tmp"),
		run(source.CTAS, by("t", "prod")+"create table s.t__dbt_tmp as select 1"),
		run(source.Insert, "", "insert:s.t__dbt_tmp"),
		run(source.Update, "update s.t set a = 1", "delete:s.t", "insert:s.t"), // a hook's later statement
		in(2, run(source.CTAS, by("t", "dev"), "insert:dev.t__dbt_tmp")),
		in(3, run(source.CTAS, "", "insert:"+batch)), in(3, run(source.Insert, "", "scan:"+batch, "insert:s.inc")),
		in(4, run(source.CTAS, by("inc", "prod"), "insert:"+batch)), in(4, run(source.Insert, "", "scan:"+batch, "insert:dev.inc")),
		in(5, run(source.CTAS, by("inc", "prod"), "insert:"+batch)),
		in(6, run(source.CTAS, by("inc", "dev"), "insert:"+batch)),
		in(7, run(source.Delete, "delete from s.t", "scan:s.t", "delete:s.t")), in(7, run(source.Insert, "insert into s.src select * from s.t", "scan:s.t", "insert:s.src")),
		in(8, run(source.CTAS, "", "insert:s."+long[:118]+"__dbt_tmp")),
	)
	got := fmt.Sprint(len(u.Node("model.t").Builds), *u.Node("model.t").Builds[0].Rows, u.Node("model.t").Builds[1].Rows, len(u.Node("model.inc").Builds), len(u.Node(nodes[3].ID).Builds),
		u.Relation(nodes[1].Relation).ExternalDML, u.Relation(nodes[2].Relation).ExternalDML)
	if want := "3 10 <nil> 2 1 {0 0 1 0} {0 0 0 0}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTextDecidesWhichViewWasComputed(t *testing.T) {
	nodes := []source.Node{node("src", ""), node("a", "view", "src"), node("b", "view", "src")}
	inv := &source.Inventory{Dependencies: []source.ViewDependency{
		{View: source.ParseRelation("s.mid"), Reads: source.ParseRelation("s.base")}, {View: source.ParseRelation("s.src"), Reads: source.ParseRelation("s.mid")},
	}}
	overlapping := run(source.Select, `SELECT 1 FROM "S"."A"`, "scan:s.base", "scan:s.base")
	overlapping.Elapsed = time.Second
	cut := run(source.Select, "select 1, (2", "scan:s.base")
	_, u := attribute(nodes, inv, overlapping, cut, run(source.Select, "select 1 from a as b", "scan:s.base"),
		run(source.Select, "select 's.b' from s.base b -- s.b", "scan:s.base"), run(source.Select, "with b as (select 1 from s.base) select 1 from b, other.b", "scan:s.base"))
	a, b := u.Node("model.a"), u.Node("model.b")
	if got := fmt.Sprintf("%d %d %d %.2f %.2f %.2f", a.Selects, a.ConfirmedSelects, b.ConfirmedSelects, a.Work.Direct.Mid, b.Work.Unconfirmed, b.Work.Direct.Low); got != "5 2 0 2.50 0.50 0.00" {
		t.Error(got)
	}
}

func TestTheTimelineIsInOrderOverManyChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var log []source.Statement
	for range 3*chunkSize + 7 {
		log = append(log, source.Statement{Start: epoch.AddDate(random.IntN(300)-100, 0, random.IntN(9)), Elapsed: time.Duration(random.IntN(9)) * time.Second})
	}
	u, err := AttributeContext(context.Background(), &Graph{}, (&source.Memory{Log: log}).Statements(t.Context(), source.Window{}), Windows{})
	slices.SortFunc(log, func(a, b source.Statement) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Elapsed, b.Elapsed))
	})
	if err != nil || !slices.EqualFunc(log, slices.Collect(u.Timeline()), func(s source.Statement, span Span) bool {
		return s.Start.Equal(span.Start) && span.End.Sub(span.Start) == s.Elapsed
	}) {
		t.Errorf("the timeline is not the sorted log: %v", err)
	}
}

func TestDaysAndReadersAreSummedOverManyChunks(t *testing.T) {
	const each = chunkSize / 2 // reads by one user on one day
	var log []source.Statement
	for i := range 6 * each {
		s := run(source.Select, "select 1 from s.t", "scan:s.t")
		s.Start, s.User = epoch.AddDate(0, 0, 2-i%3), []string{"ann", "bob"}[i%2]
		s.Elapsed = time.Duration(1+i%2) * time.Second
		log = append(log, s, source.Statement{Start: epoch, Elapsed: time.Second})
	}
	g, err := NewGraph(&source.Project{Nodes: []source.Node{node("t", source.AsTable)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	u, err := AttributeContext(context.Background(), g, (&source.Memory{Log: log}).Statements(t.Context(), source.Window{}), Windows{})
	if err != nil {
		t.Fatal(err)
	}
	var wantDays []Day
	for day := range 3 {
		wantDays = append(wantDays, Day{Start: epoch.AddDate(0, 0, day), Read: 3 * each * time.Second, Reads: 2 * each})
	}
	wantReaders := []Reader{{User: "bob", Reads: 3 * each, Time: 6 * each * time.Second}, {User: "ann", Reads: 3 * each, Time: 3 * each * time.Second}}
	if got := u.Node("model.t"); !slices.Equal(got.Days, wantDays) || !slices.Equal(got.Readers, wantReaders) {
		t.Errorf("days %+v, readers %+v", got.Days, got.Readers)
	}
	if u.Matched != 9*each*time.Second || u.Elapsed != 15*each*time.Second {
		t.Errorf("%v of %v is matched", u.Matched, u.Elapsed)
	}
}

func TestARepeatedTextIsReadInItsOwnDatabase(t *testing.T) {
	var log []source.Statement
	for i := range 12 {
		log = append(log, run(source.Select, fmt.Sprint("select 1 from s.v where day > ", i), "scan:dw.s.t"))
		log[i].Database = []string{"dw", "dev"}[i/4%2]
	}
	_, u := attribute([]source.Node{node("t", ""), node("v", source.AsView, "t")}, nil, log...)
	if v := u.Node("model.v"); v.Selects != 12 || v.ConfirmedSelects != 8 || !slices.Equal(v.Columns, []ColumnUse{{"day", false, 8, 8 * time.Second}}) {
		t.Errorf("%+v", v)
	}
}

func TestAnOverlongTextCountsAsCut(t *testing.T) {
	long := run(source.Select, "select "+strings.Repeat("a, ", match.MaxText)+"b from s.v", "scan:dw.s.t")
	_, u := attribute([]source.Node{node("t", ""), node("v", source.AsView, "t")}, nil, long)
	if v := u.Node("model.v"); v.Selects != 1 || v.ConfirmedSelects != 0 || v.Work.Unconfirmed == 0 {
		t.Errorf("%+v", v)
	}
}

func BenchmarkAttribute(b *testing.B) {
	nodes, log := []source.Node{node("n0", "")}, []source.Statement{}
	for i := 1; i <= 2000; i++ {
		nodes = append(nodes, node(fmt.Sprint("n", i), "view", source.NodeID(fmt.Sprint("n", i/2))))
	}
	for i := range 100_000 {
		log = append(log, run(source.Select, fmt.Sprintf("select sum(a) from s.n%d where id > %d", i%2000, i), "scan:s.n0", "aggregate:"))
	}
	for b.Loop() {
		attribute(nodes, nil, log...)
	}
}

func TestASpanStartsAfterTheQueue(t *testing.T) {
	s := run(source.Select, "select 1 from s.t", "scan:s.t")
	s.Queued, s.Elapsed = 30*time.Second, 31*time.Second
	_, u := attribute([]source.Node{node("t", source.AsTable)}, nil, s)
	span := slices.Collect(u.Timeline())[0]
	if !span.Start.Equal(epoch.Add(s.Queued)) || u.Elapsed != time.Second || u.Node("model.t").Time != time.Second {
		t.Errorf("%+v, with %v in all", span, u.Elapsed)
	}
}

func TestAPlannersTableIsNotStored(t *testing.T) {
	s := run(source.CTAS, "", "scan:s.src", "insert:dw.pg_temp_7.volt_tt_62b1f0c4a9d3e", "scan:dw.pg_temp_7.volt_tt_62b1f0c4a9d3e", "insert:s.t__dbt_tmp")
	s.Segments[1].Steps[0].RowsOut = 999
	_, u := attribute([]source.Node{node("src", ""), node("t", source.AsTable, "src")}, nil, s)
	if builds := u.Node("model.t").Builds; len(builds) != 1 || *builds[0].Rows != 10 {
		t.Errorf("%+v", builds)
	}
}

func TestAResultIsReadByTheScanOfItsSize(t *testing.T) {
	view := node("v", source.AsView, "a")
	view.SQL = "select distinct n from (select n, m from s.a group by 1, 2) as g"
	segment := func(seconds time.Duration, table string, in int64, kind source.StepKind, out int64) source.Segment {
		scan := source.Step{Kind: source.ScanStep, Relation: source.ParseRelation(table), RowsIn: in, RowsOut: in}
		return source.Segment{Duration: seconds * time.Second, Steps: []source.Step{scan, {Kind: kind, RowsIn: in, RowsOut: out}}}
	}
	// The third segment goes on from the first, although the second has ended since.
	s := run(source.Select, "select count(*) from s.v, (select distinct n from s.b) as d")
	s.Segments = []source.Segment{segment(1, "s.a", 1000, "aggregate", 500), segment(1, "s.b", 1000, "aggregate", 7), segment(20, "", 500, "aggregate", 50)}
	s.Elapsed = 22 * time.Second
	_, u := attribute([]source.Node{node("a", ""), node("b", ""), view}, nil, s)
	if got := u.Node("model.v").Work.Direct.Mid; math.Abs(got-21) > 0.01 {
		t.Errorf("the view took %.2f s, want 21", got)
	}
}
