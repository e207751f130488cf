package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// output derives one column of the claim's model.
func (a *argument) output(name string) *valueFacts {
	column := a.result.Lookup(strings.ToLower(name))
	if column == nil {
		return &valueFacts{shifts: true} // the table has a column that the SQL no longer gives
	}
	return a.prover.columnOf(column)
}

func (p *Prover) columnOf(c *sqlbind.Column) *valueFacts {
	if known := p.values[c]; known != nil {
		return known
	}
	p.rowsOf(c.Of)
	var value *valueFacts
	if c.Value == nil {
		value = p.namedColumn(c)
	} else {
		value = p.computedColumn(c)
	}
	p.values[c] = value
	return value
}

func (p *Prover) computedColumn(c *sqlbind.Column) *valueFacts {
	value := p.valueOf(c.Of, c.Value)
	if k := p.rankings[c.Of]; k != nil && k.input == nil && len(p.rowsOf(c.Of).feeds) > 0 {
		value = p.ranked(k, value, c.Value, c.Of)
	}
	isPassedOn := c.Value.Kind == sqlbind.Reference || c.Value.Kind == sqlbind.Branches
	if !isPassedOn && slices.Contains(p.codeOf(c.Of.Model).runColumns, c.Name) {
		value = asRunValue(value, c)
	}
	return value
}

// valueOf derives an expression of some rows, whose inputs have been derived.
func (p *Prover) valueOf(r *sqlbind.Rows, e *sqlbind.Expr) *valueFacts {
	switch {
	case e.Kind == sqlbind.Reference:
		return p.reference(r, e)
	case e.Subquery != nil:
		return p.subquery(r, e)
	}
	value := &valueFacts{constant: e.Kind == sqlbind.Computed}
	operands := p.operandsOf(r, e)
	for _, operand := range operands {
		value.include(operand)
		value.constant = value.constant && operand.constant
	}
	value.matching = matchingOf(e, operands)
	value.isRunValue = convertsRunValue(e, operands)
	switch e.Kind {
	case sqlbind.Guess:
		value.shifts = value.shifts || len(operands) == 0
	case sqlbind.Branches:
		p.branches(value, r, operands)
	default:
		p.compute(value, r, e, operands)
	}
	return value
}

func (p *Prover) operandsOf(r *sqlbind.Rows, e *sqlbind.Expr) []*valueFacts {
	operands := make([]*valueFacts, len(e.Args))
	for i, arg := range e.Args {
		operands[i] = p.valueOf(r, arg)
	}
	return operands
}

func (p *Prover) reference(r *sqlbind.Rows, e *sqlbind.Expr) *valueFacts {
	inner := p.columnOf(e.Column)
	if e.Input == nil && e.Column.Of == r {
		return inner
	}
	value := *inner
	value.stamps, value.labels = nil, nil
	if e.Input == nil {
		return &value
	}
	// The stamps of an outer query's row say nothing of the rows of a subquery.
	if e.Input.Of == r {
		for _, s := range inner.stamps {
			s.feed += p.offsets[e.Input]
			if s.feed < maxFacts {
				value.stamps = append(value.stamps, s)
			}
		}
		for _, l := range inner.labels {
			value.labels = append(value.labels, label{l.feed + p.offsets[e.Input], l.literal})
		}
	}
	if k := p.rankings[e.Input.Of]; k != nil && k.input == e.Input && len(p.rowsOf(e.Input.Rows).feeds) > 0 {
		value = *p.ranked(k, &value, e, e.Input.Of)
	}
	p.pad(&value, e.Input.Of, e.Input)
	return &value
}

// subquery is the rule for a query that stands as a value. One over tables that are never written is a function of the outer row.
func (p *Prover) subquery(r *sqlbind.Rows, e *sqlbind.Expr) *valueFacts {
	inner := p.rowsOf(e.Subquery)
	value := &valueFacts{debts: inner.debts, nullable: true}
	for _, column := range p.allColumns(e.Subquery) {
		value.include(column)
	}
	if len(inner.feeds) > 0 {
		value.shifts = true
		value.matching = matchingOfSubquery(e.Subquery)
		value.fail(failure{code: "join", site: site{r.Model, e.Pos}, detail: fmt.Sprintf("The subquery reads %s.", inner.feeds[0].table)})
	}
	return value
}

func (p *Prover) compute(value *valueFacts, r *sqlbind.Rows, e *sqlbind.Expr, operands []*valueFacts) {
	at := site{r.Model, e.Pos}
	switch syntax := e.Syntax.(type) {
	case *sqlast.Call:
		p.call(value, r, e, syntax, operands)
	case *sqlast.Literal:
		if syntax.Kind == sqlast.String || syntax.Kind == sqlast.Number || syntax.Kind == sqlast.Boolean {
			value.literal = syntax.Text
		}
	case *sqlast.Case:
		return // a word such as 'today' is a label here
	case *sqlast.Cast:
		if syntax.IsTime() && readsClock(e.Args[0]) {
			value.constant, value.isRunValue = false, true
			value.fail(failure{code: "clock", site: at})
			return
		}
	}
	for _, arg := range e.Args {
		if readsClock(arg) {
			value.fail(failure{code: "no_rule", site: at, detail: "It has a string such as 'today', which Redshift may read as the clock."})
		}
	}
	carryStamps(value, e, operands)
}

func readsClock(e *sqlbind.Expr) bool {
	literal, ok := e.Syntax.(*sqlast.Literal)
	return ok && literal.ReadsClock()
}

var volatileCodes = map[sqlast.Behavior]source.Code{sqlast.Clock: "clock", sqlast.Random: "random", sqlast.Session: "current_user"}

func (p *Prover) call(value *valueFacts, r *sqlbind.Rows, e *sqlbind.Expr, call *sqlast.Call, operands []*valueFacts) {
	at, behavior := site{r.Model, e.Pos}, call.Behavior()
	value.constant = value.constant && behavior == sqlast.Scalar
	switch {
	case call.Over != nil:
		p.window(value, r, e, operands)
	case behavior.Volatile():
		value.isRunValue = behavior == sqlast.Clock && len(e.Args) == 0
		value.fail(failure{code: volatileCodes[behavior], site: at})
	case behavior == sqlast.Unknown:
		value.fail(failure{code: "unknown_function", site: at, detail: fmt.Sprintf("It calls %s.", call.Name)})
	case behavior == sqlast.Aggregate:
		value.shifts = value.shifts || len(p.rowsOf(r).feeds) > 0
	}
	if call.Arbitrary() {
		value.fail(failure{code: "no_rule", site: at, detail: fmt.Sprintf("The result of %s can depend on the order of the rows.", call.Name)})
	}
}
