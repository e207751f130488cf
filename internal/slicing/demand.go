package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// demand says which rows of an operator matter to some slices.
type demand struct {
	// limits and equal hold for each of those rows.
	limits []limit
	equal  []equality
	// outer holds the limits on the rows that a subquery is run for.
	outer []limit
	// isFiltered says that the model's own SQL may never compute a value for some rows.
	isFiltered bool
}

// limit says that a value is one of a set: that of a part of the key or, if it has links, that of their values.
type limit struct {
	value *rel.Expr
	part  int
	links []Link
}

func (l limit) isOfKey() bool { return l.links == nil }

func (l limit) on(value *rel.Expr) limit {
	l.value = value
	return l
}

func hasPart(limits []limit, part int) bool {
	return slices.ContainsFunc(limits, func(l limit) bool { return l.isOfKey() && l.part == part })
}

func where(limits []limit, holds func(*rel.Expr) bool) []limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l limit) bool { return !holds(l.value) })
}

// equality says that two plain values are equal, and so not NULL. Each is listed in both directions.
type equality struct{ from, to *rel.Expr }

func equalitiesOf(conditions []*rel.Expr) (all []equality) {
	for _, condition := range conditions {
		if condition.Operator() != sqlast.Equal || len(condition.Args) != 2 {
			continue
		}
		all = append(all, equate(condition.Args[0], condition.Args[1])...)
	}
	return all
}

func equate(a, b *rel.Expr) []equality {
	if !isPlain(a) || !isPlain(b) || !hashAlike(a.Class(), b.Class()) {
		return nil
	}
	return []equality{{a, b}, {b, a}}
}

// hashAlike reports whether equal values of two types can be given the same hash. A run checks that again, by the types that it finds.
func hashAlike(a, b source.TypeClass) bool {
	switch {
	case !canBeKey(a) || !canBeKey(b):
		return false
	case a == source.OtherType || b == source.OtherType:
		return true
	}
	return a.IsTime() == b.IsTime()
}

func canBeKey(class source.TypeClass) bool {
	return class != source.Float && class != source.Boolean && class != source.Opaque
}

// equalitiesIn returns those that hold for every row of an operator, by the conditions of its own SELECT.
func equalitiesIn(op rel.Operator) []equality {
	switch op := op.(type) {
	case *rel.Filter:
		return append(equalitiesOf(op.Conditions), equalitiesIn(op.Input)...)
	case *rel.Apply:
		return equalitiesIn(op.Input)
	case *rel.Join:
		switch op.Kind {
		case sqlast.InnerJoin:
			return slices.Concat(equalitiesOf(op.On), equalitiesIn(op.Left), equalitiesIn(op.Right))
		case sqlast.LeftJoin:
			return equalitiesIn(op.Left)
		case sqlast.RightJoin:
			return equalitiesIn(op.Right)
		case sqlast.FullJoin:
		}
	}
	return nil
}

// maxLimits bounds the limits of one demand. Leaving one out only makes a run read more.
const maxLimits = 200

// spread returns some limits, and the same on each value that is equal to theirs.
func spread(limits []limit, equal []equality) []limit {
	limits = slices.Clone(limits)
	for i := 0; i < len(limits) && len(limits) < maxLimits; i++ {
		for _, e := range equal {
			next := limits[i].on(e.to)
			if rel.Same(limits[i].value, e.from) && !slices.ContainsFunc(limits, next.repeats) {
				limits = append(limits, next)
			}
		}
	}
	return limits
}

func (l limit) repeats(other limit) bool {
	return l.part == other.part && slices.Equal(l.links, other.links) && rel.Same(l.value, other.value)
}

// isOf makes a test of whether a value is computed from an operator's rows alone.
func isOf(op rel.Operator) func(*rel.Expr) bool {
	return func(value *rel.Expr) bool {
		columns := value.Columns()
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *rel.Column) bool { return !rel.Gives(op, c) })
	}
}

// isOutside makes a test of whether a value is computed from other rows than an operator's.
func isOutside(op rel.Operator) func(*rel.Expr) bool {
	return func(value *rel.Expr) bool {
		columns := value.Columns()
		return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *rel.Column) bool { return rel.Gives(op, c) })
	}
}
