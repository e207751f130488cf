package sqlbind

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
)

func (b *binder) expr(s *scope, syntax sqlast.Expr) *Expr {
	if name, ok := syntax.(*sqlast.Name); ok {
		return b.name(s, name)
	}
	e := &Expr{Pos: syntax.Place().Pos, Syntax: syntax}
	switch syntax := syntax.(type) {
	case *sqlast.Operation:
		e.Args = b.exprs(s, syntax.Operands...)
	case *sqlast.Cast:
		e.Args = b.exprs(s, syntax.Operand)
	case *sqlast.Case:
		e.Args = b.exprs(s, syntax.Subject)
		for _, when := range syntax.Whens {
			e.Args = append(e.Args, b.exprs(s, when.Condition, when.Result)...)
		}
		e.Args = append(e.Args, b.exprs(s, syntax.Else)...)
	case *sqlast.Call:
		b.call(s, e, syntax)
	case *sqlast.Subquery:
		e.Subquery = b.query(syntax.Query, s)
	case *sqlast.Star:
		e.Args = b.starArguments(s, syntax)
	}
	return e
}

// exprs binds those of some expressions that are not nil.
func (b *binder) exprs(s *scope, list ...sqlast.Expr) (bound []*Expr) {
	for _, syntax := range list {
		if syntax != nil {
			bound = append(bound, b.expr(s, syntax))
		}
	}
	return bound
}

func (b *binder) orderings(s *scope, list []sqlast.Ordering) (bound []*Expr) {
	for _, o := range list {
		bound = append(bound, b.expr(s, o.Expr))
	}
	return bound
}

func (b *binder) call(s *scope, e *Expr, call *sqlast.Call) {
	e.Args = slices.Concat(b.exprs(s, call.Args...), b.orderings(s, call.OrderBy), b.exprs(s, call.Filter))
	if call.Over == nil {
		if call.Behavior() == sqlast.Ranking {
			b.fail(e.Pos, "%s needs an OVER clause", call.Name)
		}
		return
	}
	partition, order := call.Over.PartitionBy, call.Over.OrderBy
	base := call.Over.Base
	// A named window can only build on an earlier one.
	for _, w := range slices.Backward(s.windows) {
		if base != "" && w.Name == base {
			partition, order, base = slices.Concat(w.PartitionBy, partition), slices.Concat(w.OrderBy, order), w.Base
		}
	}
	if base != "" {
		b.fail(call.Over.Pos, "no window is named %s", base)
	}
	if b.spend(e.Pos, len(s.windows)+stepsPerColumn*(len(partition)+len(order))) {
		e.PartitionAt, e.PartitionSize = len(e.Args), len(partition)
		e.Args = slices.Concat(e.Args, b.exprs(s, partition...), b.orderings(s, order))
	}
}

// starArguments returns the columns of a qualified star among a call's arguments. A bare one, as in count(*), reads none.
func (b *binder) starArguments(s *scope, star *sqlast.Star) (args []*Expr) {
	if star.Qualifier == nil {
		return nil
	}
	columns, _ := b.expand(s, star)
	for _, column := range columns {
		args = append(args, column.value(star.Pos))
	}
	return args
}

// conjuncts splits a condition, which may be nil, at each AND.
func conjuncts(condition sqlast.Expr) (parts []sqlast.Expr) {
	if condition == nil {
		return nil
	}
	operation, ok := condition.(*sqlast.Operation)
	if !ok || operation.Operator != sqlast.And {
		return []sqlast.Expr{condition}
	}
	for _, operand := range operation.Operands {
		parts = append(parts, conjuncts(operand)...)
	}
	return parts
}

// Unaliased returns what a reference to an alias of the same select list stands for.
func (e *Expr) Unaliased() *Expr {
	for e.Kind == Reference && e.Input == nil {
		e = e.Column.Value
	}
	return e
}

// Same reports whether two values of one SELECT are the same expression.
func Same(a, b *Expr) bool {
	a, b = a.Unaliased(), b.Unaliased()
	if a == b {
		return true
	}
	sameHead := a.Kind == b.Kind && a.Input == b.Input && a.Column == b.Column && a.Subquery == b.Subquery && label(a.Syntax) == label(b.Syntax)
	return sameHead && slices.EqualFunc(a.Args, b.Args, Same)
}

// label is what tells a piece of syntax from another that has the same operands.
func label(syntax sqlast.Expr) string {
	switch syntax := syntax.(type) {
	case *sqlast.Literal:
		return syntax.Text
	case *sqlast.Call:
		return syntax.Name + "()"
	case *sqlast.Operation:
		return string(syntax.Operator)
	case *sqlast.Cast:
		return "::" + syntax.Type
	}
	return ""
}
