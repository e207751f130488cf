// Package incremental decides which tables should be incremental, with what config, and whether that
// config is proven to leave the same rows as a full rebuild. It is pure: [Score] and [Recommend] take a [Table],
// which can be written as a literal.
package incremental

import (
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/lineage"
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

// Table is the evidence on one table model, or on a view that could become one.
type Table struct {
	Node    source.Node
	Columns []source.Column
	// Bytes and Rows are nil when unknown.
	Bytes, Rows *int64
	// InputRows sums the rows of the tables that it is computed from. It is 0 unless the size of each is known.
	InputRows int64
	// Builds is in order of time, over CoveredDays.
	Builds      []lineage.Build
	CoveredDays float64
	// ExternalDML wrote the table itself, and UpstreamDML its terminal ancestors. A Definition from [Tables]
	// has finer evidence on those, which is used instead.
	ExternalDML, UpstreamDML lineage.DML
	// Definition is the model's SQL with its ancestors'. When nil, Node.SQL is read alone.
	Definition *Definition
	Key        Key
	// Sort and Dist are the columns that readers argue for, Sort only where it saves more than the filter column would. The model's own config outranks them.
	Sort, Dist string
	// Rehearsal is nil until one has been tried.
	Rehearsal *Rehearsal
	// Cursors holds what probes have measured.
	Cursors []CursorCount
	// KeyCounts holds exact counts of any relation, the inputs included. It may be nil.
	KeyCounts map[source.Relation][]source.KeyCount
	// Installed marks a model of an installed package, whose file dbt deps overwrites.
	Installed bool
	// Deployed is set on the model of a branch. It is that of production, whose runs the log holds, or an empty node.
	Deployed *source.Node

	// wasSliced marks a sliced model that is taken for a table again.
	wasSliced bool
	// parents holds what one audit has found of the incremental models above.
	parents map[*source.Node]evidence.Premise
}

// define gives a table that was written as a literal the Definition of its own SQL.
func (t *Table) define() {
	if t.Definition == nil {
		node := t.Node
		t.Definition = NewDefinition(&node)
	}
}

// Key is what is known of a table's unique key.
type Key struct {
	// Columns is set by proof alone, in order of position.
	Columns []string `json:"likely_unique_key"`
	// Evidence says which proof it was, or why there is none.
	Evidence string `json:"key_evidence"`
	// Refuted says that there is no key, and that a count or test found duplicates or NULLs.
	Refuted bool `json:"-"`
}

// Verdict is a rehearsal's result.
type Verdict string

// The verdicts. Inconclusive means that nothing has changed since the last build, or that the rehearsal could not run.
const (
	Same         Verdict = "same"
	Differs      Verdict = "differs"
	Inconclusive Verdict = "inconclusive"
)

// Rehearsal compares what a config would leave in a table with a full rebuild. Its figures are nil
// when it could not run.
type Rehearsal struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// MissingRows would be absent, StaleRows present under their key with old values, and ExtraRows left over or doubled.
	MissingRows *int64 `json:"missing_rows"`
	StaleRows   *int64 `json:"stale_rows"`
	ExtraRows   *int64 `json:"extra_rows"`
	// ChangedShare is the part of the rebuilt table that is new or different.
	ChangedShare *float64 `json:"changed_share"`
	// BatchShare is the part that a run would write.
	BatchShare *float64 `json:"batch_share"`
	// LateSeconds is how far behind the table's newest row the earliest new or changed row is stamped.
	LateSeconds *float64 `json:"latest_change_late_s"`
	// NullFilterRows counts the rows whose filter column is NULL.
	NullFilterRows *int64 `json:"null_filter_rows"`
	// Spec is the config that the figures are for.
	Spec *Spec `json:"config"`
}

func (r *Rehearsal) method() Method {
	if r.Spec != nil && r.Spec.Method == ByFingerprint {
		return ByFingerprint
	}
	return ByCursor
}
