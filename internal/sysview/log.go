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
	hLockWait
	hServiceClassID
	hServiceClass
	hComputeType
)

// TextColumn is the place of query_text in History.
const TextColumn = hText

// Heading is what identifies a row of sys_query_history.
type Heading struct {
	User, QueryID, Session int64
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
	h.Session = r.id(hSession)
	h.Final = r.status().Final()
	lead := trim(r.field(hText))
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

// Statement fills s from a History row, but for its segments and application.
func (r *Row) Statement(s *source.Statement) {
	s.QueryID, s.Session, s.Start = r.id(hQuery), r.id(hSession), time.UnixMicro(r.micros(hStart)).UTC()
	s.Database, s.Type = r.folded(hDatabase, strings.ToLower), source.StatementType(r.folded(hType, strings.ToUpper))
	s.Status, s.Error, s.CacheHit = r.status(), r.text(hError), r.bool(hCacheHit, false)
	s.Elapsed = redshiftquirks.Microseconds(r.count(hElapsed))
	s.Queued, s.Execution = redshiftquirks.Microseconds(r.amount(hQueue)), redshiftquirks.Microseconds(r.amount(hExecution))
	s.LockWait = redshiftquirks.Microseconds(r.amount(hLockWait))
	s.ServiceClass, s.ServiceClassID = r.text(hServiceClass), int32(r.amount(hServiceClassID))
	s.ComputeType = r.folded(hComputeType, strings.ToLower)
	s.User = r.text(hUsername)
	if s.User == "" {
		s.User = r.idAsText(hUser)
	}
	s.Text, s.TextCut = redshiftquirks.QueryText(r.value(hText))
}

// SameStart is how far apart two rows of one query id can start and be one statement. Tools round or cut the fraction of a second.
const SameStart = time.Second

// Span is when a statement ran, in microseconds.
type Span struct{ Start, End int64 }

// Owner picks, of the statements that share a query id, the one that ran nearest to a step's start.
func Owner(spans []Span, stepStart int64) int {
	best, nearest := 0, int64(math.MaxInt64)
	for i, s := range spans {
		distance := max(s.Start-stepStart, stepStart-s.End, 0)
		if distance < nearest {
			best, nearest = i, distance
		}
	}
	return best
}

// MayOwn reports whether a step can belong to a statement at all: the id may have been reused by
// one that the log does not hold. The day of slack lets two files differ in their time zone.
func (s Span) MayOwn(stepStart int64) bool {
	return stepStart == 0 || stepStart > s.Start-day && stepStart < s.End+day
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

// OwnQueriesWarning is for a log in which one user ran everything.
func OwnQueriesWarning() source.Warning {
	return source.Warnf(source.OwnQueriesOnly, "the log shows one user alone. Redshift hides other users' statements without an error, "+
		"so reads may be missing. Ask a superuser for: GRANT ROLE sys:monitor TO <user>")
}

// SpanOf returns when a statement ran.
func SpanOf(s *source.Statement) Span {
	return Span{s.Start.UnixMicro(), s.Start.UnixMicro() + s.Elapsed.Microseconds()}
}

// WarehouseID shortens a namespace's ARN to the id that current_namespace gives.
func WarehouseID(arn string) string { return arn[strings.LastIndexAny(arn, ":/")+1:] }
