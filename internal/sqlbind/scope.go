package sqlbind

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// maxSteps bounds the work of binding one model, in comparisons of names. Stars and joins can make
// that work grow with the square of the text, and it cannot be cancelled.
const maxSteps = 50_000_000

// stepsPerColumn is what making a column counts for.
const stepsPerColumn = 100

// binder binds one model. After an error it goes on with empty results, so that no method has to return it.
type binder struct {
	model *Model
	steps int
	err   *sqlast.Error
}

func (b *binder) fail(pos int32, format string, args ...any) {
	if b.err == nil {
		b.err = sqlast.ErrorAt(b.model.Node.SQL, pos, format, args...)
	}
}

// spend counts some work, and reports whether to go on.
func (b *binder) spend(pos int32, steps int) bool {
	b.steps -= steps
	if b.steps < 0 {
		b.fail(pos, "the query has too many columns and inputs to follow")
	}
	return b.err == nil
}

// scope holds the names that a WITH clause or a SELECT brings in.
type scope struct {
	outer *scope
	ctes  map[string]*Rows

	rows   *Rows
	tables map[string][]*Input
	// columns holds those of the FROM clause, in the order of a star. open lists the inputs that have unknown ones too.
	columns []visible
	open    []*Input
	// elements names the columns that hold an element of an unnested array.
	elements map[string]bool
	// aliases holds the select list so far, which Redshift lets later expressions name.
	aliases map[string]*Column
	windows []*sqlast.Window
	// hasLevel is set under CONNECT BY, which adds that column.
	hasLevel bool
}

// visible is a column that needs no qualifier.
type visible struct {
	name   string
	input  *Input
	column *Column
	// merged is set instead on a column of USING or NATURAL.
	merged *Expr
}

func (v visible) value(pos int32) *Expr {
	if v.merged != nil {
		return v.merged
	}
	return reference(v.input, v.column, pos)
}

func (b *binder) newScope(outer *scope, pos int32) *scope {
	rows := &Rows{Kind: Selected, Model: b.model, Pos: pos}
	return &scope{outer: outer, rows: rows, tables: map[string][]*Input{}, aliases: map[string]*Column{}}
}

func (s *scope) cte(name string) *Rows {
	for ; s != nil; s = s.outer {
		if rows := s.ctes[name]; rows != nil {
			return rows
		}
	}
	return nil
}

// mark is a place in a scope's lists, so that one side of a join can be told from the other.
type mark struct{ inputs, columns, open int }

func (s *scope) mark() mark { return mark{len(s.rows.Inputs), len(s.columns), len(s.open)} }

// knownColumns returns the values of the known columns with a name.
func (b *binder) knownColumns(columns []visible, name string, pos int32) (found []*Expr) {
	if !b.spend(pos, len(columns)) {
		return nil
	}
	for _, column := range columns {
		if column.name == name {
			found = append(found, column.value(pos))
		}
	}
	return found
}

// assumedColumns returns the values that a name would have in each of some inputs.
func (b *binder) assumedColumns(inputs []*Input, name string, pos int32) (found []*Expr) {
	for _, input := range inputs {
		if !b.spend(pos, len(input.Rows.Columns)+stepsPerColumn*(1+input.Rows.reach)) {
			return nil
		}
		if column := input.Rows.Lookup(name); column != nil {
			found = append(found, reference(input, column, pos))
		}
	}
	return found
}

// bare resolves a name without a qualifier: a column comes before an alias, and an inner scope before an outer one.
func (b *binder) bare(s *scope, name string, pos int32) *Expr {
	var candidates []*Expr
	for ; s != nil; s = s.outer {
		if known := b.knownColumns(s.columns, name, pos); known != nil {
			return oneOf(append(candidates, known...))
		}
		if s.hasLevel && name == "level" {
			return &Expr{Pos: pos, Syntax: &sqlast.Literal{Kind: sqlast.Keyword, Text: name}}
		}
		if candidates == nil {
			candidates = b.assumedColumns(s.open, name, pos)
			// A model that looks at its own table means that table's columns, whether or not the catalog has them.
			if len(candidates) == 1 && b.isOwnTable(s.open[0].Rows) {
				return candidates[0]
			}
		}
		if alias := s.aliases[name]; alias != nil {
			return oneOf(append(candidates, reference(nil, alias, pos)))
		}
	}
	if candidates == nil {
		return nil
	}
	return oneOf(candidates)
}

func (b *binder) isOwnTable(rows *Rows) bool {
	own := b.model.Node.Relation
	return rows.Table != nil && own.Name != "" && rows.Table.Relation.Schema == own.Schema && rows.Table.Relation.Name == own.Name
}

// qualifier finds the inputs that the first parts of a name stand for, and how many parts that takes.
func (s *scope) qualifier(parts []string) ([]*Input, int) {
	const most = 3 // database, schema and table
	for ; s != nil; s = s.outer {
		for length := min(len(parts), most); length > 0; length-- {
			name := strings.Join(parts[:length], ".")
			inputs := s.tables[name]
			if inputs != nil {
				return inputs, length
			}
		}
	}
	return nil, 0
}

// hasKnownColumn reports whether a name is that of a column for sure, and not merely possibly.
func (b *binder) hasKnownColumn(s *scope, name string, pos int32) bool {
	for ; s != nil; s = s.outer {
		if b.knownColumns(s.columns, name, pos) != nil || s.aliases[name] != nil {
			return true
		}
	}
	return false
}

// name resolves a column, with any path into its SUPER value.
func (b *binder) name(s *scope, n *sqlast.Name) *Expr {
	var value *Expr
	inputs, length := s.qualifier(n.Parts[:len(n.Parts)-1])
	switch {
	case inputs != nil:
		if found := b.assumedColumns(inputs, n.Parts[length], n.Pos); found != nil {
			value = oneOf(found)
		}
	case len(n.Parts) == 1 || b.hasKnownColumn(s, n.Parts[0], n.Pos):
		value = b.bare(s, n.Parts[0], n.Pos)
	}
	if value == nil {
		b.fail(n.Pos, "no input has the column %s", strings.Join(n.Parts, "."))
		return &Expr{Kind: Guess, Pos: n.Pos}
	}
	for _, field := range n.Parts[length+1:] {
		step := &Expr{Pos: n.Pos, Syntax: &sqlast.Literal{Kind: sqlast.Keyword, Text: field}}
		value = apply(sqlast.Field, value, step)
	}
	return value
}

// apply makes an operation that the text only implies.
func apply(operator sqlast.Operator, args ...*Expr) *Expr {
	return &Expr{Pos: args[0].Pos, Syntax: &sqlast.Operation{Operator: operator}, Args: args}
}
