package incremental

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/source"
)

// Severity is what a hazard does to a row's readiness.
type Severity string

// The severities: old rows will change or need other rows; they may; or something is merely unknown.
const (
	Block       Severity = "block"
	NeedsReview Severity = "review"
	Note        Severity = "note"
)

// Hazard is a reason why the proof of a config fails, or a note.
type Hazard struct {
	Code     source.Code   `json:"code"`
	Severity Severity      `json:"severity"`
	Model    source.NodeID `json:"dbt_model"`
	// Line is in that model's file, and nil for a hazard that has no one place.
	Line    *int   `json:"line"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// Accepted is the team's reason for living with it. An accepted hazard is only a Note.
	Accepted string `json:"accepted,omitempty"`
}

// HazardKinds lists every kind of hazard, with no model or line.
func HazardKinds() []Hazard { return slices.Clone(hazardKinds) }

func kind(code source.Code, severity Severity, message, remedy string) Hazard {
	return Hazard{Code: code, Severity: severity, Message: message, Remedy: remedy}
}

const moveDownstream = "Move it to a view over the incremental table."

var hazardKinds = []Hazard{
	kind(codes.RehearsalDiffers, Block, "a rehearsal left other rows than a full rebuild", "Give every change a newer filter value, or keep the table."),
	kind(codes.Window, Block, "a window function lets new rows change old ones", "Read all the rows of each partition that has a recent one, or make the model sliced."),
	kind(codes.Aggregate, Block, "new rows change old totals, and the aggregate has no time column that would show it", "Select the max() of the load time, or group by it. Or move it to a view over the incremental table."),
	kind(codes.RollingWindow, Block, "a condition uses the current date or time, and an incremental run never removes the rows that age out", moveDownstream),
	kind(codes.Clock, Block, "the result depends on the time of day, so it changes when no input does", "Use the date alone, such as current_date. Or move it to a view over the incremental table."),
	kind(codes.Random, Block, "a random value differs at each build", "Derive the value from the row, as with md5 of its key."),
	kind(codes.ReadsItself, Block, "the SQL reads the model's own table, so each build depends on the last", "Make it an incremental model by hand, or a snapshot."),
	kind(codes.AlwaysRefreshed, Block, "full_refresh=true makes every run a full refresh", "Remove it."),
	kind(codes.NoCursorForm, Block, "dbt's own incremental cannot keep the model exact", "Allow the sliced materialization."),
	kind(codes.UnitTest, Block, "a unit test would fail to parse once the model calls is_incremental()", "Allow the sliced materialization, or override is_incremental in the test."),
	kind(codes.ForeignKey, Block, "Redshift refuses the temporary table of an incremental run under a contract with a foreign key", "Allow the sliced materialization."),
	kind(codes.Limit, Block, "a LIMIT picks among all rows, so a new row can push out an old one", moveDownstream),
	kind(codes.SetDifference, Block, "EXCEPT, MINUS or INTERSECT lets a new row remove or admit an old one", moveDownstream),
	kind(codes.AntiJoin, Block, "an anti-join lets a new row remove an old one", moveDownstream),
	kind(codes.AppendOnUpdates, Block, "append keeps the old copy of a row that has changed", "Prove a unique key."),
	kind(codes.AppendOverlap, Block, "a run adds rows that the table already has", "Set a unique_key, so that they are replaced."),
	kind(codes.PartialBatch, Block, "an aggregate, window or join sees only the rows of the run, and not all that belong together", "Filter by the keys of the recent rows, so that each group is computed whole."),
	kind(codes.FutureCursor, Block, "a row is dated in the future, so runs start from that date and skip new rows", "Take the max() over past times only."),
	kind(codes.NextRunFails, Block, "a branch changes the columns of an incremental model in a way that its on_schema_change does not allow", "Refresh it fully."),
	kind(codes.NeedsRefresh, NeedsReview, "a branch changes the SQL or the layout of an incremental model, which old rows would not get", "Refresh it fully."),
	kind(codes.StaleLogic, NeedsReview, "old rows were written by other SQL than today's", "Run dbt run --select MODEL --full-refresh."),
	kind(codes.SlicedConfig, NeedsReview, "meta.sliced is not what the rules give for the SQL, so a run may miss a change", "Patch the model again."),
	kind(codes.UnreadFilter, NeedsReview, "the SQL of an incremental run could not be understood", "Check it by hand, or rehearse it."),
	kind(codes.StrictCutoff, NeedsReview, "rows that arrive later with the newest time are skipped", "Compare with >=, and set a unique_key."),
	kind(codes.ClockCutoff, NeedsReview, "a run goes back from today, and not from the table's newest row, so a long pause leaves a gap", "Start from the max() of the table, or lengthen the lookback."),
	kind(codes.NullCursor, NeedsReview, "a row whose time is NULL never passes the filter", "Read those rows too, or add a not_null test to the source."),
	kind(codes.KeyNotUnique, NeedsReview, "rows that share the unique_key would replace each other", "Add a unique test on the key, or use the table's real grain."),
	kind(codes.PartialMerge, NeedsReview, "incremental_predicates or a list of columns to merge can leave rows or columns as they were", "Check that no change falls outside them."),
	kind(codes.BranchesDiffer, NeedsReview, "is_incremental() changes more than the filter", "Check that both branches give the same rows."),
	kind(codes.UncheckedSQL, NeedsReview, "the compiled SQL is absent or too long, so it was not checked", "Use the manifest of a whole production dbt build, and keep a model under 2 MB."),
	kind(codes.UnreadableSQL, NeedsReview, "the SQL could not be parsed, so nothing about it is proven", "Use a manifest and a catalog of the same day. If the SQL is valid, check the model by hand."),
	kind(codes.NoRule, NeedsReview, "we have no rule for this SQL", "Check by hand that old rows cannot change."),
	kind(codes.UnknownFunction, NeedsReview, "a function is not built in, and may give another value at another run", "Check that it depends on its arguments alone."),
	kind(codes.UpstreamDeletes, NeedsReview, "the log shows rows leaving a table that it reads, and no strategy removes them", "Refresh fully on a schedule, or delete them in a hook."),
	kind(codes.SourceView, NeedsReview, "a source is a view, or may be one, so its rows can change or leave with no write", "Read the tables under it, and supply svv_tables."),
	kind(codes.UpstreamSnapshot, NeedsReview, "a snapshot closes a version without changing dbt_updated_at, so a run would miss that", "Keep the table, or filter on the greater of dbt_updated_at and dbt_valid_to by hand."),
	kind(codes.UpstreamIncremental, NeedsReview, "an incremental model above it is not proven to keep every row, and to give each changed row a newer time", "Check that model's own filter and key."),
	kind(codes.WritesUnseen, NeedsReview, "the log cannot show how an input is written", "Supply a log of all users, with the loaders' statements in full."),
	kind(codes.ExternalDml, NeedsReview, "other jobs write to the table, and their changes would no longer be undone by each build", "Check that their changes are meant to last."),
	kind(codes.ChangingKey, NeedsReview, "the key can change for a row, which would then be in the table twice", "Make the key of columns that never change."),
	kind(codes.EventTimeFilter, NeedsReview, "the filter column is not shown to be a load or update time, so late and changed rows can be missed", "Select the source's load time, or set its loaded_at_field."),
	kind(codes.LateRows, NeedsReview, "rows have been seen to arrive later than the lookback", "Filter on the load time, or set a lookback that covers the latest rows."),
	kind(codes.UnevenInputs, NeedsReview, "one filter serves several inputs, so the rows of one that lags can be skipped", "Set a lookback of twice the slowest input's interval."),
	kind(codes.UpstreamUpdates, NeedsReview, "a table that it reads has rows updated, and the filter may miss them", "Filter on a column that every update sets, such as updated_at."),
	kind(codes.UpstreamRebuild, NeedsReview, "a table that it reads is rebuilt by SQL that can change old rows", "Check that each changed row gets a newer value in the filter column."),
	kind(codes.Join, NeedsReview, "a joined table can change, and the filter would not pick up the rows that this affects", "Filter on the greatest of both sides' update times."),
	kind(codes.ChangingOrder, NeedsReview, "an update can lower a row's rank, and a run would not bring back the old row that then comes first", "Order by a time that only rises."),
	kind(codes.NullKey, NeedsReview, "the key may be NULL, and such rows would never be replaced", "Add a not_null test, or probe the model."),
	kind(codes.FutureWatermark, NeedsReview, "the table's newest time does not show how far the last run got", "Select the load time as it is, and take the max() of that."),
	kind(codes.MutableFilter, NeedsReview, "a row can stop passing a WHERE condition, and would stay in the table", "Keep the flag as a column, and filter downstream."),
	kind(codes.ChangingGrain, NeedsReview, "a row can move from one group to another, which leaves the old group wrong", "Group by columns that never change."),
	kind(codes.CurrentUser, NeedsReview, "a value depends on who runs the build", moveDownstream),
	kind(codes.Hooks, NeedsReview, "a hook or sql_header may assume a fresh table", "Check that it can run on existing rows."),
	kind(codes.JinjaClock, Block, "Jinja writes the run's time into the SQL, so the result changes when no input does", moveDownstream),
	kind(codes.JinjaQuery, NeedsReview, "Jinja writes a query's result into the SQL, so old rows would keep an old value", moveDownstream),
	kind(codes.JinjaVariable, NeedsReview, "the SQL may differ from run to run", "Check that each run is given the same variables."),
	kind(codes.DormantBranch, NeedsReview, "the code already has an is_incremental() branch, which would start to run without having been checked", "Remove the branch, or check it by hand."),
	kind(codes.PackageModel, NeedsReview, "the file belongs to an installed package, and dbt deps would undo the edit", "Disable the model in dbt_project.yml, and copy it into your project."),
	kind(codes.MayNotPay, NeedsReview, "a change may cost more time than it saves", "Make it, and compare a day of the log before and after."),
	kind(codes.NeedlessRepair, NeedsReview, "nothing shows that a model which may drift has done so", "Rehearse it."),
	kind(codes.UnstableSQL, NeedsReview, "a view and a table of the same SQL may give other values, as it uses the clock, chance, the user or an unknown function", "Check that its readers can do with either."),
	kind(codes.ProtectedInput, NeedsReview, "a table would not apply the row-level security or masking under a view", "Attach the policy to the new table in a hook."),
	kind(codes.StoringDiffers, NeedsReview, "a view's contract, layout, hooks or readers without ref() would act otherwise on a table", "Change those first."),
	kind(codes.ViewDiffers, NeedsReview, "a view would show rows sooner than the table, or something relies on its being one", "Check its readers, hooks and grants."),
	kind(codes.SlicedUnproven, Note, "the SQL is not the one that its meta.sliced was proven for, so each run builds the model whole", "Patch the model again."),
	kind(codes.ContractConstraints, Note, "the macro applies the contract's constraints, but dbt warns that a custom materialization may not, and state:modified calls that a breaking change", "Allow the warning, or the change."),
	kind(codes.FrozenInput, Note, "a frozen input is not fingerprinted", "Refresh it fully when that input has changed."),
	kind(codes.NoSliceKey, Note, "no column lets a run compute only a part, so the model is built whole or skipped", "Move what depends on all rows to a view over it."),
	kind(codes.UsesDate, Note, "the SQL uses the date, so a new one makes a run build the model whole", moveDownstream),
	kind(codes.SQLMayVary, Note, "a variable or a query can change the SQL, and a run whose SQL is not the proven one builds the model whole", "Patch it again after a lasting change."),
	kind(codes.TextLayoutKey, Note, "dbt cannot widen a varchar that is a sort or distribution key", "Cast it to a fixed width."),
	kind(codes.HiddenRef, Note, "an input is named in a macro, a loop or a condition, so the filter cannot go on it", "Name it with a plain ref() in a CTE of its own."),
	kind(codes.NoFullRefresh, Note, "full_refresh=false makes dbt ignore --full-refresh", "Remove it for the rollout and the periodic refresh."),
}
