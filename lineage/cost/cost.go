// Package cost holds what each [Model] takes a day, who the bill is for, and what has got slower. Give a [Price] to get dollars.
package cost

import (
	"github.com/matadvisor/matadvisor/source"
)

// Price is what the user pays, in USD an hour. Set one field; with neither, nothing is priced.
type Price struct {
	// RPU is for one RPU of Serverless, and Cluster for a whole provisioned cluster.
	RPU, Cluster float64
}

// Report splits the bill. Total is Attributed + Unattributed + Idle. Models sums to Attributed;
// Users and Applications each sum to Attributed + Unattributed.
type Report struct {
	// Period is what the bill is for.
	Period          source.Window `json:"period"`
	TotalUSD        float64       `json:"total_usd"`
	AttributedUSD   float64       `json:"attributed_usd"`
	UnattributedUSD float64       `json:"unattributed_usd"`
	IdleUSD         float64       `json:"idle_usd"`
	Models          []ModelCost   `json:"models"`
	Users           []Share       `json:"users"`
	Applications    []Share       `json:"applications"`
	// UnbilledDays is the part of the log of which the bill has no row. A rate is of the other days.
	UnbilledDays float64 `json:"unbilled_days,omitempty"`
}

// ModelCost is what building and reading a model cost.
type ModelCost struct {
	Model   source.NodeID `json:"dbt_model"`
	USD     float64       `json:"usd"`
	Seconds float64       `json:"seconds"`
	// CashUSD is the part that would not have been billed without these statements.
	CashUSD float64 `json:"cash_usd"`
}

// Share is the cost of one user or application. The name is empty where the log gives none.
type Share struct {
	Name string  `json:"name"`
	USD  float64 `json:"usd"`
}
