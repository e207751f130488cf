package audit

import (
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// signature is the same for two values, or two operators, that compute the same from the same tables.
type signature uint64

var seed = maphash.MakeSeed()

func sign(label string, parts ...signature) signature {
	return signature(maphash.String(seed, fmt.Sprint(label, parts)))
}

func (a *auditor) signAll(values []*rel.Expr) (parts []signature) {
	for _, value := range values {
		parts = append(parts, a.sign(value))
	}
	return parts
}

func (a *auditor) sign(e *rel.Expr) signature {
	e = e.Resolved()
	if known, ok := a.signatures[e]; ok {
		return known
	}
	parts := a.signAll(e.Operands())
	if e.Subquery != nil {
		parts = append(parts, a.signRows(e.Subquery.Root, true))
	}
	a.signatures[e] = sign(labelOf(e), parts...)
	return a.signatures[e]
}

func labelOf(e *rel.Expr) string {
	if e.Column != nil {
		if scan, ok := e.Column.Of.(*rel.Scan); ok {
			return scan.Table.Relation.String() + "." + e.Column.Name
		}
	}
	switch syntax := e.Syntax.(type) {
	case *sqlast.Literal:
		return syntax.Text
	case *sqlast.Operation:
		return string(syntax.Operator)
	case *sqlast.Cast:
		return syntax.Type + syntax.Width
	case *sqlast.Call:
		return fmt.Sprint(syntax.Name, syntax.Distinct, slicing.IsDescending(syntax))
	}
	return fmt.Sprintf("%T", e.Syntax)
}

// signRows passes over the operators that change no row. Unless it is asked for those, it also passes over what only picks a run's rows.
func (a *auditor) signRows(op rel.Operator, withRun bool) signature {
	var parts []signature
	for _, value := range rel.Decides(op) {
		if !isTrue(value) {
			parts = append(parts, a.sign(value))
		}
	}
	label := fmt.Sprintf("%T", op)
	switch op := op.(type) {
	case *rel.Scan:
		label = op.Table.Relation.String()
	case *rel.Join:
		if rest := a.besideOwnTable(op); rest != nil && !withRun {
			return a.signRows(rest, withRun)
		}
		if rest, _ := a.besideKeyList(op); rest != nil && !withRun {
			return a.signRows(rest, withRun)
		}
		label += fmt.Sprint(op.Kind)
	case *rel.Filter, *rel.Apply, *rel.Window, *rel.Project:
		if filter, ok := op.(*rel.Filter); ok && withRun {
			parts = append(parts, a.signAll(filter.Aside)...)
		}
		if parts == nil {
			return a.signRows(op.Inputs()[0], withRun)
		}
	}
	for _, input := range op.Inputs() {
		parts = append(parts, a.signRows(input, withRun))
	}
	return sign(label, parts...)
}

func isTrue(e *rel.Expr) bool {
	return wordOf(e) == "true" || e.Operator() == sqlast.Equal && wordOf(e.Args[0]) == "1" && wordOf(e.Args[1]) == "1"
}

func wordOf(e *rel.Expr) string {
	e = e.Resolved()
	if e.Literal() == nil {
		return ""
	}
	return strings.ToLower(strings.Trim(e.Literal().Text, `'"`))
}
