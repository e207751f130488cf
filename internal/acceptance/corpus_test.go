package acceptance_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
)

// corpus returns a folder of material that is not the project's own, or skips the test.
func corpus(t *testing.T, name string) string {
	dir := cmp.Or(os.Getenv("MATADVISOR_CORPUS"), "../shared") + "/" + name
	if _, err := os.Stat(dir); err != nil {
		t.Skip("set MATADVISOR_CORPUS to a folder that holds " + name)
	}
	return dir
}

func TestPublicManifests(t *testing.T) {
	dir, reasons := corpus(t, "manifests"), map[source.Code]int{}
	parsed := 0
	for _, line := range strings.Split(strings.TrimSpace(string(must(os.ReadFile(dir+"/INDEX.tsv")))), "\n")[1:] {
		fields, counts := strings.Split(line, "\t"), map[source.Materialization]int{}
		c := matadvisor.DefaultConfig()
		e := must(matadvisor.Load(t.Context(), source.Sources{Manifest: dbt.New(os.DirFS(dir), fields[0]+"/manifest.json.gz")}, c))
		for _, n := range e.Graph.Nodes() {
			if n.Kind != source.Model {
				continue
			}
			counts[n.Materialized]++
			if adapter := e.Graph.Project().Adapter; n.SQL == "" || adapter != "redshift" && adapter != "postgres" {
				continue
			}
			parsed++
			if _, err := e.Graph.ColumnLineage(n.ID); err != nil {
				t.Errorf("%s: %v", fields[0], err)
			}
		}
		var got []string
		for _, m := range slices.Sorted(maps.Keys(counts)) {
			got = append(got, fmt.Sprint(m, "=", counts[m]))
		}
		same(t, fields[0], fields[8], strings.Join(got, ","))
		if adapter := e.Graph.Project().Adapter; adapter == "redshift" || adapter == "postgres" {
			countReasons(withSeedsAsSources(e.Graph), reasons)
		}
		for _, f := range must(matadvisor.Advise(e, c)).Findings {
			t.Log(fields[0], f.Code, f.Model, f.Message)
		}
	}
	t.Log("compiled Redshift and PostgreSQL models, all parsed and bound:", parsed)
	t.Log("compiled table models and how many each reason holds back:", reasons)
}

// withSeedsAsSources undoes how packages are tested, with seeds in the place of the raw tables.
func withSeedsAsSources(g *lineage.Graph) *lineage.Graph {
	project := *g.Project()
	project.Nodes = slices.Clone(project.Nodes)
	for i, n := range project.Nodes {
		if n.Kind == source.Seed {
			project.Nodes[i].Kind = source.Source
		}
	}
	return must(lineage.NewGraph(&project, nil))
}

// kindLog is the log of a loader that only adds rows, to every source, four times a day.
func kindLog(g *lineage.Graph) *lineage.Usage {
	loads := (&scene{days: 14}).times(4)
	u := &lineage.Usage{
		Nodes: map[source.NodeID]*lineage.NodeUsage{}, Relations: map[source.Relation]*lineage.RelationUsage{},
		TableDays: 14, ViewDays: 14, First: loads[0], Last: loads[len(loads)-1],
	}
	for _, n := range g.Nodes() {
		u.Nodes[n.ID], u.Relations[n.Relation] = &lineage.NodeUsage{SameSQL: int64(len(loads))}, &lineage.RelationUsage{Writes: loads}
		for i, at := range loads {
			u.Nodes[n.ID].Builds = append(u.Nodes[n.ID].Builds, lineage.Build{Start: at, Rows: new(int64(1000 + i))})
		}
	}
	return u
}

// countReasons proves each table with all the evidence that a log, tests and probes could give in its favour.
func countReasons(g *lineage.Graph, reasons map[source.Code]int) {
	c := incremental.DefaultConfig()
	for _, table := range prover.Tables(g, kindLog(g)) {
		if table.Node.SQL == "" {
			continue
		}
		table.Installed = false
		if keys := table.Node.Keys; len(keys) > 0 {
			table.Key.Columns = keys[0].Columns
		}
		for _, cursor := range prover.Cursors(table, c) {
			table.Cursors = append(table.Cursors, incremental.CursorCount{Cursor: cursor, Rows: 1000})
		}
		codes := strings.Fields(verdictOf(prover.Recommend(table, c)))[1:]
		for _, code := range codes {
			reasons[source.Code(code)]++
		}
		reasons["(all)"]++
		if len(codes) == 0 {
			reasons["(proven)"]++
		} else if !slices.ContainsFunc(codes, func(code string) bool { return !strings.HasPrefix(code, "jinja_") }) {
			reasons["(held back by Jinja alone)"]++
		}
	}
}

func TestGeneratedWarehousesEqualDuckDB(t *testing.T) {
	bench := corpus(t, "bench")
	if _, err := exec.LookPath("duckdb"); err != nil || testing.Short() {
		t.Skip("needs duckdb on PATH")
	}
	for seed := range 4 {
		dir := t.TempDir()
		must(exec.CommandContext(t.Context(), "go", "run", bench+"/generate.go", "-models", "200", "-queries", "20000", "-seed", fmt.Sprint(seed+2), dir).Output())
		s := export.New(os.DirFS(dir+"/export"), export.Options{}).Sources()
		s.Manifest = dbt.New(os.DirFS(dir), "target/manifest.json")
		agrees(t, must(exec.CommandContext(t.Context(), "sh", bench+"/baseline", dir).Output()), analyze(s))
	}
}
