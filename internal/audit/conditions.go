package audit

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// This file tells the conditions that pick a run's rows from those that a full build has too.

func (r *Reading) runConditions(result *sqlbind.Rows) (spans []sqlast.Span) {
	for _, rows := range result.Parts() {
		for _, condition := range rows.Conditions {
			if rows.Model == r.Run && r.picksRun(condition) {
				spans = append(spans, condition.Syntax.Place())
			}
		}
	}
	return spans
}

func (r *Reading) picksRun(condition *sqlbind.Expr) bool {
	if condition.Syntax == nil || condition.Syntax.Place().End == 0 || isAlwaysTrue(condition) {
		return false
	}
	isRunOnly := slices.ContainsFunc(r.Forms.RunOnly, func(s dbtfile.Span) bool { return s.Contains(int(condition.Pos)) })
	if r.isMicrobatch() {
		return isBatchBound(condition)
	}
	value, bound := lowerBound(condition)
	isHiddenCutoff := r.isHidden && value != nil && (has(bound, isClock) || has(bound, r.isMovingDate))
	return isRunOnly || has(condition, readsOwnTable) || isHiddenCutoff
}

// isMovingDate reports whether a value is a date that Jinja has written into the SQL.
func (r *Reading) isMovingDate(e *sqlbind.Expr) bool {
	literal, ok := e.Syntax.(*sqlast.Literal)
	return ok && r.asksForDate(literal.Text)
}

func (r *Reading) asksForDate(literal string) bool {
	isFromJinja := r.code.Query != "" || r.code.Clock != ""
	return isFromJinja && emit.DateLiteral.MatchString(literal) && !strings.Contains(r.Run.Node.Template, literal)
}

func has(e *sqlbind.Expr, holds func(*sqlbind.Expr) bool) bool {
	return holds(e) || slices.ContainsFunc(e.Args, func(arg *sqlbind.Expr) bool { return has(arg, holds) })
}

func isColumn(e *sqlbind.Expr) bool { return e.Column != nil || e.Subquery != nil }

func isClock(e *sqlbind.Expr) bool {
	call, ok := e.Syntax.(*sqlast.Call)
	return ok && call.Behavior() == sqlast.Clock
}

// ordered returns the greater and the lesser side of a comparison, or nil.
func ordered(e *sqlbind.Expr) (greater, lesser *sqlbind.Expr) {
	switch e.Operator() {
	case sqlast.Greater, sqlast.AtLeast:
		return e.Args[0], e.Args[1]
	case "<", "<=":
		return e.Args[1], e.Args[0]
	}
	return nil, nil
}

// lowerBound reads a condition that keeps the rows whose value is past a bound with no column in it.
func lowerBound(e *sqlbind.Expr) (value, bound *sqlbind.Expr) {
	value, bound = ordered(e)
	if value == nil || has(bound, isColumn) || !has(value, isColumn) {
		return nil, nil
	}
	return value, bound
}

// isCeiling reports whether a condition keeps the rows that the clock has passed. Those only ever enter.
func isCeiling(e *sqlbind.Expr) bool {
	bound, value := ordered(e)
	return bound != nil && has(bound, isClock) && !has(bound, isColumn) && !has(value, isClock)
}

func isAlwaysTrue(e *sqlbind.Expr) bool {
	text := func(e *sqlbind.Expr) string {
		if literal, ok := e.Syntax.(*sqlast.Literal); ok {
			return strings.ToLower(literal.Text)
		}
		return ""
	}
	return text(e) == "true" || e.Operator() == sqlast.Equal && text(e.Args[0]) == "1" && text(e.Args[1]) == "1"
}

// isBatchBound recognises what dbt adds to each input of a microbatch model.
func isBatchBound(e *sqlbind.Expr) bool {
	if e.Operator() != sqlast.AtLeast && e.Operator() != "<" || e.Args[0].Column == nil || has(e.Args[1], isColumn) {
		return false
	}
	column := e.Args[0].Column
	return column.Of.Parent != nil && column.Name == evidence.DeclaredColumn(column.Of.Parent.Node.Config.EventTime)
}

func isOwnTable(r *sqlbind.Rows) bool {
	own := r.Model.Node.Relation
	return r.Kind == sqlbind.Named && r.Parent == nil && r.Table.Relation.Schema == own.Schema && r.Table.Relation.Name == own.Name
}

func readsOwnTable(e *sqlbind.Expr) bool {
	if e.Subquery != nil {
		return slices.ContainsFunc(e.Subquery.Parts(), isOwnTable)
	}
	isOwn := func(origin sqlbind.Origin) bool { return isOwnTable(origin.Rows) && !origin.Guessed }
	return e.Column != nil && slices.ContainsFunc(sqlbind.Origins(e.Column, func(*source.Node) bool { return false }), isOwn)
}

// without returns SQL in which some conditions are always true. It keeps each line where it is.
func without(text string, conditions []sqlast.Span) string {
	sql := []byte(text)
	for _, span := range conditions {
		for i := span.Pos; i < span.End; i++ {
			if sql[i] != '\n' {
				sql[i] = ' '
			}
		}
	}
	for _, span := range conditions {
		isInner := slices.ContainsFunc(conditions, func(other sqlast.Span) bool { return other.Pos < span.Pos && span.Pos < other.End })
		if !isInner {
			copy(sql[span.Pos:], "1=1")
		}
	}
	return string(sql)
}

// AsksForCutoff reports whether the dates that Jinja writes into the SQL are all in a run's filters, which the audit judges.
func (r *Reading) AsksForCutoff() bool {
	return r.Problem == nil && r.hasMovingDate(r.Forms.Run) && !r.hasMovingDate(r.Forms.Full)
}

func (r *Reading) hasMovingDate(sql string) bool {
	return slices.ContainsFunc(emit.DateLiteral.FindAllString(sql, -1), r.asksForDate)
}
