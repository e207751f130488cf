package slicing

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// scan is Keyed if every part of the key has reached it, LookedUp if a link has, and else Whole.
func (p *pusher) scan(op *rel.Scan, d demand) {
	// A run computes these values for every row of the input.
	limits := where(d.limits, func(value *rel.Expr) bool {
		failsOnDroppedRows := d.isFiltered && mayFail(value)
		return isOf(op)(value) && !failsOnDroppedRows
	})
	if key := p.keyAmong(limits); key != nil {
		p.add(&Use{Scan: op, Role: Keyed, Key: key})
		return
	}
	lookups := slices.DeleteFunc(limits, limit.isOfKey)
	if len(lookups) == 0 {
		p.add(&Use{Scan: op, Role: Whole})
		return
	}
	best := slices.MinFunc(lookups, func(a, b limit) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(len(a.links), len(b.links)))
	})
	for _, link := range best.links {
		p.add(&Use{Scan: op, Role: LookedUp, Match: best.value, From: link})
	}
}

func (l limit) rank() spreadRank { return rankOf(l.value.Columns()[0].Name, l.value) }

func (p *pusher) keyAmong(limits []limit) (key []*rel.Expr) {
	for part := range p.parts {
		at := slices.IndexFunc(limits, func(l limit) bool { return l.isOfKey() && l.part == part })
		if at < 0 {
			return nil
		}
		key = append(key, limits[at].value)
	}
	return key
}

func (p *pusher) add(use *Use) {
	p.plan.Uses = append(p.plan.Uses, use)
	p.uses[use.Scan] = append(p.uses[use.Scan], use)
}
