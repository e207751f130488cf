package match

import (
	"context"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// Reads sums what the statements of a Matcher read.
type Reads struct {
	matcher *Matcher
	graph   *graph.Graph

	Nodes   []NodeReads
	Tables  []TableReads
	Classes []ClassReads
	// number counts the statements so far.
	number int64
}

// NodeReads sums the reads of one node.
type NodeReads struct {
	// Confirmed counts the SELECTs whose text leads to the view, and that scanned all its terminals.
	Confirmed int64
	// LastRead is in microseconds, or 0.
	LastRead int64
	Columns  []ColumnUse
	// LastComputed is when a reader last computed a model that is now stored, in microseconds, or 0.
	LastComputed int64

	// alone counts the SELECTs that name this view alone, and so confirm all that is inlined in it.
	alone int64
	// confirmedBy is the number of the last statement that was confirmed for the node.
	confirmedBy int64
}

// TableReads sums the scans of one table, other than by its own writes.
type TableReads struct {
	Scans, RowsIn, RowsOut, Broadcasts int64
	Time                               time.Duration
	// Met says that any statement at all scanned it.
	Met bool

	lastRead int64
	// columns holds the catalog's, once a statement has asked.
	columns []columnName
}

// ClassReads sums the SELECTs that scanned all the terminals of a class.
type ClassReads struct {
	Selects, Bytes int64
	Time           time.Duration
}

// NewReads makes empty sums.
func NewReads(m *Matcher) *Reads {
	g := m.graph
	return &Reads{
		matcher: m, graph: g,
		Nodes: make([]NodeReads, len(g.Vertices)), Tables: make([]TableReads, len(g.Relations)), Classes: make([]ClassReads, len(g.Classes)),
	}
}

// Meet notes the tables that a statement of any status scanned.
func (r *Reads) Meet(s *Statement) {
	for _, scan := range s.Scans {
		r.Tables[scan.Relation].Met = true
	}
}

// Add counts what the Matcher's current statement read, and sets its Roots. It reports whether the
// statement ran in the window of views, and so is a sample of the warehouse's work.
func (r *Reads) Add(s *Statement, builds bool) (ran bool) {
	r.number++
	r.matcher.matchClasses()
	id := s.Comment.NodeID
	isRunOfAModel := strings.HasPrefix(id, "model.") || strings.HasPrefix(id, "snapshot.") || s.writesWorkingTable()
	if !builds && !isRunOfAModel && s.Says.Verb != sqltext.CreateView {
		r.matcher.findRoots()
	}
	r.markRead(s)
	r.markComputed(s)
	if !s.InViews || s.CacheHit {
		return false
	}
	if s.Type == source.Select {
		r.countSelect(s)
	}
	// What is left out here is a development build, or a step of dbt's own upkeep.
	if builds || !isRunOfAModel {
		r.countScans(s)
		r.countColumns(s)
	}
	return true
}

// markComputed notes a SELECT that names a table model alone and scans its inputs instead, as only a view's reader does.
func (r *Reads) markComputed(s *Statement) {
	if s.Type != source.Select || s.Says.Reads != 1 || len(s.Named) != 1 || s.IsPartial() {
		return
	}
	n := s.Named[0]
	if n.isModel && n.isTable && s.ScanOf(n.Relation) == nil && s.scannedAll(r.graph.Vertices[n.Node].Terminals) {
		r.Nodes[n.Node].LastComputed = max(r.Nodes[n.Node].LastComputed, s.Start.UnixMicro())
	}
}

func (r *Reads) countSelect(s *Statement) {
	for _, class := range s.classes {
		took, bytes := s.sum(r.graph.Classes[class].Terminals)
		sum := &r.Classes[class]
		sum.Selects++
		sum.Time += took
		sum.Bytes += bytes
	}
	if len(s.Roots) == 1 && s.Roots[0].Node != graph.None {
		view := s.Roots[0].Node
		if s.scannedAll(r.graph.Vertices[view].Scans) {
			r.Nodes[view].alone++
			return
		}
	}
	for _, root := range s.Roots {
		if root.Node != graph.None {
			r.confirm(s, root.Node)
		}
	}
}

// confirm counts a SELECT, once, for a view and for each that is inlined in it.
func (r *Reads) confirm(s *Statement, view graph.Node) {
	v, sum := &r.graph.Vertices[view], &r.Nodes[view]
	if !v.IsInlined || sum.confirmedBy == r.number {
		return
	}
	sum.confirmedBy = r.number
	if s.scannedAll(v.Scans) {
		sum.Confirmed++
	}
	for _, parent := range v.Parents {
		r.confirm(s, parent)
	}
}

func (r *Reads) countScans(s *Statement) {
	written := graph.Relation(graph.None)
	if s.Written.Name != "" {
		written = r.graph.Named(s.Written)
	}
	for _, scan := range s.Scans {
		if scan.Relation == written {
			continue
		}
		sum := &r.Tables[scan.Relation]
		sum.Scans++
		sum.Time += scan.Time
		sum.RowsIn += scan.RowsIn
		sum.RowsOut += scan.RowsOut
	}
	for _, table := range s.Tree.Broadcast {
		if table != written {
			r.Tables[table].Broadcasts++
		}
	}
}

// Settle completes the sums once the log has ended. Children go first, as they confirm their parents.
func (r *Reads) Settle(ctx context.Context) {
	for node := graph.Node(len(r.Nodes)) - 1; node >= 0 && ctx.Err() == nil; node-- {
		sum := &r.Nodes[node]
		if stored := r.graph.Vertices[node].Stored; stored != graph.None {
			sum.LastRead = max(sum.LastRead, r.Tables[stored].lastRead)
		}
		if sum.alone > 0 {
			r.confirmAll(node, sum.alone)
		}
	}
	r.settleColumns()
}

// confirmAll counts SELECTs for a view and for each that is inlined in it. An only parent takes them
// over as its own, so that a long chain is walked once.
func (r *Reads) confirmAll(view graph.Node, selects int64) {
	add := func(node graph.Node, _ int) {
		if r.graph.Vertices[node].Class != graph.None {
			r.Nodes[node].Confirmed += selects
		}
	}
	add(view, 0)
	if parents := r.graph.Vertices[view].Parents; len(parents) == 1 && r.graph.Vertices[parents[0]].IsInlined {
		r.Nodes[parents[0]].alone += selects
		return
	}
	r.graph.Walk(view, graph.Up, add)
}
