package sqlbind

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
)

func (b *binder) join(s *scope, join *sqlast.Join) {
	left := s.mark()
	b.source(s, join.Left)
	right := s.mark()
	b.source(s, join.Right)
	if b.err != nil {
		return
	}
	conditions := b.exprs(s, conjuncts(join.On)...)
	if join.Natural || join.Using != nil {
		conditions = b.merge(s, join, left, right)
	}
	inputs := s.rows.Inputs
	s.rows.Joins = append(s.rows.Joins, Join{
		Kind: join.Kind, Pos: join.Right.Place().Pos, Natural: join.Natural, On: conditions,
		First: left.inputs, Middle: right.inputs, End: len(inputs),
	})
	var optional []*Input
	switch join.Kind {
	case sqlast.InnerJoin:
		s.rows.Conditions = append(s.rows.Conditions, conditions...)
		return
	case sqlast.LeftJoin:
		optional = inputs[right.inputs:]
	case sqlast.RightJoin:
		optional = inputs[left.inputs:right.inputs]
	case sqlast.FullJoin:
		optional = inputs[left.inputs:]
	}
	outer := &OuterJoin{Pos: join.Right.Place().Pos, On: conditions, Simple: len(optional) == 1}
	if b.spend(outer.Pos, stepsPerColumn*len(optional)) {
		for _, input := range optional {
			input.Outer = append(input.Outer, outer)
		}
	}
}

// side is the columns that one side of a join brings.
type side struct {
	columns []visible
	open    []*Input
}

// merge joins on the columns of USING or NATURAL, which then stand once, before the others. It returns the conditions.
func (b *binder) merge(s *scope, join *sqlast.Join, leftStart, rightStart mark) (conditions []*Expr) {
	pos := join.Right.Place().Pos
	left := side{s.columns[leftStart.columns:rightStart.columns], s.open[leftStart.open:rightStart.open]}
	right := side{s.columns[rightStart.columns:], s.open[rightStart.open:]}
	names := join.Using
	if join.Natural {
		if len(left.open)+len(right.open) > 0 {
			return []*Expr{{Kind: Guess, Pos: pos}}
		}
		names = b.sharedNames(left, right, pos)
	}
	var merged []visible
	for _, name := range names {
		l, r := b.sideValue(left, name, pos), b.sideValue(right, name, pos)
		conditions = append(conditions, apply(sqlast.Equal, l, r))
		merged = append(merged, visible{name: name, merged: mergedValue(join.Kind, l, r)})
	}
	if !b.spend(pos, len(s.columns)*(len(names)+1)) {
		return nil
	}
	others := slices.DeleteFunc(s.columns[leftStart.columns:], func(v visible) bool { return slices.Contains(names, v.name) })
	s.columns = slices.Concat(s.columns[:leftStart.columns], merged, others)
	return conditions
}

func (b *binder) sharedNames(left, right side, pos int32) (names []string) {
	for _, column := range left.columns {
		if b.knownColumns(right.columns, column.name, pos) != nil {
			names = append(names, column.name)
		}
	}
	return names
}

func (b *binder) sideValue(of side, name string, pos int32) *Expr {
	found := b.knownColumns(of.columns, name, pos)
	if found == nil {
		found = b.assumedColumns(of.open, name, pos)
	}
	if found == nil {
		b.fail(pos, "one side of the join lacks the column %s", name)
		return &Expr{Kind: Guess, Pos: pos}
	}
	return oneOf(found)
}

func mergedValue(kind sqlast.JoinKind, left, right *Expr) *Expr {
	switch kind {
	case sqlast.RightJoin:
		return right
	case sqlast.FullJoin:
		return &Expr{Pos: left.Pos, Syntax: &sqlast.Call{Name: "coalesce"}, Args: []*Expr{left, right}}
	default:
		return left
	}
}
