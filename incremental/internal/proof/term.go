package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// term is an expression that we can write again, in the columns of whichever rows it has been followed to.
type term struct {
	// column is set on a plain column. Its input is nil when it is an output of the rows at hand.
	column *sqlbind.Column
	input  *sqlbind.Input
	// format has a %s for each of the args.
	format string
	args   []*term
	// bucket is the unit to which it truncates its last argument, or "".
	bucket string
	size   int
}

// maxTermSize keeps a filter short enough to review.
const maxTermSize = 24

// The forms that a term may have. None has a width or a word that the tree leaves out.
var (
	termFunctions = strings.Fields("date_trunc trunc date last_day convert_timezone timezone dateadd to_char lower upper coalesce nvl nullif md5 left split_part")
	termTypes     = strings.Fields("date text int integer bigint")
	termOperators = []sqlast.Operator{"+", "-", "*", "/", "%", sqlast.Concat, sqlast.AtTimeZone}
)

// termOf reads an expression of some rows, or returns nil.
func termOf(r *sqlbind.Rows, e *sqlbind.Expr) *term {
	e = e.Unaliased()
	if e.Kind == sqlbind.Reference && e.Input.Of == r {
		return &term{column: e.Column, input: e.Input, size: 1}
	}
	format, bucket := formatOf(e)
	if format == "" {
		return nil
	}
	return (&term{format: format, bucket: bucket}).with(len(e.Args), func(i int) *term { return termOf(r, e.Args[i]) })
}

func formatOf(e *sqlbind.Expr) (format, bucket string) {
	switch syntax := e.Syntax.(type) {
	case *sqlast.Literal:
		return strings.ReplaceAll(syntax.Text, "%", "%%"), ""
	case *sqlast.Cast:
		if syntax.Type == "date" {
			return "%s::date", "day"
		}
		if slices.Contains(termTypes, syntax.Type) || strings.HasPrefix(syntax.Type, "timestamp") {
			return "%s::" + syntax.Type, ""
		}
	case *sqlast.Operation:
		if len(e.Args) == 1 && syntax.Operator == "-" {
			return "(-%s)", ""
		}
		if len(e.Args) == 2 && slices.Contains(termOperators, syntax.Operator) {
			return "(%s " + strings.ReplaceAll(string(syntax.Operator), "%", "%%") + " %s)", ""
		}
	case *sqlast.Call:
		if syntax.Name == "date_trunc" && len(syntax.Args) == 2 {
			bucket = timeUnit(syntax.Args[0])
		}
		if (syntax.Name == "trunc" || syntax.Name == "date") && len(e.Args) == 1 {
			bucket = "day"
		}
		if slices.Contains(termFunctions, syntax.Name) && syntax.Over == nil && len(e.Args) > 0 {
			return syntax.Name + "(%s" + strings.Repeat(", %s", len(e.Args)-1) + ")", bucket
		}
	}
	return "", ""
}

// with returns the same form over other arguments, or nil if one of them is nil or it grows too long.
func (t *term) with(count int, arg func(i int) *term) *term {
	made := &term{format: t.format, bucket: t.bucket, size: 1}
	for i := range count {
		next := arg(i)
		if next == nil || made.size+next.size > maxTermSize {
			return nil
		}
		made.args = append(made.args, next)
		made.size += next.size
	}
	return made
}

// replace puts another term in the place of each column. It returns nil if there is none for one.
func (t *term) replace(termFor func(*sqlbind.Column) *term) *term {
	if t.column != nil {
		return termFor(t.column)
	}
	return t.with(len(t.args), func(i int) *term { return t.args[i].replace(termFor) })
}

func (t *term) equal(other *term) bool {
	return other != nil && t.column == other.column && t.input == other.input && t.format == other.format && slices.EqualFunc(t.args, other.args, (*term).equal)
}

// columns returns the plain columns in the term.
func (t *term) columns() (found []*term) {
	if t.column != nil {
		return []*term{t}
	}
	for _, arg := range t.args {
		found = append(found, arg.columns()...)
	}
	return found
}

// truncated returns the term that a bucket is cut from, or nil.
func (t *term) truncated() *term {
	if t.bucket == "" {
		return nil
	}
	return t.args[len(t.args)-1]
}

// soleInput returns the input that all of the term's columns come from, or nil.
func (t *term) soleInput() *sqlbind.Input {
	columns := t.columns()
	if len(columns) == 0 || slices.ContainsFunc(columns, func(c *term) bool { return c.input != columns[0].input }) {
		return nil
	}
	return columns[0].input
}

// followsFrom reports whether rows that agree on some keys agree on the term.
func (t *term) followsFrom(keys []*term) bool {
	if slices.ContainsFunc(keys, t.equal) {
		return true
	}
	return t.column == nil && !slices.ContainsFunc(t.args, func(arg *term) bool { return !arg.followsFrom(keys) })
}

// hasOnlyLiteralsOf reports whether some code spells out each literal in the term.
func (t *term) hasOnlyLiteralsOf(code string) bool {
	if t.column == nil && t.args == nil {
		return strings.Contains(code, t.String())
	}
	return !slices.ContainsFunc(t.args, func(arg *term) bool { return !arg.hasOnlyLiteralsOf(code) })
}

// String writes the term as SQL, with no qualifiers.
func (t *term) String() string {
	if t.column != nil {
		return redshiftquirks.QuoteNameIfNeeded(t.column.Name)
	}
	args := make([]any, len(t.args))
	for i, arg := range t.args {
		args[i] = arg
	}
	return fmt.Sprintf(t.format, args...)
}

// mapTerms applies a function to each term, and reports whether it gave one for all.
func mapTerms(terms []*term, f func(*term) *term) (mapped []*term, ok bool) {
	for _, t := range terms {
		mapped = append(mapped, f(t))
	}
	return mapped, !slices.Contains(mapped, nil)
}
