package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// aggregate passes a limit that keeps or drops each group whole.
func (p *pusher) aggregate(op *rel.Aggregate, d demand) {
	p.plan.effort += len(op.Keys)
	d = p.pass(d, wholeGroups(d.limits, op.Keys, op.Input), Obstacle{Cause: Aggregate, Pos: op.Pos})
	d.equal = nil
	p.push(op.Input, d)
}

// window passes a limit that keeps or drops each partition of every window whole.
func (p *pusher) window(op *rel.Window, d demand) {
	for _, partition := range op.Partitions {
		p.plan.effort += len(partition.Keys)
		d = p.pass(d, wholeGroups(d.limits, partition.Keys, op.Input), Obstacle{Cause: Window, Pos: partition.Pos})
	}
	d.equal = nil
	p.push(op.Input, d)
}

// distinct is an aggregate by all of its columns.
func (p *pusher) distinct(op *rel.Distinct, d demand) {
	d.limits, d.equal = where(d.limits, followsFromColumns), nil
	p.push(op.Input, d)
}

func followsFromColumns(value *rel.Expr) bool {
	return follows(value, func(e *rel.Expr) bool { return e.Column != nil })
}

// wholeGroups returns the limits whose value is the same for all the rows of a group.
func wholeGroups(limits []limit, keys []*rel.Expr, rows rel.Operator) []limit {
	if len(limits) == 0 {
		return nil
	}
	var constant []limit
	for _, key := range keys {
		if isPlain(key) {
			constant = append(constant, limit{value: key})
		}
	}
	constant = spread(constant, equalitiesIn(rows))
	isKey := func(e *rel.Expr) bool {
		return slices.ContainsFunc(constant, func(key limit) bool { return rel.Same(key.value, e) })
	}
	return where(limits, func(value *rel.Expr) bool { return follows(value, isKey) })
}
