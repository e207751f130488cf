package lineage

import (
	"time"

	"github.com/matadvisor/matadvisor/source"
)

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
