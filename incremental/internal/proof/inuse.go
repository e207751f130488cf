package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// inUse is a model that is incremental already, as its runs send it. The rules pass over the
// conditions that pick a run's rows, and so describe a full build. The audit then judges those conditions.
type inUse struct {
	// run has the SQL of a run, and the code of a full build.
	run   *sqlbind.Model
	forms dbtfile.Forms
	// conditions holds the spans of those conditions in that SQL.
	conditions []sqlast.Span
	// problem says why the runs cannot be read, if they cannot.
	problem *failure
}

const microbatch = "microbatch"

var knownStrategies = []string{"", "default", "append", "delete+insert", "merge", microbatch}

// inUseOf returns nil for a model that is not incremental.
func (p *Prover) inUseOf(m *sqlbind.Model) *inUse {
	if !m.Node.Is(source.AsIncremental) {
		return nil
	}
	if p.inUse[m] == nil {
		u := readInUse(m)
		p.inUse[m], p.inUse[u.run] = u, u
	}
	return p.inUse[m]
}

func readInUse(m *sqlbind.Model) *inUse {
	u := &inUse{run: m}
	if strategy := m.Node.Config.Strategy; !slices.Contains(knownStrategies, strategy) {
		return u.unread("unread_filter", nowhere, "Its strategy, %s, is not one of dbt's own.", strategy)
	}
	forms, hidden := dbtfile.ReadForms(m.Node.Template, m.Node.SQL, namerOf(m))
	node := *m.Node
	if hidden == nil {
		node.SQL = forms.Run
		node.Template, _ = dbtfile.WithoutIncrementalRuns(node.Template) // ReadForms has read the same code
		u.forms = forms
	}
	if node.SQL != m.Node.SQL || node.Template != m.Node.Template {
		u.run = m.With(&node)
	}
	result, err := u.run.Rows()
	switch {
	case !u.run.HasSQL():
		return u.unread("unchecked_sql", nowhere, "Run dbt compile, as a build leaves no compiled SQL for a microbatch model.")
	case err != nil:
		return u.unread("unreadable_sql", err.Pos, "The parser says: %s.", err.Problem)
	}
	u.findConditions(result)
	if u.forms.RunOnly == nil {
		u.forms = dbtfile.Forms{Run: node.SQL, Full: u.withoutConditions()}
	}
	if u.conditions != nil || node.Config.Strategy == microbatch || showsAllItsCode(&node) && hidden == nil {
		return u
	}
	return u.unread("unread_filter", nowhere, "Its compiled SQL has no filter, and its code does not show one plainly. Compile it where its table exists.")
}

func (u *inUse) unread(code source.Code, pos int32, format string, args ...any) *inUse {
	u.problem = &failure{code: code, site: site{u.run, pos}, detail: fmt.Sprintf(format, args...)}
	return u
}

// showsAllItsCode reports whether no macro, and no code that the manifest lacks, could tell a run from a full build.
func showsAllItsCode(n *source.Node) bool {
	lacksCode := func(m source.Macro) bool { return m.Code == "" }
	return n.Unfiltered || strings.Contains(n.Template, "{{") && dormantBranch(n) == "" && !slices.ContainsFunc(n.Macros, lacksCode)
}

func namerOf(m *sqlbind.Model) dbtfile.Namer {
	return func(ref []string) string {
		if ref == nil {
			return quoted(m.Node.Relation)
		}
		named := slices.DeleteFunc(slices.Clone(m.Parents), func(parent *sqlbind.Model) bool { return !isNamedBy(parent.Node, ref) })
		switch {
		case len(named) != 1:
			return ""
		case !named[0].Node.Is(source.AsEphemeral):
			return quoted(named[0].Node.Relation)
		case m.Node.SQL == "":
			return "" // only dbt adds the ephemeral's SQL
		}
		return "__dbt__cte__" + named[0].Node.Name
	}
}

func isNamedBy(n *source.Node, ref []string) bool {
	if ref[0] == "source" {
		return n.Kind == source.Source && len(ref) == 3 && strings.HasSuffix(string(n.ID), "."+ref[1]+"."+ref[2])
	}
	return n.Kind != source.Source && slices.Contains(ref[1:], n.Name)
}

