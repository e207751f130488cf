package rel

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Unsupported is SQL that no operator describes.
type Unsupported struct {
	Pos       int32
	Construct Construct
}

func (u *Unsupported) Error() string { return fmt.Sprintf("there is no rule for %s", u.Construct) }

// The constructs that are ours. The others are those of sqlbind.
const (
	OuterPlus      Construct = "an outer join that is written with (+)"
	tooLarge       Construct = "a query that reads its CTEs so many times"
	tooWide        Construct = "more columns than a table can have"
	tooManyJoins   Construct = "a FROM clause with so many joins"
	hiddenInClause Construct = "a subquery or a changing value in ORDER BY, LIMIT or CONNECT BY"
)

// maxSteps bounds the rows and values that are lowered. A chain of CTEs that each read the last one twice doubles them at every link.
const maxSteps = 400_000

// maxColumns is the most that Redshift allows a table.
const maxColumns = 1600

// maxInputs bounds one FROM clause. Following a key through its joins takes time by the cube of their number.
const maxInputs = 200

// stepsPerUse is what one use of some rows counts for.
const stepsPerUse = 100

// Options says what to lower beside a model's own SQL. Either function may be nil.
type Options struct {
	// Through accepts the parents whose SQL stands in place of their Scan, where it can be read.
	Through func(*source.Node) bool
	// SetAside picks the conditions of some rows that go into a Filter's Aside.
	SetAside func(*sqlbind.Rows, *sqlbind.Expr) bool
}

// Lower gives the operators of a model's result.
func Lower(rows *sqlbind.Rows) (*Query, *Unsupported) { return LowerWith(rows, Options{}) }

// LowerWith is Lower with options.
func LowerWith(rows *sqlbind.Rows, o Options) (*Query, *Unsupported) {
	l := &lowering{steps: maxSteps, Options: o}
	result := l.rows(rows, nil)
	columns := l.whole(result)
	if len(columns) > maxColumns {
		l.refuse(-1, tooWide)
	}
	if l.problem != nil {
		return nil, l.problem
	}
	return &Query{Root: result.top, Columns: columns, Scans: Scans(result.top)}, nil
}

// lowering goes on with empty results after a problem, so that no method has to return it.
type lowering struct {
	Options
	steps   int
	problem *Unsupported
}

func (l *lowering) refuse(pos int32, construct Construct) {
	if l.problem == nil {
		l.problem = &Unsupported{pos, construct}
	}
}

// spend counts some work, and reports whether to go on.
func (l *lowering) spend(pos int32, steps int) bool {
	l.steps -= steps
	if l.steps < 0 {
		l.refuse(pos, tooLarge)
	}
	return l.problem == nil
}

// use is one reading of some bound rows.
type use struct {
	rows  *sqlbind.Rows
	outer *use
	// top is the operator that its reader sees, and owner the one that gives its columns.
	top, owner Operator
	inputs     []*use
	// behind is set on a parent that is lowered too.
	behind   *use
	apply    *Apply
	window   *Window
	columns  map[*sqlbind.Column]*Column
	values   map[*sqlbind.Expr]*Expr
	takesAll bool
}

func (l *lowering) rows(rows *sqlbind.Rows, outer *use) *use {
	u := &use{rows: rows, outer: outer, columns: map[*sqlbind.Column]*Column{}, values: map[*sqlbind.Expr]*Expr{}}
	u.top = &Single{}
	if !l.spend(rows.Pos, stepsPerUse) {
		return u
	}
	for _, input := range rows.Inputs {
		u.inputs = append(u.inputs, l.rows(input.Rows, u))
	}
	switch rows.Kind {
	case sqlbind.Named:
		l.scan(u)
	case sqlbind.Selected:
		l.selection(u)
	case sqlbind.Union, sqlbind.Difference:
		l.setOperation(u)
	}
	l.features(u)
	return u
}

