package proof

import (
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// filter is the rule for conditions: a row that passes one must always pass it.
func (p *Prover) filter(facts *rowFacts, r *sqlbind.Rows) {
	for _, condition := range r.Conditions {
		if p.inUseOf(r.Model).has(r.Model, condition) {
			continue
		}
		if k := p.rankings[r]; k != nil && k.condition == condition && len(p.rowsOf(k.rows).feeds) > 0 {
			p.latest(facts, k)
			continue
		}
		at := site{r.Model, condition.Pos}
		value := p.valueOf(r, condition)
		if value.trueIfUnmatched {
			facts.fail(failure{code: "anti_join", site: at})
			continue
		}
		facts.owe(asCondition(value.debts))
		isExplained := value.has("join")
		switch {
		case !value.shifts:
			facts.fix(value, need{code: "mutable_filter", site: at, mayRise: p.isLowerBound(r, condition)})
		case !isExplained:
			facts.fail(failure{code: "mutable_filter", site: at, detail: "The condition depends on other rows."})
		}
	}
}

// fix requires that none of the stored columns behind a value ever changes.
func (d *debts) fix(value *valueFacts, n need) {
	for _, column := range value.reads {
		n.column, n.within = column, value.versions.of(column)
		d.need(n)
	}
}

// isLowerBound reports whether a condition is "time >= constant", which a time that only rises keeps meeting.
func (p *Prover) isLowerBound(r *sqlbind.Rows, condition *sqlbind.Expr) bool {
	if operator := condition.Operator(); operator != sqlast.Greater && operator != sqlast.AtLeast {
		return false
	}
	left := p.valueOf(r, condition.Args[0])
	isOneTime := len(left.stamps) == 1 && len(left.reads) == 1
	return isOneTime && p.valueOf(r, condition.Args[1]).constant
}

// asCondition renames the failure of a clock, which in a condition makes rows age out.
func asCondition(d debts) debts {
	failures := d.failures
	d.failures = nil
	for _, f := range failures {
		if f.code == "clock" {
			f.code = "rolling_window"
		}
		d.fail(f)
	}
	return d
}
