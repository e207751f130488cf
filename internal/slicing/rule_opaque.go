package slicing

import "github.com/matadvisor/matadvisor/internal/sql/rel"

// opaque passes no limit.
func (p *pusher) opaque(op *rel.Opaque, d demand) {
	d = p.pass(d, nil, Obstacle{Cause: NoRule, Pos: op.Pos, Name: string(op.Construct)})
	d.equal = nil
	p.push(op.Input, d)
}
