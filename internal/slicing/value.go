package slicing

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

var (
	// keepEquals lists the functions that give equal results for arguments that SQL holds equal, such as 'a' and 'a '.
	keepEquals = strings.Fields("date_trunc date trunc last_day convert_timezone dateadd lower upper trim btrim ltrim rtrim coalesce nvl nullif")
	// textFunctions lists the others that a key may hold. None of them fails on any text.
	textFunctions = strings.Fields("md5 concat replace split_part left right substring")
	// hideNulls lists those that can give a value for a NULL.
	hideNulls = strings.Fields("coalesce nvl concat")

	// movingLiteral matches the strings that a run may find changed, or that dbt_project.yml would read as Jinja.
	movingLiteral = regexp.MustCompile(`^'\d{4}-\d\d-\d\d|[{}\\]`)
)

// maxPlainSize is the most parts that a value may have, so that a config stays readable.
const maxPlainSize = 24

// isPlain reports whether a value depends on the columns of one row alone, and can be written in a config.
func isPlain(e *rel.Expr) bool {
	size := 0
	var check func(*rel.Expr) bool
	check = func(e *rel.Expr) bool {
		size++
		return size <= maxPlainSize && isPlainStep(e) && all(e.Args, check)
	}
	return e != nil && check(e)
}

func isPlainStep(e *rel.Expr) bool {
	switch syntax := e.Syntax.(type) {
	case *sqlast.Literal:
		return !syntax.ReadsClock() && !movingLiteral.MatchString(syntax.Text)
	case *sqlast.Cast:
		return !syntax.Tries
	case *sqlast.Operation:
		return syntax.Operator == sqlast.Concat || syntax.Operator == "+" || syntax.Operator == "-"
	case *sqlast.Call:
		hasOwnSyntax := syntax.Name == "trim" && len(e.Args) > 1 || syntax.Name == "substring" && len(e.Args) != 3
		return !hasOwnSyntax && (slices.Contains(keepEquals, e.Function()) || slices.Contains(textFunctions, e.Function()))
	}
	return e.Column != nil
}

func all(values []*rel.Expr, holds func(*rel.Expr) bool) bool {
	return !slices.ContainsFunc(values, func(e *rel.Expr) bool { return !holds(e) })
}

// follows reports whether a plain value is the same for all rows on which some keys are equal.
func follows(e *rel.Expr, isKey func(*rel.Expr) bool) bool {
	if isKey(e) || e.Literal() != nil {
		return true
	}
	_, isCast := e.Syntax.(*sqlast.Cast)
	keepsEquals := isCast || slices.Contains(keepEquals, e.Function())
	return keepsEquals && all(e.Args, func(arg *rel.Expr) bool { return follows(arg, isKey) })
}

// mayFail reports whether a plain value could raise an error on a row that the model's own filters leave out.
func mayFail(e *rel.Expr) bool {
	_, isCast := e.Syntax.(*sqlast.Cast)
	converts := isCast || e.Function() == "date"
	if converts && len(e.Args) == 1 && e.Args[0].Literal() == nil && !alwaysConverts(e.Args[0].Class(), e.Class()) {
		return true
	}
	return slices.ContainsFunc(e.Args, mayFail)
}

func alwaysConverts(from, to source.TypeClass) bool {
	return to == source.Text || to.IsTime() && (from.IsTime() || from == source.OtherType)
}

// hidesNull reports whether a value can be something when a column in it is NULL.
func hidesNull(e *rel.Expr) bool {
	return slices.Contains(hideNulls, e.Function()) || slices.ContainsFunc(e.Args, hidesNull)
}

var (
	identifierName = regexp.MustCompile(`(^|_)(id|key|sk|pk|uuid|guid|number|no|num|email)$`)
	categoryName   = regexp.MustCompile(`(^|_)(type|status|state|kind|category|country|currency|source|channel)_(id|key)$`)
)

// spreadRank ranks a value by how many slices it is likely to give. A lower rank gives more.
type spreadRank int

const (
	identifier spreadRank = iota
	moment
	label
)

func rankOf(name string, value *rel.Expr) spreadRank {
	switch {
	case identifierName.MatchString(name) && !categoryName.MatchString(name):
		return identifier
	case value.Class().IsTime():
		return moment
	}
	return label
}
