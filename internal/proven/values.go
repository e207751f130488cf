package proven

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// always proves that a value passes a test of single values in every row of an operator. A NULL passes all but not_null.
func (p prover) always(op rel.Operator, value *rel.Expr) *Proof {
	if value.Column == nil {
		return p.computed(op, value)
	}
	switch op := op.(type) {
	case *rel.Scan:
		if value.Column.Of == op {
			return p.ofParent(op.Node, value.Column)
		}
	case *rel.Project:
		if value.Column.Of != op || value.Column.Value == nil {
			return nil
		}
		return cmp.Or(p.ofParent(op.Parent, value.Column), p.always(op.Input, value.Column.Value))
	case *rel.Filter:
		return cmp.Or(p.required(op.Conditions, value), p.always(op.Input, value))
	case *rel.Join:
		return p.overJoin(op, value)
	case *rel.Apply, *rel.Window, *rel.Distinct, *rel.Aggregate:
		return p.always(op.Inputs()[0], value)
	case *rel.SetOperation:
		return p.inEachBranch(op, value.Column)
	}
	return nil
}

func (p prover) ofParent(parent *source.Node, column *rel.Column) *Proof {
	want := p.check
	if want.Kind == source.Relationships && parent != nil && parent.ID == want.To && column.Name == want.Field {
		return on(Joined)
	}
	return p.tested(parent, column, func(has *source.Check) bool {
		return has.Kind == want.Kind && has.To == want.To && has.Field == want.Field && p.accepts(has.Values...)
	})
}

func (p prover) accepts(values ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(p.check.Values, value) })
}

// inEachBranch is for not_null alone, as a set operation may convert its values.
func (p prover) inEachBranch(op *rel.SetOperation, column *rel.Column) *Proof {
	if p.check.Kind != source.NotNull || len(column.Branches) != len(op.Branches) || slices.Contains(column.Branches, nil) {
		return nil
	}
	var proofs []*Proof
	for i, branch := range op.Branches {
		proofs = append(proofs, p.always(branch, rel.Reference(column.Branches[i])))
	}
	return all(proofs...)
}

func (p prover) overJoin(op *rel.Join, value *rel.Expr) *Proof {
	side, other, isOptional := op.Left, op.Right, op.Kind == sqlast.RightJoin
	if !rel.Gives(side, value.Column) {
		side, other, isOptional = op.Right, op.Left, op.Kind == sqlast.LeftJoin
	}
	mayBeFilled := isOptional || op.Kind == sqlast.FullJoin
	if !rel.Gives(side, value.Column) || mayBeFilled && p.check.Kind == source.NotNull {
		return nil
	}
	proof := p.always(side, value)
	if proof != nil || op.Kind != sqlast.InnerJoin {
		return proof
	}
	proof = p.required(op.On, value)
	for _, pair := range equalities(op.On) {
		if proof == nil && rel.Same(pair[0], value) && rel.Gives(other, pair[1].Column) {
			proof = p.always(other, pair[1])
		}
	}
	return proof
}

// required looks for a condition that no failing value meets.
func (p prover) required(conditions []*rel.Expr, value *rel.Expr) *Proof {
	for _, condition := range conditions {
		isSettled := p.check.Kind == source.NotNull && rejectsNull(condition, value) ||
			p.check.Kind == source.AcceptedValues && p.keepsAccepted(condition, value)
		if isSettled {
			return on(Filtered)
		}
	}
	return nil
}

var comparisons = []sqlast.Operator{sqlast.Equal, sqlast.NotEqual, sqlast.Greater, sqlast.AtLeast, "<", "<="}

func rejectsNull(condition, value *rel.Expr) bool {
	if condition.Operator() == sqlast.Not {
		negated := condition.Args[0]
		return negated.Operator() == sqlast.IsNull && rel.Same(negated.Args[0], value)
	}
	// NULL <> ALL of no rows is true.
	isQuantified := func(arg *rel.Expr) bool { return arg.Operator() == sqlast.All || arg.Operator() == sqlast.Any }
	return slices.Contains(comparisons, condition.Operator()) && isAmong(value, condition.Args) && !slices.ContainsFunc(condition.Args, isQuantified)
}

func (p prover) keepsAccepted(condition, value *rel.Expr) bool {
	isList := condition.Operator() == sqlast.In || condition.Operator() == sqlast.Equal
	if !isList || len(condition.Args) < 2 || !rel.Same(condition.Args[0], value) {
		return false
	}
	return !slices.ContainsFunc(condition.Args[1:], func(item *rel.Expr) bool { return item.Literal() == nil || !p.accepts(item.Literal().Text) })
}

// computed proves a value by how it is written.
func (p prover) computed(op rel.Operator, value *rel.Expr) *Proof {
	wantsValue := p.check.Kind == source.NotNull
	switch syntax := value.Syntax.(type) {
	case *sqlast.Literal:
		isNull := syntax.Kind == sqlast.Null
		if wantsValue && !isNull || !wantsValue && (isNull || p.accepts(syntax.Text)) {
			return on(Computed)
		}
	case *sqlast.Case:
		return p.inEachResult(op, syntax, value.Args)
	case *sqlast.Call:
		if wantsValue {
			return p.givesValue(op, syntax.Name, value.Args)
		}
	}
	return nil
}

func (p prover) givesValue(op rel.Operator, function string, args []*rel.Expr) (proof *Proof) {
	switch function {
	case "count", "row_number", "rank", "dense_rank":
		return on(Computed)
	case "coalesce", "nvl":
		for _, arg := range args {
			proof = cmp.Or(proof, p.always(op, arg))
		}
	}
	return proof
}

// inEachResult takes the operands of a CASE in the order in which they are written.
func (p prover) inEachResult(op rel.Operator, syntax *sqlast.Case, args []*rel.Expr) *Proof {
	if syntax.Subject != nil && len(args) > 0 {
		args = args[1:]
	}
	var proofs []*Proof
	for ; len(args) >= 2; args = args[2:] {
		proofs = append(proofs, p.always(op, args[1]))
	}
	switch hasElse := syntax.Else != nil; {
	case len(proofs) != len(syntax.Whens) || hasElse != (len(args) == 1):
		return nil
	case hasElse:
		proofs = append(proofs, p.always(op, args[0]))
	case p.check.Kind == source.NotNull:
		return nil
	}
	return all(proofs...)
}
