package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// shaped makes a project of views over one source, with every tenth model a table and a busy read of each model.
func shaped(models int, tables bool, parents func(i int) []int) *source.Memory {
	m := &source.Memory{}
	for i := range models + 1 {
		name := fmt.Sprint("m", i)
		n := source.Node{ID: source.NodeID("model." + name), Name: name, Relation: source.ParseRelation("dw.s." + name), Kind: source.Source}
		if i > 0 {
			n.Kind, n.Materialized, n.SQL = source.Model, source.AsView, "select a + 1 as a from s.t"
			if i == models || tables && i%10 == 0 {
				n.Materialized = source.AsTable
			}
			for _, p := range parents(i) {
				n.Parents = append(n.Parents, source.NodeID(fmt.Sprint("model.m", p)))
			}
		}
		m.DBT.Nodes = append(m.DBT.Nodes, n)
		for read := range 3 {
			m.Log = append(m.Log, statement(3*i+read, name))
		}
	}
	return m
}

func statement(i int, reads string) source.Statement {
	return source.Statement{
		QueryID: int64(i), Database: "dw", Type: source.Select, Status: source.Success, Start: time.Unix(1e9+int64(i), 0), Elapsed: time.Minute,
		Text: fmt.Sprintf("select sum(a) from s.%s where a > %d", reads, i), Segments: []source.Segment{{Duration: time.Minute, Steps: []source.Step{
			{Kind: source.ScanStep, Relation: source.ParseRelation("dw.s.m0"), RowsIn: 1e9, RowsOut: 1e6},
		}}},
	}
}

// scenario is long work to be timed or cancelled. prepare is not timed.
type scenario struct {
	name    string
	prepare func(*testing.B) func(context.Context) error
}

func analysing(sources func(*testing.B) source.Sources) func(*testing.B) func(context.Context) error {
	return func(b *testing.B) func(context.Context) error {
		s := sources(b)
		return func(ctx context.Context) error {
			_, err := matadvisor.Analyze(ctx, s, priced())
			return err
		}
	}
}

func shape(models int, tables bool, parents func(i int) []int) func(*testing.B) func(context.Context) error {
	return analysing(func(*testing.B) source.Sources { return shaped(models, tables, parents).Sources() })
}

var scenarios = []scenario{
	{"20000 models", shape(20_000, true, func(i int) []int { return []int{i / 2, i / 3} })},
	{"chain of 10000", shape(10_001, false, func(i int) []int { return []int{i - 1} })},
	{"chain of 20000", shape(20_001, false, func(i int) []int { return []int{i - 1} })},
	{"200 diamonds", shape(601, false, func(i int) []int {
		if i%3 == 0 {
			return []int{i - 1, i - 2}
		}
		return []int{i - i%3}
	})},
	{"proofs and plan", analysing(sliceable)},
	{"huge models", analysing(hugeModels)},
	{"500 MB manifest", analysing(largeManifest)},
	{"history", analysing(func(b *testing.B) source.Sources { return collected(b, busy(300_000, 0)) })},
	{"live", analysing(func(b *testing.B) source.Sources { return served(b, 300_000) })},
	{"collect", func(b *testing.B) func(context.Context) error {
		s := busy(300_000, 0).Sources()
		return func(ctx context.Context) error {
			_, err := history.Open(b.TempDir()).Collect(ctx, s, history.Options{})
			return err
		}
	}},
	{"export", func(b *testing.B) func(context.Context) error {
		dir := os.Getenv("MATADVISOR_BENCH")
		if dir == "" {
			b.Skip("set MATADVISOR_BENCH to a folder with export/ and target/manifest.json")
		}
		manifest := withRefs(must(dbt.New(os.DirFS(dir), "target/manifest.json").Project(b.Context())))
		return func(ctx context.Context) error {
			s := export.New(os.DirFS(filepath.Join(dir, "export")), export.Options{}).Sources()
			s.Manifest = manifest
			c := matadvisor.DefaultConfig()
			c.Price.Cluster = 1
			_, err := matadvisor.Analyze(ctx, s, c)
			return err
		}
	}},
}

