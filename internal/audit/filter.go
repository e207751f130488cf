package audit

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// filter is one condition that picks a run's rows. A row passes if it does so in any of the ways.
type filter struct {
	pos int32
	// at is the operator that applies it, and rows the one whose rows it judges.
	at, rows rel.Operator
	ways     []way
	// set is the same for two filters that pass the same values.
	set signature
}

type wayKind int

const (
	// recent passes a time that is past a cutoff, and undated one that is NULL.
	recent wayKind = iota
	undated
	// touched passes the keys that a search finds, and unseen those that the table lacks.
	touched
	unseen
)

type way struct {
	kind     wayKind
	values   []*rel.Expr
	isStrict bool
	cutoff   cutoff
	// search gives the touched keys. With isRange, every value from the least of them on passes.
	search  *rel.Subquery
	found   []*rel.Expr
	isRange bool
	// held names the columns of the model's own table in which unseen values are looked for.
	held []string
}

func (f *filter) has(kind wayKind) bool {
	return slices.ContainsFunc(f.ways, func(w way) bool { return w.kind == kind })
}

// readFilter returns nil for a condition that is none of those which we know.
func (a *auditor) readFilter(at *rel.Filter, condition *rel.Expr) *filter {
	f := &filter{pos: condition.Pos, at: at, rows: at.Input}
	if !a.addWays(f, condition) || len(f.ways) == 0 {
		return nil
	}
	return f
}

func (a *auditor) addWays(f *filter, e *rel.Expr) bool {
	switch operator := e.Operator(); {
	case operator == sqlast.Or:
		return !slices.ContainsFunc(e.Args, func(arg *rel.Expr) bool { return !a.addWays(f, arg) })
	case e.Function() == "coalesce" && len(e.Args) == 2 && isTrue(e.Args[1]):
		ok := a.addWays(f, e.Args[0])
		f.ways = append(f.ways, way{kind: undated})
		return ok
	case operator == sqlast.IsNull:
		return a.addNull(f, e.Args[0])
	case operator == sqlast.Not:
		return a.addAbsence(f, e.Args[0])
	case operator == sqlast.Greater || operator == sqlast.AtLeast:
		return a.addBound(f, e.Args[0], e.Args[1], operator == sqlast.Greater)
	case operator == "<" || operator == "<=":
		return a.addBound(f, e.Args[1], e.Args[0], operator == "<")
	}
	values, search, found := membership(e)
	if search == nil || slices.ContainsFunc(rel.Scans(search.Root), a.isOwn) {
		return false
	}
	f.add(way{kind: touched, values: values, search: search, found: found}, a.signSearch(search.Root, found))
	return true
}

func (f *filter) add(w way, set signature) {
	f.ways, f.set = append(f.ways, w), sign("or", f.set, set)
}

func (a *auditor) signSearch(root rel.Operator, found []*rel.Expr) signature {
	return sign("in", append(a.signAll(found), a.signRows(root, true))...)
}

func (a *auditor) addBound(f *filter, value, bound *rel.Expr, isStrict bool) bool {
	if c, ok := a.readCutoff(bound); ok {
		f.add(way{kind: recent, values: []*rel.Expr{value}, isStrict: isStrict, cutoff: c}, a.sign(bound))
		return true
	}
	search := bound.Subquery
	if search == nil || len(search.Columns) != 1 || isStrict {
		return false
	}
	least := rel.Reference(search.Columns[0]).Resolved()
	fold := foldIn(search.Root)
	if least.Function() != "min" || fold == nil {
		return false
	}
	found, c := least.Args[0], cutoff{}
	if slicing.BucketOf(found) != "" && slicing.BucketOf(value) == "" {
		found, c.unit = found.Args[len(found.Args)-1], slicing.BucketOf(found)
	}
	rows := &rel.Subquery{Root: fold.Input}
	f.add(way{kind: touched, values: []*rel.Expr{value}, cutoff: c, search: rows, found: []*rel.Expr{found}, isRange: true}, a.sign(bound))
	return true
}

