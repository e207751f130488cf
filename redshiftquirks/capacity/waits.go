package capacity

import (
	"github.com/matadvisor/matadvisor/source"
)

// Share is one user's part of some time.
type Share struct {
	User string `json:"user"`
	// IsDBT says that the statements were dbt's.
	IsDBT bool    `json:"is_dbt"`
	Share float64 `json:"share"`
	// Model is the one that most of them built or read, or nil.
	Model *source.NodeID `json:"dbt_model"`
}

// LockWait is the waits of a second or more of one user's statements on one model, a day.
type LockWait struct {
	User  string `json:"user"`
	IsDBT bool   `json:"is_dbt"`
	// Model is the one that the waiting statements built or read, or nil.
	Model          *source.NodeID `json:"dbt_model"`
	Waits          float64        `json:"waits_per_day"`
	Seconds        float64        `json:"seconds_per_day"`
	LongestSeconds float64        `json:"longest_seconds"`
	// Holders is inferred: the log names no holder, but shows whose statement ended as each wait did.
	Holders []Share `json:"likely_holders"`
}

// Queue is the waits of one user in one WLM queue. All figures are for a day.
type Queue struct {
	// Name is empty on Serverless, and when the log has no service class.
	Name  string `json:"queue"`
	User  string `json:"user"`
	IsDBT bool   `json:"is_dbt"`
	// Waits counts the statements that queued, and Seconds sums their waits.
	Waits          float64 `json:"waits_per_day"`
	Seconds        float64 `json:"queued_seconds_per_day"`
	LongestSeconds float64 `json:"longest_seconds"`
	// ShortSeconds is the part of Seconds of reads of models that then ran for under 20 seconds, which short query acceleration can take.
	ShortSeconds float64 `json:"short_query_seconds_per_day"`
	// ByHour splits Seconds by the UTC hour in which each statement arrived.
	ByHour [24]float64 `json:"seconds_by_hour"`
	// Behind says whose statements ran in the queue meanwhile. The shares sum to less than 1 if at times the log shows none.
	Behind []Share `json:"behind"`
}

// Scaling is the use of concurrency scaling, a day.
type Scaling struct {
	Statements float64 `json:"statements_per_day"`
	// Seconds is the time that a scaling cluster was on, a minute at least each time. The log does not say how many were on at once.
	Seconds float64 `json:"seconds_per_day"`
	// Users shares out the running time.
	Users []Share `json:"users"`
}

// Spill is the statements of one user on one model that ran out of memory and went to disk, a day.
type Spill struct {
	User       string         `json:"user"`
	IsDBT      bool           `json:"is_dbt"`
	Model      *source.NodeID `json:"dbt_model"`
	Statements float64        `json:"statements_per_day"`
	GB         float64        `json:"gb_per_day"`
	// Seconds is their running time. The log does not say how much of it the disk took.
	Seconds float64 `json:"seconds_per_day"`
}
