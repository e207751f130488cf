package sqlast

import (
	"iter"
	"strings"
)

// ephemeralPrefix starts the name of the CTE in which dbt inlines an ephemeral model.
const ephemeralPrefix = "__dbt__cte__"

// Ephemeral returns the name of the ephemeral model that a CTE's name stands for.
func Ephemeral(cte string) (model string, ok bool) { return strings.CutPrefix(cte, ephemeralPrefix) }

// Own yields the nodes of one type in a model's own SQL, without the ephemerals that dbt has inlined
// in it. A nil query has none.
func Own[T Node](q *Query) iter.Seq[T] {
	if q == nil {
		return func(func(T) bool) {}
	}
	return find[T](q, func(n Node) bool {
		cte, ok := n.(*CTE)
		return ok && strings.HasPrefix(cte.Name, ephemeralPrefix)
	})
}

// Within yields the nodes of one type in a clause or a SELECT, without the queries that are nested in it.
func Within[T Node](root Node) iter.Seq[T] {
	return find[T](root, func(n Node) bool {
		_, nested := n.(*Query)
		return nested
	})
}

func find[T Node](root Node, skip func(Node) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		wanted := true
		Inspect(root, func(n Node) bool {
			if !wanted || skip(n) {
				return false
			}
			if found, ok := n.(T); ok {
				wanted = yield(found)
			}
			return wanted
		})
	}
}

// Outputs returns the SELECTs whose rows are the query's result: one, or several under a set operation.
func (q *Query) Outputs() []*Select {
	if q == nil {
		return nil
	}
	return appendOutputs(nil, q)
}

func appendOutputs(outputs []*Select, body Body) []*Select {
	switch body := body.(type) {
	case *Select:
		return append(outputs, body)
	case *Query:
		return appendOutputs(outputs, body.Body)
	case *SetOperation:
		for _, operand := range body.Operands {
			outputs = appendOutputs(outputs, operand)
		}
	}
	return outputs
}

// Folds reports whether the SELECT has a GROUP BY or an aggregate, and where.
func (s *Select) Folds() (at Span, ok bool) {
	if s.GroupBy != nil {
		return s.GroupBy.Span, true
	}
	for call := range Within[*Call](s) {
		if call.Folds() {
			return call.Span, true
		}
	}
	return s.Span, s.Having != nil
}
