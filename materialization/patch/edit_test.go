package patch

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

var asTable = []incremental.Setting{incremental.NewSetting("materialized", "table")}

func TestEdit(t *testing.T) {
	spec := &incremental.Spec{Strategy: incremental.Append, Filter: "at"}
	before, after := spec.Wrapper()
	const set = "{{ config(materialized='table') }}\n"
	for file, want := range map[string]string{
		"select 1": set + before + "select 1" + after,
		"{{ config(tags=['a)', 'b'], materialized = \"view\",) }}\n-- why\nwith a as (select ';') select * from a; -- end\n": "{{ config(tags=['a)', 'b'], materialized='table',) }}\n-- why\n" + before + "with a as (select ';') select * from a -- end" + after,
		"\ufeff{{ config() }}\r\nselect {{ x('}}') }}\r\n":                                                                   strings.ReplaceAll("\ufeff{{ config(materialized='table') }}\n"+before+"select {{ x('}}') }}"+after, "\n", "\r\n"),
		"{# {{ config(a=1) }} it's #}\n{% set a = 1 %}\nselect 1":                                                            set + "{# {{ config(a=1) }} it's #}\n" + before + "{% set a = 1 %}\nselect 1" + after,
		"{% if x %}{{ config(materialized='view') }}{% endif %}\nselect 1":                                                   set + before + "{% if x %}{{ config(materialized='table') }}{% endif %}\nselect 1" + after,
		"select 1 {% if is_incremental() %} where 1 = 0 {% endif %}":                                                         "is_incremental",
		"{{ config({'materialized': 'view'}) }} select 1":                                                                    "by hand",
		"select 1; select 2": "not one query",
		"select {{ x":        "not closed",
	} {
		if got, err := edit(file, &source.Node{}, asTable, spec); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n%q, %v\nwant %q", file, got, err, want)
		}
	}
}

func TestMakeLeavesOutWhatItMust(t *testing.T) {
	files, project := fstest.MapFS{"dbt_project.yml": {}}, &source.Project{Name: "mine"}
	var p plan.Plan
	for _, m := range [][3]string{{"ready", "mine", "ready"}, {"theirs", "pkg", "ready"}, {"doubtful", "mine", "review"}} {
		n := source.Node{ID: source.NodeID(m[0]), Name: m[0], Package: m[1], Path: m[0] + ".sql"}
		files[n.Path], project.Nodes = &fstest.MapFile{Data: []byte("select 1\n")}, append(project.Nodes, n)
		p.Actions = append(p.Actions, plan.Action{Model: lineage.ModelOf(&n), Readiness: incremental.Readiness(m[2]), Settings: asTable})
	}
	for admitted, admit := range [][]string{nil, {"doubtful"}} {
		got, err := Make(files, project, p, Options{Admit: admit})
		if err != nil || strings.Count(got.Diff, "+++ ") != 1+admitted || len(got.Skipped) != 2-admitted || !strings.Contains(got.Skipped[0].Reason, "package pkg") {
			t.Errorf("%+v, %v", got, err)
		}
	}
	if _, err := Make(files, project, p, Options{Admit: []string{"typo"}}); err == nil {
		t.Error("an unknown model was admitted")
	}
}
