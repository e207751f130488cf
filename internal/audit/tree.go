package audit

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// tree is the model's result, or a search for touched keys, with the filters that a run adds to it.
type tree struct {
	root  rel.Operator
	above map[rel.Operator]rel.Operator
	// operators and scans leave out what only serves those filters.
	operators []rel.Operator
	scans     []*rel.Scan
	filters   []*filter
	// odd holds the conditions of a run that are no filter which we know, and ceilings those that wait for the clock.
	odd, ceilings []*rel.Expr
}

func (a *auditor) treeOf(root rel.Operator) *tree {
	t := &tree{root: root, above: map[rel.Operator]rel.Operator{}}
	a.grow(t, root, false)
	return t
}

// grow takes in an operator. The filters of an incremental parent are for its own audit to judge.
func (a *auditor) grow(t *tree, op rel.Operator, isInParent bool) {
	inputs, isOwnStep := op.Inputs(), true
	switch op := op.(type) {
	case *rel.Scan:
		t.scans = append(t.scans, op)
	case *rel.Project:
		isInParent = isInParent || op.Parent != nil
	case *rel.Filter:
		a.addAside(t, op, isInParent)
	case *rel.Join:
		if rest := a.besideOwnTable(op); rest != nil {
			inputs, isOwnStep = []rel.Operator{rest}, false
		} else if rest, list := a.besideKeyList(op); rest != nil && !isInParent {
			inputs, isOwnStep = []rel.Operator{rest}, false
			values, found := pairs(op.On, list)
			f := &filter{pos: op.Pos, at: op, rows: rest}
			f.add(way{kind: touched, values: values, search: &rel.Subquery{Root: list}, found: found}, a.signSearch(list, found))
			t.filters = append(t.filters, f)
		}
	}
	if isOwnStep {
		t.operators = append(t.operators, op)
	}
	for _, input := range inputs {
		t.above[input] = op
		a.grow(t, input, isInParent)
	}
}

func (a *auditor) addAside(t *tree, op *rel.Filter, isInParent bool) {
	for _, condition := range op.Aside {
		f := a.readFilter(op, condition)
		switch _, bound := ceilingOf(condition); {
		case f == nil && bound != nil && a.isMicrobatch() && bound.Literal() != nil:
		case f == nil && bound != nil && slicing.ReadsClock(bound):
			t.ceilings = append(t.ceilings, condition)
		case isInParent:
		case f == nil:
			t.odd = append(t.odd, condition)
		default:
			t.filters = append(t.filters, f)
		}
	}
}

// ceilingOf reads an upper bound that has no column in it.
func ceilingOf(e *rel.Expr) (value, bound *rel.Expr) {
	switch e.Operator() {
	case "<", "<=":
		value, bound = e.Args[0], e.Args[1]
	case sqlast.Greater, sqlast.AtLeast:
		value, bound = e.Args[1], e.Args[0]
	}
	if bound == nil || slicing.Reads(bound) != nil {
		return nil, nil
	}
	return value, bound
}

// besideOwnTable returns the one side of a join whose other only reads an incremental model's own table, or nil.
func (a *auditor) besideOwnTable(join *rel.Join) rel.Operator {
	for i, side := range join.Inputs() {
		scans := rel.Scans(side)
		if scans != nil && !slices.ContainsFunc(scans, func(scan *rel.Scan) bool { return !a.isOwn(scan) }) {
			return join.Inputs()[1-i]
		}
	}
	return nil
}

// besideKeyList reads an inner join to the distinct keys of some recent rows, which is IN by another name.
func (a *auditor) besideKeyList(join *rel.Join) (rest, list rel.Operator) {
	for i, side := range join.Inputs() {
		_, found := pairs(join.On, side)
		if join.Kind == sqlast.InnerJoin && len(found) == len(join.On) && isListOf(side, found) && len(rel.Scans(side)) > 0 && hasAside(side) {
			return join.Inputs()[1-i], side
		}
	}
	return nil, nil
}

// isListOf reports whether an operator gives each set of some values once, and nothing else.
func isListOf(op rel.Operator, values []*rel.Expr) bool {
	switch op := op.(type) {
	case *rel.Distinct:
		return len(op.Columns) == len(values)
	case *rel.SetOperation:
		return op.IsUnion && len(values) > 0 && len(op.Compared) == len(values)
	}
	return false
}

func hasAside(op rel.Operator) (found bool) {
	rel.Walk(op, func(op rel.Operator) {
		filter, ok := op.(*rel.Filter)
		found = found || ok && filter.Aside != nil
	})
	return found
}

// path returns the operators above one, the nearest first.
func (t *tree) path(op rel.Operator) (path []rel.Operator) {
	for next := t.above[op]; next != nil; next = t.above[next] {
		path = append(path, next)
	}
	return path
}

func (t *tree) isUnder(op, top rel.Operator) bool {
	return op == top || slices.Contains(t.path(op), top)
}

// shared returns the operators that are above both a scan and a filter, the nearest first.
func (t *tree) shared(scan *rel.Scan, f *filter) []rel.Operator {
	return slices.DeleteFunc(t.path(f.at), func(op rel.Operator) bool { return !t.isUnder(scan, op) })
}

// folds reports whether an operator makes rows depend on each other.
func folds(op rel.Operator) bool {
	window, isWindow := op.(*rel.Window)
	_, isAggregate := op.(*rel.Aggregate)
	return isAggregate || isWindow && len(window.Partitions) > 0
}

// place returns where the model's own SQL has an operator: at pos, or where it names the parent that holds it.
func (t *tree) place(op rel.Operator, pos int32) int32 {
	for _, above := range t.path(op) {
		if project, ok := above.(*rel.Project); ok && project.Parent != nil {
			pos = project.Pos
		}
	}
	return pos
}