func (l *lowering) scan(u *use) {
	if behind := u.rows.Behind(); behind != nil && l.Through != nil && l.Through(u.rows.Parent.Node) {
		u.behind = l.rows(behind, nil)
		project := &Project{Input: u.behind.top, Parent: u.rows.Parent.Node, Pos: u.rows.Pos}
		u.top, u.owner = project, project
		return
	}
	scan := &Scan{Pos: u.rows.Pos, Table: u.rows.Table}
	if u.rows.Parent != nil {
		scan.Node = u.rows.Parent.Node
	}
	u.top, u.owner = scan, scan
}

func (l *lowering) setOperation(u *use) {
	set := &SetOperation{Pos: u.rows.Pos, IsUnion: u.rows.Kind == sqlbind.Union}
	u.top, u.owner = set, set
	for _, branch := range u.inputs {
		set.Branches = append(set.Branches, branch.top)
		// Branches are matched by position, which moves when an input under a star gains a column.
		l.takeAll(branch)
	}
	comparesRows := u.rows.Distinct || !set.IsUnion
	switch {
	case u.rows.Open:
		opaque := &Opaque{Pos: set.Pos, Construct: "a set operation over columns that the catalog does not list", Input: set}
		for _, branch := range u.inputs {
			opaque.Reads = append(opaque.Reads, references(l.whole(branch))...)
		}
		u.top = opaque
	case comparesRows:
		set.Compared = l.whole(u)
	}
	if slices.ContainsFunc(u.inputs, isRecursive) {
		u.top = &Opaque{Pos: set.Pos, Construct: Construct(sqlbind.Recursion), Input: u.top, Reads: references(l.whole(u))}
	}
}

// isRecursive reports whether some rows are computed from those of a recursive CTE's earlier round.
func isRecursive(u *use) bool {
	isEarlierRound := func(f sqlbind.Feature) bool { return f.Construct == sqlbind.Recursion }
	return slices.ContainsFunc(u.rows.Parts(), func(part *sqlbind.Rows) bool { return slices.ContainsFunc(part.Features, isEarlierRound) })
}

// features covers the rows with an Opaque for each construct that has no operator of its own.
func (l *lowering) features(u *use) {
	for _, feature := range u.rows.Features {
		reads := slices.Concat(references(l.whole(u)), l.unbound(u))
		if feature.Construct == sqlbind.Pivot || feature.Construct == sqlbind.Unpivot {
			for _, input := range u.inputs {
				reads = append(reads, references(l.whole(input))...)
			}
		}
		if feature.Construct == sqlbind.DistinctOn {
			u.top = &Distinct{Input: u.top, Columns: l.whole(u)} // its keys are a Partition
			continue
		}
		u.top = &Opaque{Pos: feature.Pos, Construct: Construct(feature.Construct), Input: u.top, Reads: reads}
	}
}

// unbound returns every column that a name in an unbound clause could stand for.
func (l *lowering) unbound(u *use) (reads []*Expr) {
	for _, clause := range u.rows.Unbound {
		sqlast.Inspect(clause, func(n sqlast.Node) bool {
			if hidesChange(n) {
				l.refuse(n.Place().Pos, hiddenInClause)
			}
			if name, ok := n.(*sqlast.Name); ok {
				reads = append(reads, l.namesakes(u, name)...)
			}
			return true
		})
	}
	return reads
}

func hidesChange(n sqlast.Node) bool {
	switch n := n.(type) {
	case *sqlast.Subquery:
		return true
	case *sqlast.Literal:
		return n.ReadsClock()
	case *sqlast.Call:
		return n.Over != nil || n.Behavior().Volatile() || n.Behavior() == sqlast.Unknown
	}
	return false
}

func (l *lowering) namesakes(u *use, name *sqlast.Name) (reads []*Expr) {
	for _, input := range u.inputs {
		for _, part := range name.Parts {
			if column := input.rows.Lookup(part); column != nil {
				reads = append(reads, Reference(l.column(input, column)))
			}
		}
	}
	return reads
}