func quoted(r source.Relation) string {
	if r.Database == "" {
		return redshiftquirks.QuoteName(r.Schema, r.Name)
	}
	return redshiftquirks.QuoteName(r.Database, r.Schema, r.Name)
}

func (u *inUse) findConditions(result *sqlbind.Rows) {
	for _, r := range result.Parts() {
		if r.Model != u.run {
			continue
		}
		for _, condition := range r.Conditions {
			if condition.Syntax != nil && u.picksRun(r, condition) {
				u.conditions = append(u.conditions, condition.Syntax.Place())
			}
		}
	}
}

// picksRun reports whether a condition is one that a full build would not have.
func (u *inUse) picksRun(r *sqlbind.Rows, condition *sqlbind.Expr) bool {
	if u.run.Node.Config.Strategy == microbatch {
		return isBatchBound(r, condition)
	}
	return u.isRunOnly(condition.Syntax.Place().Pos) && !isAlwaysTrue(condition) || readsOwnTable(condition)
}

func (u *inUse) isRunOnly(pos int32) bool {
	return slices.ContainsFunc(u.forms.RunOnly, func(s dbtfile.Span) bool { return s.Contains(int(pos)) })
}

func isAlwaysTrue(e *sqlbind.Expr) bool {
	if e.Operator() == sqlast.Equal {
		return wholeNumber(e.Args[0]) == 1 && wholeNumber(e.Args[1]) == 1
	}
	literal := literalOf(e)
	return literal != nil && strings.EqualFold(literal.Text, "true")
}

// isBatchBound recognises what dbt adds to each input of a microbatch model.
func isBatchBound(r *sqlbind.Rows, condition *sqlbind.Expr) bool {
	isBound := condition.Operator() == sqlast.AtLeast || condition.Operator() == "<"
	if !isBound || len(r.Inputs) != 1 || len(r.Conditions) != 2 || literalOf(condition.Args[1]) == nil {
		return false
	}
	column := condition.Args[0].Column
	return column != nil && column == eventTimeOf(r.Inputs[0].Rows)
}

// eventTimeOf returns the column by which microbatch filters some named rows, or nil.
func eventTimeOf(r *sqlbind.Rows) *sqlbind.Column {
	if r.Kind != sqlbind.Named || r.Parent == nil || r.Parent.Node.Config.EventTime == "" {
		return nil
	}
	return r.Lookup(declaredColumn(r.Parent.Node.Config.EventTime))
}

func isOwnTable(r *sqlbind.Rows) bool {
	return r.Kind == sqlbind.Named && r.Parent == nil && r.Table.Relation == r.Model.Node.Relation
}

func readsOwnTable(e *sqlbind.Expr) bool {
	if e.Subquery != nil && slices.ContainsFunc(e.Subquery.Parts(), isOwnTable) {
		return true
	}
	return slices.ContainsFunc(e.Args, readsOwnTable)
}

// has reports whether a condition of a model, which may be the one that dbt compiled, picks the rows of a run.
func (u *inUse) has(m *sqlbind.Model, condition *sqlbind.Expr) bool {
	if u == nil || condition.Syntax == nil {
		return false
	}
	return slices.Contains(u.conditions, condition.Syntax.Place()) && m.Node.SQL == u.run.Node.SQL
}

func (u *inUse) withoutConditions() string {
	sql := []byte(u.run.Node.SQL)
	for _, span := range u.conditions {
		for i := span.Pos; i < span.End; i++ {
			if sql[i] != '\n' {
				sql[i] = ' '
			}
		}
	}
	for _, span := range u.conditions {
		isInner := slices.ContainsFunc(u.conditions, func(other sqlast.Span) bool { return other.Pos < span.Pos && span.Pos < other.End })
		if !isInner {
			copy(sql[span.Pos:], "1=1")
		}
	}
	return string(sql)
}

// Forms returns the SQL of an incremental model's run and of its full build. Both are empty if its runs cannot be read.
func (p *Prover) Forms(m *sqlbind.Model) (run, full string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := p.inUseOf(m)
	if u == nil || u.problem != nil {
		return "", ""
	}
	return u.forms.Run, u.forms.Full
}
