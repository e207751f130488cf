package match

import (
	"cmp"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Statement is a logged statement with what it is matched to.
type Statement struct {
	*Logged
	Tree steps.Tree
	// Scans holds each known table that a step scanned.
	Scans []Scan
	// Written is the first relation that a step wrote, and Rows how many were inserted into it, or nil.
	Written source.Relation
	Rows    *int64
	// Batch is the working name of a dbt batch that the statement scanned, or empty.
	Batch string
	Named []Named
	// Roots holds the views that it computed for itself, and not for another view.
	Roots []Root

	// classes lists those whose terminals were all scanned.
	classes []graph.Class
	// places gives, by relation, one more than its place in Scans.
	places []int32
}

// Scan sums one statement's scans of one table.
type Scan struct {
	Relation graph.Relation
	// Time is that of the segments that hold the scans, as the log gives it.
	Time                   time.Duration
	Bytes, RowsIn, RowsOut int64
}

// Root is a view or, when the text does not tell which, a class of views. The other field is None.
type Root struct {
	Node  graph.Node
	Class graph.Class
}

// ScanOf returns nil for a table that the statement did not scan.
func (s *Statement) ScanOf(relation graph.Relation) *Scan {
	if place := s.places[relation]; place > 0 {
		return &s.Scans[place-1]
	}
	return nil
}

func (s *Statement) scannedAll(tables []graph.Relation) bool {
	if len(tables) == 0 || len(tables) > len(s.Scans) {
		return false
	}
	for _, t := range tables {
		if s.places[t] == 0 {
			return false
		}
	}
	return true
}

// sum totals the statement's scans of some tables.
func (s *Statement) sum(tables []graph.Relation) (took time.Duration, bytes int64) {
	for _, id := range tables {
		if scan := s.ScanOf(id); scan != nil {
			took += scan.Time
			bytes += scan.Bytes
		}
	}
	return took, bytes
}

// IsPartial reports whether the text may not name all that the statement read.
func (s *Logged) IsPartial() bool {
	saysNothing := s.Says.Verb == sqltext.Other && s.Says.Reads == 0
	return s.TextCut || s.Says.Broken || s.Says.Verb == sqltext.Indirect || saysNothing
}

// NamesStrangers reports whether the text reads a relation that the graph lacks.
func (s *Statement) NamesStrangers() bool { return int(s.Says.Reads) > len(s.Named) }

// Running returns the statement's time less its waits.
func (s *Logged) Running() time.Duration { return steps.Running(&s.Statement) }

// Target returns what the statement wrote: by its steps or, where they are missing or cut, by its text.
func (s *Statement) Target() source.Relation {
	inText, inSteps := s.Says.Target, s.Written
	if s.Says.Temporary {
		return source.Relation{Name: inText.Name}
	}
	inText.Database = cmp.Or(inText.Database, s.Database)
	stepsSayLess := inSteps.Schema == "" || redshiftquirks.IsCutTableName(inSteps.Database, inSteps.Schema, inSteps.Name)
	if inSteps.Name == "" || inText.Schema != "" && stepsSayLess {
		return inText
	}
	return inSteps
}

// writesWorkingTable reports whether a step wrote one of the tables that dbt makes during a run.
func (s *Statement) writesWorkingTable() bool {
	return s.Written.Name != "" && redshiftquirks.ParseWorkingName(s.Written.Name).Role != redshiftquirks.Final
}

// Matcher matches statements, one at a time.
type Matcher struct {
	graph   *graph.Graph
	current Statement
	builder steps.Builder
	// Strangers holds the first few names that the manifest lacks, until one that it has is met.
	Strangers Examples
	MetKnown  bool
	// Unconfirmed counts the statements whose views were inferred from their scans.
	Unconfirmed int64
}

// NewMatcher makes a Matcher.
func NewMatcher(g *graph.Graph) *Matcher {
	return &Matcher{graph: g, current: Statement{places: make([]int32, len(g.Relations))}}
}

// Match finds what a statement scanned, wrote and named. The result is valid until the next call.
func (m *Matcher) Match(logged *Logged) *Statement {
	s := &m.current
	for _, old := range s.Scans {
		s.places[old.Relation] = 0
	}
	s.Logged, s.Written, s.Rows, s.Batch = logged, source.Relation{}, nil, ""
	s.Scans, s.Named, s.Roots, s.classes = s.Scans[:0], s.Named[:0], s.Roots[:0], s.classes[:0]
	m.builder.Build(&s.Tree, &logged.Statement, m.readStored)
	m.readNames()
	return s
}
