package incremental

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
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

// TieCount is what a probe measured of the stored columns by which a window orders or partitions its rows.
type TieCount struct {
	Relation source.Relation `json:"table_fqn"`
	Columns  []string        `json:"columns"`
	Compared []string        `json:"compared"`
	// Tied counts the Rows that equal another in the Columns, and differ from it in one that is Compared.
	Rows int64 `json:"row_count"`
	Tied int64 `json:"tied_count"`
}

// Cursors returns the columns whose NULLs, future times and lateness bear on a table's best configs.
func Cursors(t Table, c Config) (cursors []Cursor) {
	for _, questions := range questionsOf(t, c) {
		for _, cursor := range questions.Cursors {
			if !slices.Contains(cursors, Cursor(cursor)) {
				cursors = append(cursors, Cursor(cursor))
			}
		}
	}
	return cursors
}

// Ties returns the sets of columns in which a table's best configs allow no tie, with nothing counted yet.
func Ties(t Table, c Config) (ties []TieCount) {
	for _, questions := range questionsOf(t, c) {
		for _, tie := range questions.Ties {
			if !slices.ContainsFunc(ties, TieCount(tie).SameColumns) {
				ties = append(ties, TieCount(tie))
			}
		}
	}
	return ties
}

// SameColumns reports whether two counts are of the same columns.
func (t TieCount) SameColumns(other TieCount) bool {
	return t.Relation == other.Relation && slices.Equal(t.Columns, other.Columns) && slices.Equal(t.Compared, other.Compared)
}

// questionsOf asks about a model as it is, or about the load time that its config would go by.
func questionsOf(t Table, c Config) []proof.Questions {
	t.define()
	if t.Node.Is(source.AsIncremental) {
		return questionsOfAudit(t, c)
	}
	var questions proof.Questions
	best, _ := t.forms(c)
	for _, cursor := range best.cursors {
		questions.Cursors = append(questions.Cursors, proof.Cursor(cursor))
	}
	return []proof.Questions{questions}
}
