package incremental

import (
	"github.com/matadvisor/matadvisor/source"
)

// Cursor is a stored column that a table's filter column comes from.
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

// Cursors returns the stored columns behind the filter column of a table's best config.
func Cursors(t Table, c Config) (cursors []Cursor) {
	t.define()
	specs := Specs(t, c)
	if len(specs) == 0 {
		return nil
	}
	for _, cursor := range t.Definition.prover().Describe(t.claim(specs[0], c)).Cursors {
		cursors = append(cursors, Cursor(cursor))
	}
	return cursors
}
