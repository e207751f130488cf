package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// apply passes every limit. A subquery only has to be right for the rows that meet them, which helps if it is
// correlated by an equality, or if it is the list of a plain IN. NOT IN depends on whether any row is NULL.
func (p *pusher) apply(op *rel.Apply, d demand) {
	p.push(op.Input, d)
	known := slices.Concat(d.outer, spread(d.limits, equalitiesIn(op.Input)))
	for _, subquery := range op.Subqueries {
		inner := demand{outer: known, isFiltered: true}
		if subquery.InJoin {
			inner.outer = d.outer
		}
		if subquery.Member != nil {
			listed := equate(subquery.Member, rel.Reference(subquery.Columns[0]))
			inner.limits = p.across(known, listed, isOutside(subquery.Root), isOf(subquery.Root))
		}
		p.push(subquery.Root, inner)
	}
}
