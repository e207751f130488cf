package audit

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// stamp says that a value goes with a stored time.
type stamp struct {
	scan   *rel.Scan
	column string
	// unit is that to which it is cut, or empty. shift tells how it is moved to another zone, or is 0.
	unit  string
	shift signature
	// hasFallback says that another time stands in for a NULL, and mayLag that a min() can leave it behind.
	hasFallback, mayLag bool
}

// maxStamps bounds those of one value, which a ladder of greatest() could double at each rung.
const maxStamps = 64

// stampsOf returns the stored times that a value goes with. It leaves out the branches of a union whose literals are not the labels.
func (a *auditor) stampsOf(e *rel.Expr, labels map[string]string) (stamps []stamp) {
	e = e.Resolved()
	from := func(operand *rel.Expr, change func(*stamp)) {
		if len(stamps) > maxStamps {
			return
		}
		for _, s := range a.stampsOf(operand, labels) {
			change(&s)
			stamps = append(stamps, s)
		}
	}
	keep := func(*stamp) {}
	_, isCast := e.Syntax.(*sqlast.Cast)
	switch name := e.Function(); {
	case slicing.Passed(e) != nil:
		return []stamp{{scan: e.Column.Of.(*rel.Scan), column: e.Column.Name}}
	case e.Column != nil:
		for i, branch := range e.Operands() {
			if !a.isOtherBranch(e.Column.Of, i, labels) {
				from(branch, keep)
			}
		}
	case slicing.BucketOf(e) != "":
		from(e.Args[len(e.Args)-1], func(s *stamp) { s.unit = unitNamed(slicing.BucketOf(e)) })
	case isCast && e.Class().IsTime(), name == "max":
		from(e.Args[0], keep)
	case name == "min":
		from(e.Args[0], func(s *stamp) { s.mayLag = true })
	case name == "coalesce" || name == "nvl":
		from(e.Args[0], func(s *stamp) { s.hasFallback = len(slicing.Reads(e.Args[1:]...)) > 0 })
	case name == "greatest":
		for _, arg := range e.Args {
			from(arg, keep)
		}
	case name == "convert_timezone":
		last := len(e.Args) - 1
		from(e.Args[last], func(s *stamp) { s.shift = sign(name, append(a.signAll(e.Args[:last]), s.shift)...) })
	}
	return stamps
}

func (a *auditor) isOtherBranch(set rel.Operator, branch int, labels map[string]string) bool {
	for name, wanted := range labels {
		held := a.query.Column(name)
		if held == nil {
			continue
		}
		label := rel.Reference(held).Resolved().Column
		if label == nil || label.Of != set || label.Branches == nil {
			continue
		}
		value := rel.Reference(label.Branches[branch]).Resolved()
		if _, isCast := value.Syntax.(*sqlast.Cast); isCast {
			value = value.Args[0]
		}
		if text := wordOf(value); text != "" && text != wanted {
			return true
		}
	}
	return false
}

// isFirstOnly reports whether the model keeps nothing but the first rows of a window, by the next thing that it does with them.
func (t *tree) isFirstOnly(window *rel.Window) bool {
	if len(window.Partitions) != 1 {
		return false
	}
	for _, op := range t.path(window) {
		switch op := op.(type) {
		case *rel.Filter:
			if slices.ContainsFunc(op.Conditions, func(e *rel.Expr) bool { return e != nil && slicing.FirstRank(e) == window.Partitions[0].Value }) {
				return window.Partitions[0].Value != nil
			}
		case *rel.Project, *rel.Apply, *rel.Join:
		default:
			if folds(op) || len(op.Inputs()) > 1 {
				return false
			}
		}
	}
	return false
}

// isNewestFirst reports whether a window is sorted by a value, the greatest first.
func (a *auditor) isNewestFirst(p rel.Partition, time *rel.Expr) bool {
	return p.Value != nil && slicing.IsDescending(p.Value.Syntax.(*sqlast.Call)) && a.sign(p.Order[0]) == a.sign(time)
}
