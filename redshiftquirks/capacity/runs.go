package capacity

import (
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// Limit is what keeps a step, or a run, from ending sooner.
type Limit string

// The limits: the models above it, dbt's threads, or the slots of a WLM queue.
const (
	ByGraph   Limit = "graph"
	ByThreads Limit = "threads"
	ByQueue   Limit = "queue"
)

// Job is a dbt run that recurs. Its times are those of a typical one: the median of the last seven.
type Job struct {
	User       string    `json:"user"`
	RunsPerDay float64   `json:"runs_per_day"`
	Started    time.Time `json:"started_at"`
	// Nodes counts its models and tests, and Threads the most that were under way at once.
	Nodes   int   `json:"nodes"`
	Threads int   `json:"threads"`
	BoundBy Limit `json:"bound_by"`
	// Seconds is from its first statement to its last. ChainSeconds is its longest chain of dependencies, which no number of threads beats.
	Seconds      float64 `json:"seconds"`
	ChainSeconds float64 `json:"longest_chain_seconds"`
	// SecondsAfterPlan is under all the actions, and SecondsAfterReady under those that are ready.
	SecondsAfterPlan  float64 `json:"seconds_after_plan"`
	SecondsAfterReady float64 `json:"seconds_after_ready"`
	// Path is the chain that sets the finish, in order. Of a long one it holds the 40 longest steps.
	Path []PathStep `json:"path"`
	// Actions has those that move the finish by a second or more, each by itself.
	Actions []RunEffect `json:"actions"`
	// PathAfterPlan is the chain that would set the finish under all the actions, with the offsets that its steps would have.
	PathAfterPlan []PathStep `json:"path_after_plan"`
	// Chain is the longest chain of dependencies, with the offsets that unlimited threads would give.
	Chain []PathStep `json:"longest_chain"`
}

// PathStep is a model or test on a critical path.
type PathStep struct {
	ID   source.NodeID `json:"dbt_model"`
	Name string        `json:"model_name"`
	// Offset is its start, in seconds after the run's.
	Offset           float64 `json:"offset_seconds"`
	Seconds          float64 `json:"seconds"`
	SecondsAfterPlan float64 `json:"seconds_after_plan"`
	WaitedFor        Limit   `json:"waited_for"`
}

// RunEffect is how much sooner one action ends a run. Below zero, the run ends later.
type RunEffect struct {
	ID            source.NodeID `json:"dbt_model"`
	Name          string        `json:"model_name"`
	SoonerSeconds float64       `json:"sooner_seconds"`
}
