package history

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// record is one line of a day file. It is the stored format, kept apart from source.Statement so that either can grow.
type record struct {
	QueryID        int64                `json:"query_id"`
	Start          time.Time            `json:"start_time"`
	Status         source.Status        `json:"status"`
	Type           source.StatementType `json:"query_type"`
	Session        int64                `json:"session_id"`
	User           string               `json:"user,omitempty"`
	Application    string               `json:"application,omitempty"`
	Database       string               `json:"database,omitempty"`
	Error          string               `json:"error,omitempty"`
	CacheHit       bool                 `json:"cache_hit,omitempty"`
	Elapsed        int64                `json:"elapsed_us"`
	Queued         int64                `json:"queued_us,omitempty"`
	Execution      int64                `json:"execution_us,omitempty"`
	LockWait       int64                `json:"lock_wait_us,omitempty"`
	ServiceClass   string               `json:"service_class,omitempty"`
	ServiceClassID int32                `json:"service_class_id,omitempty"`
	ComputeType    string               `json:"compute_type,omitempty"`
	Text           string               `json:"text,omitempty"`
	TextCut        bool                 `json:"text_cut,omitempty"`
	Segments       []segment            `json:"segments,omitempty"`
}

type segment struct {
	Start    time.Time `json:"start_time,omitzero"`
	Duration int64     `json:"duration_us"`
	Child    int32     `json:"child,omitempty"`
	Stream   int32     `json:"stream,omitempty"`
	Steps    []step    `json:"steps"`
	Spilled  int64     `json:"spilled_bytes,omitempty"`
}

type step struct {
	Kind       source.StepKind `json:"kind"`
	Relation   source.Relation `json:"relation,omitzero"`
	RowsIn     int64           `json:"rows_in,omitempty"`
	RowsOut    int64           `json:"rows_out,omitempty"`
	Bytes      int64           `json:"bytes,omitempty"`
	PlanNode   int32           `json:"plan_node,omitempty"`
	PlanParent int32           `json:"plan_parent,omitempty"`
}

func recordOf(s source.Statement) record {
	r := record{
		s.QueryID, s.Start.UTC(), s.Status, s.Type, s.Session, s.User, s.Application, s.Database, s.Error, s.CacheHit,
		s.Elapsed.Microseconds(), s.Queued.Microseconds(), s.Execution.Microseconds(),
		s.LockWait.Microseconds(), s.ServiceClass, s.ServiceClassID, s.ComputeType, s.Text, s.TextCut, nil,
	}
	for _, seg := range s.Segments {
		steps := make([]step, len(seg.Steps))
		for i, st := range seg.Steps {
			steps[i] = step(st)
		}
		r.Segments = append(r.Segments, segment{seg.Start.UTC(), seg.Duration.Microseconds(), seg.Child, seg.Stream, steps, seg.SpilledBytes})
	}
	return r
}

func (r *record) statement() source.Statement {
	micros := redshiftquirks.Microseconds
	s := source.Statement{
		QueryID: r.QueryID, Session: r.Session, User: r.User, Application: r.Application, Database: r.Database, Type: r.Type,
		Status: r.Status, Error: r.Error, CacheHit: r.CacheHit, Start: r.Start, Elapsed: micros(r.Elapsed), Queued: micros(r.Queued),
		Execution: micros(r.Execution), Text: r.Text, TextCut: r.TextCut,
		LockWait: micros(r.LockWait), ServiceClass: r.ServiceClass, ServiceClassID: r.ServiceClassID, ComputeType: r.ComputeType,
	}
	for _, seg := range r.Segments {
		steps := make([]source.Step, len(seg.Steps))
		for i, st := range seg.Steps {
			steps[i] = source.Step(st)
		}
		s.Segments = append(s.Segments, source.Segment{
			Start: seg.Start, Duration: micros(seg.Duration), Child: seg.Child, Stream: seg.Stream, Steps: steps, SpilledBytes: seg.Spilled,
		})
	}
	return s
}

// version ranks the copies of one statement: a final one beats a running one, then the one with more steps, then the
// longer, and then the one that has more of what is optional.
type version [5]int64

// These two places of a version also tell whether two rows are of one statement.
const elapsedRank, sessionRank = 2, 4

func (r *record) version() (v version) {
	if r.Status.Final() {
		v[0] = 1
	}
	for _, seg := range r.Segments {
		v[1] += int64(len(seg.Steps))
	}
	v[elapsedRank], v[sessionRank] = r.Elapsed, r.Session
	hasStreams := slices.ContainsFunc(r.Segments, func(seg segment) bool { return seg.Child != 0 })
	hasPlan := len(r.Segments) > 0 && slices.ContainsFunc(r.Segments[0].Steps, func(st step) bool { return st.PlanNode != 0 })
	hasSpill := slices.ContainsFunc(r.Segments, func(seg segment) bool { return seg.Spilled != 0 })
	for _, has := range []bool{!r.TextCut, hasStreams, hasPlan, hasSpill, r.LockWait != 0, r.ServiceClassID != 0, r.ComputeType != "", r.Application != ""} {
		if has {
			v[3]++
		}
	}
	return v
}

func (r *record) key() source.StatementKey {
	return (&source.Statement{QueryID: r.QueryID, Start: r.Start}).Key()
}

// mask removes what could be personal data, and keeps dbt's node and target.
func (r *record) mask() {
	comment, commented := redshiftquirks.ParseComment(r.Text)
	if r.Status == source.Failed {
		r.Text = sqltext.Outline(r.Text, r.TextCut)
	} else {
		text, dropped := sqltext.Mask(r.Text, r.TextCut)
		r.Text = text
		r.TextCut = r.TextCut || dropped
	}
	if commented {
		r.Text = comment.String() + "\n" + r.Text
	}
	// Any word of an error can be a user's value, and the analysis reads only the errors that it knows.
	if known, ok := redshiftquirks.ExplainError(r.Error); ok {
		r.Error = known.Signature()
	} else if r.Error != "" {
		r.Error = "?"
	}
}
