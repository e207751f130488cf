package prover_test

import (
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/source"
)

func ExampleAuditOf() {
	node := source.Node{
		Name: "totals", Relation: source.NewRelation("dw", "marts", "totals"), Config: source.ModelConfig{UniqueKey: []string{"user_id"}},
		SQL: `select user_id, count(*) as events, max(loaded_at) as loaded_at from dw.raw.events
			where loaded_at >= (select max(loaded_at) from dw.marts.totals)
			group by 1`,
	}
	audit := prover.AuditOf(prover.Table{Node: node}, incremental.DefaultConfig())
	fmt.Println(audit.Verdict, audit.Hazards[0].Code, "in line", *audit.Hazards[0].Line)
	// Output: drifts partial_batch in line 3
}
