package sqlast

// Source is one entry of a FROM clause.
type Source interface {
	Node
	isSource()
}

// Alias renames a source and, optionally, its first columns. The zero value renames nothing.
type Alias struct {
	Name    string
	Columns []string
}

// Table is a dotted name. It is a relation, a CTE, or a SUPER array of an earlier source: only the scope tells.
type Table struct {
	Span
	Parts []string
	// NameEnd is where the name ends, before any alias.
	NameEnd int32
	Alias   Alias
}

// Derived is a subquery in a FROM clause.
type Derived struct {
	Span
	Lateral bool
	Query   *Query
	Alias   Alias
}

// Unnest gives a row for each element of a SUPER array, or for each attribute of a SUPER object.
type Unnest struct {
	Span
	Value Expr
	Alias Alias
	// At names the column of the element's index, or of the attribute's name.
	At string
}

// TableFunction is a call that returns rows.
type TableFunction struct {
	Span
	Call  *Call
	Alias Alias
}

// JoinKind says which sides of a join keep the rows that match nothing.
type JoinKind uint8

// The kinds of join. A cross join is an inner one with no condition.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
)

// Join joins two sources. It has at most one of Natural, On and Using.
type Join struct {
	Span
	Kind        JoinKind
	Left, Right Source
	Natural     bool
	On          Expr
	Using       []string
}

// Renamed is a join in parentheses that has an alias.
type Renamed struct {
	Span
	Source Source
	Alias  Alias
}

// Pivot turns the values of one column into columns.
type Pivot struct {
	Span
	Source     Source
	Aggregates []*Item
	For        Expr
	In         []*Item
	Alias      Alias
}

// Unpivot turns columns into rows.
type Unpivot struct {
	Span
	Source       Source
	IncludeNulls bool
	// Value and Label name the two new columns.
	Value, Label string
	In           []*Item
	Alias        Alias
}

func (*Table) isSource()         {}
func (*Derived) isSource()       {}
func (*Unnest) isSource()        {}
func (*TableFunction) isSource() {}
func (*Join) isSource()          {}
func (*Renamed) isSource()       {}
func (*Pivot) isSource()         {}
func (*Unpivot) isSource()       {}
