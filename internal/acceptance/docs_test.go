package acceptance_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

// The programs run where the sample's export is, as their text says.
func TestTheLibrarysThreeProgramsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	var report bytes.Buffer
	check(t, shopReport().WriteJSON(&report))
	programs := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("docs/library.md"))), -1)
	for i, want := range []string{"fct_orders (table)", string(incremental.Good), `"rpt_daily_revenue", view_to_table`} {
		folder := t.TempDir()
		code, program := filepath.Join(folder, "main.go"), filepath.Join(folder, "program")
		check(t, os.WriteFile(code, []byte(programs[i][1]), 0o600))
		goTool(t, "build", "-o", program, code)
		run := exec.CommandContext(t.Context(), program)
		run.Dir, run.Stdin = sample, bytes.NewReader(report.Bytes())
		if out, err := run.CombinedOutput(); err != nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "matadvisor ") {
			t.Errorf("program %d: %v:\n%s", i+1, err, out)
		}
	}
}
