package slicing

import "github.com/matadvisor/matadvisor/internal/sql/rel"

// setOperation passes each limit to every branch. Rows that are compared with each other are equal, and so lie in one slice.
func (p *pusher) setOperation(op *rel.SetOperation, d demand) {
	limits := where(d.limits, isOf(op))
	if op.Compared != nil {
		limits = where(limits, followsFromColumns)
	}
	inEach := make([][]limit, len(op.Branches))
	for _, l := range limits {
		for i, value := range inBranches(op, l.value) {
			if value != nil {
				inEach[i] = append(inEach[i], l.on(value))
			}
		}
	}
	for i, branch := range op.Branches {
		d.limits, d.equal = inEach[i], nil
		p.push(branch, d)
	}
}

// inBranches writes a value in the columns of each branch. It is nil for a branch whose columns are not known.
func inBranches(op *rel.SetOperation, value *rel.Expr) []*rel.Expr {
	values := make([]*rel.Expr, len(op.Branches))
	for i := range values {
		values[i] = value.Replace(func(c *rel.Column) *rel.Expr {
			if c.Branches == nil {
				return nil
			}
			return rel.Reference(c.Branches[i])
		})
	}
	return values
}
