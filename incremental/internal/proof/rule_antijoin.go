package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// matching says how a value tells whether a changing input has a matching row. An anti-join, however it
// is spelled, is a condition that is true for want of one.
type matching struct {
	nullIfUnmatched                bool
	trueIfMatched, trueIfUnmatched bool
}

// replacesNull lists the functions that can give a value for a NULL.
var replacesNull = []string{"coalesce", "nvl", "nvl2", "isnull", "decode", "count"}

// matchingOf works out a computed value's matching from that of its operands.
func matchingOf(e *sqlbind.Expr, operands []*valueFacts) matching {
	var m matching
	for _, operand := range operands {
		m.nullIfUnmatched = m.nullIfUnmatched || operand.nullIfUnmatched
		m.trueIfMatched = m.trueIfMatched || operand.trueIfMatched
		m.trueIfUnmatched = m.trueIfUnmatched || operand.trueIfUnmatched
	}
	if m == (matching{}) {
		return m
	}
	eitherWay := matching{trueIfMatched: true, trueIfUnmatched: true}
	switch e.Operator() {
	case sqlast.And, sqlast.Or, sqlast.IsTrue:
		return m
	case sqlast.Not, sqlast.IsFalse:
		return matching{m.nullIfUnmatched, m.trueIfUnmatched, m.trueIfMatched}
	case sqlast.IsNull, sqlast.All:
		return matching{trueIfUnmatched: true}
	case sqlast.IsDistinct:
		return eitherWay
	case sqlast.Exists, sqlast.In, sqlast.Any:
		if slices.ContainsFunc(e.Args, isSubquery) {
			return matching{trueIfMatched: true}
		}
	}
	if slices.ContainsFunc(e.Args, isQuantifier) {
		return m
	}
	call, isCall := e.Syntax.(*sqlast.Call)
	_, isCase := e.Syntax.(*sqlast.Case)
	if isCase || isCall && slices.Contains(replacesNull, call.Name) || m.trueIfMatched || m.trueIfUnmatched {
		return eitherWay
	}
	return m
}

func isSubquery(e *sqlbind.Expr) bool { return e.Subquery != nil }

func isQuantifier(e *sqlbind.Expr) bool {
	return e.Operator() == sqlast.Any || e.Operator() == sqlast.All
}

// matchingOfSubquery is that of a subquery over changing rows: NULL when it has none, unless it counts them.
func matchingOfSubquery(rows *sqlbind.Rows) matching {
	if len(rows.Columns) == 1 {
		if call, ok := rows.Columns[0].Value.Syntax.(*sqlast.Call); ok && call.Name == "count" {
			return matching{trueIfMatched: true, trueIfUnmatched: true}
		}
	}
	return matching{nullIfUnmatched: true}
}
