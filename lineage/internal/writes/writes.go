// Package writes finds the builds, loads and other DML in a log.
package writes

import (
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Log sums the writes among a Matcher's statements.
type Log struct {
	graph   *graph.Graph
	matcher *match.Matcher
	// onBuild is called for each build in the window of views, which for some is only once the log has ended.
	onBuild func(graph.Node, *steps.Tree)

	Nodes  []NodeWrites
	Tables []TableWrites
	// Elsewhere holds the first few relations into which dbt built the manifest's models instead.
	Elsewhere match.Examples

	texts       sqltext.Fingerprinter
	sessions    sessions
	pending     []pendingBuild
	upserts     []upsertHalf
	slicedSteps []slicedStep
	// isOurTarget says of each dbt target whether it was seen to build the manifest's relations, or only others.
	isOurTarget map[string]bool
}

// NodeWrites sums the runs of one node.
type NodeWrites struct {
	Builds []Build
	// RecreatedAt holds when dbt created a view.
	RecreatedAt       []time.Time
	SameSQL, OtherSQL int64
	// CreatedAsView is RecreatedAt for the window of tables. FormerBuilds holds the times of a view's builds as a table.
	CreatedAsView []time.Time
	FormerBuilds  []Build
	// DownstreamBuildSeconds sums, over a view's downstream tables, the mean time that a build spends in its scans.
	DownstreamBuildSeconds float64

	// SlicedRuns holds when each run of the sliced materialization took the seal out of its state.
	SlicedRuns []time.Time
	// LastRun is the query of an incremental model's latest run, which began at lastRunAt.
	LastRun   string
	lastRunAt time.Time

	// scans sums the builds by the tables that they scanned.
	scans     map[string]*buildScans
	lastBuild struct {
		text        string
		fingerprint uint64
	}
}

// TableWrites sums the writes to one table.
type TableWrites struct {
	DML, ExternalDML DML
	ExternalWriters  []string
	Overwrites       Overwrites
	SmallInserts     int64
	ColumnAdded      time.Time
	IsShared         bool
	RowsWritten      int64
	Refreshes        int64
	RefreshTime      time.Duration
	// Ends holds when each write ended.
	Ends []time.Time
}

// New makes an empty Log.
func New(g *graph.Graph, m *match.Matcher, onBuild func(graph.Node, *steps.Tree)) *Log {
	return &Log{
		graph: g, matcher: m, onBuild: onBuild,
		Nodes: make([]NodeWrites, len(g.Vertices)), Tables: make([]TableWrites, len(g.Relations)), isOurTarget: map[string]bool{},
	}
}

var verbsByType = map[source.StatementType]sqltext.Verb{
	source.CTAS: sqltext.CreateTableAs, source.Insert: sqltext.Insert, source.Update: sqltext.Update,
	source.Delete: sqltext.Delete, source.Merge: sqltext.Merge, source.Copy: sqltext.Copy,
}

// verbOf goes by the text or, where that names no write, by the statement's type.
func verbOf(s *match.Statement) sqltext.Verb {
	verb := s.Says.Verb
	switch {
	case verb != sqltext.Other && verb != sqltext.Select && verb != sqltext.Indirect:
		return verb
	case s.Type == source.Select:
		return sqltext.Other
	}
	return verbsByType[s.Type]
}

// write is a statement that fills or changes a relation.
type write struct {
	*match.Statement
	verb    sqltext.Verb
	target  source.Relation
	working redshiftquirks.WorkingName
	// commented is the node of dbt's comment, or None.
	commented graph.Node
	// label is set to the node that the statement's time belongs to.
	label *graph.Node
}

// computes reports whether the statement runs a model's whole SQL. Under a contract an INSERT does.
func (w *write) computes() bool {
	fillsWorkingTable := w.working.Role == redshiftquirks.Swap || w.working.Role == redshiftquirks.Batch
	return w.verb == sqltext.CreateTableAs || w.verb == sqltext.Insert && fillsWorkingTable
}

// Add notes what a successful statement wrote, and reports whether it is a build, or may be. It sets
// label to the node that was written, now or in Decide.
func (l *Log) Add(s *match.Statement, label *graph.Node) (builds bool) {
	verb := verbOf(s)
	switch verb {
	case sqltext.Other, sqltext.CreateTable, sqltext.CreateMaterializedView:
		return false
	case sqltext.Rename, sqltext.Drop, sqltext.Append, sqltext.ReplaceSchema, sqltext.AddColumn, sqltext.Share:
		l.addDefinition(s, verb)
		return false
	case sqltext.Refresh:
		l.addRefresh(s, label)
		return false
	default:
	}
	w := &write{Statement: s, verb: verb, target: s.Target(), commented: l.graph.Find(source.NodeID(s.Comment.NodeID)), label: label}
	w.working = redshiftquirks.ParseWorkingName(w.target.Name)
	l.noteSlicedRun(w)
	isTemporary := w.target.Schema == "" || w.working.Role == redshiftquirks.Batch
	if w.computes() && isTemporary {
		return l.postpone(w)
	}
	return l.addStored(w)
}

func (l *Log) addStored(w *write) (builds bool) {
	id := l.finalRelation(w)
	node := l.graph.OwnerOf(id)
	l.matcher.Meet(w.target, id)
	if w.commented != graph.None && (w.computes() || w.verb == sqltext.CreateView) {
		l.noteTarget(w, node == w.commented)
	}
	switch {
	case w.verb == sqltext.CreateView:
		if node != graph.None && w.InViews {
			l.Nodes[node].RecreatedAt = append(l.Nodes[node].RecreatedAt, w.Start)
			l.compareSQL(w.Statement, node)
		}
		if node != graph.None && w.InTables {
			l.Nodes[node].CreatedAsView = append(l.Nodes[node].CreatedAsView, w.Start)
		}
		return false
	case w.computes() && node != graph.None && l.graph.Vertices[node].IsBuiltTable():
		l.addBuild(node, l.builtBy(w, node))
		l.compareSQL(w.Statement, node)
		return true
	case w.computes() && node != graph.None && l.graph.Vertices[node].IsInlined && w.InTables:
		l.addFormerBuild(node, Build{Start: w.Start}, w.label)
	}
	if id != graph.None && w.InTables {
		l.noteEnd(w.Statement, id)
		if w.Rows != nil {
			l.Tables[id].RowsWritten += *w.Rows
		}
	}
	l.addOverwrite(w, id)
	isDML := !w.computes() && w.verb != sqltext.Copy
	if isDML && (id != graph.None || w.Batch != "") {
		l.addDML(w, id)
	}
	if node != graph.None && !l.graph.Vertices[node].IsSource {
		*w.label = node
	}
	return false
}

// finalRelation finds the relation that a written name is, or will be renamed to.
func (l *Log) finalRelation(w *write) graph.Relation {
	name := w.target
	name.Name = w.working.Base
	if w.working.Cut {
		return l.matcher.ByPrefix(name, w.working.Matches)
	}
	// dbt 1.0 and 1.1 made working names from the model's name, not its alias.
	if w.working.Role != redshiftquirks.Final && w.commented != graph.None {
		v := &l.graph.Vertices[w.commented]
		if v.Name == name.Name && v.Relation.Schema == name.Schema && v.Relation.Database == name.Database {
			return v.Stored
		}
	}
	return l.matcher.RelationOf(name)
}

// addRefresh counts a refresh as the cost of its materialized view, and not of the tables that it reads.
func (l *Log) addRefresh(s *match.Statement, label *graph.Node) {
	views := l.namesakes(s, s.Target())
	if len(views) != 1 {
		return
	}
	if node := l.graph.OwnerOf(views[0]); node != graph.None && !l.graph.Vertices[node].IsSource {
		*label = node
	}
	if s.InTables {
		sum := &l.Tables[views[0]]
		sum.Refreshes++
		sum.RefreshTime += s.Running()
		l.noteEnd(s, views[0])
	}
}

func (l *Log) noteTarget(w *write, isOurs bool) {
	l.isOurTarget[w.Comment.Target] = l.isOurTarget[w.Comment.Target] || isOurs
	if !isOurs {
		l.Elsewhere.Add(source.Relation{Database: w.target.Database, Schema: w.target.Schema, Name: w.working.Base})
	}
}

func (l *Log) noteEnd(s *match.Statement, id graph.Relation) {
	l.Tables[id].Ends = append(l.Tables[id].Ends, s.Start.Add(s.Elapsed))
}

// compareSQL counts whether the statement that built a node holds the manifest's SQL for it.
func (l *Log) compareSQL(s *match.Statement, node graph.Node) {
	compiled := strings.Trim(l.graph.Nodes[node].SQL, "; \t\r\n")
	switch {
	case compiled == "" || !s.InTables:
	case strings.Contains(s.Text, compiled):
		l.Nodes[node].SameSQL++
	case !s.IsPartial():
		l.Nodes[node].OtherSQL++
	}
}
