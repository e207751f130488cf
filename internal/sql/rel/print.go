package rel

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// takesNoBrackets lists the clocks that are written as a bare word.
var takesNoBrackets = []string{"current_date", "current_timestamp", "localtimestamp", "sysdate"}

// SQL writes a value that is made of columns, literals, casts, plain calls and operators of two operands. Columns have no qualifier.
func (e *Expr) SQL() string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.SQL()
	}
	switch syntax := e.Syntax.(type) {
	case *sqlast.Literal:
		return syntax.Text
	case *sqlast.Cast:
		if fields, isInterval := strings.CutPrefix(syntax.Type, "interval"); isInterval && e.Args[0].Literal() != nil {
			return "interval " + args[0] + fields
		}
		return "cast(" + args[0] + " as " + syntax.Type + syntax.Width + ")"
	case *sqlast.Call:
		if slices.Contains(takesNoBrackets, syntax.Name) {
			return syntax.Name
		}
		return syntax.Name + "(" + strings.Join(args, ", ") + ")"
	case *sqlast.Operation:
		if len(args) == 1 {
			return "(" + string(syntax.Operator) + " " + args[0] + ")"
		}
		return "(" + strings.Join(args, " "+string(syntax.Operator)+" ") + ")"
	}
	return redshiftquirks.QuoteNameIfNeeded(e.Column.Name)
}
