package proof

import (
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// group is the rule for GROUP BY. If no row ever moves from one group to another, a group changes
// only when it gains or updates a row. The filter then sees that as a key of the group, or as its max().
func (p *Prover) group(facts *rowFacts, r *sqlbind.Rows) {
	if r.Grouping == nil {
		return
	}
	at := site{r.Model, r.Grouping.Pos}
	foldsAllRows := len(r.Grouping.Keys) == 0
	if foldsAllRows && len(facts.feeds) > 0 {
		facts.fail(failure{code: "aggregate", site: at})
	}
	for _, key := range r.Grouping.Keys {
		value := p.valueOf(r, key)
		facts.owe(value.debts)
		if value.shifts {
			facts.fail(failure{code: "changing_grain", site: at, detail: "A key of the GROUP BY depends on other rows."})
		} else {
			facts.fix(value, need{code: "changing_grain", site: at})
		}
	}
	for i := range facts.feeds {
		if facts.feeds[i].grouped == nil {
			facts.feeds[i].grouped = &at
		}
	}
}
