package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// folder is a dbt project on disk, with a ready action for each of its models.
type folder struct {
	*testing.T
	dir     string
	project source.Project
	plan    plan.Plan
}

func newFolder(t *testing.T, projectYAML string, paths ...string) *folder {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	f := &folder{T: t, dir: t.TempDir()}
	f.write(projectFile, projectYAML)
	for _, path := range paths {
		n := source.Node{ID: source.NodeID(path), Name: path, Path: path}
		f.project.Nodes = append(f.project.Nodes, n)
		f.plan.Actions = append(f.plan.Actions, plan.Action{Model: lineage.ModelOf(&n), Readiness: incremental.Ready, Settings: asTable})
		f.write(path, "select 1\n")
	}
	return f
}

func (f *folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) write(path, text string) {
	f.check(os.MkdirAll(filepath.Dir(filepath.Join(f.dir, path)), 0o777))
	f.check(os.WriteFile(filepath.Join(f.dir, path), []byte(text), 0o600))
}

func (f *folder) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, path)) // a file that is absent reads as empty
	return string(text)
}

// apply has git apply the patch, and returns what was left out.
func (f *folder) apply(o Options) []Skip {
	p, err := Make(os.DirFS(f.dir), &f.project, f.plan, o)
	f.check(err)
	git := exec.CommandContext(f.Context(), "git", "apply", "--allow-empty")
	git.Dir, git.Stdin = f.dir, strings.NewReader(p.Diff)
	if out, err := git.CombinedOutput(); err != nil {
		f.Fatalf("%s\n%s", out, p.Diff)
	}
	return p.Skipped
}

func TestAPathThatGitRefusesSpoilsNoOther(t *testing.T) {
	kept, odd := []string{"models/a b.sql", "models/é.sql"}, []string{"models/tab\t.sql", "models/\"q\".sql", "../outside.sql", "models/link.sql", "linked/m.sql"}
	f := newFolder(t, "", append(kept, odd...)...)
	for _, path := range []string{"models/link.sql", "linked"} {
		full := filepath.Join(f.dir, path)
		f.check(os.Rename(full, full+".real"))
		f.check(os.Symlink(full+".real", full))
	}
	skipped := f.apply(Options{})
	for i, path := range odd {
		if i >= len(skipped) || string(skipped[i].Model) != path || !strings.Contains(skipped[i].Reason, "by hand") {
			t.Errorf("%q is not among %+v", path, skipped)
		}
	}
	for _, path := range kept {
		if !strings.Contains(f.read(path), "materialized") {
			t.Errorf("%s was not patched", path)
		}
	}
}

func TestOnlyPatchesTheModelsNamed(t *testing.T) {
	f := newFolder(t, "", "a.sql", "b.sql", "c.sql")
	f.plan.Actions[2].Readiness = incremental.Review
	skipped := f.apply(Options{Only: []string{"b.sql", "c.sql"}})
	if f.read("a.sql") != "select 1\n" || f.read("b.sql") == "select 1\n" || len(skipped) != 1 || skipped[0].Model != "c.sql" {
		t.Errorf("%q, %q, %+v", f.read("a.sql"), f.read("b.sql"), skipped)
	}
}

func TestGuardsAndTagsGoWithTheirAction(t *testing.T) {
	f := newFolder(t, "test-paths: [checks, more]\n", "a.sql", "bound.sql")
	f.write("checks/edited.sql", "ours\n")
	a := &f.plan.Actions[0]
	a.Tags, a.TagToo = []string{"hourly"}, []source.NodeID{"bound.sql"}
	a.Incremental = &incremental.Recommendation{Guards: []incremental.Guard{{Name: "new", Code: "select 2\n"}, {Name: "edited", Code: "select 3\n"}}}
	f.apply(Options{})
	got := f.read("bound.sql") + f.read("checks/new.sql") + f.read("checks/edited.sql")
	if want := "{{ config(tags=['hourly'], materialized='table') }}\nselect 1\nselect 2\nours\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
