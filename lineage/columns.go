package lineage

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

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

// columnTally is a ColumnUse while the log is read.
type columnTally struct {
	name       unique.Handle[string]
	join       bool
	statements int64
	time       time.Duration
}

func (a *attribution) addColumn(node int32, use columnTally) {
	t := &a.reads[node]
	for i := range t.columns {
		if c := &t.columns[i]; c.name == use.name && c.join == use.join {
			c.statements, c.time = c.statements+use.statements, c.time+use.time
			return
		}
	}
	if t.columns == nil {
		t.columns = a.columnLists.make(4)[:0]
	}
	if len(t.columns) < 2*maxColumns {
		t.columns = append(t.columns, use)
	}
}

// countColumns gives each predicate to the relation that its qualifier names. A bare column goes to
// the only relation read, or to those whose catalog entry has it.
func (a *attribution) countColumns() {
	s := &a.current
	for _, u := range s.text.uses {
		for _, n := range s.named {
			if n.node != none && (u.alias != none && u.alias == n.alias || u.alias == none && (s.text.reads <= 1 || a.hasColumn(n.relation, u.column))) {
				a.addColumn(n.node, columnTally{u.column, u.join, 1, s.Elapsed})
			}
		}
	}
}

// hasColumn looks a column up in the catalog, whose names it first gathers where they are quick to compare.
func (a *attribution) hasColumn(relation int32, name unique.Handle[string]) bool {
	if relation == none {
		return false
	}
	names := &a.scanned[relation].columns
	if *names == nil {
		columns := cmp.Or(a.relations[relation].table, &source.Table{}).Columns
		*names = a.columnNames.make(len(columns))
		for i, c := range columns {
			(*names)[i] = unique.Make(strings.ToLower(c.Name))
		}
	}
	return slices.Contains(*names, name)
}

// settleColumns passes the uses of a view that only renames on to its parent.
func (a *attribution) settleColumns() {
	for i, v := range slices.Backward(a.vertices) {
		t := &a.perNode[i]
		for _, c := range a.reads[i].columns {
			t.Columns = append(t.Columns, ColumnUse{c.name.Value(), c.join, c.statements, c.time})
		}
		slices.SortFunc(t.Columns, func(x, y ColumnUse) int {
			return cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(x.Name, y.Name), cmp.Compare(rank(x.Join), rank(y.Join)))
		})
		if !v.Inlined() || v.own.Renames == nil || len(v.parents) != 1 {
			continue
		}
		for _, use := range t.Columns {
			if origin := v.own.Renames[use.Name]; origin != "" || v.own.Renames["*"] != "" {
				a.addColumn(v.parents[0], columnTally{unique.Make(cmp.Or(origin, use.Name)), use.Join, use.Statements, use.Time})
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
