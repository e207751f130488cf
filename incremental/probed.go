package incremental

import (
	"github.com/matadvisor/matadvisor/source"
)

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

// Cursor is a stored column that a table's filter, its watermark or its key comes from.
type Cursor struct {
	Relation source.Relation `json:"table_fqn"`
	Column   string          `json:"column"`
	// LoadTime names a column beside it that holds the time of the load, or is empty.
	LoadTime string `json:"load_time_column"`
}

// CursorCount is what a probe measured of a Cursor.
type CursorCount struct {
	Cursor
	Rows   int64 `json:"row_count"`
	Nulls  int64 `json:"null_count"`
	Future int64 `json:"future_count"`
	// LateSeconds is the most by which a row's LoadTime came after its Column. It is nil without a LoadTime.
	LateSeconds *float64 `json:"latest_row_late_s"`
}

// TieCount counts the rows that tie in a window's order. Only saved reports have one: either pick of a tie is a right result.
type TieCount struct {
	Relation source.Relation `json:"table_fqn"`
	Columns  []string        `json:"columns"`
	Compared []string        `json:"compared"`
	// Tied counts the Rows that equal another in the Columns, and differ from it in one that is Compared.
	Rows int64 `json:"row_count"`
	Tied int64 `json:"tied_count"`
}
