package acceptance_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/matadvisor/matadvisor"

// layers lists the packages from the bottom up. Each may import only those that are listed before it.
var layers = []string{
	// Text and numbers.
	"internal/figure internal/plural internal/shell internal/limit internal/parallel internal/varint internal/period internal/jinja internal/sqltext",
	"internal/dbtfile internal/sqlast",
	// Facts and records.
	"redshiftquirks source internal/codes internal/settings internal/sysview internal/live",
	// SQL and its proofs.
	"internal/sqlbind internal/sql/rel internal/slicing internal/emit",
	// Attribution.
	"lineage/internal/graph lineage/internal/steps lineage/internal/match lineage/internal/writes lineage/internal/work lineage",
	"internal/evidence",
	// Results.
	"lineage/cost materialization incremental probe materialization/plan materialization/outcome redshiftquirks/capacity",
	// What makes them.
	"internal/audit internal/proven internal/prover internal/prober internal/billing internal/gaps internal/planner internal/replay",
	"internal/survey materialization/patch redshiftquirks/check internal/choices internal/measure",
	// The report, its words, and the wiring.
	"internal/report internal/render .",
}

// goPackage names packages of this module by their folder.
type goPackage struct {
	name    string
	imports []string
	links   string
}

func packages(t *testing.T) (all []goPackage) {
	folderOf := func(path string) string {
		return filepath.ToSlash(filepath.Clean("." + strings.TrimPrefix(path, module)))
	}
	for line := range strings.Lines(goTool(t, "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")) {
		parts := strings.Split(line, "|")
		p := goPackage{name: folderOf(parts[0]), links: parts[2]}
		for imported := range strings.FieldsSeq(parts[1]) {
			if strings.HasPrefix(imported, module) {
				p.imports = append(p.imports, folderOf(imported))
			}
		}
		all = append(all, p)
	}
	return all
}

func (p goPackage) mayImport(other string) bool {
	order := strings.Fields(strings.Join(layers, " "))
	place := slices.Index(order, other)
	isUserOfTheAPI := p.name == "source/sourcetest" || strings.HasPrefix(p.name, "examples/")
	switch {
	case isUserOfTheAPI:
		return !strings.Contains(other, "internal")
	case strings.HasPrefix(p.name, "source/"):
		return 0 <= place && place <= slices.Index(order, "internal/live")
	default:
		return 0 <= place && place < slices.Index(order, p.name)
	}
}

func TestImportsGoOneWay(t *testing.T) {
	for _, p := range packages(t) {
		for _, imported := range p.imports {
			if !p.mayImport(imported) {
				t.Errorf("%s imports %s", p.name, imported)
			}
		}
	}
}

func TestAHeavyDependencyIsLinkedOnlyWhereItIsNeeded(t *testing.T) {
	users := map[string][]string{
		"pgx":     {"source/redshift", "internal/pgtest", "examples/nightly", "examples/matadvisor"},
		"aws-sdk": {"source/dataapi", "examples/matadvisor"},
	}
	for _, p := range packages(t) {
		for dependency, allowed := range users {
			if strings.Contains(p.links, dependency) && !slices.Contains(allowed, p.name) {
				t.Errorf("%s links %s", p.name, dependency)
			}
		}
	}
}
