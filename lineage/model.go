package lineage

import (
	"cmp"
	"math"

	"github.com/matadvisor/matadvisor/source"
)

// Model identifies a model in a row of results.
type Model struct {
	ID       source.NodeID   `json:"dbt_model"`
	Name     string          `json:"model_name"`
	Package  string          `json:"package_name"`
	Relation source.Relation `json:"table_fqn"`
}

// ModelOf identifies a node.
func ModelOf(n *source.Node) Model { return Model{n.ID, n.Name, n.Package, n.Relation} }

// CompareScores orders rows by a falling score. Scores equal to six decimals are ordered by id.
func CompareScores(a float64, x Model, b float64, y Model) int {
	return cmp.Or(cmp.Compare(math.Round(b*1e6), math.Round(a*1e6)), cmp.Compare(x.ID, y.ID))
}
