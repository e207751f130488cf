package audit

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Reading is an incremental model as its runs send it.
type Reading struct {
	// Run has the SQL of a run, and Forms that of a full build too.
	Run   *sqlbind.Model
	Forms dbtfile.Forms
	// Problem says why the runs cannot be read, or is nil.
	Problem *evidence.Premise

	code evidence.Code
	// isHidden says that Jinja which we cannot follow tells a run from a full build.
	isHidden bool
}

const microbatch = "microbatch"

var knownStrategies = []string{"", "default", "append", "delete+insert", "merge", microbatch}

// Read works out what a model's runs send: from the manifest or, where that shows no filter, from the SQL of a logged run, which may be empty.
func Read(m *sqlbind.Model, logged string) *Reading {
	r := read(m)
	if r.Problem == nil || logged == "" || r.Problem.Ground == evidence.OddStrategy {
		return r
	}
	sent := *m.Node
	sent.SQL = logged
	if fromLog := read(m.With(&sent)); fromLog.Problem == nil {
		return fromLog
	}
	return r
}

func read(m *sqlbind.Model) *Reading {
	r := &Reading{Run: m, code: evidence.CodeOf(m.Node)}
	if strategy := m.Node.Config.Strategy; !slices.Contains(knownStrategies, strategy) {
		return r.unread(evidence.OddStrategy, 0, strategy)
	}
	forms, err := dbtfile.ReadForms(m.Node.Template, m.Node.SQL, namerOf(m))
	r.isHidden = err != nil || !showsAllItsCode(m.Node)
	if err == nil {
		r.Forms = forms
		r.setSQL(forms.Run)
	}
	if r.isMicrobatch() && m.Node.SQL == "" {
		r.addBatchBounds()
	}
	rows, problem := r.Run.Rows()
	switch {
	case !r.Run.HasSQL():
		return r.unread(evidence.NoSQL, 0, "")
	case problem != nil:
		return r.unread(evidence.NotParsed, problem.Pos, problem.Problem)
	}
	conditions := r.runConditions(rows)
	if conditions == nil && r.isHidden && !r.isMicrobatch() && !slices.ContainsFunc(rows.Parts(), isOwnTable) {
		return r.unread(evidence.HiddenFilter, 0, "")
	}
	if r.Forms.RunOnly == nil {
		r.Forms = dbtfile.Forms{Run: r.Run.Node.SQL, Full: without(r.Run.Node.SQL, conditions)}
	}
	return r
}

func (r *Reading) isMicrobatch() bool { return r.Run.Node.Config.Strategy == microbatch }

func (r *Reading) setSQL(sql string) {
	if sql != r.Run.Node.SQL {
		node := *r.Run.Node
		node.SQL = sql
		r.Run = r.Run.With(&node)
	}
}

func (r *Reading) unread(g evidence.Ground, pos int32, name string) *Reading {
	r.Problem = &evidence.Premise{Claim: evidence.Readable, Relation: r.Run.Node.Relation, Ground: g, Pos: pos, Name: name}
	return r
}

// showsAllItsCode reports whether no macro, and no code that the manifest lacks, could tell a run from a full build.
func showsAllItsCode(n *source.Node) bool {
	plain := *n
	plain.Template, _ = dbtfile.WithoutIncrementalRuns(n.Template) // the caller notes code that cannot be read
	lacksCode := func(m source.Macro) bool { return m.Code == "" }
	return n.Unfiltered || strings.Contains(n.Template, "{{") && evidence.CodeOf(&plain).Mode == "" && !slices.ContainsFunc(n.Macros, lacksCode)
}

// addBatchBounds gives each input that declares an event_time the filter that dbt gives it for a batch.
func (r *Reading) addBatchBounds() {
	rows, err := r.Run.Rows()
	if err != nil {
		return
	}
	q, unsupported := rel.Lower(rows)
	if unsupported != nil {
		return
	}
	var filters []dbtfile.Filter
	for _, scan := range q.Scans {
		if scan.Node == nil || scan.Node.Config.EventTime == "" {
			continue
		}
		f := emit.Locate(r.Run, scan)
		f.Condition = redshiftquirks.QuoteNameIfNeeded(evidence.DeclaredColumn(scan.Node.Config.EventTime)) + " >= '2000-01-01'"
		if !slices.Contains(filters, f) {
			filters = append(filters, f)
		}
	}
	if sql, err := dbtfile.FilterSQL(r.Run.Node.SQL, filters, dbtfile.Frame{}); err == nil {
		r.setSQL(sql)
	}
}

func namerOf(m *sqlbind.Model) dbtfile.Namer {
	return func(ref []string) string {
		if ref == nil {
			return quoted(m.Node)
		}
		named := slices.DeleteFunc(slices.Clone(m.Parents), func(parent *sqlbind.Model) bool { return !isNamedBy(parent.Node, ref) })
		switch {
		case len(named) != 1:
			return ""
		case !named[0].Node.Is(source.AsEphemeral):
			return quoted(named[0].Node)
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

func quoted(n *source.Node) string {
	switch r := n.Relation; {
	case n.RelationSQL != "":
		return n.RelationSQL
	case r.Database == "":
		return redshiftquirks.QuoteName(r.Schema, r.Name)
	default:
		return redshiftquirks.QuoteName(r.Database, r.Schema, r.Name)
	}
}
