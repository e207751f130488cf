// Package incremental scores a table as a candidate to be incremental, from plain numbers: see [Score].
// It also holds the advice on one, as a [Recommendation], and the verdict on a model that is incremental already, as an [Audit].
package incremental

import (
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/source"
)

// Config holds the thresholds. A zero is a real 0; see DefaultConfig.
type Config struct {
	LookbackDays float64
	// A table is a candidate when its longest build and its size reach the first two minimums, or
	// its waste score and mean build the next two.
	MinBuildSeconds, MinSizeGB             float64
	MinWasteScore, MinWasteAvgBuildSeconds float64
	MinQualifiedDays                       int
	// StrongRate, CandidateRate and ModerateRate are the tiers' lower bounds on the redundancy rate.
	StrongRate, CandidateRate, ModerateRate float64
	// A table is large above either of these.
	LargeRows int64
	LargeGB   float64
	// OverlapDays is how far before the newest row a keyed config reads again, to catch late rows.
	OverlapDays int
	// UpdateNames, LoadNames and EventNames tell what a stored time means. The first two are endings, which
	// count alone or after a word for the whole row: last_updated_at does, and password_updated_at does not.
	UpdateNames, LoadNames, EventNames []string
	// KeyNames ranks key columns by groups of patterns, in which a leading * matches any prefix.
	KeyNames [][]string
	// BuiltInOnly keeps the advice to dbt's own materializations, so that no model is made sliced.
	BuiltInOnly bool
	// Models holds settings for single models, by unique id or name.
	Models map[string]Override
	// Declared holds what the user vouches for of stored tables.
	Declared map[source.Relation]Declaration
}

// Declaration is evidence for the premises on a stored table, unless the log or a probe shows otherwise.
type Declaration struct {
	// AppendOnly says that its rows are never updated or deleted.
	AppendOnly bool
	// Cursor is a column that moves forward whenever a row is added or changed.
	Cursor string
	// Frozen says that its changes may wait for the next full refresh of the sliced models that read it.
	Frozen bool
}

// Override is the user's own choice for one model. The key is tried first, and must still be counted unique.
// Naming a column vouches that the key never changes, or that the filter moves with every change, unless the
// SQL, the log or a probe shows otherwise.
type Override struct {
	Key          []string
	FilterColumn string
	// Accept gives the reason for each hazard that the user lives with. One that blocks a new config cannot be accepted for it.
	Accept map[source.Code]string
	// KeepsHistory says whether an incremental model is meant to keep rows that its inputs have lost or changed. Nil leaves that open.
	KeepsHistory *bool
}

// DefaultConfig returns the defaults of dbt-cost-optimization.
func DefaultConfig() Config {
	names := evidence.DefaultNames()
	return Config{
		LookbackDays: 60, MinBuildSeconds: 300, MinSizeGB: 2, MinWasteScore: 5, MinWasteAvgBuildSeconds: 30, MinQualifiedDays: 3,
		StrongRate: 0.9, CandidateRate: 0.7, ModerateRate: 0.5, LargeRows: 10_000_000, LargeGB: 10, OverlapDays: 3,
		UpdateNames: names.Update, LoadNames: names.Load, EventNames: names.Event,
		KeyNames: [][]string{{"surrogate_key", "primary_key"}, {"*_sk"}, {"id"}, {"*_id"}, {"*_key"}},
	}
}

// For returns the settings of one model.
func (c Config) For(n *source.Node) Override {
	if o, ok := c.Models[string(n.ID)]; ok {
		return o
	}
	return c.Models[n.Name]
}
