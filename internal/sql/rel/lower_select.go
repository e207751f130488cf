package rel

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// selection lowers one SELECT, with its clauses in the order in which SQL applies them.
func (l *lowering) selection(u *use) {
	rows, project := u.rows, &Project{}
	u.owner, u.apply, u.window = project, &Apply{}, &Window{}
	where, having, qualify := clausesOf(rows)

	from := l.from(u)
	for _, subquery := range u.apply.Subqueries {
		subquery.InJoin = true
	}
	u.apply.Input = l.filter(u, from, where)
	l.markMembers(u, where)
	var op Operator = u.apply
	if rows.Grouping != nil {
		op = &Aggregate{Pos: rows.Grouping.Pos, Input: op, Keys: l.exprs(u, rows.Grouping.Keys)}
	}
	u.window.Input = l.filter(u, op, having)
	project.Input = l.filter(u, u.window, qualify)
	if rows.DistinctOn != nil {
		keys := l.exprs(u, rows.DistinctOn)
		u.window.Partitions = append(u.window.Partitions, Partition{Pos: rows.Pos, Keys: keys})
		project.Input = decidedBy(project.Input, l.unbound(u)...)
	}
	for _, column := range rows.Columns {
		if mayChangeRows(column.Value) {
			project.Input = decidedBy(project.Input, l.expr(u, column.Value))
		}
	}
	u.top = project
	if rows.Distinct {
		u.top = &Distinct{Input: project, Columns: l.whole(u)}
	}
}

// decidedBy says that some values decide which rows there are, and promises nothing of how.
func decidedBy(input Operator, values ...*Expr) Operator {
	return &Filter{Input: input, Conditions: []*Expr{{Args: values}}}
}

// mayChangeRows reports whether a value calls a function that we do not know. It may fold rows or give several, even in a column that nothing reads.
func mayChangeRows(e *sqlbind.Expr) bool {
	call, isCall := e.Syntax.(*sqlast.Call)
	return isCall && call.Behavior() == sqlast.Unknown || slices.ContainsFunc(e.Args, mayChangeRows)
}

func clausesOf(rows *sqlbind.Rows) (where, having, qualify []*sqlbind.Expr) {
	havingEnd := len(rows.Conditions) - rows.Qualifying
	whereEnd := havingEnd - rows.Having
	isOfJoin := map[*sqlbind.Expr]bool{}
	for _, join := range rows.Joins {
		for _, condition := range join.On {
			isOfJoin[condition] = true
		}
	}
	where = slices.DeleteFunc(slices.Clone(rows.Conditions[:whereEnd]), func(e *sqlbind.Expr) bool { return isOfJoin[e] })
	return where, rows.Conditions[whereEnd:havingEnd], rows.Conditions[havingEnd:]
}

func (l *lowering) filter(u *use, input Operator, conditions []*sqlbind.Expr) Operator {
	if len(conditions) == 0 {
		return input
	}
	kept, aside := l.divide(u, conditions)
	return &Filter{Input: input, Conditions: kept, Aside: aside}
}

// divide lowers some conditions. The subqueries of those that are set aside stay out of the SELECT's Apply.
func (l *lowering) divide(u *use, conditions []*sqlbind.Expr) (kept, aside []*Expr) {
	for _, condition := range conditions {
		if l.SetAside == nil || !l.SetAside(u.rows, condition) {
			kept = append(kept, l.expr(u, condition))
			continue
		}
		own := u.apply
		u.apply = &Apply{}
		aside = append(aside, l.expr(u, condition))
		u.apply = own
	}
	return kept, aside
}

// markMembers notes the conditions of the form x IN (subquery). Only here does a NULL count as false.
func (l *lowering) markMembers(u *use, where []*sqlbind.Expr) {
	for _, condition := range l.exprs(u, where) {
		if condition.Operator() != sqlast.In || len(condition.Args) != 2 {
			continue
		}
		if subquery := condition.Args[1].Subquery; subquery != nil && len(subquery.Columns) == 1 {
			subquery.Member = condition.Args[0]
		}
	}
}

// from joins the inputs of a FROM clause.
func (l *lowering) from(u *use) Operator {
	if len(u.inputs) == 0 {
		return &Single{}
	}
	if len(u.inputs) > maxInputs {
		l.refuse(u.rows.Inputs[maxInputs].Pos, tooManyJoins)
	}
	// Each tree so far stands at the place of its first input.
	trees := make([]Operator, len(u.inputs))
	for i, input := range u.inputs {
		trees[i] = input.top
	}
	for _, join := range u.rows.Joins {
		var on, aside []*Expr
		switch {
		case join.Natural:
			on = []*Expr{l.natural(u, join)}
		case join.Kind == sqlast.InnerJoin && !isEquijoin(join):
			on, aside = l.divide(u, join.On)
		default:
			on = l.exprs(u, join.On)
		}
		trees[join.First] = &Join{Pos: join.Pos, Kind: join.Kind, Left: trees[join.First], Right: trees[join.Middle], On: on}
		trees[join.Middle] = nil
		if aside != nil {
			trees[join.First] = &Filter{Input: trees[join.First], Aside: aside}
		}
	}
	all := trees[0]
	for i, tree := range trees {
		if i > 0 && tree != nil {
			all = &Join{Pos: u.rows.Inputs[i].Pos, Kind: sqlast.InnerJoin, Left: all, Right: tree}
		}
	}
	return l.underOuterPlus(u, all)
}

// isEquijoin reports whether a join has nothing but equalities. Those are never set aside, as they are the join itself.
func isEquijoin(join sqlbind.Join) bool {
	return !slices.ContainsFunc(join.On, func(e *sqlbind.Expr) bool { return e.Operator() != sqlast.Equal })
}

// natural gives a condition that promises no equality, as it changes with the columns that the inputs have.
func (l *lowering) natural(u *use, join sqlbind.Join) *Expr {
	condition := &Expr{Pos: join.Pos}
	for _, input := range u.inputs[join.First:join.End] {
		condition.Args = append(condition.Args, references(l.whole(input))...)
	}
	return condition
}

// underOuterPlus makes a FROM clause opaque if its WHERE clause marks an outer join.
func (l *lowering) underOuterPlus(u *use, from Operator) Operator {
	for _, input := range u.rows.Inputs {
		for _, outer := range input.Outer {
			if outer.IsMarked {
				from = &Opaque{Pos: outer.Pos, Construct: OuterPlus, Input: from, Reads: l.exprs(u, outer.On)}
			}
		}
	}
	return from
}
