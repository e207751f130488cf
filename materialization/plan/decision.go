package plan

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
}
