package patch_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// The plan and the project usually come from a Report and its Manifest, and the files from os.DirFS.
func ExampleMake() {
	const sql = "{{ config(materialized='view') }}\n"
	files := fstest.MapFS{"dbt_project.yml": {}, "models/revenue.sql": {Data: []byte(sql)}}
	node := source.Node{ID: "model.shop.revenue", Name: "revenue", Path: "models/revenue.sql", Template: sql}
	action := plan.Action{
		Kind: plan.ViewToTable, Model: lineage.ModelOf(&node), Readiness: incremental.Ready,
		Settings: []incremental.Setting{incremental.NewSetting("materialized", "table")},
	}
	p, err := patch.Make(files, &source.Project{Nodes: []source.Node{node}}, plan.Plan{Actions: []plan.Action{action}}, patch.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(p.Diff)
	// Output:
	// --- a/models/revenue.sql
	// +++ b/models/revenue.sql
	// @@ -1 +1 @@
	// -{{ config(materialized='view') }}
	// +{{ config(materialized='table') }}
}
