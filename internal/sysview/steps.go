package sysview

import (
	"hash/maphash"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// The places of Detail's columns.
const (
	dQuery = iota
	dStep
	dKind
	dTable
	dDuration
	dRowsOut
	dBytes
	dRowsIn
	dChild
	dStream
	dSegment
	dStart
	dLevel
	dPlanNode
	dPlanParent
	dLocalSpill
	dRemoteSpill
)

// StepRow is a step-level row of sys_query_detail, with its kind and relation as places in Names.
type StepRow struct {
	QueryID                      int64
	Child, Stream, Segment, Step int64
	// Start and Duration are the segment's, in microseconds. Start is 0 when unknown.
	Start, Duration        int64
	RowsIn, RowsOut, Bytes int64
	Kind, Relation         int64
	PlanNode, PlanParent   int64
	// Spilled counts the segment's blocks. Redshift gives them on the segment's own row, which is kept with a Step of wholeSegment.
	Spilled int64
}

const wholeSegment = -1

// tableNameWidth is where Redshift cuts table_name, which may be inside a character.
const tableNameWidth = 136

// Names holds each distinct step kind and relation once. Its lists may be read once no StepReader is at work.
type Names struct {
	Kinds     []source.StepKind
	Relations []source.Relation

	mu        sync.Mutex
	kinds     map[source.StepKind]int64
	relations map[source.Relation]int64
	// parts holds the names of databases and schemas, so that relations share them.
	parts map[string]string
}

// maxKinds is far above the twenty or so that Redshift has.
const maxKinds = 1000

// NewNames makes a Names whose first relation is the zero one.
func NewNames() *Names {
	return &Names{Relations: []source.Relation{{}}, kinds: map[source.StepKind]int64{}, relations: map[source.Relation]int64{{}: 0}, parts: map[string]string{}}
}

func place[T comparable](list *[]T, places map[T]int64, value T) int64 {
	i, ok := places[value]
	if !ok {
		i, *list = int64(len(*list)), append(*list, value)
		places[value] = i
	}
	return i
}

func (n *Names) kind(kind source.StepKind) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return place(&n.Kinds, n.kinds, kind)
}

func (n *Names) relation(name source.Relation) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, part := range []*string{&name.Database, &name.Schema} {
		if shared, ok := n.parts[*part]; ok {
			*part = shared
		} else {
			n.parts[*part] = *part
		}
	}
	return place(&n.Relations, n.relations, name)
}

// StepReader reads Detail rows for one goroutine. Several can share a Names.
type StepReader struct {
	names *Names
	// kinds remembers places by the field's text, and relations by a hash of it. A warehouse has so many
	// tables that comparing their names would mostly wait for memory.
	kinds     []knownKind
	relations map[uint64]int64
	seed      maphash.Seed
}

type knownKind struct {
	text  string
	place int64
}

// Reader returns a StepReader that adds to the names.
func (n *Names) Reader() *StepReader {
	return &StepReader{names: n, relations: map[uint64]int64{}, seed: maphash.MakeSeed()}
}

// Read fills s from a row. It reports false for a row that rolls steps up, unless it tells of a segment's spill.
func (sr *StepReader) Read(r *Row, s *StepRow) bool {
	s.Spilled = r.amount(dLocalSpill) + r.amount(dRemoteSpill)
	if s.Spilled == 0 && r.isMinusOne(dStep) {
		return false
	}
	level := ""
	if string(r.field(dLevel)) != "step" {
		level = r.text(dLevel)
	}
	s.Step = r.int(dStep)
	if !redshiftquirks.IsStepRow(s.Step, level) {
		*s = StepRow{Step: wholeSegment, Spilled: s.Spilled}
		s.QueryID, s.Child, s.Stream, s.Segment = r.id(dQuery), r.int(dChild), r.int(dStream), r.int(dSegment)
		s.Start = r.micros(dStart)
		return s.Spilled > 0 && s.Segment >= 0
	}
	s.QueryID, s.Child, s.Stream, s.Segment = r.id(dQuery), r.int(dChild), r.int(dStream), r.int(dSegment)
	s.PlanNode, s.PlanParent = r.amount(dPlanNode), r.amount(dPlanParent)
	s.Start, s.Duration = r.micros(dStart), r.count(dDuration)
	s.RowsIn, s.RowsOut, s.Bytes = r.amount(dRowsIn), r.amount(dRowsOut), r.amount(dBytes)
	s.Kind, s.Relation = sr.kind(r), sr.relation(r)
	return true
}

func (sr *StepReader) kind(r *Row) int64 {
	text := r.field(dKind)
	for _, known := range sr.kinds {
		if known.text == string(text) {
			return known.place
		}
	}
	place := sr.names.kind(source.StepKind(r.folded(dKind, strings.ToLower)))
	if place >= maxKinds {
		r.fail(dKind, "is one of too many kinds of step: this is not the step_name column")
	}
	if len(sr.kinds) < maxKinds {
		sr.kinds = append(sr.kinds, knownKind{string(text), place})
	}
	return place
}

func (sr *StepReader) relation(r *Row) int64 {
	text := r.field(dTable)
	if len(text) == 0 {
		return 0
	}
	key := maphash.Bytes(sr.seed, text)
	place, known := sr.relations[key]
	if known {
		return place
	}
	if table := r.value(dTable); len(table) > 0 {
		if !utf8.Valid(table) && len(table) < tableNameWidth-utf8.UTFMax {
			r.fail(dTable, notUTF8)
		}
		place = sr.names.relation(source.ParseRelation(strings.ToValidUTF8(string(table), "\uFFFD")))
	}
	sr.relations[key] = place
	return place
}
