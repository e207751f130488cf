package match

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// maxColumns is Redshift's limit on a table's columns. It bounds what misread text can add.
const maxColumns = 1600

type columnName = unique.Handle[string]

// ColumnUse sums the statements that filter, or join, on a column.
type ColumnUse struct {
	Name       columnName
	IsJoin     bool
	Statements int64
	Time       time.Duration
}

func (n *NodeReads) addColumn(use ColumnUse) {
	for i := range n.Columns {
		if known := &n.Columns[i]; known.Name == use.Name && known.IsJoin == use.IsJoin {
			known.Statements += use.Statements
			known.Time += use.Time
			return
		}
	}
	if len(n.Columns) < 2*maxColumns {
		n.Columns = append(n.Columns, use)
	}
}

func (r *Reads) countColumns(s *Statement) {
	for _, u := range s.Says.uses {
		for _, n := range s.Named {
			if n.Node != graph.None && r.isOn(s, u, n) {
				r.Nodes[n.Node].addColumn(ColumnUse{u.column, u.isJoin, 1, s.Running()})
			}
		}
	}
}

// isOn gives a predicate to the relation that its qualifier names. A bare column goes to the only
// relation read, or to those whose catalog entry has it.
func (r *Reads) isOn(s *Statement, u use, n Named) bool {
	if u.alias != noAlias {
		return u.alias == n.alias
	}
	return s.Says.Reads <= 1 || r.hasColumn(n.Relation, u.column)
}

func (r *Reads) hasColumn(relation graph.Relation, name columnName) bool {
	if relation == graph.None {
		return false
	}
	sum := &r.Tables[relation]
	if sum.columns == nil {
		sum.columns = columnNames(r.graph.Relations[relation].Table)
	}
	return slices.Contains(sum.columns, name)
}

// columnNames never returns nil. The table may be.
func columnNames(table *source.Table) []columnName {
	names := []columnName{}
	for _, column := range cmp.Or(table, &source.Table{}).Columns {
		names = append(names, unique.Make(strings.ToLower(column.Name)))
	}
	return names
}

// settleColumns puts the costliest uses first, and passes those of a view that only renames on to its parent.
func (r *Reads) settleColumns() {
	for i := range slices.Backward(r.Nodes) {
		v, uses := &r.graph.Vertices[i], r.Nodes[i].Columns
		slices.SortFunc(uses, compareUses)
		if !v.IsInlined || v.Own.Renames == nil || len(v.Parents) != 1 {
			continue
		}
		passesAll := v.Own.Renames["*"] != ""
		for _, use := range uses {
			origin := v.Own.Renames[use.Name.Value()]
			if origin != "" {
				use.Name = unique.Make(origin)
			}
			if origin != "" || passesAll {
				r.Nodes[v.Parents[0]].addColumn(use)
			}
		}
	}
}

func compareUses(x, y ColumnUse) int {
	order := cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(x.Name.Value(), y.Name.Value()))
	switch {
	case order != 0 || x.IsJoin == y.IsJoin:
		return order
	case x.IsJoin:
		return 1
	}
	return -1
}
