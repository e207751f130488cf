package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// maxColumns is Redshift's limit on a table's columns. It bounds what misread text can add.
const maxColumns = 1600

// thinStatements is how many statements it takes before their columns say much about a workload.
const thinStatements = 10

// ColumnUse sums the statements that filter, or join, on a column.
type ColumnUse struct {
	Name       string
	Join       bool
	Statements int64
	Time       time.Duration
}

// Thin reports whether few statements back the use.
func (c ColumnUse) Thin() bool { return c.Statements < thinStatements }

// Firm returns the column's name, or "" when the evidence is thin.
func (c ColumnUse) Firm() string {
	if c.Thin() {
		return ""
	}
	return c.Name
}

// Layout picks the sort and distribution columns that readers' time argues for. A result with no
// name has no evidence. Dates and flags distribute badly, and dbt cannot widen a text key, so those are passed over.
func (u *NodeUsage) Layout(columns []source.Column) (sort, dist ColumnUse) {
	for _, use := range u.Columns {
		c, known := source.FindColumn(columns, use.Name)
		switch class := c.Class(); {
		case !known && len(columns) > 0, class == source.Boolean, class == source.Opaque, class == source.Text:
		case !use.Join && sort.Name == "":
			sort = use
		case use.Join && dist.Name == "" && !class.IsTime():
			dist = use
		}
	}
	return sort, dist
}

func addColumnUse(list []ColumnUse, use ColumnUse) []ColumnUse {
	for i := range list {
		if c := &list[i]; c.Join == use.Join && c.Name == use.Name {
			c.Statements, c.Time = c.Statements+use.Statements, c.Time+use.Time
			return list
		}
	}
	if use.Name = strings.Clone(use.Name); len(list) < 2*maxColumns {
		list = append(list, use)
	}
	return list
}

// countColumns gives each predicate to the relation that its qualifier names. A bare column goes to
// the only relation read, or to those whose catalog entry has it.
func (a *attribution) countColumns() {
	s := &a.current
	for i, p := range s.text.Predicates {
		if slices.Contains(s.text.Predicates[:i], p) {
			continue
		}
		for _, n := range s.named {
			if n.node == none || p.Qualifier != "" && p.Qualifier != n.alias || p.Qualifier == "" && len(s.text.Reads) > 1 && !a.hasColumn(n.relation, p.Column) {
				continue
			}
			t := &a.perNode[n.node]
			t.columns = addColumnUse(t.columns, ColumnUse{p.Column, p.Join, 1, s.Elapsed})
		}
	}
}

func (g *Graph) hasColumn(relation int32, name string) bool {
	if relation == none || g.relations[relation].table == nil {
		return false
	}
	_, ok := source.FindColumn(g.relations[relation].table.Columns, name)
	return ok
}

// settleColumns passes the uses of a view that only renames on to its parent.
func (a *attribution) settleColumns() {
	for i, v := range slices.Backward(a.vertices) {
		t := &a.perNode[i]
		t.Columns = t.columns
		slices.SortFunc(t.Columns, func(x, y ColumnUse) int {
			return cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(x.Name, y.Name), cmp.Compare(rank(x.Join), rank(y.Join)))
		})
		if !v.Inlined() || v.own.Renames == nil || len(v.parents) != 1 {
			continue
		}
		for _, use := range t.Columns {
			if origin := v.own.Renames[use.Name]; origin != "" || v.own.Renames["*"] != "" {
				use.Name = cmp.Or(origin, use.Name)
				parent := &a.perNode[v.parents[0]]
				parent.columns = addColumnUse(parent.columns, use)
			}
		}
	}
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}
