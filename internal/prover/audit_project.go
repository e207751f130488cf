package prover

import (
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/audit"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// reading works out once what the runs of an incremental model send.
func (d *Definition) reading() *audit.Reading { return d.readingOf(d.model) }

// forgetOtherRuns keeps the log's SQL from speaking for a branch whose code is not production's.
func (t *Table) forgetOtherRuns() {
	if old := t.Deployed; old != nil && (!dbtfile.IsSameSQL(old.Template, t.Node.Template) || !slices.Equal(old.Macros, t.Node.Macros)) {
		t.Definition.readings.LoadOrStore(t.Definition.model, audit.Read(t.Definition.model, ""))
	}
}

func (p *project) readingOf(m *sqlbind.Model) *audit.Reading {
	if known, ok := p.readings.Load(m); ok {
		return known.(*audit.Reading)
	}
	logged := p.usage.Node(m.Node.ID).LastRun
	if at := new(sqltext.Summarizer).Summarize(logged).QueryPos; at > 0 {
		logged = sqltext.Body(logged[at:])
	}
	known, _ := p.readings.LoadOrStore(m, audit.Read(m, logged))
	return known.(*audit.Reading)
}

// surroundings answers an audit's questions about the rest of the project.
type surroundings struct {
	*Table
	config incremental.Config
	tables map[source.Relation]*evidence.Stored
}

func (t *Table) surroundings(c incremental.Config) *surroundings {
	if t.parents == nil {
		t.parents = map[*source.Node]evidence.Premise{}
	}
	return &surroundings{Table: t, config: c, tables: map[source.Relation]*evidence.Stored{}}
}

func (s *surroundings) Stored(scan *rel.Scan) *evidence.Stored {
	name := scan.Table.Relation
	if s.tables[name] == nil {
		s.tables[name] = s.stored(scan.Table, scan.Node, s.config)
	}
	return s.tables[name]
}

// modelOf finds an ancestor.
func (s *surroundings) modelOf(n *source.Node) *sqlbind.Model {
	if m := s.Definition.graph.Parsed(n.ID); m != nil {
		return m
	}
	queue := slices.Clone(s.Definition.model.Parents)
	for queue[0].Node != n {
		queue = append(queue[1:], queue[0].Parents...)
	}
	return queue[0]
}

func (s *surroundings) ReadingOf(n *source.Node) *audit.Reading {
	return s.Definition.readingOf(s.modelOf(n))
}

func (s *surroundings) AuditColumns(q *rel.Query) []string {
	all, _ := s.Definition.auditColumns(q, s.Definition.code())
	return all
}

func (s *surroundings) Parent(n *source.Node) evidence.Premise {
	d := s.Definition
	p := evidence.Premise{Claim: evidence.ParentSound, Relation: n.Relation, Ground: evidence.ByRules}
	foreign := d.usage.Relation(n.Relation).ExternalDML
	if !n.KeepsRows() {
		if !evidence.SoleWriter(n, foreign.Total()).Holds() {
			p.Ground = evidence.ParentIsEdited
		}
		if clock := evidence.CodeOf(n).Clock; clock != "" {
			p.Ground, p.Name = evidence.UsesClock, clock
		}
		return p
	}
	if known, ok := s.parents[n]; ok {
		return known
	}
	parent := Table{
		Node: *n, Columns: d.graph.Columns(n), Builds: d.usage.Node(n.ID).Builds, ExternalDML: foreign, UpstreamDML: s.UpstreamDML,
		Definition: d.define(s.modelOf(n)), Cursors: s.Cursors, KeyCounts: s.KeyCounts, parents: s.parents,
	}
	if a := AuditOf(parent, s.config); a.Verdict != incremental.Sound {
		p.Ground, p.Name = evidence.ParentInDoubt, string(a.Hazards[0].Code)
	}
	s.parents[n] = p
	return p
}

// historyPremises say that the SQL has been the same since the last full refresh, in all that the log shows and from run to run.
func (t *Table) historyPremises(found audit.Findings) []evidence.Premise {
	if found.Columns == nil {
		return nil
	}
	p := evidence.Premise{Claim: evidence.SameHistory, Relation: t.Node.Relation, Ground: evidence.NoEditSeen}
	refreshed, runs := t.sinceRefresh()
	added := t.Definition.usage.Relation(t.Node.Relation).ColumnAdded
	switch edited, lacking := lastEdit(runs), t.lackingColumn(found); {
	case t.Deployed != nil: // the table and the runs are production's
	case lacking != "":
		p.Ground, p.Name = evidence.ColumnIgnored, lacking
	case added.After(refreshed):
		p.Ground, p.Name = evidence.ColumnLacking, added.Format(time.DateOnly)
	case !edited.IsZero():
		p.Ground, p.Name = evidence.LogicChanged, edited.Format(time.DateOnly)
	}
	steady := t.Definition.code()
	steady.Variable = "" // a variable that changes shows as an edit
	if t.Definition.reading().AsksForCutoff() {
		steady.Clock, steady.Query = "", ""
	}
	if steady.Query != "" && len(runs) >= steadyRuns && !slices.ContainsFunc(runs, func(b lineage.Build) bool { return b.SQL != runs[0].SQL }) {
		steady.Query = ""
	}
	if found.Inputs == nil {
		return []evidence.Premise{p}
	}
	return []evidence.Premise{p, steady.Steady(t.Node.Relation)}
}

// sinceRefresh returns when the last full build ended, which is the zero time if the log has none, and the runs since then that have a text.
func (t *Table) sinceRefresh() (refreshed time.Time, runs []lineage.Build) {
	for _, b := range t.Builds {
		switch {
		case !b.Batch:
			refreshed, runs = b.Start.Add(b.Elapsed), nil
		case b.SQL != 0:
			runs = append(runs, b)
		}
	}
	return refreshed, runs
}

// steadyRuns is how many runs in a row must send the same SQL for it to count as the model's, and not as that of one run.
const steadyRuns = 2

// lastEdit returns when the runs began to send other SQL than they had steadily sent before, or the zero time.
func lastEdit(runs []lineage.Build) time.Time {
	first := len(runs) - 1
	for first > 0 && runs[first-1].SQL == runs[first].SQL {
		first--
	}
	for i := steadyRuns - 1; i < first; i++ {
		if runs[i].SQL == runs[i-1].SQL && runs[i].SQL != runs[first].SQL {
			return runs[first].Start
		}
	}
	return time.Time{}
}

// lackingColumn returns a column of the SQL that the table does not have, and that no run will add. It is empty if there is none.
func (t *Table) lackingColumn(found audit.Findings) string {
	stored := t.Definition.graph.Table(t.Node.Relation).Columns
	isIgnored := t.Node.Config.OnSchemaChange == "" || strings.EqualFold(t.Node.Config.OnSchemaChange, "ignore")
	for _, name := range found.Columns {
		if _, has := source.FindColumn(stored, name); !has && len(stored) > 0 && isIgnored && name != "?column?" {
			return name
		}
	}
	return ""
}
