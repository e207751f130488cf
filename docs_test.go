package matadvisor_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

var update = flag.Bool("update", false, "rewrite docs/codes.md")

func TestCodesPage(t *testing.T) {
	var page strings.Builder
	seen := map[string]bool{}
	row := func(code any, cells ...any) {
		if seen[fmt.Sprint(code)] {
			t.Errorf("two things have the code %s", code)
		}
		seen[fmt.Sprint(code)] = true
		fmt.Fprintf(&page, "| `%s` |"+strings.Repeat(" %s |", len(cells))+"\n", append([]any{code}, cells...)...)
	}
	page.WriteString("# Codes\n\nThis page is made from the rules themselves. Findings, hazards and warnings share one space of codes.\n\n## Findings\n\n| Code | Severity | Fires when |\n|---|---|---|\n")
	for _, r := range matadvisor.DefaultConfig().Checks.Rules {
		row(r.Code, r.Severity, r.Doc)
	}
	page.WriteString("\n## Hazards\n\n| Code | Severity | Found when | Remedy |\n|---|---|---|---|\n")
	for _, h := range incremental.HazardKinds() {
		row(h.Code, h.Severity, h.Message, h.Remedy)
	}
	page.WriteString("\n## Warnings\n\n| Code | Means |\n|---|---|\n")
	var declared []source.Code
	for _, w := range regexp.MustCompile(`Code = "(\w+)" +// (.*)`).FindAllStringSubmatch(string(must(os.ReadFile("source/warning.go"))), -1) {
		row(w[1], w[2])
		declared = append(declared, source.Code(w[1]))
	}
	same(t, "WarningCodes", declared, source.WarningCodes())
	page.WriteString("\n## Known errors\n\nThese explain failed statements in the log, and failures of the live source.\n\n| SQLSTATE | Cause | Remedy |\n|---|---|---|\n")
	for _, e := range redshiftquirks.KnownErrors() {
		fmt.Fprintf(&page, "| %s | %s | %s |\n", e.SQLState, e.Cause, strings.ReplaceAll(e.Remedy, "<", "&lt;"))
	}
	if *update {
		check(t, os.WriteFile("docs/codes.md", []byte(page.String()), 0o666))
	}
	same(t, "docs/codes.md", page.String(), string(must(os.ReadFile("docs/codes.md"))))
}

func TestDocumentedDefaults(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| `(\\w+_\\w+)` \\| ([\\w.,]+) \\|$").FindAllStringSubmatch(string(must(os.ReadFile("docs/command.md"))), -1)
	got, want := matadvisor.DefaultConfig(), matadvisor.DefaultConfig()
	got.Checks.Rules, want.Checks.Rules = nil, nil
	for _, row := range rows {
		check(t, got.Set(row[1], row[2]))
	}
	same(t, "defaults", want, got)
	same(t, "variables", 48, len(rows))
}

func goTool(t *testing.T, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestTheReadmesCodeAndTheExamplesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(string(must(os.ReadFile("README.md"))))[1]
	code = strings.NewReplacer(`"export"`, `"`+sample+`/export"`, `"target"`, `"`+sample+`/target"`, ".json", ".json.gz").Replace(code)
	program, manifest := filepath.Join(t.TempDir(), "main.go"), sample+"/target/manifest.json.gz"
	check(t, os.WriteFile(program, fmt.Appendf(nil, `package main; import ("context"; "fmt"; "log"; "os"; "%s"; "%[1]s/source/dbt"; "%[1]s/source/export"); func main() {%s}`, module, code), 0o600))
	for want, args := range map[string][]string{
		"rpt_daily_revenue: view_to_table saves": {program}, `"fct_events": delete+insert`: {"./examples/customreport", manifest, sample + "/export"},
		"revenue view_to_table": {"./examples/customsource"}, `deep_views "model.shop.dim_customers"`: {"./examples/customcheck", manifest},
	} {
		if out := goTool(t, append([]string{"run"}, args...)...); !strings.Contains(out, want) {
			t.Errorf("%v printed:\n%s", args, out)
		}
	}
}

