package rel

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// whole lowers every column of some rows.
func (l *lowering) whole(u *use) []*Column {
	l.takeAll(u)
	columns := make([]*Column, len(u.rows.Columns))
	for i, column := range u.rows.Columns {
		columns[i] = l.column(u, column)
	}
	return columns
}

// takeAll marks the inputs whose new columns would reach some rows through stars.
func (l *lowering) takeAll(u *use) {
	if u.takesAll || l.problem != nil {
		return
	}
	u.takesAll = true
	if scan, ok := u.owner.(*Scan); ok {
		scan.AllColumns = true
	}
	if u.behind != nil {
		l.takeAll(u.behind)
	}
	for i, input := range u.rows.Inputs {
		if slices.Contains(u.rows.Starred, input) {
			l.takeAll(u.inputs[i])
		}
	}
}

func (l *lowering) column(u *use, bound *sqlbind.Column) *Column {
	if known := u.columns[bound]; known != nil {
		return known
	}
	column := &Column{Name: bound.Name, Of: u.owner}
	u.columns[bound] = column
	if !l.spend(u.rows.Pos, 1) {
		return column
	}
	switch owner := u.owner.(type) {
	case *Scan:
		owner.Columns = append(owner.Columns, column)
	case *Project:
		column.Value = l.valueOf(u, bound)
	case *SetOperation:
		if bound.Value.Kind == sqlbind.Branches {
			for _, branch := range l.exprs(u, bound.Value.Args) {
				column.Branches = append(column.Branches, branch.Column)
			}
		}
	}
	return column
}

func (l *lowering) valueOf(u *use, bound *sqlbind.Column) *Expr {
	switch {
	case u.behind == nil:
		return l.expr(u, bound.Value)
	case bound.Behind() == nil:
		l.refuse(u.rows.Pos, "a column that the parent's SQL does not give")
		return &Expr{}
	}
	return Reference(l.column(u.behind, bound.Behind()))
}

func (l *lowering) exprs(u *use, list []*sqlbind.Expr) []*Expr {
	values := make([]*Expr, len(list))
	for i, bound := range list {
		values[i] = l.expr(u, bound)
	}
	return values
}

func (l *lowering) expr(u *use, bound *sqlbind.Expr) *Expr {
	if known := u.values[bound]; known != nil {
		return known
	}
	e := &Expr{Pos: bound.Pos}
	switch {
	case !l.spend(bound.Pos, 1):
	case bound.Kind == sqlbind.Reference:
		e = l.reference(u, bound)
	case bound.Subquery != nil:
		e.Subquery = l.subquery(u, bound.Subquery, l.whole)
	case bound.Operator() == sqlast.Exists && bound.Args[0].Subquery != nil:
		e.Subquery = l.subquery(u, bound.Args[0].Subquery, func(*use) []*Column { return nil })
	default:
		e.Syntax, e.Args = bound.Syntax, l.exprs(u, bound.Args)
		l.note(u, bound, e)
	}
	u.values[bound] = e
	return e
}

// reference finds a column among the inputs of a SELECT, or of one that encloses it.
func (l *lowering) reference(u *use, bound *sqlbind.Expr) *Expr {
	for ; u != nil; u = u.outer {
		isOwnAlias := bound.Input == nil && bound.Column.Of == u.rows
		if isOwnAlias {
			return l.expr(u, bound.Column.Value)
		}
		at := slices.Index(u.rows.Inputs, bound.Input)
		if at >= 0 && at < len(u.inputs) {
			return &Expr{Pos: bound.Pos, Column: l.column(u.inputs[at], bound.Column)}
		}
	}
	l.refuse(bound.Pos, "a name from another part of the query")
	return &Expr{Pos: bound.Pos}
}

func (l *lowering) subquery(u *use, rows *sqlbind.Rows, columnsOf func(*use) []*Column) *Subquery {
	inner := l.rows(rows, u)
	subquery := &Subquery{Root: inner.top, Columns: columnsOf(inner)}
	u.apply.Subqueries = append(u.apply.Subqueries, subquery)
	return subquery
}

// note records what a value means for the rest of its SELECT.
func (l *lowering) note(u *use, bound *sqlbind.Expr, e *Expr) {
	switch syntax := bound.Syntax.(type) {
	case *sqlast.Call:
		if syntax.Over != nil {
			rest := e.Args[bound.PartitionAt:]
			u.window.Partitions = append(u.window.Partitions, Partition{Pos: e.Pos, Keys: rest[:bound.PartitionSize], Value: e, Order: rest[bound.PartitionSize:]})
		}
	case *sqlast.Star:
		if syntax.Qualifier != nil {
			for _, input := range u.inputs {
				l.takeAll(input)
			}
		}
	}
}