// foldIn returns the aggregate of an operator's own SELECT, or nil.
func foldIn(op rel.Operator) *rel.Aggregate {
	switch op := op.(type) {
	case *rel.Aggregate:
		return op
	case *rel.Project, *rel.Window, *rel.Filter:
		return foldIn(op.Inputs()[0])
	}
	return nil
}

// addNull reads a test for a row with no time, for an empty table, or for no match in the model's own table.
func (a *auditor) addNull(f *filter, value *rel.Expr) bool {
	if _, isCutoff := a.readCutoff(value); isCutoff {
		return true
	}
	column := slicing.Passed(value)
	if column == nil || !a.isOwn(column.Of.(*rel.Scan)) {
		f.ways = append(f.ways, way{kind: undated})
		return true
	}
	join := a.ownJoins[column.Of]
	if join == nil || join.Kind != sqlast.LeftJoin {
		return false
	}
	values, found := pairs(join.On, join.Right)
	return len(values) == len(join.On) && a.addUnseen(f, values, found)
}

func (a *auditor) addAbsence(f *filter, e *rel.Expr) bool {
	values, search, found := membership(e)
	return search != nil && a.addUnseen(f, values, found)
}

func (a *auditor) addUnseen(f *filter, values, found []*rel.Expr) bool {
	w := way{kind: unseen, values: values}
	for _, value := range found {
		column := slicing.Passed(value)
		if column == nil || !a.isOwn(column.Of.(*rel.Scan)) {
			return false
		}
		w.held = append(w.held, column.Name)
	}
	f.add(w, sign("unseen", a.signAll(found)...))
	return len(values) > 0
}

// membership reads an IN or a correlated EXISTS: the values that it looks for, and the values of its subquery that those must equal.
func membership(e *rel.Expr) (values []*rel.Expr, search *rel.Subquery, found []*rel.Expr) {
	if e.Subquery != nil && e.Subquery.Columns == nil {
		where := whereOf(e.Subquery.Root)
		if where == nil {
			return nil, nil, nil
		}
		values, found = pairs(slices.Concat(where.Conditions, where.Aside), where.Input)
		if values == nil {
			return nil, nil, nil
		}
		return values, &rel.Subquery{Root: where}, found
	}
	if e.Operator() != sqlast.In || len(e.Args) != 2 || e.Args[1].Subquery == nil {
		return nil, nil, nil
	}
	values, found = []*rel.Expr{e.Args[0]}, e.Args[1].Operands()
	if e.Args[0].Operator() == sqlast.Row {
		values = e.Args[0].Args
	}
	if len(values) != len(found) {
		return nil, nil, nil
	}
	return values, e.Args[1].Subquery, found
}

// whereOf returns the WHERE clause of a SELECT that has nothing after it, or nil.
func whereOf(op rel.Operator) *rel.Filter {
	switch op := op.(type) {
	case *rel.Apply:
		where, _ := op.Input.(*rel.Filter)
		return where
	case *rel.Project, *rel.Window:
		return whereOf(op.Inputs()[0])
	}
	return nil
}

// pairs returns both sides of each equality between some rows and a value from outside them.
func pairs(conditions []*rel.Expr, rows rel.Operator) (outside, inside []*rel.Expr) {
	for _, condition := range conditions {
		if outer, inner := crossing(condition, rows); outer != nil {
			outside, inside = append(outside, outer), append(inside, inner)
		}
	}
	return outside, inside
}

func crossing(condition *rel.Expr, rows rel.Operator) (outside, inside *rel.Expr) {
	if condition.Operator() != sqlast.Equal {
		return nil, nil
	}
	isInside := func(c *rel.Column) bool { return rel.Gives(rows, c) }
	for i, inside := range condition.Args {
		outside := condition.Args[1-i]
		if slices.ContainsFunc(inside.Columns(), isInside) && outside.Columns() != nil && !slices.ContainsFunc(outside.Columns(), isInside) {
			return outside, inside
		}
	}
	return nil, nil
}
