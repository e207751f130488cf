package sqlbind

import (
	"slices"
	"strconv"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

func (b *binder) query(q *sqlast.Query, outer *scope) *Rows {
	if len(q.With) > 0 {
		outer = &scope{outer: outer, ctes: map[string]*Rows{}}
		for _, cte := range q.With {
			b.define(outer, cte, q.Recursive)
		}
	}
	rows := b.body(q.Body, outer)
	if q.Limit != nil {
		rows.use(Limit, q.Limit.Pos)
		rows.Unbound = append(rows.Unbound, q.Limit.Counts...)
	}
	for _, ordering := range q.OrderBy {
		rows.Unbound = append(rows.Unbound, ordering.Expr)
	}
	return rows
}

// define adds a CTE to the scope of its WITH clause.
func (b *binder) define(s *scope, cte *sqlast.CTE, recursive bool) {
	if b.model.inlinedAs(cte.Name) != nil {
		return // the ephemeral is bound once, as a model of its own
	}
	if recursive {
		earlier := &Rows{Kind: Selected, Model: b.model, Pos: cte.Pos, Open: cte.Columns == nil}
		earlier.use(Recursion, cte.Pos)
		for _, name := range cte.Columns {
			earlier.add(name, &Expr{Kind: Guess, Pos: cte.Pos})
		}
		s.ctes[cte.Name] = earlier
	}
	s.ctes[cte.Name] = b.rename(b.query(cte.Query, s), cte.Columns, cte.Pos)
}

// rename gives new names to the first columns of some rows.
func (b *binder) rename(rows *Rows, names []string, pos int32) *Rows {
	if names == nil {
		return rows
	}
	renamed := &Rows{Kind: Selected, Model: b.model, Pos: pos}
	input := renamed.read(rows, pos)
	renamed.Starred = []*Input{input}
	if rows.Open {
		b.fail(pos, "columns are renamed by position, and the catalog does not list them")
		return rows
	}
	if len(names) > len(rows.Columns) {
		b.fail(pos, "%s given for %s", plural.Phrase(len(names), "name is", "names are"), plural.Count(len(rows.Columns), "column"))
	}
	for i, column := range rows.Columns {
		name := column.Name
		if i < len(names) {
			name = names[i]
		}
		renamed.add(name, reference(input, column, pos))
	}
	return renamed
}

func (b *binder) body(body sqlast.Body, outer *scope) *Rows {
	switch body := body.(type) {
	case *sqlast.Select:
		return b.selectRows(body, outer)
	case *sqlast.SetOperation:
		return b.setOperation(body, outer)
	case *sqlast.Values:
		return b.values(body, outer)
	}
	return b.query(body.(*sqlast.Query), outer)
}

func (b *binder) setOperation(set *sqlast.SetOperation, outer *scope) *Rows {
	rows := &Rows{Kind: Difference, Model: b.model, Pos: set.Keyword.Pos, Distinct: !set.All}
	if set.Operator == sqlast.Union {
		rows.Kind = Union
	}
	for _, operand := range set.Operands {
		rows.read(b.body(operand, outer), operand.Place().Pos)
	}
	if slices.ContainsFunc(rows.Inputs, func(input *Input) bool { return input.Rows.Open }) {
		for _, input := range rows.Inputs {
			rows.pass(input)
		}
		return rows
	}
	first := rows.Inputs[0].Rows.Columns
	for _, input := range rows.Inputs {
		if len(input.Rows.Columns) != len(first) {
			b.fail(input.Pos, "one side of a set operation has %s, and another %d", plural.Count(len(first), "column"), len(input.Rows.Columns))
			return rows
		}
	}
	for i, column := range first {
		value := &Expr{Kind: Branches, Pos: rows.Pos}
		for _, input := range rows.Inputs {
			value.Args = append(value.Args, reference(input, input.Rows.Columns[i], input.Pos))
		}
		rows.add(column.Name, value)
	}
	return rows
}

func (b *binder) values(values *sqlast.Values, outer *scope) *Rows {
	s := b.newScope(outer, values.Pos)
	for i := range values.Rows[0] {
		value := &Expr{Pos: values.Pos, Syntax: &sqlast.Operation{Operator: sqlast.Array}}
		s.rows.add("column"+strconv.Itoa(i+1), value)
	}
	for _, row := range values.Rows {
		if len(row) != len(s.rows.Columns) {
			b.fail(row[0].Place().Pos, "the rows of VALUES differ in length")
			break
		}
		for i, column := range s.rows.Columns {
			column.Value.Args = append(column.Value.Args, b.expr(s, row[i]))
		}
	}
	return s.rows
}
