package incremental

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/source"
)

// Premise is something that advice assumes. Advice is ready only when each of its premises has evidence.
type Premise struct {
	Statement string `json:"statement"`
	// Exactly one of these is set. Missing says why there is no evidence, and what would supply it.
	Evidence *string `json:"evidence"`
	Missing  *string `json:"missing"`
	// Code is the kind of premise, and Relation and Columns are what it is about.
	Code     source.Code      `json:"code,omitempty"`
	Relation *source.Relation `json:"table_fqn,omitempty"`
	Columns  []string         `json:"columns,omitempty"`
}

var statements = map[evidence.Claim]string{
	evidence.CursorMoves:  "{column} gets the time of the load whenever a row of {table} is added or changed.",
	evidence.RowsStay:     "No row leaves {table}.",
	evidence.OnlyAppended: "No row of {table} is updated.",
	evidence.ColumnsFixed: "A row of {table} keeps its {column}.",
	evidence.KeyUnique:    "No two rows of {table} have the same {column}, and none lacks it.",
	evidence.NeverNull:    "{column} is never NULL in {table}.",
	evidence.SameSQL:      "dbt compiles the same SQL at every run.",
	evidence.OnlyWriter:   "Only its model's SQL writes {table}.",
	evidence.PlainConfig:  "dbt's incremental would do just what the config says.",
	evidence.Rehearsed:    "A run on today's data leaves the same rows as a rebuild.",
	evidence.Provable:     "The model's rows follow from those of its inputs.",
	evidence.Watched:      "Each change of an input is found.",
}

var reasons = map[evidence.Reason]string{
	evidence.Declared.Reason:      "You declared that, and nothing speaks against it.",
	evidence.StampOfLoader.Reason: "{name} sets it whenever it writes a row.",
	evidence.NamedAsLoad.Reason:   "It is named as a load time, and nothing speaks against that.",
	evidence.LoadedAtField.Reason: "It is the source's loaded_at_field, and nothing speaks against that.",
	evidence.NoneRemoved.Reason:   "The log has {count} of its loads, and no DELETE, TRUNCATE or replacement of it.",
	evidence.OnlyInserts.Reason:   "The log has {count} of its loads, and all of them only added rows.",
	evidence.NotSet.Reason:        "The log has {count} of its updates, and none of them set that.",
	evidence.Tested.Reason:        "The project tests that.",
	evidence.Constrained.Reason:   "The column is NOT NULL.",
	evidence.NothingVaries.Reason: "No model or macro on the way uses the run's time, a query's result or a variable.",
	evidence.NoOtherWriter.Reason: "The log shows no other write to it, and no hook changes its rows.",
	evidence.NothingInWay.Reason:  "The model has no unit test, foreign key, predicate or is_incremental() branch.",
	evidence.Matched.Reason:       "A rehearsal found that {name}",
	evidence.Parsed.Reason:        "Its SQL was parsed in full, and a rule covers each part.",
	evidence.Fingerprinted.Reason: "Each run compares fingerprints of the inputs that are not frozen, and builds the model whole if its SQL was edited.",

	evidence.NoLoadTime.Reason:     "{column} of {table} is not named or declared as a load time.",
	evidence.BetterStamp.Reason:    "It is {column}, and {table} has its load time in {name}.",
	evidence.UnreadUpdates.Reason:  "The log's text of {count} of the updates of {table} does not say what they set.",
	evidence.MeantToChange.Reason:  "{table} has {name}, so its rows are meant to change.",
	evidence.LoadsUnseen.Reason:    "The log holds none of the loads of {table}.",
	evidence.OneUser.Reason:        "The log shows one user alone, so it cannot show who deletes from {table}.",
	evidence.CutMerges.Reason:      "The text of {count} of the merges into {table} ends before it says whether rows are deleted.",
	evidence.ExternalFiles.Reason:  "{table} is an external table, whose files can change with no statement.",
	evidence.SourceIsView.Reason:   "It reads {table}.",
	evidence.OverSnapshot.Reason:   "It reads {table}.",
	evidence.OverModel.Reason:      "It reads {table}, whose rows we cannot follow to a source.",
	evidence.Untested.Reason:       "No test or setting says that {column} is unique in {table}. That it has been so far is not enough.",
	evidence.MayBeNull.Reason:      "No constraint or test says that {column} is never NULL in {table}.",
	evidence.UsesVariable.Reason:   "The code of {table} uses {name}.",
	evidence.UsesQuery.Reason:      "The code of {table} uses {name}.",
	evidence.OtherJobs.Reason:      "The log has {count} of those writes to {table}.",
	evidence.HookWrites.Reason:     "A hook of {table} may write or alter it.",
	evidence.HasHeader.Reason:      "{table} has a sql_header.",
	evidence.ParentIsEdited.Reason: "{table} may hold other rows than its SQL gives, through a hook, another job or a frozen input.",

	evidence.InTheFuture.Reason:   "A probe found {column} in the future in {count} of the rows of {table}.",
	evidence.NotMoved.Reason:      "{count} of the log's updates of {table} did not set {column}.",
	evidence.Updated.Reason:       "The log has {count} of the updates of {table}.",
	evidence.Deleted.Reason:       "{count} of the log's statements deleted from {table}.",
	evidence.Reloaded.Reason:      "{count} of the log's statements emptied or replaced {table}.",
	evidence.CountFell.Reason:     "The row count of {name} fell from one build to the next.",
	evidence.IsSet.Reason:         "{count} of the log's updates of {table} set {column}.",
	evidence.Repeats.Reason:       "A count or a test found rows of {table} with the same {column}.",
	evidence.NullsFound.Reason:    "A count found {column} to be NULL in {count} of the rows of {table}.",
	evidence.UsesClock.Reason:     "The code of {table} uses {name}.",
	evidence.DormantBranch.Reason: "It uses {name}.",
	evidence.InPackage.Reason:     "The package is {name}.",
	evidence.Differed.Reason:      "It found that {name}",
}

func shortName(r source.Relation) string {
	return source.Relation{Schema: r.Schema, Name: r.Name}.String()
}

func inWords(template string, p evidence.Premise) string {
	return strings.NewReplacer(
		"{table}", shortName(p.Relation), "{column}", strings.Join(p.Columns, " and "),
		"{count}", strconv.FormatInt(p.Count, 10), "{name}", p.Name,
	).Replace(template)
}

// premiseOf words a premise as if it held.
func premiseOf(p evidence.Premise) Premise {
	return Premise{
		Statement: inWords(statements[p.Claim], p), Evidence: new(inWords(reasons[p.Ground.Reason], p)),
		Code: source.Code(p.Claim), Relation: &p.Relation, Columns: p.Columns,
	}
}

// with puts a hazard in place of the premise's evidence. If the user has accepted it, the premise rests on their word.
func (p Premise) with(h Hazard) Premise {
	if h.Accepted != "" {
		p.Evidence = new(fmt.Sprintf("You accepted %s: %s", h.Code, h.Accepted))
	} else {
		p.Evidence, p.Missing = nil, new(h.Message+" "+h.Remedy)
	}
	return p
}

// hazardAgainst blocks a config that the evidence contradicts, and puts one up for review that only lacks some.
func hazardAgainst(p evidence.Premise, n *source.Node) Hazard {
	h := newHazard(p.Ground.Hazard, n, 0, inWords(reasons[p.Ground.Reason], p))
	h.Severity = NeedsReview
	if p.Ground.Verdict == evidence.Against {
		h.Severity = Block
	}
	return h
}
