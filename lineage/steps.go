package lineage

import (
	"cmp"
	"time"
	"unsafe"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// scan sums one statement's scans of one table.
type scan struct {
	// relation is a list of one, so that it can stand for a claimant's terminals.
	relation [1]int32
	time     time.Duration
	bytes    int64
}

// scanOf returns nil for a table that the statement did not scan.
func (s *statement) scanOf(relation int32) *scan {
	if place := s.places[relation]; place > 0 {
		return &s.scanned[place-1]
	}
	return nil
}

func (a *attribution) readSteps() {
	s := &a.current
	for _, old := range s.scanned {
		s.places[old.relation[0]] = 0
	}
	if s.scanned = s.scanned[:0]; s.written.Name != "" || s.batch != "" {
		s.written, s.rows, s.batch = source.Relation{}, nil, ""
	}
	s.trace.reset()
	for i := range s.Segments {
		segment := &s.Segments[i]
		s.trace.segments = append(s.trace.segments, segment.Duration)
		for j := range segment.Steps {
			step, id := &segment.Steps[j], int32(none)
			stored := step.Relation.Name != "" && !redshiftquirks.IsPlannerTable(step.Relation.Name)
			if stored {
				id = a.readStored(step, segment.Duration)
			}
			s.trace.add(step, id, stored)
		}
	}
	s.trace.link(cmp.Or(s.Execution, s.Elapsed-s.Queued), s.Elapsed)
}

// readStored notes a step that names a table, and returns the table if it is known and was scanned.
func (a *attribution) readStored(step *source.Step, d time.Duration) int32 {
	s, name := &a.current, step.Relation
	if name.Database == "" {
		name.Database = s.Database
	}
	if step.Kind != source.ScanStep {
		if step.Kind == source.InsertStep || step.Kind == source.DeleteStep {
			s.wrote(name, step)
		}
		return none
	}
	id := a.scannedRelation(name)
	if a.meet(name, id); id == none {
		if redshiftquirks.ParseWorkingName(name.Name).Role == redshiftquirks.Batch {
			s.batch = name.Name
		}
		return none
	}
	if s.places[id] == 0 {
		s.scanned = append(s.scanned, scan{relation: [1]int32{id}})
		s.places[id], a.scanned[id].met = int32(len(s.scanned)), true
	}
	t := s.scanOf(id)
	t.time, t.bytes = t.time+d, t.bytes+step.Bytes
	return id
}

// knownName is a relation under the very strings by which a step named it.
type knownName struct {
	name source.Relation
	id   int32
}

// scannedRelation is relationOf for a step. A source mostly shares the strings of equal names, so they
// are first looked for by address, and then compare equal without being read.
func (a *attribution) scannedRelation(name source.Relation) int32 {
	address := uint64(uintptr(unsafe.Pointer(unsafe.StringData(name.Name)))) // only ever hashed
	slot := &a.recent[address*0x9e3779b97f4a7c15>>32%uint64(len(a.recent))]
	if slot.name.Name == name.Name && slot.name.Schema == name.Schema && slot.name.Database == name.Database {
		return slot.id
	}
	if id := a.relationNamed(name); id != none {
		*slot = knownName{name, id}
		return id
	}
	return a.relationOf(name)
}

// wrote notes a write. One to a permanent table outranks one to a temporary table.
func (s *statement) wrote(name source.Relation, step *source.Step) {
	if s.written.Name == "" || s.written.Schema == "" && name.Schema != "" {
		s.written, s.rows = name, nil
	}
	if name == s.written && step.Kind == source.InsertStep {
		s.rows = cmp.Or(s.rows, new(int64))
		*s.rows += step.RowsOut
	}
}

func (s *statement) scannedAll(terminals []int32) bool {
	if len(terminals) == 0 || len(terminals) > len(s.scanned) {
		return false
	}
	for _, t := range terminals {
		if s.places[t] == 0 {
			return false
		}
	}
	return true
}

// sum totals the statement's scans of some tables.
func (s *statement) sum(terminals []int32) (d time.Duration, bytes int64) {
	for _, id := range terminals {
		if t := s.scanOf(id); t != nil {
			d, bytes = d+t.time, bytes+t.bytes
		}
	}
	return d, bytes
}

// matchClasses lists the classes whose terminals were all scanned. Each is tried only from its rarest terminal.
func (a *attribution) matchClasses() {
	s := &a.current
	s.classes = s.classes[:0]
	for _, t := range s.scanned {
		for _, c := range a.anchors[t.relation[0]] {
			if s.scannedAll(c.terminals) {
				s.classes = append(s.classes, c)
			}
		}
	}
}
