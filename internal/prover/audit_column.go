package prover

import (
	"regexp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

var (
	// auditName matches the name of a column that records when, or by which run, a row was written.
	auditName = regexp.MustCompile(`load|updat|insert|creat|modif|process|refresh|buil[dt]|generat|sync|dbt|etl|elt|audit|invocation|batch|(^|_)run($|_)`)
	// runLiteral matches a time with its clock, or the id of a run.
	runLiteral = regexp.MustCompile(`^'(\d{4}-\d\d-\d\d[ T]\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}-)`)
)

// auditColumns returns the columns that hold the time or the id of the run, under a name that says so, and that no model
// does more with than pass on. They are left out of every claim. The second list has those that Jinja fills.
func (d *Definition) auditColumns(q *rel.Query, code evidence.Code) (all, byJinja []string) {
	for _, column := range q.Columns {
		value := rel.Reference(column)
		isByJinja := slices.Contains(code.RunColumns, column.Name) && isRunLiteral(value) && !isUsedWithin(q, column)
		isRunValue := isByJinja || slicing.IsTimeOfRun(value)
		if !isRunValue || !auditName.MatchString(column.Name) || d.isUsedBelow(d.model.Node.ID, column.Name, map[source.NodeID]bool{}) {
			continue
		}
		all = append(all, column.Name)
		if isByJinja {
			byJinja = append(byJinja, column.Name)
		}
	}
	return all, byJinja
}

func isRunLiteral(value *rel.Expr) bool {
	value = value.Resolved()
	if _, isCast := value.Syntax.(*sqlast.Cast); isCast {
		return value.Class() != source.Date && isRunLiteral(value.Args[0])
	}
	return value.Literal() != nil && runLiteral.MatchString(value.Literal().Text)
}

// isUsedWithin reports whether a column's value also goes into another column, or into a condition.
func isUsedWithin(q *rel.Query, column *rel.Column) (isUsed bool) {
	own := rel.Reference(column).Resolved()
	var others []*rel.Expr
	for _, other := range q.Columns {
		if other != column {
			others = append(others, rel.Reference(other))
		}
	}
	rel.Walk(q.Root, func(op rel.Operator) {
		others = append(others, slices.DeleteFunc(slices.Clone(rel.Decides(op)), func(e *rel.Expr) bool { return e.Resolved() == own })...)
	})
	rel.Inspect(others, func(e *rel.Expr) []*rel.Expr {
		isUsed = isUsed || e == own
		return e.Operands()
	})
	return isUsed
}

// isUsedBelow reports whether a model that follows from another may do more with a column than pass it on under its name.
func (p *project) isUsedBelow(id source.NodeID, name string, seen map[source.NodeID]bool) bool {
	for _, child := range p.graph.Children(id) {
		if seen[child.ID] {
			continue
		}
		seen[child.ID] = true
		model := p.graph.Parsed(child.ID)
		if _, err := model.Syntax(); err != nil || usesName(model, name) || p.isUsedBelow(child.ID, name, seen) {
			return true
		}
	}
	return false
}

func usesName(m *sqlbind.Model, name string) bool {
	uses := 0
	for node := range m.OwnNodes() {
		switch node := node.(type) {
		case *sqlast.Name:
			if node.Last() == name {
				uses++
			}
		case *sqlast.Item:
			if column, isBare := node.Expr.(*sqlast.Name); isBare && column.Last() == name && node.OutputName() == name {
				uses--
			}
		}
	}
	return uses > 0
}