// withRefs makes each model's code name its parents as a real project does, so that the proofs can place a filter.
func withRefs(project *source.Project) source.Manifest {
	nodes := map[source.NodeID]*source.Node{}
	for i := range project.Nodes {
		nodes[project.Nodes[i].ID] = &project.Nodes[i]
	}
	for _, n := range nodes {
		n.Template = n.SQL
		for _, id := range n.Parents {
			parent := nodes[id]
			tag := "{{ ref('" + parent.Name + "') }}"
			if parent.Kind == source.Source {
				tag = "{{ source('raw', '" + parent.Name + "') }}"
			}
			n.Template = strings.ReplaceAll(n.Template, redshiftquirks.QuoteName(parent.Relation.Database, parent.Relation.Schema, parent.Relation.Name), tag)
		}
	}
	return &source.Memory{DBT: *project}
}

// sliceable has a thousand chains of a view and two large tables, each of which is worth making incremental.
func sliceable(b *testing.B) source.Sources {
	w := sourcetest.Warehouse{Days: 7}
	for i := range 1000 {
		raw, view, fact := fmt.Sprint("raw_", i), fmt.Sprint("stg_", i), fmt.Sprint("fct_", i)
		table := func(name, parent string) sourcetest.Model {
			return sourcetest.Model{Name: name, Parents: []string{parent}, Materialized: source.AsTable, BuildsPerDay: 4, NewRowsPerDay: 240e3, Key: []string{"id"}, ReadsPerDay: 1}
		}
		w.Models = append(w.Models, sourcetest.Model{Name: raw, Rows: 200e6}, sourcetest.Model{Name: view, Parents: []string{raw}}, table(fact, view), table(fact+"_copy", fact))
	}
	s := must(w.Sources())
	s.Manifest = withRefs(must(s.Manifest.Project(b.Context())))
	if actions := len(analyze(s).Plan.Actions); actions < 1000 {
		b.Fatalf("there are only %d actions to time", actions)
	}
	return s
}

func BenchmarkScale(b *testing.B) {
	for _, s := range scenarios {
		b.Run(s.name, func(b *testing.B) {
			for run := s.prepare(b); b.Loop(); {
				check(b, run(b.Context()))
			}
		})
	}
}

// BenchmarkCancel cancels at twenty moments of a run, and reports the longest wait for the call to return.
func BenchmarkCancel(b *testing.B) {
	const moments = 20
	for _, s := range scenarios {
		b.Run(s.name, func(b *testing.B) {
			var worst time.Duration
			for run := s.prepare(b); b.Loop(); {
				start := time.Now()
				check(b, run(b.Context()))
				for i, whole := 0, time.Since(start); i < moments; i++ {
					deadline := time.Now().Add(whole * time.Duration(2*i+1) / (2 * moments))
					ctx, cancel := context.WithDeadline(b.Context(), deadline)
					if err := run(ctx); !errors.Is(err, context.DeadlineExceeded) {
						check(b, err)
					}
					worst = max(worst, time.Since(deadline))
					cancel()
				}
			}
			b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
		})
	}
}

// BenchmarkMemory reports how much more is live after the last of ten times the statements, for each of them.
func BenchmarkMemory(b *testing.B) {
	const few, many = 40_000, 400_000
	for name, sources := range map[string]func(b *testing.B, statements int) source.Sources{
		"history":              func(b *testing.B, n int) source.Sources { return collected(b, busy(n, 0)) },
		"history with builds":  func(b *testing.B, n int) source.Sources { return collected(b, busy(n, 10)) },
		"history, builds only": func(b *testing.B, n int) source.Sources { return collected(b, busy(n, 1)) },
		"live":                 served,
	} {
		b.Run(name, func(b *testing.B) {
			live := func(statements int) (bytes float64) {
				c := matadvisor.DefaultConfig()
				c.Progress = func(p source.Progress) {
					if p.Done == p.Total {
						var stats runtime.MemStats
						runtime.GC()
						runtime.ReadMemStats(&stats)
						bytes = float64(stats.HeapAlloc)
					}
				}
				if r := must(matadvisor.Analyze(b.Context(), sources(b, statements), c)); r.Coverage.Statements != int64(statements) {
					b.Fatalf("%d statements were read", r.Coverage.Statements)
				}
				return bytes
			}
			for b.Loop() {
				before := live(few)
				b.ReportMetric((live(many)-before)/(many-few), "B/statement")
			}
		})
	}
}

