package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// join passes a limit to a side whose rows are kept or dropped by themselves, and on to the other along an equality.
func (p *pusher) join(op *rel.Join, d demand) {
	d.isFiltered = true
	on := equalitiesOf(op.On)
	merged := mergedLimits(op, on, d.limits)
	switch op.Kind {
	case sqlast.InnerJoin:
		d.limits = slices.Concat(d.limits, merged)
		p.innerJoin(op, p.knowing(d, op, on))
	case sqlast.LeftJoin:
		p.outerJoin(op, op.Left, op.Right, on, merged, d)
	case sqlast.RightJoin:
		p.outerJoin(op, op.Right, op.Left, on, merged, d)
	case sqlast.FullJoin:
		d = p.pass(d, merged, Obstacle{Cause: OptionalSide, Pos: op.Pos})
		d.equal = nil
		p.push(op.Left, d.within(op.Left))
		p.push(op.Right, d.within(op.Right))
	}
}

func (d demand) within(side rel.Operator) demand {
	d.limits = where(d.limits, isOf(side))
	return d
}

// innerJoin starts at the side that more is known of, so that the other can be looked up from it.
func (p *pusher) innerJoin(op *rel.Join, d demand) {
	first, second := op.Left, op.Right
	if p.strength(d.within(second)) > p.strength(d.within(first)) {
		first, second = second, first
	}
	p.push(first, d.within(first))
	rest := d.within(second)
	rest.limits = append(rest.limits, p.across(nil, d.equal, isOf(first), isOf(second))...)
	p.push(second, rest)
}

func (p *pusher) strength(d demand) int {
	switch {
	case p.keyAmong(d.limits) != nil:
		return 2
	case slices.ContainsFunc(d.limits, func(l limit) bool { return !l.isOfKey() }):
		return 1
	}
	return 0
}

// outerJoin drops any limit on the optional side. Which rows get NULLs there depends on all of that side.
func (p *pusher) outerJoin(op *rel.Join, kept, optional rel.Operator, on []equality, merged []limit, d demand) {
	limits := spread(where(slices.Concat(d.limits, merged), isOf(kept)), equalitiesIn(kept))
	d = p.pass(d, limits, Obstacle{Cause: OptionalSide, Pos: op.Pos})
	p.push(kept, d)
	d.limits, d.equal = p.across(d.limits, on, isOf(kept), isOf(optional)), nil
	p.push(optional, d)
}

// mergedLimits takes a limit on coalesce(l, r) to both sides of a join on l = r. That is l in each row that has
// a left side, and r in each that has a right one.
func mergedLimits(op *rel.Join, on []equality, limits []limit) (merged []limit) {
	for _, l := range limits {
		isOfOneSide := func(arg *rel.Expr) bool { return isOf(op.Left)(arg) || isOf(op.Right)(arg) }
		if l.value.Column != nil || !mergesColumns(l.value) || !all(l.value.Args, isOfOneSide) {
			continue
		}
		left, right := partOf(l.value, op.Left), partOf(l.value, op.Right)
		isJoinedOn := slices.ContainsFunc(on, func(e equality) bool { return decides(e.from, left) && decides(e.to, right) })
		if isJoinedOn {
			merged = append(merged, l.on(left), l.on(right))
		}
	}
	return merged
}

// mergesColumns reports whether a value is a column, or a coalesce() of such values.
func mergesColumns(value *rel.Expr) bool {
	return value.Column != nil || isCoalesce(value) && all(value.Args, mergesColumns)
}

func isCoalesce(value *rel.Expr) bool {
	return value.Function() == "coalesce" || value.Function() == "nvl"
}

// partOf returns a coalesce() of just the columns that one side gives, or nil.
func partOf(merge *rel.Expr, side rel.Operator) *rel.Expr {
	part := *merge
	part.Args = slices.DeleteFunc(slices.Clone(merge.Args), isOutside(side))
	switch len(part.Args) {
	case 0:
		return nil
	case 1:
		return part.Args[0]
	}
	return &part
}

// decides reports whether a value that is not NULL is also that of a part, which may be nil.
func decides(value, part *rel.Expr) bool {
	return part != nil && (rel.Same(value, part) || len(part.Args) > 0 && rel.Same(value, part.Args[0]))
}
