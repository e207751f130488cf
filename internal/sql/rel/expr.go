package rel

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Column is one column of the rows of a Scan, a Project or a SetOperation.
type Column struct {
	Name string
	Of   Operator
	// Value is set on a Project's column, and Branches on a SetOperation's. Both are nil where it is not known what gives the column.
	Value    *Expr
	Branches []*Column
}

// Expr is a value: a column, a subquery, or some syntax over its operands. With none of those it is one of its operands, and we cannot tell which.
type Expr struct {
	Pos      int32
	Column   *Column
	Subquery *Subquery
	Syntax   sqlast.Expr
	Args     []*Expr
}

// Reference makes the value of a column.
func Reference(column *Column) *Expr { return &Expr{Column: column} }

func references(columns []*Column) []*Expr {
	values := make([]*Expr, len(columns))
	for i, column := range columns {
		values[i] = Reference(column)
	}
	return values
}

// Operator returns the operator that the value applies, or "".
func (e *Expr) Operator() sqlast.Operator {
	if operation, ok := e.Syntax.(*sqlast.Operation); ok {
		return operation.Operator
	}
	return ""
}

// Function returns the name of the function that the value calls, or "". A window has none.
func (e *Expr) Function() string {
	if call, ok := e.Syntax.(*sqlast.Call); ok && call.Over == nil {
		return call.Name
	}
	return ""
}

// Literal returns the constant that the value is, or nil.
func (e *Expr) Literal() *sqlast.Literal {
	literal, _ := e.Syntax.(*sqlast.Literal)
	return literal
}

// Operands returns the values that this one is made from. For a column those lie in the operator beneath.
func (e *Expr) Operands() []*Expr {
	switch {
	case e.Subquery != nil:
		return references(e.Subquery.Columns)
	case e.Column == nil:
		return e.Args
	case e.Column.Value != nil:
		return []*Expr{e.Column.Value}
	}
	return references(e.Column.Branches)
}

// Resolved follows a column that is only passed on, or renamed, to what gives it.
func (e *Expr) Resolved() *Expr {
	for e.Column != nil && e.Column.Value != nil {
		e = e.Column.Value
	}
	return e
}

// Same reports whether two values are the same expression of the same columns.
func Same(a, b *Expr) bool {
	if a == b {
		return true
	}
	if a.Column != nil || b.Column != nil {
		return a.Column == b.Column
	}
	name := label(a.Syntax)
	return name != "" && name == label(b.Syntax) && slices.EqualFunc(a.Args, b.Args, Same)
}

// label tells a piece of syntax from another that has the same operands. It is empty for one that is never compared.
func label(syntax sqlast.Expr) string {
	switch syntax := syntax.(type) {
	case *sqlast.Literal:
		return syntax.Text
	case *sqlast.Operation:
		return string(syntax.Operator)
	case *sqlast.Cast:
		if !syntax.Tries {
			return "::" + syntax.Type + syntax.Width
		}
	case *sqlast.Call:
		if syntax.Behavior() == sqlast.Scalar {
			return syntax.Name + "()"
		}
	}
	return ""
}

// Replace returns the value with each column swapped for another value. It is nil if any of those is.
func (e *Expr) Replace(with func(*Column) *Expr) *Expr {
	if e.Column != nil {
		return with(e.Column)
	}
	replaced := *e
	replaced.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		replaced.Args[i] = arg.Replace(with)
		if replaced.Args[i] == nil {
			return nil
		}
	}
	return &replaced
}

// Columns returns the columns that the value names itself.
func (e *Expr) Columns() (columns []*Column) {
	if e.Column != nil {
		return []*Column{e.Column}
	}
	for _, arg := range e.Args {
		columns = append(columns, arg.Columns()...)
	}
	return columns
}

// Class returns the kind of the value's type, or OtherType if the catalog and the SQL leave it open.
func (e *Expr) Class() source.TypeClass {
	e = e.Resolved()
	if cast, ok := e.Syntax.(*sqlast.Cast); ok {
		return source.Column{Type: cast.Type}.Class()
	}
	if e.Column != nil {
		return e.Column.class()
	}
	switch e.Function() {
	case "date", "last_day":
		return source.Date
	case "date_trunc", "convert_timezone", "dateadd":
		return source.Timestamp
	case "lower", "upper", "trim", "btrim", "ltrim", "rtrim":
		return source.Text
	case "coalesce", "nvl", "nullif", "min", "max", "trunc":
		if len(e.Args) > 0 {
			return e.Args[0].Class()
		}
	}
	return source.OtherType
}

func (c *Column) class() source.TypeClass {
	if scan, ok := c.Of.(*Scan); ok {
		described, _ := source.FindColumn(scan.Table.Columns, c.Name)
		return described.Class()
	}
	if len(c.Branches) > 0 {
		return Reference(c.Branches[0]).Class()
	}
	return source.OtherType
}

// Inspect visits some values, and then those that each visit returns. It visits no value or column twice.
func Inspect(values []*Expr, visit func(*Expr) []*Expr) {
	seenValues, seenColumns := map[*Expr]bool{}, map[*Column]bool{}
	var inspect func(*Expr)
	inspect = func(e *Expr) {
		if seenValues[e] || seenColumns[e.Column] {
			return
		}
		seenValues[e] = true
		if e.Column != nil {
			seenColumns[e.Column] = true
		}
		for _, operand := range visit(e) {
			inspect(operand)
		}
	}
	for _, value := range values {
		inspect(value)
	}
}
