package matadvisor_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/history"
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

func BenchmarkShapes(b *testing.B) {
	for name, m := range map[string]*source.Memory{
		"20000 models":  shaped(20_000, true, func(i int) []int { return []int{i / 2, i / 3} }),
		"chain of 2000": shaped(2001, false, func(i int) []int { return []int{i - 1} }),
		"200 diamonds": shaped(601, false, func(i int) []int {
			if i%3 == 0 {
				return []int{i - 1, i - 2}
			}
			return []int{i - i%3}
		}),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(b, analyze(m.Sources()).WriteJSON(io.Discard))
			}
		})
	}
}

func BenchmarkManifest500MB(b *testing.B) {
	dir := b.TempDir()
	f := must(os.Create(filepath.Join(dir, "manifest.json")))
	sql, description := "select "+strings.Repeat(`coalesce(a, b) as c,\n`, 100)+"d from t", strings.Repeat("What it holds. ", 1370)
	must(f.WriteString(`{"nodes": {"": null`))
	for i := range 20_000 {
		must(fmt.Fprintf(f, `, "model.m%d": {"resource_type": "model", "name": "m%[1]d", "raw_code": "%s", "compiled_code": "%[2]s", "description": "%s"}`, i, sql, description))
	}
	must(f.WriteString("}}"))
	b.SetBytes(must(f.Stat()).Size())
	check(b, f.Close())
	for b.Loop() {
		analyze(source.Sources{Manifest: dbt.New(os.DirFS(dir), "manifest.json")})
	}
}

// BenchmarkHistory reports the memory that is live when the last statement has been read.
func BenchmarkHistory(b *testing.B) {
	for _, statements := range []int{30_000, 300_000} {
		b.Run(fmt.Sprint(statements), func(b *testing.B) {
			h, m := history.Open(b.TempDir()), shaped(100, true, func(i int) []int { return []int{i / 2} })
			for i := len(m.Log); i < statements; i++ {
				m.Log = append(m.Log, statement(i, fmt.Sprint("m", i%100)))
			}
			must(h.Collect(b.Context(), m.Sources(), history.Options{}))
			s, c := h.Sources(), matadvisor.DefaultConfig()
			s.Manifest, m.Log = m, nil
			var stats runtime.MemStats
			c.Progress = func(p source.Progress) {
				if p.Done == p.Total {
					runtime.GC()
					runtime.ReadMemStats(&stats)
				}
			}
			for b.Loop() {
				must(matadvisor.Analyze(b.Context(), s, c))
			}
			b.ReportMetric(float64(stats.HeapAlloc)/1e6, "live-MB")
		})
	}
}
