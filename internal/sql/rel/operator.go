// Package rel lowers a model's bound SQL to a tree of relational operators.
//
// A CTE that is read twice is lowered twice, so that each use of an input is a [Scan] of its own. Only
// the columns that the result depends on are lowered. Nothing changes once [Lower] has returned.
package rel

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Query is a model's SQL as operators.
type Query struct {
	Root    Operator
	Columns []*Column
	// Scans holds each use of an input.
	Scans []*Scan
}

// Column returns the column of the result that has a folded name. It is nil unless just one has.
func (q *Query) Column(name string) *Column {
	var found *Column
	for _, column := range q.Columns {
		if column.Name != name {
			continue
		}
		if found != nil {
			return nil
		}
		found = column
	}
	return found
}

// Operator is one step from the inputs to the result.
type Operator interface {
	// Inputs returns the operators whose rows it reads.
	Inputs() []Operator
}

// Scan is one use of a relation that the SQL names.
type Scan struct {
	// Pos is where the compiled SQL names it. The uses of one CTE share that place.
	Pos   int32
	Table *source.Table
	// Node is nil when the SQL names the relation without ref() or source().
	Node *source.Node
	// Columns holds those that the result depends on. AllColumns says that a star would also pass on any new one.
	Columns    []*Column
	AllColumns bool
}

// Single is the one empty row of a SELECT that has no FROM.
type Single struct{}

// Join pairs the rows of two inputs.
type Join struct {
	Pos         int32
	Kind        sqlast.JoinKind
	Left, Right Operator
	On          []*Expr
}

// Filter keeps the rows that meet all of its conditions.
type Filter struct {
	Input      Operator
	Conditions []*Expr
	// Aside holds the conditions that [Options.SetAside] has picked. No other part of the tree knows of them, nor of their subqueries.
	Aside []*Expr
}

// Apply runs the subqueries of one SELECT for each row of its FROM clause.
type Apply struct {
	Input      Operator
	Subqueries []*Subquery
}

// Subquery is a query that stands as a value.
type Subquery struct {
	Root    Operator
	Columns []*Column
	// Member is the x of a condition "x IN (subquery)" that every row of the WHERE clause must meet, or nil.
	Member *Expr
	// InJoin marks one in an ON clause, which also runs for rows that the FROM clause does not give.
	InJoin bool
}

// Aggregate folds the rows that agree on its keys. With no keys it folds them all.
type Aggregate struct {
	Pos   int32
	Input Operator
	Keys  []*Expr
}

// Window computes the windows of one SELECT.
type Window struct {
	Input      Operator
	Partitions []Partition
}

// Partition says which rows a window function, or DISTINCT ON, sees together.
type Partition struct {
	Pos  int32
	Keys []*Expr
	// Value is the window function, and Order the values that it sorts by. Both are nil for DISTINCT ON.
	Value *Expr
	Order []*Expr
}

// Project computes the columns of a select list. Each of them holds its own value.
type Project struct {
	Input Operator
	// Parent is set where the SQL of a parent stands in place of its Scan. The places beneath are in that SQL, and Pos is where it is named.
	Parent *source.Node
	Pos    int32
}

// Distinct keeps one of the rows that agree on all of their columns.
type Distinct struct {
	Input   Operator
	Columns []*Column
}

// SetOperation is a UNION, an INTERSECT or an EXCEPT.
type SetOperation struct {
	Pos      int32
	Branches []Operator
	// Compared holds the columns by which rows are told apart. It is nil for UNION ALL.
	Compared []*Column
	IsUnion  bool
}

// Opaque is a construct under which any row of the result may depend on any row of its input.
type Opaque struct {
	Pos       int32
	Construct Construct
	Input     Operator
	// Reads holds the values that it may look at.
	Reads []*Expr
}

// Construct names a part of SQL, as a user would write it.
type Construct string

// Inputs implements Operator.
func (*Scan) Inputs() []Operator { return nil }

// Inputs implements Operator.
func (*Single) Inputs() []Operator { return nil }

// Inputs implements Operator.
func (o *Join) Inputs() []Operator { return []Operator{o.Left, o.Right} }

// Inputs implements Operator.
func (o *Filter) Inputs() []Operator { return []Operator{o.Input} }

// Inputs implements Operator.
func (o *Apply) Inputs() []Operator {
	inputs := []Operator{o.Input}
	for _, subquery := range o.Subqueries {
		inputs = append(inputs, subquery.Root)
	}
	return inputs
}

// Inputs implements Operator.
func (o *Aggregate) Inputs() []Operator { return []Operator{o.Input} }

// Inputs implements Operator.
func (o *Window) Inputs() []Operator { return []Operator{o.Input} }

// Inputs implements Operator.
func (o *Project) Inputs() []Operator { return []Operator{o.Input} }

// Inputs implements Operator.
func (o *Distinct) Inputs() []Operator { return []Operator{o.Input} }

// Inputs implements Operator.
func (o *SetOperation) Inputs() []Operator { return o.Branches }

// Inputs implements Operator.
func (o *Opaque) Inputs() []Operator { return []Operator{o.Input} }

// Walk visits an operator and all those beneath it.
func Walk(op Operator, visit func(Operator)) {
	visit(op)
	for _, input := range op.Inputs() {
		Walk(input, visit)
	}
}

// Scans returns those beneath an operator.
func Scans(op Operator) (scans []*Scan) {
	Walk(op, func(op Operator) {
		if scan, ok := op.(*Scan); ok {
			scans = append(scans, scan)
		}
	})
	return scans
}

// Gives reports whether a column is one of those in an operator's rows.
func Gives(op Operator, column *Column) bool {
	switch op := op.(type) {
	case *Scan, *Project, *SetOperation:
		return column.Of == op
	case *Apply:
		return Gives(op.Input, column)
	case *Join:
		return Gives(op.Right, column) || Gives(op.Left, column)
	}
	return slices.ContainsFunc(op.Inputs(), func(input Operator) bool { return Gives(input, column) })
}

// Decides returns the values by which an operator keeps, pairs or groups rows.
func Decides(op Operator) []*Expr {
	switch op := op.(type) {
	case *Join:
		return op.On
	case *Filter:
		return op.Conditions
	case *Aggregate:
		return op.Keys
	case *Opaque:
		return op.Reads
	case *Distinct:
		return references(op.Columns)
	case *SetOperation:
		return references(op.Compared)
	case *Window:
		var keys []*Expr
		for _, partition := range op.Partitions {
			keys = append(keys, partition.Keys...)
		}
		return keys
	}
	return nil
}
