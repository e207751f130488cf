package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// join is the rule for joins. A joined row is new or changed only if one of its parts is, so the filter
// must track every feed, which the cursor's premise checks. An inner join's condition is a filter like
// any other. An outer join keeps its rows, but a changing row on its far side must keep its match.
func (p *Prover) join(facts *rowFacts, r *sqlbind.Rows) {
	if facts.overflows() {
		return // the proof has failed already
	}
	seen := map[*stored]*sqlbind.Input{}
	for _, input := range r.Inputs {
		inner := p.rowsOf(input.Rows)
		for _, f := range inner.feeds {
			if first := seen[f.table]; first != nil && first != input {
				facts.fail(failure{code: "self_join", site: site{r.Model, input.Pos}})
			}
			seen[f.table] = input
		}
		for _, outer := range input.Outer {
			at := site{r.Model, outer.Pos}
			on := p.matchOf(r, outer)
			facts.owe(asCondition(on.debts))
			switch {
			case len(inner.feeds) == 0:
			case !outer.Simple || on.shifts:
				facts.fail(failure{code: "join", site: at, detail: "A row can lose its match in this outer join."})
			default:
				facts.fix(on.readsOf(inner), need{code: "join", site: at})
			}
		}
	}
}

// readsOf keeps the columns that a value reads of the feeds of some rows.
func (v *valueFacts) readsOf(r *rowFacts) *valueFacts {
	part := *v
	part.reads = slices.DeleteFunc(slices.Clone(v.reads), func(c storedColumn) bool {
		return !slices.ContainsFunc(r.feeds, func(f feed) bool { return f.table == c.table })
	})
	return &part
}

// matchOf derives the condition of an outer join. Within it, the far side is not yet filled with NULLs.
func (p *Prover) matchOf(r *sqlbind.Rows, outer *sqlbind.OuterJoin) *valueFacts {
	if on, asked := p.padding[outer]; asked {
		return on
	}
	p.padding[outer] = nil
	on := &valueFacts{}
	for _, condition := range outer.On {
		on.include(p.valueOf(r, condition))
	}
	p.padding[outer] = on
	return on
}

// pad adds what the outer joins of an input do to one of its columns.
func (p *Prover) pad(value *valueFacts, r *sqlbind.Rows, input *sqlbind.Input) {
	for _, outer := range input.Outer {
		on := p.matchOf(r, outer)
		if on == nil {
			continue
		}
		value.include(on)
		value.nullable = true
		value.constant, value.literal, value.isRunValue = false, "", false
		canGainMatch := len(p.rowsOf(input.Rows).feeds) > 0 || !outer.Simple && len(p.rowsOf(r).feeds) > 0
		if canGainMatch {
			value.shifts = true
			value.nullIfUnmatched = true
		}
	}
}
