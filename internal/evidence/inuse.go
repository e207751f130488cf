package evidence

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/source"
)

// This file judges the premises of a model that is incremental already. Its team has chosen its filter and key,
// so what has held so far counts here. That is never enough for a config that we advise.

// The claims of an audit.
const (
	Readable     Claim = "readable"
	WholeGroups  Claim = "whole_groups"
	ChangesSeen  Claim = "changes_seen"
	NoneSkipped  Claim = "none_skipped"
	NoRowTwice   Claim = "no_row_twice"
	ResultLasts  Claim = "result_lasts"
	Unwritten    Claim = "unwritten"
	SameBranches Claim = "same_branches"
	SameHistory  Claim = "same_history"
	ParentSound  Claim = "parent_sound"
	ConfigProven Claim = "config_proven"
)

// The grounds on which those hold.
var (
	ByRules       = holds("by_rules")
	NamedAsUpdate = holds("named_as_update")
	OnTime        = holds("on_time")
	Counted       = holds("counted")
	NamedAsID     = holds("named_as_id")
	IsGrain       = holds("is_grain")
	IsSeed        = holds("is_seed")
	NeverWritten  = holds("never_written")
	HookDeletes   = holds("hook_deletes")
	NoEditSeen    = holds("no_edit_seen")
)

// The grounds on which they lack evidence.
var (
	NoSQL           = missing("no_sql", codes.UncheckedSQL)
	NotParsed       = missing("not_parsed", codes.UnreadableSQL)
	HiddenFilter    = missing("hidden_filter", codes.UnreadFilter)
	OddFilter       = missing("odd_filter", codes.UnreadFilter)
	OddStrategy     = missing("odd_strategy", codes.UnreadFilter)
	OtherBranch     = missing("other_branch", codes.BranchesDiffer)
	LittleMargin    = missing("little_margin", codes.LateRows)
	NoLookback      = missing("no_lookback", codes.EventTimeFilter)
	StrictCutoff    = missing("strict_cutoff", codes.StrictCutoff)
	ShortWindow     = missing("short_window", codes.ClockCutoff)
	OtherWatermark  = missing("other_watermark", codes.FutureWatermark)
	AskedWatermark  = missing("asked_watermark", codes.JinjaQuery)
	SharedWatermark = missing("shared_watermark", codes.UnevenInputs)
	NotSearched     = missing("not_searched", codes.Join)
	MayBeWritten    = missing("may_be_written", codes.Join)
	Copied          = missing("copied", codes.ChangingKey)
	DependsOnOthers = missing("depends_on_others", codes.ChangingKey)
	MayLoseMatch    = missing("may_lose_match", codes.AntiJoin)
	MayFailLater    = missing("may_fail_later", codes.MutableFilter)
	EntersLater     = missing("enters_later", codes.LateRows)
	NoRuleFor       = missing("no_rule_for", codes.NoRule)
	CallsUnknown    = missing("calls_unknown", codes.UnknownFunction)
	UsesSession     = missing("uses_session", codes.CurrentUser)
	MayOverlap      = missing("may_overlap", codes.AppendOverlap)
	AppendsTotals   = missing("appends_totals", codes.AppendOnUpdates)
	Predicated      = missing("predicated", codes.PartialMerge)
	LogicChanged    = missing("logic_changed", codes.StaleLogic)
	ColumnLacking   = missing("column_lacking", codes.StaleLogic)
	ParentInDoubt   = missing("parent_in_doubt", codes.UpstreamIncremental)
	ConfigEdited    = missing("config_edited", codes.SlicedConfig)
)

// The grounds on which they are false.
var (
	ComesLate     = against("comes_late", codes.LateRows)
	SplitsBucket  = against("splits_bucket", codes.StrictCutoff)
	LongPause     = against("long_pause", codes.ClockCutoff)
	SplitsGroup   = against("splits_group", codes.PartialBatch)
	WindowUnseen  = against("window_unseen", codes.Window)
	TotalUnseen   = against("total_unseen", codes.Aggregate)
	UpdatesUnseen = against("updates_unseen", codes.Join)
	Overlaps      = against("overlaps", codes.AppendOverlap)
	Unbatched     = against("unbatched", codes.AppendOverlap)
	AgesOut       = against("ages_out", codes.RollingWindow)
	ReadsClock    = against("reads_clock", codes.Clock)
	IsRandom      = against("is_random", codes.Random)
	IsLimited     = against("is_limited", codes.Limit)
	ColumnIgnored = against("column_ignored", codes.StaleLogic)
)

// As gives a premise that fails another hazard, for where it stands.
func (p Premise) As(hazard source.Code) Premise {
	if !p.Holds() {
		p.Ground.Hazard = hazard
	}
	return p
}

// lateMargin is how many times the lookback must be the most that a row has been late.
const lateMargin = 2

