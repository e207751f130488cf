package plan

import "github.com/matadvisor/matadvisor/source"

// Decided is what the plan does about a model.
type Decided string

// What the plan can decide. A score may recommend a change that is not made, as a score leaves out what the change would cost.
const (
	ToChange    Decided = "change"
	ToConsider  Decided = "consider"
	Blocked     Decided = "blocked"
	ToKeep      Decided = "keep"
	SetAside    Decided = "set_aside"
	NotMeasured Decided = "not_measured"
)

// Decision is what the plan does about a model, and why.
type Decision struct {
	Decided Decided `json:"decided"`
	// Kind is the change that is made, suggested or turned down, or empty.
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason"`
	// Cause is the root of why the plan does not change it, or empty if it does. It is the code of a hazard, or else one of
	// too_little, runs_cost_as_much, suggested, set_aside, not_in_log, incremental_already and other_materialization.
	Cause source.Code `json:"cause"`
}

// Unaddressed is the models that the plan leaves as they are for one cause.
type Unaddressed struct {
	Cause source.Code `json:"cause"`
	// Why says the cause in words, and Remedy what would lift it, if anything is known to.
	Why    string `json:"why"`
	Remedy string `json:"remedy"`
	// Models has the costliest first. Tables counts those that are tables, and Seconds sums their builds, reads and tests.
	Models  []source.NodeID `json:"models"`
	Tables  int             `json:"tables"`
	Seconds float64         `json:"seconds_per_day"`
}

// Command is how the matadvisor command was called, as words for a shell.
type Command struct {
	// Flags gives the same evidence and settings again.
	Flags string
	// Project is the folder that a patch is applied in, or empty if there is none.
	Project string
}
