package audit

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// checkWholeGroups requires that each row which a run computes is one that a full build gives.
func (a *auditor) checkWholeGroups() {
	a.add(evidence.WholeGroups, evidence.ByRules, 0, "")
	for _, f := range a.tree.filters {
		beneath := f.at
		for _, op := range a.tree.path(f.at) {
			if pos, isSplit := a.splits(f, op, beneath); isSplit {
				a.add(evidence.WholeGroups, evidence.SplitsGroup, pos, "")
			}
			beneath = op
		}
	}
}

// splits reports whether an operator would see only some of the rows that belong together.
func (a *auditor) splits(f *filter, op, beneath rel.Operator) (pos int32, isSplit bool) {
	switch op := op.(type) {
	case *rel.Aggregate:
		return op.Pos, !a.keepsWhole(f, op.Input, op.Keys)
	case *rel.Window:
		for _, p := range op.Partitions {
			// The newest row of a partition is recent if any of its rows is.
			holdsFirst := len(f.ways) == 1 && f.has(recent) && a.tree.isFirstOnly(op) && a.isNewestFirst(p, f.ways[0].values[0])
			if !holdsFirst && !a.keepsWhole(f, op.Input, p.Keys) {
				return p.Pos, true
			}
		}
	case *rel.Join:
		kept, isOptional := otherSide(op, beneath)
		isAlike := f.has(touched) && !f.has(recent) && (a.hasTwin(f, kept) || a.hasTwinAbove(f, op))
		return op.Pos, isOptional && !isAlike
	case *rel.Apply:
		return f.pos, beneath != op.Input
	case *rel.SetOperation:
		return op.Pos, !op.IsUnion
	}
	return 0, false
}

// otherSide also reports whether a join fills the given side with NULLs where it has no match.
func otherSide(join *rel.Join, side rel.Operator) (other rel.Operator, isOptional bool) {
	if side == join.Left {
		return join.Right, join.Kind == sqlast.RightJoin || join.Kind == sqlast.FullJoin
	}
	return join.Left, join.Kind == sqlast.LeftJoin || join.Kind == sqlast.FullJoin
}

// hasTwin reports whether some rows have a filter that passes the same values as another.
func (a *auditor) hasTwin(f *filter, rows rel.Operator) bool {
	return slices.ContainsFunc(a.tree.filters, func(other *filter) bool { return other.set == f.set && a.tree.isUnder(other.at, rows) })
}

func (a *auditor) hasTwinAbove(f *filter, op rel.Operator) bool {
	return slices.ContainsFunc(a.tree.filters, func(other *filter) bool { return other.set == f.set && other != f && a.tree.isUnder(op, other.at) })
}

// keepsWhole reports whether a filter passes all the rows, or none, that agree on some values of the rows above it.
func (a *auditor) keepsWhole(f *filter, from rel.Operator, keys []*rel.Expr) bool {
	var reached []*rel.Expr
	for _, key := range keys {
		reached = append(reached, a.reached(a.tree, from, key, f)...)
	}
	for _, op := range a.tree.path(f.at) {
		set, isSet := op.(*rel.SetOperation)
		lacksTwin := func(branch rel.Operator) bool { return !a.hasTwin(f, branch) }
		if isSet && a.tree.isUnder(op, from) && slices.ContainsFunc(set.Branches, lacksTwin) {
			return false
		}
	}
	return !slices.ContainsFunc(f.ways, func(w way) bool { return !w.keepsWhole(reached) })
}

func (w way) keepsWhole(keys []*rel.Expr) bool {
	isFromBucketStart := func(key *rel.Expr) bool {
		unit := unitNamed(slicing.BucketOf(key))
		return unit != "" && !w.isStrict && w.cutoff.startsBucket(unit) && rel.Same(key.Args[len(key.Args)-1], w.values[0])
	}
	if (w.kind == recent || w.isRange) && slices.ContainsFunc(keys, isFromBucketStart) {
		return true
	}
	return !slices.ContainsFunc(w.values, func(value *rel.Expr) bool { return !slicing.Follows(value, keys) })
}