// Tracks is Moves for a filter that is in use, with its lookback. Used lists the columns that the model depends on.
func (s *Stored) Tracks(column string, lookback time.Duration, used []string) Premise {
	seen := *s
	if !s.SetsAny(used) && s.Overwrites.UnreadUpdates == 0 {
		seen.Overwrites.Updates, seen.Overwrites.Copies = 0, 0 // they changed nothing that the model shows
	}
	seen.Counts = nil // whether a time in the future does harm depends on the watermark
	p, role := seen.Moves(column), s.RoleOf(column)
	late := s.CountOf(column).LateSeconds
	isBusinessTime := role == EventTime || role == OtherTime
	switch {
	case p.Ground == NotMoved:
		return p
	case late != nil && *late > lookback.Seconds():
		return p.counting(ComesLate, int64(*late/time.Hour.Seconds()))
	case p.Holds():
		return p
	case isBusinessTime && seen.Overwrites.Updates > 0:
		return p.counting(Updated, seen.Overwrites.Updates)
	case late != nil && lookback == 0:
		return p.on(NoLookback)
	case late != nil && lateMargin**late > lookback.Seconds():
		return p.counting(LittleMargin, int64(*late/time.Hour.Seconds()))
	case late != nil:
		return p.on(OnTime)
	case role == UpdateTime && s.Stamp() == "":
		return p.on(NamedAsUpdate)
	}
	return p
}

// SetsAny reports whether the log shows an update of any of some columns. Nil stands for all.
func (s *Stored) SetsAny(columns []string) bool {
	if columns == nil {
		return s.Overwrites.Updates > s.Overwrites.UnreadUpdates
	}
	return slices.ContainsFunc(columns, func(column string) bool { return s.Overwrites.Sets[column] > 0 })
}

var identifierName = regexp.MustCompile(`(^|_)(id|key|sk|pk|uuid|guid)$`)

// FixedSoFar is Fixed by what the log shows. An update that copies whole rows does not say which columns change.
func (s *Stored) FixedSoFar(columns []string) Premise {
	p := s.Fixed(columns)
	isOtherName := func(column string) bool { return !identifierName.MatchString(column) }
	switch {
	case p.Ground == IsSet && p.Count <= s.Overwrites.Copies:
		return p.on(Copied)
	case p.Ground == MeantToChange:
		return p.counting(OnlyInserts, int64(s.Loads))
	case p.Ground == UnreadUpdates && !slices.ContainsFunc(columns, isOtherName):
		return p.on(NamedAsID)
	}
	return p
}

// UniqueSoFar is Unique that also takes a count.
func (s *Stored) UniqueSoFar(columns []string) Premise {
	p := s.Unique(columns)
	isCounted := func(count source.KeyCount) bool { return SameColumns(count.Columns, columns) && count.Rows > 0 }
	if p.Ground == Untested && slices.ContainsFunc(s.KeyCounts, isCounted) {
		return p.on(Counted)
	}
	return p
}

// IsOwnID reports whether a column is named as the identifier of the table's own rows, as order_id is in orders.
func (s *Stored) IsOwnID(column string) bool {
	owner, isID := strings.CutSuffix(column, "id")
	return isID && isNeutral(owner, s.Relation.Name)
}

// NotNullSoFar is NotNull that also takes a count, and the name of a load time.
func (s *Stored) NotNullSoFar(column string) Premise {
	p := s.NotNull(column)
	isCounted := func(count source.KeyCount) bool {
		return count.Rows > 0 && count.Nulls == 0 && slices.Contains(count.Columns, column)
	}
	switch {
	case p.Ground != MayBeNull:
	case s.CountOf(column).Rows > 0 || slices.ContainsFunc(s.KeyCounts, isCounted):
		return p.on(Counted)
	case s.RoleOf(column) <= DeclaredTime:
		return p.on(NamedAsLoad)
	}
	return p
}

// Static judges whether the table is never written.
func (s *Stored) Static() Premise {
	p, o := s.about(Unwritten), s.Overwrites
	isWritten := s.Loads > 0 || o.Deletes+o.Truncates+o.Swaps+o.Updates > 0
	isMeantToChange := s.Names.HasRole(s.Table, LoaderStamp, LoadTime, UpdateTime) != "" || s.Node != nil && s.Node.LoadedAtField != ""
	isSourceTable := s.Kind == source.BaseTable && len(s.Columns) > 0 && (s.Node == nil || s.Node.Kind == source.Source)
	switch {
	case s.Node != nil && s.Node.Kind == source.Seed:
		return p.on(IsSeed)
	case isWritten || isMeantToChange || !isSourceTable || !s.IsQuiet || s.IsOneUser:
		return p.on(MayBeWritten)
	}
	return p.on(NeverWritten)
}
