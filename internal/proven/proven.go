// Package proven finds the dbt tests that a model's SQL cannot fail. It reads operators, with one rule to each.
// What no rule covers is not proven.
package proven

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Ground is the part of the SQL that settles a test.
type Ground string

// The grounds.
const (
	Grouped    Ground = "grouped"
	Ranked     Ground = "ranked"
	Filtered   Ground = "filtered"
	Computed   Ground = "computed"
	Joined     Ground = "joined"
	ParentTest Ground = "parent_test"
)

// Proof says why a test passes. The first of its Grounds is about the tested column itself.
type Proof struct {
	Grounds []Ground
	// Tests holds the parents' tests that it counts on.
	Tests []source.NodeID
	// Models holds those whose SQL it has read.
	Models []source.NodeID
}

// Given returns the tests of a parent that a proof may count on.
type Given func(*source.Node) []source.Consumer

// Check returns nil if a test of a query's rows is not proven.
func Check(q *rel.Query, check *source.Check, given Given) *Proof {
	column := q.Column(check.Column)
	if column == nil {
		return nil
	}
	p := prover{check, given}
	if check.Kind == source.Unique {
		return p.unique(q.Root, []*rel.Expr{rel.Reference(column)}, nil)
	}
	return p.always(q.Root, rel.Reference(column))
}

type prover struct {
	check *source.Check
	given Given
}

func on(ground Ground) *Proof { return &Proof{Grounds: []Ground{ground}} }

// all is nil if any of some proofs is.
func all(proofs ...*Proof) *Proof {
	if len(proofs) == 0 || slices.Contains(proofs, nil) {
		return nil
	}
	var joined Proof
	for _, proof := range proofs {
		joined.Grounds = append(joined.Grounds, proof.Grounds...)
		joined.Tests = append(joined.Tests, proof.Tests...)
	}
	joined.Tests = slices.Compact(slices.Sorted(slices.Values(joined.Tests)))
	return &joined
}

// tested finds a test of a parent's column that implies what is wanted.
func (p prover) tested(parent *source.Node, column *rel.Column, implies func(*source.Check) bool) *Proof {
	if parent == nil {
		return nil
	}
	for _, test := range p.given(parent) {
		if test.Check.Column == column.Name && implies(test.Check) {
			return &Proof{Grounds: []Ground{ParentTest}, Tests: []source.NodeID{test.ID}}
		}
	}
	return nil
}

// equalities returns each pair of columns that some conditions hold equal, in both orders. The two
// must be of one known class, as a conversion can make different values equal.
func equalities(conditions []*rel.Expr) (pairs [][2]*rel.Expr) {
	for _, condition := range conditions {
		if condition.Operator() != sqlast.Equal || len(condition.Args) != 2 {
			continue
		}
		a, b := condition.Args[0], condition.Args[1]
		isExact := a.Class() == b.Class() && a.Class() != source.OtherType && a.Class() != source.Opaque && a.Class() != source.Float
		if a.Column != nil && b.Column != nil && isExact {
			pairs = append(pairs, [2]*rel.Expr{a, b}, [2]*rel.Expr{b, a})
		}
	}
	return pairs
}

func isAmong(value *rel.Expr, values []*rel.Expr) bool {
	return slices.ContainsFunc(values, func(other *rel.Expr) bool { return rel.Same(value, other) })
}
