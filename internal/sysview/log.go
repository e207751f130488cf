package sysview

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// The places of History's columns.
const (
	hUser = iota
	hQuery
	hStart
	hStatus
	hType
	hElapsed
	hSession
	hDatabase
	hLabel
	hCacheHit
	hQueue
	hExecution
	hError
	hUsername
	hText
	hWarehouse
)

// Heading is what identifies a row of sys_query_history.
type Heading struct {
	User, QueryID int64
	// Start and Elapsed are in microseconds.
	Start, Elapsed int64
	Final          bool
	// Ignored marks Redshift's own statements and ours.
	Ignored   bool
	Warehouse string
}

// Heading reads the identifying columns of a History row.
func (r *Row) Heading() Heading {
	h := Heading{User: r.id(hUser), QueryID: r.id(hQuery), Start: r.micros(hStart), Elapsed: r.count(hElapsed), Warehouse: r.folded(hWarehouse, WarehouseID)}
	h.Final = r.status().Final()
	lead := trim(r.Fields[hText])
	h.Ignored = redshiftquirks.IsInternalUser(h.User) ||
		redshiftquirks.IsOwnStatement(r.text(hLabel), string(lead[:min(len(lead), len(redshiftquirks.LabelComment))]))
	return h
}

func (r *Row) status() source.Status {
	status := r.folded(hStatus, func(s string) string { return strings.Replace(strings.ToLower(s), "cancelled", "canceled", 1) })
	if status == "" {
		r.present(hStatus)
	}
	return source.Status(status)
}

// Statement reads a History row, without its segments and application.
func (r *Row) Statement() source.Statement {
	s := source.Statement{
		QueryID: r.id(hQuery), Session: r.id(hSession), User: r.text(hUsername), Error: r.text(hError),
		Database: r.folded(hDatabase, strings.ToLower), Type: source.StatementType(r.folded(hType, strings.ToUpper)),
		Status: r.status(), CacheHit: r.bool(hCacheHit, false), Start: time.UnixMicro(r.micros(hStart)).UTC(),
		Elapsed:   redshiftquirks.Microseconds(r.count(hElapsed)),
		Queued:    redshiftquirks.Microseconds(max(r.int(hQueue), 0)),
		Execution: redshiftquirks.Microseconds(max(r.int(hExecution), 0)),
	}
	if s.User == "" {
		s.User = r.text(hUser)
	}
	s.Text, s.TextCut = redshiftquirks.QueryText(string(r.value(hText)))
	return s
}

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
)

// StepIDColumn is the place of step_id in Detail.
const StepIDColumn = dStep

// StepRow is a step-level row of sys_query_detail, with its kind and relation as places in Names.
type StepRow struct {
	QueryID                      int64
	Child, Stream, Segment, Step int64
	// Start and Duration are the segment's, in microseconds. Start is 0 when unknown.
	Start, Duration        int64
	RowsIn, RowsOut, Bytes int64
	Kind, Relation         int64
}

// Names holds each distinct step kind and relation once.
type Names struct {
	Kinds     []source.StepKind
	Relations []source.Relation
	relations map[string]int64
}

// maxKinds is far above the twenty or so that Redshift has.
const maxKinds = 1000

// NewNames makes a Names whose first relation is the zero one.
func NewNames() *Names {
	return &Names{Relations: []source.Relation{{}}, relations: map[string]int64{}}
}

// Step reads a Detail row, and reports false for one that rolls steps up.
func (r *Row) Step(names *Names) (s StepRow, ok bool) {
	if string(r.Fields[dStep]) == "-1" {
		return s, false
	}
	level := ""
	if string(r.Fields[dLevel]) != "step" {
		level = r.text(dLevel)
	}
	if s.Step = r.int(dStep); !redshiftquirks.IsStepRow(s.Step, level) {
		return s, false
	}
	s.QueryID, s.Child, s.Stream, s.Segment = r.id(dQuery), r.int(dChild), r.int(dStream), r.int(dSegment)
	s.Start, s.Duration = r.micros(dStart), r.count(dDuration)
	s.RowsIn, s.RowsOut, s.Bytes = max(r.int(dRowsIn), 0), max(r.int(dRowsOut), 0), max(r.int(dBytes), 0)
	kind := source.StepKind(r.folded(dKind, strings.ToLower))
	if s.Kind = int64(slices.Index(names.Kinds, kind)); s.Kind < 0 {
		if len(names.Kinds) == maxKinds {
			r.fail(dKind, "is one of too many kinds of step: this is not the step_name column")
		}
		s.Kind, names.Kinds = int64(len(names.Kinds)), append(names.Kinds, kind)
	}
	if table := r.value(dTable); len(table) > 0 {
		if s.Relation, ok = names.relations[string(table)]; !ok {
			s.Relation = int64(len(names.Relations))
			names.relations[string(table)] = s.Relation
			names.Relations = append(names.Relations, source.ParseRelation(strings.ToValidUTF8(string(table), "\uFFFD")))
		}
	}
	return s, true
}

// NamedStep is a StepRow with the Names that it refers to.
type NamedStep struct {
	StepRow
	Names *Names
}

func compareSegments(a, b *NamedStep) int {
	switch {
	case a.Child != b.Child:
		return cmp.Compare(a.Child, b.Child)
	case a.Stream != b.Stream:
		return cmp.Compare(a.Stream, b.Stream)
	}
	return cmp.Compare(a.Segment, b.Segment)
}

// Span is when a statement ran, in microseconds.
type Span struct{ Start, End int64 }

