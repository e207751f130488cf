package plan

import (
	"github.com/matadvisor/matadvisor/source"
)

// Effect is the part of an action's saving that falls on the statements of one model. Below zero, they take longer.
type Effect struct {
	Model source.NodeID `json:"dbt_model"`
	// BuildSeconds is saved a day of its runs, and ReadSeconds of the reads and tests that name it.
	BuildSeconds float64 `json:"build_seconds_saved_per_day"`
	ReadSeconds  float64 `json:"read_seconds_saved_per_day"`
	// RefreshSeconds is what periodic full refreshes take back. It is allowed for in BuildSeconds, so an ordinary run saves their sum.
	RefreshSeconds float64 `json:"full_refresh_seconds_per_day"`
}

// Flow is time that is spent computing a view or an ephemeral today, and for whom. A view's flows sum
// to all of its computing, which includes that of the views above it.
type Flow struct {
	View source.NodeID `json:"dbt_model"`
	// For is the child that it is computed for, or nil for the statements that name it.
	For     *source.NodeID `json:"for"`
	Seconds float64        `json:"seconds_per_day"`
}

// ProvenTest is a dbt test that the SQL of its model cannot fail.
type ProvenTest struct {
	Tested source.NodeID `json:"tested_model"`
	// Why is a sentence on what proves it.
	Why   string           `json:"why"`
	Proof source.TestProof `json:"rests_on"`
}
