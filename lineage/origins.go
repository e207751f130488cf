package lineage

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// ColumnLineage says where one column of a model gets its values. Columns that only filter, join or
// group the rows are not listed, and a constant has no origin at all.
type ColumnLineage struct {
	Name string `json:"name"`
	// Stored holds the columns that are scanned to compute it, which lie beyond its CTEs, ephemerals and views.
	Stored []Origin `json:"stored"`
	// Sources goes on through table and incremental models. It ends at sources, seeds and snapshots, at a
	// relation that is named without ref(), and at a model whose SQL cannot be read.
	Sources []Origin `json:"sources"`
}

// Origin is a column of another relation.
type Origin struct {
	Relation source.Relation `json:"table_fqn"`
	// Node is empty when the project does not know the relation.
	Node   source.NodeID `json:"dbt_node"`
	Column string        `json:"column"`
	// Computed says that the value is worked on along the way, and not merely passed on or renamed.
	Computed bool `json:"computed"`
	// Guessed says that the SQL could mean another column instead, as the catalog lacks the columns of a relation.
	Guessed bool `json:"guessed"`
}

// ColumnLineage follows each column of a model back, in order of position. The error of SQL that cannot
// be read gives its line. Without a catalog, the columns that a star takes from a source are not listed.
func (g *Graph) ColumnLineage(id source.NodeID) ([]ColumnLineage, error) {
	model := g.Parsed(id)
	switch {
	case model == nil:
		return nil, fmt.Errorf("%s is not in the project", id)
	case model.Node.SQL == "":
		return nil, fmt.Errorf("%s has no compiled SQL", id)
	}
	rows, err := model.Rows()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	columns := rows.Columns
	if listed := g.Columns(model.Node); rows.Open && len(listed) > 0 {
		columns = nil
		for _, column := range listed {
			columns = append(columns, rows.Lookup(strings.ToLower(column.Name)))
		}
	}
	traced := make([]ColumnLineage, len(columns))
	for i, column := range columns {
		traced[i] = ColumnLineage{
			Name:    column.Name,
			Stored:  g.origins(column, (*source.Node).Inlined),
			Sources: g.origins(column, func(*source.Node) bool { return true }),
		}
	}
	return traced, nil
}

func (g *Graph) origins(column *sqlbind.Column, through func(*source.Node) bool) []Origin {
	origins := []Origin{}
	for _, found := range sqlbind.Origins(column, through) {
		origin := Origin{Relation: found.Rows.Table.Relation, Column: found.Name, Computed: found.Computed, Guessed: found.Guessed}
		if parent := found.Rows.Parent; parent != nil {
			origin.Node = parent.Node.ID
		} else if owner := g.Owner(origin.Relation); owner != nil {
			origin.Node = owner.ID
		}
		origins = append(origins, origin)
	}
	return origins
}