// Owner picks, of the statements that share a query id, the one that ran nearest to a step's start.
func Owner(spans []Span, stepStart int64) int {
	best, nearest := 0, int64(math.MaxInt64)
	for i, s := range spans {
		if distance := max(s.Start-stepStart, stepStart-s.End, 0); distance < nearest {
			best, nearest = i, distance
		}
	}
	return best
}

// MayOwn reports whether a step can belong to a statement at all: the id may have been reused by
// one that the log does not hold. The day of slack lets two files differ in their time zone.
func (s Span) MayOwn(stepStart int64) bool {
	const day = 24 * 3600 * 1e6
	return stepStart == 0 || stepStart > s.Start-day && stepStart < s.End+day
}

// Assembler groups steps into segments, drawing on shared blocks of memory. The zero value is ready.
type Assembler struct {
	segments []source.Segment
	steps    []source.Step
}

// Segments orders one statement's steps. A step that overlapping exports repeat is kept once, in its latest state.
func (a *Assembler) Segments(rows []NamedStep) []source.Segment {
	if len(rows) == 0 {
		return nil
	}
	for i := 1; i < len(rows); i++ {
		if c := compareSegments(&rows[i-1], &rows[i]); c > 0 || c == 0 && rows[i-1].Step >= rows[i].Step {
			rows = order(rows)
			break
		}
	}
	if cap(a.steps)-len(a.steps) < len(rows) {
		a.steps = make([]source.Step, 0, max(len(rows), 256))
	}
	if cap(a.segments)-len(a.segments) < len(rows) {
		a.segments = make([]source.Segment, 0, max(len(rows), 256))
	}
	first, from := len(a.segments), 0
	for i := range rows {
		r := &rows[i]
		if i == 0 || compareSegments(&rows[i-1], r) != 0 || rows[i-1].Duration != r.Duration {
			segment := source.Segment{Duration: redshiftquirks.Microseconds(r.Duration)}
			if r.Start != 0 {
				segment.Start = time.UnixMicro(r.Start).UTC()
			}
			a.segments, from = append(a.segments, segment), len(a.steps)
		}
		a.steps = a.steps[:len(a.steps)+1]
		step := &a.steps[len(a.steps)-1]
		if step.Kind, step.RowsIn, step.RowsOut, step.Bytes = r.Names.Kinds[r.Kind], r.RowsIn, r.RowsOut, r.Bytes; r.Relation != 0 {
			step.Relation = r.Names.Relations[r.Relation]
		}
		a.segments[len(a.segments)-1].Steps = slices.Clip(a.steps[from:])
	}
	return slices.Clip(a.segments[first:])
}

func order(rows []NamedStep) []NamedStep {
	identity := func(a, b NamedStep) int {
		return cmp.Or(compareSegments(&a, &b), cmp.Compare(a.Step, b.Step), cmp.Compare(a.Names.Kinds[a.Kind], b.Names.Kinds[b.Kind]),
			a.Names.Relations[a.Relation].Compare(b.Names.Relations[b.Relation]))
	}
	slices.SortFunc(rows, func(a, b NamedStep) int {
		return cmp.Or(identity(a, b), cmp.Compare(b.Duration, a.Duration), cmp.Compare(b.RowsOut, a.RowsOut))
	})
	return slices.CompactFunc(rows, func(a, b NamedStep) bool { return identity(a, b) == 0 })
}

// Sessions maps session ids, which Redshift reuses, to applications.
type Sessions map[int64][]connection

type connection struct {
	at          int64
	application string
}

// Add reads a Connections row.
func (s Sessions) Add(r *Row) {
	if id, at, application := r.id(0), r.micros(1), r.text(2); application != "" {
		s[id] = append(s[id], connection{at, application})
	}
}

// Application returns the one that last connected before the statement, or else the next to.
func (s Sessions) Application(st *source.Statement) string {
	list := s[st.Session]
	if len(list) == 0 {
		return ""
	}
	distance := func(c connection) uint64 {
		if since := st.Start.UnixMicro() - c.at; since >= 0 {
			return uint64(since)
		}
		return 1<<62 + uint64(c.at)
	}
	return slices.MinFunc(list, func(a, b connection) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.application, b.application))
	}).application
}

// Period reads a Usage row.
func (r *Row) Period() source.BillingPeriod {
	return source.BillingPeriod{Start: time.UnixMicro(r.micros(0)).UTC(), End: time.UnixMicro(r.micros(1)).UTC(), Used: r.float(2), Charged: r.whole(3)}
}

// DistinctPeriods orders periods, and keeps the fullest of those that were read twice.
func DistinctPeriods(periods []source.BillingPeriod) []source.BillingPeriod {
	slices.SortFunc(periods, func(a, b source.BillingPeriod) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(b.Charged, a.Charged), cmp.Compare(b.Used, a.Used))
	})
	return slices.CompactFunc(periods, func(a, b source.BillingPeriod) bool { return a.Start.Equal(b.Start) })
}

// OwnQueriesWarning is for a log in which one user ran everything.
func OwnQueriesWarning() source.Warning {
	return source.Warnf(source.OwnQueriesOnly, "the log shows one user alone. Redshift hides other users' statements without an error, "+
		"so reads may be missing. Ask a superuser for: GRANT ROLE sys:monitor TO <user>")
}

// SpanOf returns when a statement ran.
func SpanOf(s *source.Statement) Span {
	return Span{s.Start.UnixMicro(), s.Start.Add(s.Elapsed).UnixMicro()}
}

// WarehouseID shortens a namespace's ARN to the id that current_namespace gives.
func WarehouseID(arn string) string { return arn[strings.LastIndexAny(arn, ":/")+1:] }
