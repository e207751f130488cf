// Package sqlast parses one Redshift SELECT into a tree with positions.
//
// The parser is strict: whatever it does not know is an [Error] with a line, so that no advice rests
// on SQL that was only partly read. It also takes the few forms that PostgreSQL adds and that dbt
// packages use. Names are resolved in sqlbind. This package imports only the lexer in sqltext.
package sqlast

// Span is the place of a node in its text, in bytes.
type Span struct{ Pos, End int32 }

// Place returns the span itself, so that each node that embeds one is a Node.
func (s Span) Place() Span { return s }

// Node is any part of the tree.
type Node interface{ Place() Span }

// Query is a body with the clauses that apply to all of it.
type Query struct {
	Span
	Recursive bool
	With      []*CTE
	Body      Body
	OrderBy   []Ordering
	// Limit is nil when the query keeps every row.
	Limit *Limit
}

// CTE is one entry of a WITH clause.
type CTE struct {
	Span
	Name    string
	Columns []string
	Query   *Query
}

// Limit is a LIMIT, OFFSET, FETCH or TOP.
type Limit struct {
	Span
	Counts []Expr
}

// Ordering is one entry of an ORDER BY.
type Ordering struct {
	Expr       Expr
	Descending bool
}

// Body is a *Select, a *SetOperation, a *Values, or a *Query in parentheses.
type Body interface {
	Node
	isBody()
}

// SetOperator combines the rows of queries.
type SetOperator string

// The set operators. MINUS is read as Except.
const (
	Union     SetOperator = "union"
	Intersect SetOperator = "intersect"
	Except    SetOperator = "except"
)

// SetOperation is a run of queries that are joined by the same operator.
type SetOperation struct {
	Span
	Operator SetOperator
	// Keyword is the place of the first operator.
	Keyword  Span
	All      bool
	Operands []Body
}

// Values is a list of literal rows.
type Values struct {
	Span
	Rows [][]Expr
}

// Select is one SELECT with its clauses. An absent clause is nil.
type Select struct {
	Span
	Distinct   bool
	DistinctOn []Expr
	Top        *Limit
	Items      []*Item
	// Exclude names the columns that EXCLUDE takes out of the list.
	Exclude   []string
	From      []Source
	Where     Expr
	Hierarchy *Hierarchy
	GroupBy   *GroupBy
	Having    Expr
	Windows   []*Window
	Qualify   Expr
}

// Item is one entry of a select list.
type Item struct {
	Span
	Expr  Expr
	Alias string
}

// Hierarchy is a CONNECT BY with its START WITH, which may be nil.
type Hierarchy struct {
	Span
	StartWith, ConnectBy Expr
}

// GroupBy is a GROUP BY clause.
type GroupBy struct {
	Span
	All bool
	// Sets marks GROUPING SETS, ROLLUP and CUBE. Keys then holds the members of all the sets.
	Sets bool
	Keys []Expr
}

func (*Query) isBody()        {}
func (*Select) isBody()       {}
func (*SetOperation) isBody() {}
func (*Values) isBody()       {}