func largeManifest(b *testing.B) source.Sources {
	dir := b.TempDir()
	f := must(os.Create(filepath.Join(dir, "manifest.json")))
	sql, description := "select "+strings.Repeat(`coalesce(a, b) as c,\n`, 100)+"d from t", strings.Repeat("What it holds. ", 1370)
	must(f.WriteString(`{"nodes": {"": null`))
	for i := range 20_000 {
		must(fmt.Fprintf(f, `, "model.m%d": {"resource_type": "model", "name": "m%[1]d", "raw_code": "%s", "compiled_code": "%[2]s", "description": "%s"}`, i, sql, description))
	}
	must(f.WriteString("}}"))
	check(b, f.Close())
	return source.Sources{Manifest: dbt.New(os.DirFS(dir), "manifest.json")}
}

// busy makes a small project with a long log, of which every so many statements is a build, by turns whole and incremental.
func busy(statements, buildEvery int) *source.Memory {
	m := shaped(100, true, func(i int) []int { return []int{i / 2} })
	for i := len(m.Log); i < statements; i++ {
		s := statement(i, fmt.Sprint("m", i%100))
		if buildEvery > 0 && i%buildEvery == 0 {
			model := fmt.Sprintf("m%d0", 1+i/buildEvery%9)
			table := []string{"dw.s." + model + "__dbt_tmp", fmt.Sprint(model, "__dbt_tmp", i)}[i/buildEvery%2]
			s.Type, s.Session, s.Text = source.CTAS, int64(i), redshiftquirks.Comment{NodeID: "model." + model}.String()+"create table "+table+" as "+s.Text
			s.Segments[0].Steps = append(s.Segments[0].Steps, source.Step{Kind: source.InsertStep, Relation: source.ParseRelation(table), RowsOut: 1e6})
		}
		m.Log = append(m.Log, s)
	}
	return m
}

func collected(b *testing.B, m *source.Memory) source.Sources {
	h := history.Open(b.TempDir())
	must(h.Collect(b.Context(), m.Sources(), history.Options{}))
	s := h.Sources()
	s.Manifest = &source.Memory{DBT: m.DBT}
	return s
}

// served puts a log like busy's in PostgreSQL.
func served(b *testing.B, statements int) source.Sources {
	db := pgtest.New(b, "")
	db.LoadExport(b.TempDir())
	db.Exec(fmt.Sprintf(`insert into sys_query_history (user_id, query_id, database_name, query_type, status, start_time, elapsed_time, query_text)
		select 100 + i %% 5, i, 'dw', 'SELECT', 'success', '2026-01-01'::timestamp + i * interval '1 s', 6e7, format('select sum(a) from s.m%%s where a > %%s', i %% 100, i)
		from generate_series(1, %d) as i;
		insert into sys_query_detail (query_id, step_id, step_name, table_name, duration, input_rows, output_rows)
		select query_id, 0, 'scan', 'dw.s.m0', 6e7, 1e9, 1e6 from sys_query_history;
		create index on sys_query_history (start_time); create index on sys_query_detail (query_id); analyze`, statements))
	live := must(redshift.Open(db.DSN, redshift.Options{}))
	b.Cleanup(live.Close)
	s := live.Sources()
	s.Manifest = busy(0, 0)
	return s
}
