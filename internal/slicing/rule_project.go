package slicing

import "github.com/matadvisor/matadvisor/internal/sql/rel"

// project puts what a column is computed from in its place, as long as that is a plain value.
func (p *pusher) project(op *rel.Project, d demand) {
	var limits []limit
	why := Obstacle{Cause: Computed}
	for _, l := range where(d.limits, isOf(op)) {
		value := l.value.Replace(func(c *rel.Column) *rel.Expr {
			if !isPlain(c.Value) {
				why.Pos, why.Name = c.Value.Pos, c.Name
				return nil
			}
			return c.Value
		})
		if isPlain(value) && len(value.Columns()) > 0 {
			limits = append(limits, l.on(value))
		}
	}
	d = p.pass(d, limits, why)
	d.equal = nil
	p.push(op.Input, d)
}
