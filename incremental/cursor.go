package incremental

import (
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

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

// Cursors returns the columns whose NULLs, future times and lateness bear on a model's audit, or on the config that it would get.
func Cursors(t Table, c Config) (cursors []Cursor) {
	t.define()
	if t.Node.Is(source.AsIncremental) {
		for _, question := range t.audit(c).Questions {
			cursors = append(cursors, Cursor(question))
		}
		plain, ok := t.Unfiltered()
		if !ok {
			return cursors
		}
		t = plain
	}
	best, _ := t.forms(c)
	for _, cursor := range best.cursors {
		if !slices.Contains(cursors, cursor) {
			cursors = append(cursors, cursor)
		}
	}
	return cursors
}
