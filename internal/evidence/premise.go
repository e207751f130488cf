// Package evidence judges what a proof assumes, by the log, the catalog, probes, settings and a model's Jinja.
// Its verdicts are data. Evidence against a claim always wins, and none at all is never evidence for it.
package evidence

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/source"
)

// Premise is a claim about a relation, with the ground for the verdict on it.
type Premise struct {
	Claim    Claim
	Relation source.Relation
	Columns  []string
	Ground   Ground
	// Count and Name are the figure and the column, tool or macro that the ground is about.
	Count int64
	Name  string
	// Pos is the place in the model's SQL that it is about, or 0.
	Pos int32
}

// Claim is a kind of premise.
type Claim string

// The claims.
const (
	CursorMoves  Claim = "cursor_moves"
	RowsStay     Claim = "rows_stay"
	OnlyAppended Claim = "only_appended"
	ColumnsFixed Claim = "columns_fixed"
	KeyUnique    Claim = "key_unique"
	NeverNull    Claim = "never_null"
	SameSQL      Claim = "same_sql"
	OnlyWriter   Claim = "only_writer"
	PlainConfig  Claim = "plain_config"
	Rehearsed    Claim = "rehearsed"
	Provable     Claim = "provable"
	Watched      Claim = "watched"
)

// Ground is why a claim holds, lacks evidence, or has some against it.
type Ground struct {
	Reason  Reason
	Verdict Verdict
	// Hazard is empty if the claim holds.
	Hazard source.Code
}

// Verdict is what the evidence says of a claim.
type Verdict int

// The verdicts.
const (
	Holds Verdict = iota
	Missing
	Against
)

// Reason names a Ground.
type Reason string

func holds(r Reason) Ground { return Ground{Reason: r} }

func missing(r Reason, hazard source.Code) Ground { return Ground{r, Missing, hazard} }

func against(r Reason, hazard source.Code) Ground { return Ground{r, Against, hazard} }

// The grounds on which a claim holds.
var (
	Declared      = holds("declared")
	StampOfLoader = holds("stamp_of_loader")
	NamedAsLoad   = holds("named_as_load")
	LoadedAtField = holds("loaded_at_field")
	NoneRemoved   = holds("none_removed")
	OnlyInserts   = holds("only_inserts")
	NotSet        = holds("not_set")
	Tested        = holds("tested")
	Constrained   = holds("constrained")
	NothingVaries = holds("nothing_varies")
	NoOtherWriter = holds("no_other_writer")
	NothingInWay  = holds("nothing_in_way")
	Matched       = holds("matched")
	Parsed        = holds("parsed")
	Fingerprinted = holds("fingerprinted")
)

// The grounds on which it lacks evidence.
var (
	NoLoadTime     = missing("no_load_time", codes.EventTimeFilter)
	BetterStamp    = missing("better_stamp", codes.EventTimeFilter)
	UnreadUpdates  = missing("unread_updates", codes.UpstreamUpdates)
	MeantToChange  = missing("meant_to_change", codes.UpstreamUpdates)
	LoadsUnseen    = missing("loads_unseen", codes.WritesUnseen)
	OneUser        = missing("one_user", codes.WritesUnseen)
	CutMerges      = missing("cut_merges", codes.WritesUnseen)
	ExternalFiles  = missing("external_files", codes.WritesUnseen)
	SourceIsView   = missing("source_is_view", codes.SourceView)
	OverSnapshot   = missing("over_snapshot", codes.UpstreamSnapshot)
	OverModel      = missing("over_model", codes.UpstreamIncremental)
	Untested       = missing("untested", codes.KeyNotUnique)
	MayBeNull      = missing("may_be_null", codes.NullKey)
	UsesVariable   = missing("uses_variable", codes.JinjaVariable)
	UsesQuery      = missing("uses_query", codes.JinjaQuery)
	OtherJobs      = missing("other_jobs", codes.ExternalDml)
	HookWrites     = missing("hook_writes", codes.Hooks)
	HasHeader      = missing("has_header", codes.Hooks)
	ParentIsEdited = missing("parent_is_edited", codes.UpstreamRebuild)
)

// The grounds on which it is false.
var (
	InTheFuture   = against("in_the_future", codes.FutureCursor)
	NotMoved      = against("not_moved", codes.UpstreamUpdates)
	Updated       = against("updated", codes.UpstreamUpdates)
	Deleted       = against("deleted", codes.UpstreamDeletes)
	Reloaded      = against("reloaded", codes.UpstreamDeletes)
	CountFell     = against("count_fell", codes.UpstreamDeletes)
	IsSet         = against("is_set", codes.ChangingKey)
	Repeats       = against("repeats", codes.KeyNotUnique)
	NullsFound    = against("nulls_found", codes.NullKey)
	UsesClock     = against("uses_clock", codes.JinjaClock)
	DormantBranch = against("dormant_branch", codes.DormantBranch)
	HasPredicates = against("has_predicates", codes.PartialMerge)
	HasUnitTests  = against("has_unit_tests", codes.UnitTest)
	HasForeignKey = against("has_foreign_key", codes.ForeignKey)
	InPackage     = against("in_package", codes.PackageModel)
	Differed      = against("differed", codes.RehearsalDiffers)
)

// Holds reports whether the premise has evidence.
func (p Premise) Holds() bool { return p.Ground.Verdict == Holds }

// AllHold reports whether each of some premises has evidence.
func AllHold(premises []Premise) bool {
	return !slices.ContainsFunc(premises, func(p Premise) bool { return !p.Holds() })
}

func (p Premise) on(g Ground) Premise {
	p.Ground = g
	return p
}

func (p Premise) counting(g Ground, count int64) Premise {
	p.Ground, p.Count = g, count
	return p
}

func (p Premise) naming(g Ground, name string) Premise {
	p.Ground, p.Name = g, name
	return p
}
