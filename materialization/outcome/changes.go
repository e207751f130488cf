package outcome

import (
	"time"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Changes sets a report's actions and findings against an earlier report's.
type Changes struct {
	Since    time.Time `json:"since"`
	New      []Advice  `json:"new"`
	Standing []Advice  `json:"standing"`
	Gone     []Advice  `json:"gone"`
	// These say why advice is gone. A finding that no longer fires, and advice on a model that was removed, count as Applied.
	Applied      []Advice `json:"applied"`
	Dismissed    []Advice `json:"dismissed"`
	NoLongerPays []Advice `json:"no_longer_pays"`
}

// Advice identifies an action by its kind, or a finding by its code and subject.
type Advice struct {
	Kind     plan.Kind       `json:"kind,omitempty"`
	Code     source.Code     `json:"code,omitempty"`
	Model    source.NodeID   `json:"dbt_model,omitempty"`
	Relation source.Relation `json:"table_fqn"`
	Subject  string          `json:"subject,omitempty"`
}
