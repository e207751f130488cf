package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/pgtest"
)

type withServer struct{ *testing.M }

func (m withServer) Run() int { return pgtest.Main(m.M) }

func TestMain(m *testing.M) { testscript.Main(withServer{m}, map[string]func(){"matadvisor": main}) }

// lay puts the shop in a folder as a user would have it.
func lay(dir string) error {
	return errors.Join(os.CopyFS(dir, os.DirFS("sample")), os.CopyFS(filepath.Join(dir, "project"), os.DirFS("testdata/shop/project")))
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: func(e *testscript.Env) error { return lay(e.WorkDir) }})
}

func TestWrongCallsAreToldFromFailures(t *testing.T) {
	t.Setenv("MATADVISOR_DSN", "")
	for call, wrong := range map[string]bool{
		"": true, "sql": true, "analyze": true, "demo --nope": true, "demo one two": true, "demo --sample none": true, "explain": true, "explain a b": true, "demo no_such_model": false, "demo --format xml": true, "demo --format csv": true, "demo --as-of soon": true,
		"demo --var nope=1": true, "demo --var table_materialization_lookback_days=0.5": true, "demo --rpu-price 1 --cluster-price 1": true, "doctor": true,
		"analyze --export sample/export --probe": true, "collect --history h": true,
		"doctor --workgroup w": true, "doctor --workgroup w --dsn x": true, "doctor --dsn x --db-user u": true, "sql export --unload bucket": true,
		"analyze --manifest nope.json": false, "analyze --history nope": false,
	} {
		err := run(t.Context(), strings.Fields(call), io.Discard, io.Discard)
		if _, isUsage := errors.AsType[usageError](err); err == nil || isUsage != wrong {
			t.Errorf("%q: %v", call, err)
		}
	}
}

// useDataAPI points the SDK's own settings at a local server.
func useDataAPI(t *testing.T, db *pgtest.DB) {
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_REDSHIFT_DATA": db.DataAPI().URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
	} {
		t.Setenv(name, value)
	}
}

// TestTheDocsCommandsRun runs each line of the docs that calls the command, in the shop's project and against PostgreSQL.
func TestTheDocsCommandsRun(t *testing.T) {
	db, dir := pgtest.New(t, "analytics"), t.TempDir()
	db.LoadExport("sample/export")
	raw, err := os.ReadFile("testdata/shop/sources.sql")
	pages, _ := filepath.Glob("../../docs/*.md")
	var calls []string
	for _, page := range append([]string{"../../README.md"}, pages...) {
		text, _ := os.ReadFile(page)
		for _, match := range regexp.MustCompile(`(?m)^(?:matadvisor|go run \./examples/matadvisor) ([^>#|\n]+)`).FindAllStringSubmatch(string(text), -1) {
			calls = append(calls, strings.ReplaceAll(match[1], "manifest.json", "manifest.json.gz"))
		}
	}
	err = errors.Join(err, os.CopyFS(dir, os.DirFS("sample")), os.CopyFS(dir, os.DirFS("testdata/shop/project")))
	if err != nil || len(calls) < 10 {
		t.Fatal(err, calls)
	}
	db.Exec(string(raw) + `; create schema prod_marts; create table prod_marts.fct_clicks as select id as click_id, customer_id, md5(target_url) as target_hash, target_url, loaded_at from raw.clicks;
		select load('2026-12-01 06:00', '6 hours', 1, 1, 50)`)
	t.Chdir(dir)
	t.Setenv("MATADVISOR_DSN", db.DSN)
	useDataAPI(t, db)
	for _, call := range calls {
		if err := run(t.Context(), strings.Fields(call), io.Discard, io.Discard); err != nil && !errors.Is(err, flag.ErrHelp) {
			t.Errorf("%s: %v", call, err)
		}
	}
	var out bytes.Buffer
	var got struct {
		Verdict  string
		Missing  *int     `json:"missing_rows"`
		Key      []string `json:"likely_unique_key"`
		Template string   `json:"dbt_config_template"`
	}
	err = run(t.Context(), strings.Fields("rehearse --model fct_clicks --format json --manifest target/manifest.json.gz"), &out, io.Discard)
	if err != nil || json.Unmarshal(out.Bytes(), &got) != nil || got.Verdict != "same" || *got.Missing != 0 || got.Key[0] != "click_id" || !strings.Contains(got.Template, "loaded_at") {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestAPatchAppliesToWindowsFiles(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	if err := lay(dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	const model = "project/models/marts/fct_clicks.sql"
	text, err := os.ReadFile(model)
	text = append(bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\r\n")), "; -- no line end"...)
	var diff bytes.Buffer
	if err := errors.Join(err, os.WriteFile(model, text, 0o600), run(t.Context(), strings.Fields("patch --project project --manifest target/manifest.json.gz --export export --model fct_clicks --var incremental_built_in_only=true"), &diff, io.Discard)); err != nil {
		t.Fatal(err)
	}
	apply := exec.CommandContext(t.Context(), "git", "apply")
	apply.Dir, apply.Stdin = "project", &diff
	out, err := apply.CombinedOutput()
	if text, _ = os.ReadFile(model); err != nil || !bytes.Contains(text, []byte("{% endif %}\r\n; -- no line end")) || bytes.Count(text, []byte("\n")) != bytes.Count(text, []byte("\r\n")) {
		t.Errorf("%v: %s\n%q", err, out, text)
	}
}

func TestEachOfTheDemosFindingsCanBeToldFromTheOthers(t *testing.T) {
	var out bytes.Buffer
	if err := run(t.Context(), []string{"demo", "--format", "json"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	r, err := matadvisor.ReadReport(&out)
	if err != nil {
		t.Fatal(err)
	}
	r.CompareWith(&matadvisor.Report{})
	if got, want := len(r.Changes.New), len(r.Plan.Actions)+len(r.Findings); got != want {
		t.Errorf("%d actions and findings are new, want all %d", got, want)
	}
}

// BenchmarkAnalyze runs the command on the folder that MATADVISOR_BENCH names. Its profile is default.pgo.
func BenchmarkAnalyze(b *testing.B) {
	dir := os.Getenv("MATADVISOR_BENCH")
	if dir == "" {
		b.Skip("set MATADVISOR_BENCH to a folder with export/ and target/")
	}
	args := []string{
		"analyze", "--manifest", filepath.Join(dir, "target"), "--export", filepath.Join(dir, "export"),
		"--format", "json", "--out", filepath.Join(b.TempDir(), "report.json"),
	}
	for b.Loop() {
		if err := run(b.Context(), args, io.Discard, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
