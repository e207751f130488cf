package prover

import (
	"cmp"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// addLayout sorts a table by its filter column, unless the model or its readers say otherwise.
func (t *Table) addLayout(s *incremental.Spec) {
	own := t.Node.Config
	s.Sort, s.SortType, s.Dist = own.Sort, own.SortType, own.Dist
	// A sort key of ours would turn off the one that Redshift has chosen.
	_, isAutomatic := t.Definition.graph.Table(t.Node.Relation).SortColumn()
	if len(s.Sort) == 0 && !isAutomatic {
		s.Sort = redshiftquirks.QuoteNames([]string{cmp.Or(t.Sort, s.Filter)})
	}
	if s.Dist == "" && t.Dist != "" {
		s.Dist = redshiftquirks.QuoteNameIfNeeded(t.Dist)
	}
}

// strategy is the one for a unique key.
func (t *Table) strategy(c incremental.Config) incremental.Strategy {
	rows := t.Rows
	if rows == nil {
		rows = measure(*t, c).RowsAtEnd
	}
	isLarge := rows != nil && *rows > c.LargeRows || t.Bytes != nil && redshiftquirks.GB(*t.Bytes) > c.LargeGB
	if t.ExternalDML.Deletes > 0 || isLarge {
		return incremental.DeleteInsert
	}
	return incremental.Merge
}

// cursorNotes lists what is worth knowing of dbt's own incremental, and stands against no premise.
func (t *Table) cursorNotes(s *incremental.Spec) (notes []incremental.Hazard) {
	isText := func(column source.Column) bool { return column.Class() == source.Text }
	if t.hasColumn(append([]string{s.Dist}, s.Sort...), isText) {
		notes = append(notes, newHazard(codes.TextLayoutKey, &t.Node, 0, ""))
	}
	if t.Node.Config.NoFullRefresh {
		notes = append(notes, newHazard(codes.NoFullRefresh, &t.Node, 0, ""))
	}
	return notes
}