const module = "github.com/matadvisor/matadvisor"

func TestImports(t *testing.T) {
	const base, planning = "source redshiftquirks internal/sqltext internal/sqlast internal/sqlbind internal/jinja internal/longrun internal/packed internal/plural internal/shell ", "lineage lineage/cost materialization incremental "
	const core = "internal/sql/rel internal/slicing internal/evidence internal/emit internal/dbtfile "
	// Each of lineage's own packages may import the first few of these.
	rooms := func(n int) string {
		return "lineage/internal/" + strings.Join([]string{"graph", "steps", "match", "writes", "work"}[:n], " lineage/internal/")
	}
	allowed := map[string]string{
		"redshiftquirks": "", "internal/sqltext": "", "internal/longrun": "", "internal/packed": "", "internal/render": "", "internal/pgtest": "", "internal/browsertest": "", "source": "redshiftquirks", "internal/sysview": base,
		"internal/plural": "", "internal/shell": "", "internal/limit": "", "internal/live": base + "internal/sysview",
		"internal/jinja": "", "internal/sqlast": "internal/sqltext", "internal/sqlbind": "source internal/sqlast internal/sqltext internal/plural",
		"internal/sql/rel": base, "internal/slicing": base + "internal/sql/rel", "internal/evidence": base + "lineage internal/dbtfile", "internal/e2e": "",
		"internal/emit": base + "internal/sql/rel internal/slicing internal/dbtfile", "internal/audit": base + core, "internal/proven": base + core + "lineage",
		"internal/settings": "source", "materialization/outcome": base + planning + "materialization/plan internal/dbtfile internal/proven",
		"lineage/internal/graph": base, "lineage/internal/steps": base + rooms(1), "lineage/internal/match": base + rooms(2),
		"lineage/internal/writes": base + rooms(3), "lineage/internal/work": base + rooms(3),
		"lineage": base + rooms(5), "lineage/cost": base + "lineage", "materialization": base + "lineage", "incremental": base + core + "lineage internal/audit",
		"internal/dbtfile": "internal/jinja internal/sqltext", "probe": base + "incremental internal/emit",
		"materialization/plan": base + planning + core + "internal/proven", "redshiftquirks/check": base + planning + "internal/proven internal/sql/rel materialization/plan materialization/outcome redshiftquirks/capacity",
		"redshiftquirks/capacity": base + planning + "materialization/plan", "materialization/patch": base + planning + "materialization/plan internal/dbtfile internal/emit",
		"": base + planning + "materialization/plan materialization/patch redshiftquirks/check probe internal/render internal/settings materialization/outcome redshiftquirks/capacity",
	}
	for line := range strings.Lines(goTool(t, "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")) {
		parts := strings.Split(line, "|")
		name := strings.TrimPrefix(strings.TrimPrefix(parts[0], module), "/")
		open := name == "source/sourcetest" || strings.HasPrefix(name, "examples/")
		if strings.HasPrefix(name, "source/") {
			allowed[name] = base + "internal/sysview internal/limit internal/live internal/settings"
		}
		for imported := range strings.FieldsSeq(parts[1]) {
			if ours, ok := strings.CutPrefix(imported, module); ok && (open && strings.Contains(ours, "internal") || !open && !slices.Contains(strings.Fields(allowed[name]), strings.TrimPrefix(ours, "/"))) {
				t.Errorf("%q imports %s", name, imported)
			}
		}
		if !open && (strings.Contains(parts[2], "pgx") && name != "source/redshift" && name != "internal/pgtest" || strings.Contains(parts[2], "html/template") && name != "" && name != "internal/render") {
			t.Errorf("%q links pgx or html/template", name)
		}
		if strings.Contains(parts[2], "aws-sdk") && name != "source/dataapi" && name != "examples/matadvisor" {
			t.Errorf("%q links the AWS SDK", name)
		}
	}
}
