package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// wasteRules find work that nobody needs, and tests that are spared without cause.
func wasteRules() []Rule {
	return []Rule{
		modelRule(codes.FinalOrderBy, Info, "A table model ends in an ORDER BY, which does not order its readers' rows.", finalOrderBy),
		modelRule(codes.UnreadColumns, Info, "A table that only dbt reads computes costly columns which no model or test uses.", unreadColumns),
		{codes.TestProofLapsed, Error, "A test is spared its scan, and the model's SQL no longer proves it.", lapsedProofs},
	}
}

func finalOrderBy(in *Input, n *source.Node) verdict {
	query := in.query(n)
	if n.Inlined() || query == nil || len(query.OrderBy) == 0 || query.Limit != nil {
		return verdict{}
	}
	return found("Delete the ORDER BY. If readers filter on that column, set sort in its config.",
		"Line %d of its compiled SQL sorts the result. Each build pays for that, and a table gives its rows in no promised order.",
		sqlast.Line(n.SQL, query.OrderBy[0].Expr.Place().Pos))
}

// weekOfLog is the coverage, with slack, in which a weekly reader would have been seen.
const weekOfLog = 6

func unreadColumns(in *Input, n *source.Node) verdict {
	usage := in.Usage.Node(n.ID)
	isExposed := slices.ContainsFunc(in.Graph.Project().Exposures, func(e source.Consumer) bool { return slices.Contains(e.Parents, n.ID) })
	showsReaders := in.Usage.ViewDays >= weekOfLog && !in.Usage.Windows.Coverage.ShowsOneUser()
	mayHaveReaders := !showsReaders || !usage.LastRead.IsZero() || isExposed || n.Public || len(in.Graph.Children(n.ID)) == 0
	if !n.Is(source.AsTable) || mayHaveReaders || usage.Work == nil {
		return verdict{}
	}
	names := in.costlyColumns(n)
	for _, child := range in.Graph.Children(n.ID) {
		names = in.unusedBy(child, n, names)
	}
	for _, test := range in.Graph.Project().Tests {
		if slices.Contains(test.Parents, n.ID) {
			names = slices.DeleteFunc(names, func(name string) bool {
				return test.Check == nil || test.Check.Column == name || test.Check.Field == name
			})
		}
	}
	if len(names) == 0 {
		return verdict{}
	}
	return found("Take them out of its select list.", "Only dbt reads it, and no model or test uses %s. Each build parses text or sorts rows to compute that, and takes %s in all.",
		strings.Join(names, ", "), lasting(usage.Work.Seconds))
}

// operators returns nil for a model whose SQL cannot be read.
func (in *Input) operators(n *source.Node) *rel.Query {
	rows, err := in.Graph.Parsed(n.ID).Rows()
	if err != nil {
		return nil
	}
	q, _ := rel.Lower(rows)
	return q
}

func (in *Input) costlyColumns(n *source.Node) (names []string) {
	q := in.operators(n)
	if q == nil {
		return nil
	}
	for _, column := range q.Columns {
		call, isCall := rel.Reference(column).Resolved().Syntax.(*sqlast.Call)
		if isCall && (call.Over != nil || sqltext.IsDear(call.Name)) {
			names = append(names, column.Name)
		}
	}
	return names
}

// unusedBy keeps those of a parent's columns that a child is known not to use.
func (in *Input) unusedBy(child, parent *source.Node, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	q := in.operators(child)
	if q == nil || child.Kind != source.Model || child.Is(source.AsIncremental) {
		return nil // an incremental model may have a branch that its compiled SQL does not show
	}
	for _, scan := range q.Scans {
		isUsed := func(name string) bool {
			return scan.AllColumns || slices.ContainsFunc(scan.Columns, func(c *rel.Column) bool { return c.Name == name })
		}
		if scan.Node == parent {
			names = slices.DeleteFunc(names, isUsed)
		}
	}
	return names
}

func lapsedProofs(in *Input) (findings []Finding) {
	for _, test := range in.Graph.Project().Tests {
		if !proven.HasLapsed(in.Graph, test.Check) {
			continue
		}
		n := in.Graph.Node(test.Check.Tested)
		findings = append(findings, Finding{
			Relation: n.Relation, Model: n.ID, Subject: test.Check.Name,
			Message: fmt.Sprintf("Its test %s reads no rows, as it was proven to pass. The SQL that its macros now write no longer proves that.", test.Check.Name),
			Fix:     "Delete the test's meta.proven from dbt_project.yml.",
		})
	}
	return findings
}
