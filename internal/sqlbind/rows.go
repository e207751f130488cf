package sqlbind

import (
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Kind says how rows come about.
type Kind uint8

// The kinds of rows.
const (
	// Named rows are those of a relation or an ephemeral that the SQL names.
	Named Kind = iota
	// Selected rows are computed from the join of their inputs, of which there may be none.
	Selected
	// Union rows are those of all their inputs, and Difference rows those that EXCEPT or INTERSECT leaves.
	Union
	Difference
)

// Rows is the result of a query, or of a part of one.
type Rows struct {
	Kind Kind
	// Model is the one whose SQL holds the rows, and Pos their offset in it.
	Model *Model
	Pos   int32
	// Columns is in order of position. If the rows are Open there are more, which Lookup finds by name.
	Columns []*Column

	// Table and Parent are set on Named rows. Parent is nil when the SQL names the relation without ref() or source().
	Table  *source.Table
	Parent *Model

	Inputs []*Input
	// Conditions holds what a row must meet: the parts of WHERE, HAVING, QUALIFY and the ON of inner joins.
	Conditions []*Expr
	// Qualifying counts those at the end that come from QUALIFY, and so apply after the windows.
	Qualifying int
	// Having counts those before them that come from HAVING.
	Having int
	// Joins lists the joins of the FROM clause, each after those within it.
	Joins []Join
	// Starred lists the inputs that a star stands for, and that so pass on any column which they gain.
	Starred []*Input
	// DistinctOn holds the keys of DISTINCT ON.
	DistinctOn []*Expr
	// Unbound holds the parts of ORDER BY, LIMIT and CONNECT BY, whose names are not resolved.
	Unbound []sqlast.Expr
	// Grouping is nil unless rows are folded by GROUP BY or an aggregate.
	Grouping *Grouping
	Distinct bool
	Features []Feature

	// Open says that a star stands for a relation whose columns are not known.
	Open bool
	// passed lists the inputs whose unknown columns the rows pass on, and reach counts the rows behind those.
	passed []*Input
	reach  int

	mu      sync.Mutex
	assumed map[string]*Column
}

// Grouping is a GROUP BY, which has no keys when an aggregate folds all rows into one.
type Grouping struct {
	Pos  int32
	Keys []*Expr
}

// Feature is a use of a construct that the other fields of Rows do not describe.
type Feature struct {
	Construct Construct
	Pos       int32
}

// Construct names a part of SQL, as a user would write it.
type Construct string

// The constructs.
const (
	Limit        Construct = "LIMIT"
	DistinctOn   Construct = "DISTINCT ON"
	GroupingSets Construct = "GROUPING SETS"
	Recursion    Construct = "WITH RECURSIVE"
	ConnectBy    Construct = "CONNECT BY"
	Pivot        Construct = "PIVOT"
	Unpivot      Construct = "UNPIVOT"
)

// Input is one use of some rows in a FROM clause or a set operation.
type Input struct {
	// Rows is what is read, and Of the rows that read it.
	Rows, Of *Rows
	Pos      int32
	// Outer lists the outer joins that fill the input's columns with NULLs where nothing matches.
	Outer []*OuterJoin
}

// Join joins the inputs from First up to Middle with those from there up to End.
type Join struct {
	Kind               sqlast.JoinKind
	Pos                int32
	First, Middle, End int
	Natural            bool
	On                 []*Expr
}

// OuterJoin is a LEFT, RIGHT or FULL join, or one that is written with (+).
type OuterJoin struct {
	Pos int32
	On  []*Expr
	// IsMarked says that it is written with (+).
	IsMarked bool
	// Simple says that the join leaves only one input optional.
	Simple bool
}

// Column is one column of some rows. Its Value is nil when they are Named.
type Column struct {
	Name  string
	Of    *Rows
	Value *Expr
}

// ExprKind says how a value comes about.
type ExprKind uint8

// The kinds of value.
const (
	// Computed is the value of its Syntax, given its Args.
	Computed ExprKind = iota
	// Reference is the value of a Column.
	Reference
	// Branches is the value of one of its Args, of which there is one for each input of a set operation.
	Branches
	// Guess is the value of one of its Args. Which one is not known, as the catalog lacks a relation.
	Guess
)

// Expr is a value whose names are resolved.
type Expr struct {
	Kind   ExprKind
	Pos    int32
	Syntax sqlast.Expr
	// Args is in the order of the text. For a window it ends with the keys of the partition, of which
	// there are PartitionSize from PartitionAt on, and then the ordering.
	Args                       []*Expr
	PartitionAt, PartitionSize int
	// Subquery is set when the Syntax is one.
	Subquery *Rows
	// Column is set on a Reference. Its Input is nil for an alias of the same select list.
	Column *Column
	Input  *Input
}

func reference(input *Input, column *Column, pos int32) *Expr {
	return &Expr{Kind: Reference, Pos: pos, Column: column, Input: input}
}

// oneOf makes a value of the candidates for a name.
func oneOf(candidates []*Expr) *Expr {
	if len(candidates) == 1 {
		return candidates[0]
	}
	return &Expr{Kind: Guess, Pos: candidates[0].Pos, Args: candidates}
}

// Operator returns the operator that a value applies, or "".
func (e *Expr) Operator() sqlast.Operator {
	if operation, ok := e.Syntax.(*sqlast.Operation); ok {
		return operation.Operator
	}
	return ""
}

func (r *Rows) add(name string, value *Expr) *Column {
	column := &Column{Name: name, Of: r, Value: value}
	r.Columns = append(r.Columns, column)
	return column
}

func (r *Rows) read(rows *Rows, pos int32) *Input {
	input := &Input{Rows: rows, Of: r, Pos: pos}
	r.Inputs = append(r.Inputs, input)
	return input
}

func (r *Rows) use(construct Construct, pos int32) {
	r.Features = append(r.Features, Feature{construct, pos})
}

// pass makes the rows Open, with the unknown columns of an input.
func (r *Rows) pass(input *Input) {
	r.Open = true
	r.passed = append(r.passed, input)
	r.reach = min(r.reach+1+input.Rows.reach, maxSteps)
}

func (r *Rows) known(name string) *Column {
	i := slices.IndexFunc(r.Columns, func(c *Column) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return r.Columns[i]
}

// Lookup returns the column with a folded name, or nil. Open rows are taken to have any column.
func (r *Rows) Lookup(name string) *Column {
	if column := r.known(name); column != nil || !r.Open {
		return column
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.assumed[name] == nil {
		if r.assumed == nil {
			r.assumed = map[string]*Column{}
		}
		r.assumed[name] = &Column{Name: name, Of: r, Value: r.passedValue(name)}
	}
	return r.assumed[name]
}

func (r *Rows) passedValue(name string) *Expr {
	if r.Kind == Named {
		return nil
	}
	var candidates []*Expr
	for _, input := range r.passed {
		if column := input.Rows.Lookup(name); column != nil {
			candidates = append(candidates, reference(input, column, r.Pos))
		}
	}
	// A set operation matches columns by position, so that a name is only a guess.
	if r.Kind != Selected || candidates == nil {
		return &Expr{Kind: Guess, Pos: r.Pos, Args: candidates}
	}
	return oneOf(candidates)
}

// Behind returns the rows of the model that Named rows stand for. It is nil for a source, a seed and
// a snapshot, and for a model whose SQL cannot be read.
func (r *Rows) Behind() *Rows {
	if r.Parent == nil || r.Parent.Node.Kind != source.Model {
		return nil
	}
	rows, _ := r.Parent.Rows()
	return rows
}
