package matadvisor_test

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
	dir, shares := corpus(t, "manifests"), map[incremental.Severity]int{}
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
		for _, table := range incremental.Tables(e.Graph, e.Usage) {
			filter := append(incremental.FilterColumns(table.Columns, c.Incremental), source.Column{})[0]
			worst := incremental.Note
			for _, h := range table.Definition.Hazards(filter.Name) {
				if worst != incremental.Block && h.Severity != incremental.Note {
					worst = h.Severity
				}
			}
			if adapter := e.Graph.Project().Adapter; table.Node.SQL != "" && (adapter == "redshift" || adapter == "postgres") {
				shares[worst]++
			}
		}
		for _, f := range must(matadvisor.Advise(e, c)).Findings {
			t.Log(fields[0], f.Code, f.Model, f.Message)
		}
	}
	t.Log("compiled Redshift and PostgreSQL models, all parsed and bound:", parsed)
	t.Log("compiled table models by the worst hazard in their SQL:", shares)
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
