package prober_test

import (
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prober"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/source"
)

// Only an exact count with no duplicate and no NULL proves a key.
func ExampleProve() {
	table := prover.Table{Columns: []source.Column{{Name: "order_id", Type: "bigint"}}}
	for _, distinct := range []int64{1_000_000, 999_999} {
		key := prober.Prove(table, []source.KeyCount{{Columns: []string{"order_id"}, Rows: 1_000_000, Distinct: distinct}}, incremental.DefaultConfig())
		fmt.Println(key.Columns, key.Refuted)
	}
	// Output:
	// [order_id] false
	// [] true
}
