package sqlast

// Expr is a value.
type Expr interface {
	Node
	isExpr()
}

// Name is a dotted name: a column, perhaps qualified, and perhaps followed by a path into a SUPER value.
type Name struct {
	Span
	Parts []string
	// Optional marks Oracle's (+), which makes the column's table the far side of an outer join.
	Optional bool
}

// Last returns the name's last part.
func (n *Name) Last() string { return n.Parts[len(n.Parts)-1] }

// Star is * or qualifier.*.
type Star struct {
	Span
	Qualifier []string
}

// LiteralKind is the class of a literal.
type LiteralKind uint8

// The kinds of literal. A Keyword is a date part, such as the day in dateadd(day, 1, x).
const (
	Null LiteralKind = iota
	Boolean
	Number
	String
	Keyword
)

// Literal is a constant. The Text of a string has its quotes.
type Literal struct {
	Span
	Kind LiteralKind
	Text string
}

// Call calls a function, in any of its spellings. Values such as current_date are calls with no arguments.
type Call struct {
	Span
	// Name holds any schema too, but for pg_catalog.
	Name     string
	Args     []Expr
	Distinct bool
	// OrderBy is that of WITHIN GROUP, or that among the arguments.
	OrderBy []Ordering
	Filter  Expr
	Over    *Window
}

// Window is an OVER clause, or an entry of a WINDOW clause.
type Window struct {
	Span
	// Name is set in a WINDOW clause, and Base where the window builds on such an entry.
	Name, Base  string
	PartitionBy []Expr
	OrderBy     []Ordering
	// Bounds holds the offsets of the frame.
	Bounds []Expr
}

// Operator is a symbol, such as + or ||, or one of the constants.
type Operator string

// The operators that are words, or that advice looks for. A negated form, such as NOT IN, is read as
// Not over the plain one, and != as <>.
const (
	And        Operator = "and"
	Or         Operator = "or"
	Not        Operator = "not"
	Equal      Operator = "="
	NotEqual   Operator = "<>"
	Greater    Operator = ">"
	AtLeast    Operator = ">="
	Concat     Operator = "||"
	IsNull     Operator = "is null"
	IsTrue     Operator = "is true"
	IsFalse    Operator = "is false"
	IsDistinct Operator = "is distinct from"
	Between    Operator = "between"
	In         Operator = "in"
	Exists     Operator = "exists"
	Any        Operator = "any"
	All        Operator = "all"
	AtTimeZone Operator = "at time zone"
	Prior      Operator = "prior"
	Row        Operator = "row"
	Array      Operator = "array"
	// Field and Index go into a SUPER value. The second operand of Field is a Keyword.
	Field Operator = "."
	Index Operator = "[]"
)

// Operation applies an operator. And and Or take any number of operands.
type Operation struct {
	Span
	Operator Operator
	Operands []Expr
}

// Case is either form of CASE. Subject and Else may be nil.
type Case struct {
	Span
	Subject Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a CASE.
type When struct{ Condition, Result Expr }

// Cast is CAST, CONVERT, :: or a typed literal. Type is the type's words, and Width what follows them, such as (10,2).
type Cast struct {
	Span
	Operand     Expr
	Type, Width string
	// Tries marks TRY_CAST, which gives NULL where CAST fails.
	Tries bool
}

// Subquery is a query that stands as a value.
type Subquery struct {
	Span
	Query *Query
}

func (*Name) isExpr()      {}
func (*Star) isExpr()      {}
func (*Literal) isExpr()   {}
func (*Call) isExpr()      {}
func (*Operation) isExpr() {}
func (*Case) isExpr()      {}
func (*Cast) isExpr()      {}
func (*Subquery) isExpr()  {}

// PlainColumn returns the column that an expression passes on, cast or not, or nil.
func PlainColumn(e Expr) *Name {
	for {
		switch inner := e.(type) {
		case *Name:
			return inner
		case *Cast:
			e = inner.Operand
		default:
			return nil
		}
	}
}

// OutputName returns the name of an item's column, as Redshift would give it.
func (item *Item) OutputName() string {
	if item.Alias != "" {
		return item.Alias
	}
	return impliedName(item.Expr)
}

const unnamed = "?column?"

func impliedName(e Expr) string {
	switch e := e.(type) {
	case *Name:
		return e.Last()
	case *Call:
		return e.Name
	case *Case:
		return "case"
	case *Cast:
		if name := impliedName(e.Operand); name != unnamed {
			return name
		}
		return e.Type
	case *Operation:
		if field, ok := e.Operands[len(e.Operands)-1].(*Literal); ok && e.Operator == Field {
			return field.Text
		}
	}
	return unnamed
}
