package measure

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Rebase returns a branch's project as it would be in production. Each node that production has takes its
// relation there, in the compiled SQL too, and the results of its tests. A key that only the branch tests is taken to pass.
func Rebase(branch, production *source.Project) *source.Project {
	deployed := map[source.NodeID]*source.Node{}
	for i := range production.Nodes {
		deployed[production.Nodes[i].ID] = &production.Nodes[i]
	}
	moved := map[source.Relation]source.Relation{}
	for _, n := range branch.Nodes {
		if known := deployed[n.ID]; known != nil && known.Relation != n.Relation {
			moved[n.Relation] = known.Relation
		}
	}
	rebased := *branch
	rebased.Tables, rebased.Nodes = production.Tables, slices.Clone(branch.Nodes)
	for i := range rebased.Nodes {
		n := &rebased.Nodes[i]
		var keys []source.DeclaredKey
		if known := deployed[n.ID]; known != nil {
			n.Relation, keys = known.Relation, known.Keys
		}
		n.RelationSQL = withRelations(n.RelationSQL, moved)
		n.SQL, n.Keys = withRelations(n.SQL, moved), withResults(n.Keys, keys)
	}
	return &rebased
}

func withResults(keys, deployed []source.DeclaredKey) []source.DeclaredKey {
	keys = slices.Clone(keys)
	for i := range keys {
		key := &keys[i]
		key.Proven = key.Tested && !key.Refuted
		for _, known := range deployed {
			if slices.Equal(known.Columns, key.Columns) && known.Tested == key.Tested {
				*key = known
			}
		}
	}
	return keys
}

// withRelations renames the relations that some SQL names in full, as dbt writes them.
func withRelations(sql string, moved map[source.Relation]source.Relation) string {
	if len(moved) == 0 {
		return sql
	}
	var b strings.Builder
	var from int32
	tokens := sqltext.Lex(sql)
	for i := 0; i+4 < len(tokens); i++ {
		if !tokens[i+1].Is(".") || !tokens[i+3].Is(".") {
			continue
		}
		to, isMoved := moved[source.Relation{Database: tokens[i].Text, Schema: tokens[i+2].Text, Name: tokens[i+4].Text}]
		if isMoved {
			b.WriteString(sql[from:tokens[i].Pos] + redshiftquirks.QuoteName(to.Database, to.Schema, to.Name))
			from = tokens[i+4].End
			i += 4
		}
	}
	return b.String() + sql[from:]
}
