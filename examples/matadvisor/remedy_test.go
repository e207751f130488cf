package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
)

// desk is a folder in which a person types commands. The dbt project is a folder of the repository, with a space in its name.
type desk struct {
	t        *testing.T
	dir, dsn string
}

const deskProject = "our shop"

func newDesk(t *testing.T, dsn string) desk {
	d := desk{t, t.TempDir(), dsn}
	if err := lay(d.dir); err != nil {
		t.Fatal(err)
	}
	d.sh("git init -q . && mv target project && mv project '" + deskProject + "'")
	return d
}

func (d desk) sh(line string) string {
	d.t.Helper()
	var stderr bytes.Buffer
	shell := exec.CommandContext(d.t.Context(), "sh", "-c", line)
	shell.Dir, shell.Env, shell.Stderr = d.dir, append(os.Environ(), "MATADVISOR_DSN="+d.dsn), &stderr
	out, err := shell.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return string(out)
}

func (d desk) report(flags string) *matadvisor.Report {
	r, err := matadvisor.ReadReport(strings.NewReader(d.sh("matadvisor analyze --format json " + flags)))
	if err != nil {
		d.t.Fatal(err)
	}
	return r
}

func (d desk) addSettings(blocks []string) {
	if err := os.WriteFile(filepath.Join(d.dir, deskProject, "matadvisor.yml"), []byte(strings.Join(blocks, "\n")+"\n"), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

var (
	remedyBlock = regexp.MustCompile(`(?m)^(?:models|sources):\n(?: .*\n)+|^matadvisor .*`)
	patchLine   = regexp.MustCompile(`matadvisor patch .*`)
	isSettled   = regexp.MustCompile(`\[(ready|accepted)\]`).MatchString
)

// remediesOn returns what a model's page gives to copy, for each open premise.
func remediesOn(page string) (premises [][]string) {
	_, section, _ := strings.Cut(page, "TO MAKE IT READY\n")
	for _, premise := range strings.Split(section, "# To settle: ")[1:] {
		premises = append(premises, remedyBlock.FindAllString(premise, -1))
	}
	return premises
}

func isCommand(remedy string) bool { return strings.HasPrefix(remedy, "matadvisor ") }

func shopOnPostgreSQL(t *testing.T) *pgtest.DB {
	db := pgtest.New(t, "analytics")
	db.LoadExport("sample/export")
	return db
}

const deskFlags = `--manifest '` + deskProject + `/target' --dsn "$MATADVISOR_DSN"`

func TestEachSettingAsPrintedTakesAnActionFromReviewToAPatch(t *testing.T) {
	db, followed := shopOnPostgreSQL(t), map[string]bool{}
	for _, flags := range []string{deskFlags, deskFlags + " --export export --var incremental_built_in_only=true"} { // the second gives cursors
		for _, a := range newDesk(t, db.DSN).report(flags).Plan.Actions {
			known := len(followed)
			for _, p := range a.Premises {
				for _, remedy := range p.Remedies {
					followed[settingKey.FindString(remedy.Settings)] = true
				}
			}
			if len(followed) > known {
				newDesk(t, db.DSN).settle(a, flags)
			}
		}
	}
	for _, key := range []string{"accept: {external_dml", "accept: {may_not_pay", "append_only", "cursor", "keeps_history", "max_stale_hours", "unique_key"} {
		if !followed["    "+key] {
			t.Errorf("%s is not among %v", key, followed)
		}
	}
}

var settingKey = regexp.MustCompile(`    \w+(: \{\w+)?`)

// settle follows the last setting that is printed for each open premise, and then the first, and applies the patch.
func (d desk) settle(a plan.Action, flags string) {
	explain := "matadvisor explain " + a.Name + " " + flags
	page := d.sh(explain)
	if isSettled(page) || strings.Contains(page, d.dsn) {
		d.t.Fatalf("the page is not for review, or holds the DSN:\n%s", page)
	}
	var first, last []string
	for _, remedies := range remediesOn(page) {
		remedies = slices.DeleteFunc(remedies, isCommand)
		first, last = append(first, remedies[0]), append(last, remedies[len(remedies)-1])
	}
	for _, blocks := range slices.CompactFunc([][]string{last, first}, slices.Equal) {
		d.addSettings(blocks)
		page = d.sh(explain)
		if !isSettled(page) {
			d.t.Fatalf("with %s:\n%s", blocks, page)
		}
	}
	d.sh("git add . && " + patchLine.FindString(page))
	if changed := d.sh("git diff --name-only"); !strings.Contains(changed, a.Path) {
		d.t.Errorf("%s is not among the patched files: %s", a.Path, changed)
	}
}

func TestARehearsalAsPrintedMakesARepairReady(t *testing.T) {
	db := shopOnPostgreSQL(t)
	raw, err := fs.ReadFile(os.DirFS("testdata/shop"), "sources.sql")
	if err != nil {
		t.Fatal(err)
	}
	project, err := dbt.New(os.DirFS("sample/target"), "manifest.json.gz").Project(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	db.Exec(string(raw) + "; select load('2026-12-01 06:00', '6 hours', 1, 1, 50); create schema prod_marts")
	for _, name := range []string{"stg_events", "int_events_parsed"} {
		n := project.Nodes[slices.IndexFunc(project.Nodes, func(n source.Node) bool { return n.Name == name })]
		db.Exec(fmt.Sprintf("create schema if not exists %s; create view %[1]s.%s as %s", n.Relation.Schema, name, n.SQL))
	}
	// The model's strict cutoff has skipped a row.
	db.Exec(`create table prod_marts.fct_page_views as
		select event_id, customer_id, page_path, loaded_at from prod_staging.int_events_parsed where event_type = 'view' order by loaded_at offset 1`)
	d := newDesk(t, db.DSN)
	page := d.sh("matadvisor explain fct_page_views " + deskFlags)
	rehearsal := remediesOn(page)[0][0]
	if isSettled(page) || !isCommand(rehearsal) {
		t.Fatal(page)
	}
	if page = d.sh(rehearsal); !isSettled(page) {
		t.Fatal(page)
	}
	d.sh(patchLine.FindString(page))
	d.sh("grep sliced '" + deskProject + "/models/marts/fct_page_views.sql'")
}

func TestInAProjectsFolderNoVerbNeedsItsPaths(t *testing.T) {
	d := newDesk(t, "")
	d.dir = filepath.Join(d.dir, deskProject)
	line := patchLine.FindString(d.sh("matadvisor explain int_events_parsed --export ../export"))
	if line != "matadvisor patch --export ../export --only int_events_parsed | git apply" {
		t.Error(line)
	}
	d.sh(line + " && grep -r materialized=.table models/intermediate/int_events_parsed.sql")
	d.sh("matadvisor sql probe --export ../export && matadvisor compare --base target --export ../export")
}

func TestEachOfTheDemosPatchLinesPrintsADiff(t *testing.T) {
	d := desk{t: t, dir: t.TempDir()}
	lines := patchLine.FindAllString(d.sh("matadvisor demo --detail"), -1)
	if len(lines) < 10 {
		t.Fatal(lines)
	}
	for _, line := range lines {
		if !strings.Contains(d.sh(line), "\n+++ b/") {
			t.Errorf("%s printed no diff", line)
		}
	}
}
