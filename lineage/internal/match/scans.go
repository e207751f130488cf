package match

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// readStored notes a step that names a stored table, and returns the table if it is known and was scanned.
func (m *Matcher) readStored(segment *source.Segment, step *source.Step) graph.Relation {
	s, name := &m.current, step.Relation
	if name.Database == "" {
		name.Database = s.Database
	}
	if step.Kind == source.InsertStep || step.Kind == source.DeleteStep {
		s.wrote(name, step)
	}
	if step.Kind != source.ScanStep {
		return graph.None
	}
	id := m.RelationOf(name)
	m.Meet(name, id)
	if id == graph.None {
		if redshiftquirks.ParseWorkingName(name.Name).Role == redshiftquirks.Batch {
			s.Batch = name.Name
		}
		return graph.None
	}
	if s.places[id] == 0 {
		s.Scans = append(s.Scans, Scan{Relation: id})
		s.places[id] = int32(len(s.Scans))
	}
	scan := s.ScanOf(id)
	scan.Time += segment.Duration
	scan.Bytes += step.Bytes
	scan.RowsIn += steps.RowsIn(step)
	scan.RowsOut += step.RowsOut
	return id
}

// wrote notes a write. One to a permanent table outranks one to a temporary table.
func (s *Statement) wrote(name source.Relation, step *source.Step) {
	outranks := s.Written.Schema == "" && name.Schema != ""
	if s.Written.Name == "" || outranks {
		s.Written, s.Rows = name, nil
	}
	if name != s.Written || step.Kind != source.InsertStep {
		return
	}
	if s.Rows == nil {
		s.Rows = new(int64)
	}
	*s.Rows += step.RowsOut
}

// RelationOf finds a table that a step of the current statement names, or returns None.
func (m *Matcher) RelationOf(name source.Relation) graph.Relation {
	id := m.graph.Named(name)
	if id != graph.None || name.Schema == "" {
		return id
	}
	if !redshiftquirks.IsCutTableName(name.Database, name.Schema, name.Name) {
		return m.viewStoredAs(name)
	}
	return m.ByPrefix(name, func(alias string) bool { return strings.HasPrefix(alias+"__dbt_tmp", name.Name) })
}

// viewStoredAs finds the materialized view whose storage a step names. Newer clusters keep that in an
// internal schema, and only such a schema can start with pg_.
func (m *Matcher) viewStoredAs(name source.Relation) graph.Relation {
	if !strings.HasPrefix(name.Schema, "pg_") || strings.HasPrefix(name.Schema, "pg_temp") {
		return graph.None
	}
	return m.graph.MaterializedView(name)
}

// ByPrefix finds the one relation of a schema that matches a cut name. Of several, dbt's comment may tell.
func (m *Matcher) ByPrefix(name source.Relation, matches func(alias string) bool) graph.Relation {
	var found []graph.Relation
	for id := range m.graph.Relations {
		entry := &m.graph.Relations[id]
		if entry.Name.Database != name.Database || entry.Name.Schema != name.Schema || !matches(entry.Name.Name) {
			continue
		}
		if entry.Owner != graph.None && string(m.graph.Nodes[entry.Owner].ID) == m.current.Comment.NodeID {
			return graph.Relation(id)
		}
		found = append(found, graph.Relation(id))
	}
	if len(found) != 1 {
		return graph.None
	}
	return found[0]
}

// Meet notes that the log names a relation, whose id may be None.
func (m *Matcher) Meet(name source.Relation, id graph.Relation) {
	m.MetKnown = m.MetKnown || m.graph.OwnerOf(id) != graph.None
	if !m.MetKnown && name.Schema != "" {
		m.Strangers.Add(name)
	}
}

// MaxExamples is how many names a warning shows.
const MaxExamples = 3

// Examples keeps the first few names by sort order, so that the order of statements does not matter.
type Examples []source.Relation

// Add offers a name.
func (e *Examples) Add(name source.Relation) {
	i, known := slices.BinarySearchFunc(*e, name, source.Relation.Compare)
	if !known && i < MaxExamples {
		*e = slices.Insert(*e, i, name)
		*e = (*e)[:min(len(*e), MaxExamples)]
	}
}
