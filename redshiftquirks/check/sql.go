package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// trap is a known error that can be found in a model's SQL. find returns the part that has it, or nil.
type trap struct {
	code     string
	severity Severity
	doc      string
	find     func(*source.Node, *sqlast.Query) sqlast.Node
}

var traps = []trap{
	{"uncast_oid", Error, "A table model selects a catalog's oid without a cast.", uncastOID},
	{"distinct_window", Error, "A model has DISTINCT in a window aggregate.", distinctWindow},
	{"super_join", Error, "A model joins straight on an unnested SUPER value.", superJoin},
	{"uncast_case", Info, "A table model selects an uncast CASE that mixes string literals with concatenated text.", uncastCase},
}

func sqlRules() (rules []Rule) {
	for _, t := range traps {
		rules = append(rules, modelRule(source.Code(t.code), t.severity, t.doc, t.judge))
	}
	return append(rules, Rule{codes.FailedStatements, Warning, "Statements in the log failed with an error that has a known remedy.", failedStatements})
}

func knownError(code string) redshiftquirks.KnownError {
	known := redshiftquirks.KnownErrors()
	return known[slices.IndexFunc(known, func(e redshiftquirks.KnownError) bool { return e.Code == code })]
}

func (t trap) judge(in *Input, n *source.Node) verdict {
	at := t.find(n, in.query(n))
	if at == nil {
		return verdict{}
	}
	e := knownError(t.code)
	return found(e.Remedy, "Line %d of its compiled SQL: %s (SQLSTATE %s).", sqlast.Line(n.SQL, at.Place().Pos), e.Cause, e.SQLState)
}

func isCTAS(n *source.Node) bool {
	return (n.Is(source.AsTable) || n.Is(source.AsIncremental)) && !n.Config.Contract
}

func uncastOID(n *source.Node, query *sqlast.Query) sqlast.Node {
	if !isCTAS(n) {
		return nil
	}
	for _, block := range query.Outputs() {
		for table := range sqlast.Within[*sqlast.Table](block) {
			if column := oidOf(table, block.Items); column != nil {
				return column
			}
		}
	}
	return nil
}

// oidOf returns the first item that is an oid column of a system table, or nil.
func oidOf(table *sqlast.Table, items []*sqlast.Item) *sqlast.Name {
	name := sqlbind.RelationOf(table.Parts)
	kind := systemKind(name)
	if kind == redshiftquirks.NotSystem {
		return nil
	}
	for _, item := range items {
		column, ok := item.Expr.(*sqlast.Name)
		if !ok {
			continue
		}
		last := column.Last()
		isCatalogOID := kind == redshiftquirks.Catalog && (strings.HasSuffix(last, "oid") || strings.HasSuffix(last, "relid") || last == "relnamespace")
		isTableID := name.Name == "svv_table_info" && last == "table_id"
		isOfTable := len(column.Parts) == 1 || column.Parts[0] == cmp.Or(table.Alias.Name, name.Name)
		if isOfTable && (isCatalogOID || isTableID) {
			return column
		}
	}
	return nil
}

func distinctWindow(_ *source.Node, query *sqlast.Query) sqlast.Node {
	for call := range sqlast.Own[*sqlast.Call](query) {
		if call.Distinct && call.Over != nil && call.Name != "listagg" { // LISTAGG's window form does take it
			return call
		}
	}
	return nil
}

func superJoin(_ *source.Node, query *sqlast.Query) sqlast.Node {
	for block := range sqlast.Own[*sqlast.Select](query) {
		elements := unnestedAliases(block)
		if len(elements) == 0 {
			continue
		}
		for join := range sqlast.Within[*sqlast.Join](block) {
			if name := equatedPath(join.On, elements); name != nil {
				return name
			}
		}
	}
	return nil
}

// unnestedAliases returns the names that a SELECT gives to the elements of SUPER arrays.
func unnestedAliases(block *sqlast.Select) map[string]bool {
	aliases, elements := map[string]bool{}, map[string]bool{}
	for entry := range sqlast.Within[sqlast.Source](block) {
		switch entry := entry.(type) {
		case *sqlast.Unnest:
			elements[entry.Alias.Name] = true
		case *sqlast.Table:
			if len(entry.Parts) > 1 && aliases[entry.Parts[0]] {
				elements[entry.Alias.Name] = true
			}
			aliases[entry.Alias.Name] = true
		}
	}
	return elements
}

// equatedPath returns an uncast side of an equality that starts at one of some aliases, or nil.
func equatedPath(condition sqlast.Expr, aliases map[string]bool) *sqlast.Name {
	for operation := range sqlast.Within[*sqlast.Operation](condition) {
		for _, operand := range operation.Operands {
			if name, ok := operand.(*sqlast.Name); ok && operation.Operator == sqlast.Equal && aliases[name.Parts[0]] {
				return name
			}
		}
	}
	return nil
}

func uncastCase(n *source.Node, query *sqlast.Query) sqlast.Node {
	if !isCTAS(n) {
		return nil
	}
	for _, block := range query.Outputs() {
		for _, item := range block.Items {
			if c, ok := item.Expr.(*sqlast.Case); ok && mixesStrings(c) {
				return c
			}
		}
	}
	return nil
}

// mixesStrings wants a branch that is a bare literal and one that concatenates: a CASE of literals alone is sized by the longest.
func mixesStrings(c *sqlast.Case) bool {
	results := []sqlast.Expr{c.Else}
	for _, when := range c.Whens {
		results = append(results, when.Result)
	}
	var hasLiteral, concatenates bool
	for _, result := range results {
		if literal, ok := result.(*sqlast.Literal); ok && literal.Kind == sqlast.String {
			hasLiteral = true
		}
		for operation := range sqlast.Within[*sqlast.Operation](result) {
			concatenates = concatenates || operation.Operator == sqlast.Concat
		}
	}
	return hasLiteral && concatenates
}

func failedStatements(in *Input) (findings []Finding) {
	for _, failure := range in.Usage.Failures {
		e := knownError(failure.Code)
		f := Finding{
			Message: fmt.Sprintf("%s failed because %s (SQLSTATE %s).", plural.Count(failure.Count, "statement"), e.Cause, e.SQLState),
			Fix:     e.Remedy,
			Subject: failure.Code,
		}
		if n := in.Graph.Node(failure.Node); n != nil {
			f.Model, f.Relation = n.ID, n.Relation
		}
		findings = append(findings, f)
	}
	return findings
}
