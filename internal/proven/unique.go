package proven

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// unique proves that no two rows of an operator agree on some values, unless one of those is NULL.
// Only the rows count in which each of the rankings in firsts is 1.
func (p prover) unique(op rel.Operator, values, firsts []*rel.Expr) *Proof {
	switch op := op.(type) {
	case *rel.Scan:
		return p.testedUnique(op.Node, columnsOf(op, values))
	case *rel.Project:
		if proof := p.testedUnique(op.Parent, columnsOf(op, values)); proof != nil {
			return proof
		}
		return p.unique(op.Input, valuesOf(op, values), firsts)
	case *rel.Filter:
		if slices.ContainsFunc(op.Conditions, mayAddRows) {
			return nil
		}
		return p.unique(op.Input, values, slices.Concat(firsts, rowNumbers(op.Conditions)))
	case *rel.Apply:
		return p.unique(op.Input, values, firsts)
	case *rel.Window:
		keepsOneRow := func(w rel.Partition) bool { return slices.Contains(firsts, w.Value) && covers(values, w.Keys) }
		if slices.ContainsFunc(op.Partitions, keepsOneRow) {
			return on(Ranked)
		}
		return p.unique(op.Input, values, firsts)
	case *rel.Aggregate:
		if covers(values, op.Keys) {
			return on(Grouped)
		}
	case *rel.Distinct:
		if coversColumns(values, op.Columns) {
			return on(Grouped)
		}
		return p.unique(op.Input, values, firsts)
	case *rel.SetOperation:
		if op.IsUnion && op.Compared != nil && coversColumns(values, op.Compared) {
			return on(Grouped)
		}
	case *rel.Join:
		return cmp.Or(p.uniqueOver(op, op.Left, op.Right, values, firsts), p.uniqueOver(op, op.Right, op.Left, values, firsts))
	}
	return nil
}

// uniqueOver proves that the values are unique on one side of a join, and that each of its rows has at most one match.
func (p prover) uniqueOver(join *rel.Join, side, other rel.Operator, values, firsts []*rel.Expr) *Proof {
	own := columnsOf(side, values)
	if len(own) == 0 {
		return nil
	}
	ofSide := p.unique(side, own, firsts)
	if ofSide == nil {
		return nil
	}
	var matched []*rel.Expr
	for _, pair := range equalities(join.On) {
		if rel.Gives(side, pair[0].Column) && rel.Gives(other, pair[1].Column) {
			matched = append(matched, pair[1])
		}
	}
	return all(ofSide, p.unique(other, matched, rowNumbers(join.On)))
}

func (p prover) testedUnique(parent *source.Node, values []*rel.Expr) (proof *Proof) {
	isUnique := func(check *source.Check) bool { return check.Kind == source.Unique }
	for _, value := range values {
		if proof == nil {
			proof = p.tested(parent, value.Column, isUnique)
		}
	}
	return proof
}

// columnsOf keeps those of some values that are columns of an operator's rows.
func columnsOf(op rel.Operator, values []*rel.Expr) []*rel.Expr {
	return slices.DeleteFunc(slices.Clone(values), func(value *rel.Expr) bool { return value.Column == nil || !rel.Gives(op, value.Column) })
}

// valuesOf returns what a select list computes for those of some values that are its columns.
func valuesOf(op *rel.Project, values []*rel.Expr) (beneath []*rel.Expr) {
	for _, value := range columnsOf(op, values) {
		if value.Column.Value != nil {
			beneath = append(beneath, value.Column.Value)
		}
	}
	return beneath
}

// mayAddRows picks the condition that stands for a function which we do not know.
func mayAddRows(condition *rel.Expr) bool {
	return condition.Syntax == nil && condition.Column == nil && condition.Subquery == nil
}

// rowNumbers returns each row_number() that some conditions require to be 1.
func rowNumbers(conditions []*rel.Expr) (rankings []*rel.Expr) {
	for _, condition := range conditions {
		ranking := slicing.FirstRank(condition)
		if ranking != nil && ranking.Syntax.(*sqlast.Call).Name == "row_number" {
			rankings = append(rankings, ranking)
		}
	}
	return rankings
}

func covers(values, keys []*rel.Expr) bool {
	return !slices.ContainsFunc(keys, func(key *rel.Expr) bool { return !isAmong(key, values) })
}

func coversColumns(values []*rel.Expr, columns []*rel.Column) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column *rel.Column) bool { return !isAmong(rel.Reference(column), values) })
}
