package evidence

import (
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Stored is all that is known of one stored table.
type Stored struct {
	*source.Table
	// Node is nil when the project does not know the table.
	Node *source.Node
	// Loads counts the log's writes to it.
	Loads      int
	Overwrites lineage.Overwrites
	// IsOneUser says that the log shows the statements of one user alone.
	IsOneUser bool
	Names     Names
	// AppendOnly and Cursor are what the user has declared.
	AppendOnly bool
	Cursor     string
	// LongestPause is the longest time without a write, or 0 if the log has too few to tell.
	LongestPause time.Duration
	// IsQuiet says that the log covers a week, and shows the loads of other sources.
	IsQuiet   bool
	Counts    []Count
	KeyCounts []source.KeyCount
}

// Count is what a probe measured of a column.
type Count struct {
	Column              string
	Rows, Nulls, Future int64
	// LateSeconds is the most by which a row's load time came after the column's value, or nil.
	LateSeconds *float64
}

func (s *Stored) about(claim Claim, columns ...string) Premise {
	return Premise{Claim: claim, Relation: s.Relation, Columns: columns}
}

// CountOf returns what a probe measured of a column, or a Count of no rows.
func (s *Stored) CountOf(column string) Count {
	for _, count := range s.Counts {
		if count.Column == column {
			return count
		}
	}
	return Count{}
}

// RoleOf says what a column of time tells of its row.
func (s *Stored) RoleOf(column string) Role {
	role := s.Names.RoleOf(s.Relation.Name, column)
	_, isSegment := source.FindColumn(s.Columns, "uuid_ts")
	// Some frameworks call a row's creation inserted_at, and keep an updated_at beside it.
	isCreation := strings.Contains(column, "insert") && s.Names.HasRole(s.Table, UpdateTime) != ""
	switch {
	case strings.EqualFold(s.Cursor, column):
		return LoaderStamp
	case isSegment && column == "received_at":
		return LoadTime
	case role == LoadTime && isCreation:
		return EventTime
	case role == OtherTime && s.Node != nil && DeclaredColumn(s.Node.LoadedAtField) == column:
		return DeclaredTime
	}
	return role
}

// DeclaredColumn returns the column of a loaded_at_field or an event_time, which may be cast.
func DeclaredColumn(field string) string {
	name, _, _ := strings.Cut(field, "::")
	return redshiftquirks.FoldName(strings.TrimSpace(name))
}

// Stamp returns the column that is nearest to the time of the load, or "" if none is named so.
func (s *Stored) Stamp() string {
	best, bestRole := "", DeclaredTime
	for _, column := range s.Columns {
		name := strings.ToLower(column.Name)
		if role := s.RoleOf(name); role < bestRole && column.Class().IsTime() {
			best, bestRole = name, role
		}
	}
	return best
}

// LoadTimeBeside returns the column against which another's lateness can be measured, or "".
func (s *Stored) LoadTimeBeside(column string) string {
	if s.RoleOf(column) <= LoadTime {
		return ""
	}
	return s.Stamp()
}

// Moves judges whether a column gets the time of the load whenever a row is added or changed.
func (s *Stored) Moves(column string) Premise {
	p, o, role := s.about(CursorMoves, column), s.Overwrites, s.RoleOf(column)
	isDeclared := strings.EqualFold(s.Cursor, column)
	switch unmoved := o.Updates - o.UnreadUpdates - o.Sets[column]; {
	case s.CountOf(column).Future > 0:
		return p.counting(InTheFuture, s.CountOf(column).Future)
	case unmoved > 0:
		return p.counting(NotMoved, unmoved)
	case isDeclared:
		return p.on(Declared)
	case role == LoaderStamp:
		return p.naming(StampOfLoader, Loaders[column])
	case o.UnreadUpdates > 0:
		return p.counting(UnreadUpdates, o.UnreadUpdates)
	case role == LoadTime:
		return p.on(NamedAsLoad)
	case s.Stamp() != "":
		return p.naming(BetterStamp, s.Stamp())
	case role == DeclaredTime && o.Copies == 0: // a loader that copies whole rows also sets a time that does not move
		return p.on(LoadedAtField)
	}
	return p.on(NoLoadTime)
}

// KeepsRows judges whether no row ever leaves.
func (s *Stored) KeepsRows() Premise {
	p, o := s.about(RowsStay), s.Overwrites
	switch {
	case s.Node != nil && s.Node.Kind == source.Snapshot:
		return p.on(OverSnapshot)
	case s.Node != nil && s.Node.Kind != source.Source:
		return p.on(OverModel)
	case o.Deletes > 0:
		return p.counting(Deleted, o.Deletes)
	case o.Truncates+o.Swaps > 0:
		return p.counting(Reloaded, o.Truncates+o.Swaps)
	case o.CutMerges > 0:
		return p.counting(CutMerges, o.CutMerges)
	case s.AppendOnly:
		return p.on(Declared)
	case s.Kind == source.View:
		return p.on(SourceIsView)
	case s.Kind == source.ExternalTable || s.Node != nil && s.Node.External:
		return p.on(ExternalFiles)
	case s.IsOneUser:
		return p.on(OneUser)
	case s.Loads == 0:
		return p.on(LoadsUnseen)
	}
	return p.counting(NoneRemoved, int64(s.Loads))
}

// OnlyGrows judges whether no row is ever updated.
func (s *Stored) OnlyGrows() Premise {
	p := s.about(OnlyAppended)
	switch sign := s.signOfUpdates(); {
	case s.Overwrites.Updates > 0:
		return p.counting(Updated, s.Overwrites.Updates)
	case s.AppendOnly:
		return p.on(Declared)
	case s.Loads == 0:
		return p.on(LoadsUnseen)
	case sign != "":
		return p.naming(MeantToChange, sign)
	}
	return p.counting(OnlyInserts, int64(s.Loads))
}

// signOfUpdates returns a column that is only there because rows are updated in place, or "".
func (s *Stored) signOfUpdates() string {
	for _, stamp := range []string{"_fivetran_synced", "_sdc_batched_at"} {
		if _, ok := source.FindColumn(s.Columns, stamp); ok {
			return stamp
		}
	}
	return s.Names.HasRole(s.Table, UpdateTime)
}

// Fixed judges whether some columns keep their values for as long as a row lives.
func (s *Stored) Fixed(columns []string) Premise {
	p, o := s.about(ColumnsFixed, columns...), s.Overwrites
	for _, column := range columns {
		if o.Sets[column] > 0 {
			p.Columns = []string{column}
			return p.counting(IsSet, o.Sets[column])
		}
	}
	switch {
	case o.UnreadUpdates > 0:
		return p.counting(UnreadUpdates, o.UnreadUpdates)
	case o.Updates > 0:
		return p.counting(NotSet, o.Updates)
	}
	grows := s.OnlyGrows()
	grows.Claim, grows.Columns = p.Claim, p.Columns
	return grows
}

// Unique judges whether some columns tell the rows apart. That they have so far is not enough.
func (s *Stored) Unique(columns []string) Premise {
	p := s.about(KeyUnique, columns...)
	for _, count := range s.KeyCounts {
		if SameColumns(count.Columns, columns) && count.Distinct < count.Rows {
			return p.on(Repeats)
		}
	}
	ground := Untested
	for _, key := range s.keys() {
		switch {
		case !SameColumns(key.Columns, columns):
		case key.Refuted:
			return p.on(Repeats)
		case key.Tested:
			ground = Tested
		}
	}
	return p.on(ground)
}

func (s *Stored) keys() []source.DeclaredKey {
	if s.Node == nil {
		return nil
	}
	return s.Node.Keys
}

// NotNull judges whether a column never holds a NULL.
func (s *Stored) NotNull(column string) Premise {
	p, nulls := s.about(NeverNull, column), s.CountOf(column).Nulls
	for _, count := range s.KeyCounts {
		if SameColumns(count.Columns, []string{column}) {
			nulls = max(nulls, count.Nulls)
		}
	}
	described, _ := source.FindColumn(s.Columns, column)
	var tested source.Column
	if s.Node != nil {
		tested, _ = source.FindColumn(s.Node.Columns, column)
	}
	isInTestedKey := func(key source.DeclaredKey) bool {
		return key.Tested && !key.Refuted && slices.Contains(key.Columns, column)
	}
	switch {
	case nulls > 0:
		return p.counting(NullsFound, nulls)
	case described.NotNull:
		return p.on(Constrained)
	case tested.NotNull || slices.ContainsFunc(s.keys(), isInTestedKey):
		return p.on(Tested)
	case Loaders[column] != "":
		return p.naming(StampOfLoader, Loaders[column])
	}
	return p.on(MayBeNull)
}

// SameColumns reports whether two lists name the same columns, in any order and case.
func SameColumns(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool {
		return !slices.ContainsFunc(b, func(other string) bool { return strings.EqualFold(name, other) })
	})
}
