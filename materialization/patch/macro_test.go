package patch

import (
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/source"
)

// slice makes each of the folder's actions a sliced one.
func (f *folder) slice() *folder {
	spec := &incremental.Spec{Method: incremental.ByFingerprint, Slices: &source.Slices{Key: []string{"id"}, Proven: "0"}}
	for i := range f.plan.Actions {
		f.plan.Actions[i].Incremental, f.plan.Actions[i].Settings = &incremental.Recommendation{Spec: spec}, spec.Settings()
	}
	return f
}

func TestTheMacroIsAddedOnceAndNeverOverwritten(t *testing.T) {
	path := "jinja/" + emit.SlicedMacro.Name
	f := newFolder(t, "macro-paths: [jinja]", "a.sql", "b.sql").slice()
	if skipped := f.apply(Options{Only: []string{"a.sql"}}); skipped != nil || f.read(path) != emit.SlicedMacro.Text() || !strings.HasSuffix(f.read("a.sql"), "}}\nselect 1\n") {
		t.Fatalf("%v\n%s", skipped, f.read("a.sql"))
	}
	edited := strings.Replace(emit.SlicedMacro.Text(), "2 * stale", "3 * stale", 1)
	f.write(path, edited)
	if skipped := f.apply(Options{Only: []string{"b.sql"}}); len(skipped) != 2 || f.read(path) != edited || f.read("b.sql") != "select 1\n" {
		t.Errorf("with an edited macro: %v", skipped)
	}
	f.write(path, strings.ReplaceAll(emit.SlicedMacro.Text(), "\n", "\r\n"))
	if skipped := f.apply(Options{Only: []string{"b.sql"}}); skipped != nil || !strings.Contains(f.read("b.sql"), "sliced") {
		t.Errorf("with other line ends: %v", skipped)
	}
}

func TestAPackagesModelIsSlicedInTheProjectFile(t *testing.T) {
	f := newFolder(t, "name: mine\nmodels:\n  mine:\n    +materialized: view\n", "models/a.sql").slice()
	f.project.Name, f.project.Nodes[0].Package = "mine", "crm"
	skipped := f.apply(Options{})
	if text := f.read(projectFile); skipped != nil || !strings.Contains(text, "  crm:\n") || !strings.Contains(text, "+materialized: sliced") || !strings.Contains(text, "+materialized: view") {
		t.Errorf("%v\n%s", skipped, text)
	}
}

func TestOurConfigFollowsOneInAMacro(t *testing.T) {
	n := &source.Node{Macros: []source.Macro{{Name: "report_config", Code: "{{ config(materialized='view') }}"}}}
	const ours = "\n{{ config(materialized='table') }}"
	for file, want := range map[string]string{
		"{{ report_config() }}\nselect 1\n":                      "{{ report_config() }}" + ours + "\nselect 1\n",
		"{% if x %}{{ report_config() }}{% endif %}\nselect 1\n": "{% if x %}{{ report_config() }}{% endif %}\nselect 1" + ours + "\n",
	} {
		if got, err := edit(file, n, asTable, nil); got != want || err != nil {
			t.Errorf("%q: %q, %v", file, got, err)
		}
	}
}
