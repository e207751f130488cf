package audit

import (
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// LowerWhole gives the operators of a full build of a model, with those of its parents down to the stored tables.
// It is nil if they cannot be read. Whether each of those models holds what its SQL gives is for [Project.Parent] to say.
func LowerWhole(p Project, m *sqlbind.Model) *rel.Query {
	a := &auditor{Subject: Subject{Project: p}}
	rows, err := m.Rows()
	if err != nil || !a.seesThrough(m.Node) {
		return nil
	}
	picksRun := func(rows *sqlbind.Rows, condition *sqlbind.Expr) bool {
		n := rows.Model.Node
		return n.Is(source.AsIncremental) && p.ReadingOf(n).Run.Node.SQL == n.SQL && p.ReadingOf(n).picksRun(condition)
	}
	q, _ := rel.LowerWith(rows, rel.Options{Through: a.seesThrough, SetAside: picksRun})
	return q
}
