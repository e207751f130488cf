package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// filter judges each row alone, so every limit passes. Its equalities give more.
func (p *pusher) filter(op *rel.Filter, d demand) {
	d = p.knowing(d, op.Input, equalitiesOf(op.Conditions))
	for _, l := range d.limits {
		if l.isOfKey() {
			p.plan.Reached[op] = append(p.plan.Reached[op], l.value)
		}
	}
	p.push(op.Input, d)
}

// knowing adds some equalities that all the rows which matter meet. One with the row of an enclosing query brings that row's limits in.
func (p *pusher) knowing(d demand, rows rel.Operator, equal []equality) demand {
	d.isFiltered = true
	d.limits = slices.Concat(d.limits, p.across(d.outer, equal, isOutside(rows), isOf(rows)))
	d.equal = slices.Concat(d.equal, equal)
	d.limits = spread(d.limits, slices.Concat(d.equal, equalitiesIn(rows)))
	return d
}

// across gives the far side of each equality what is known of its near side: its limits, and the inputs that it comes from.
func (p *pusher) across(known []limit, equal []equality, isNear, isFar func(*rel.Expr) bool) (limits []limit) {
	for _, e := range equal {
		if !isNear(e.from) || !isFar(e.to) {
			continue
		}
		for _, l := range known {
			if rel.Same(l.value, e.from) {
				limits = append(limits, l.on(e.to))
			}
		}
		if links := p.trace(e.from); len(links) > 0 {
			limits = append(limits, limit{value: e.to, links: links})
		}
	}
	return limits
}
