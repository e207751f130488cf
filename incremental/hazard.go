package incremental

import (
	"cmp"
	"fmt"
	"slices"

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

func (s Severity) rank() int { return slices.Index([]Severity{Block, NeedsReview, Note}, s) }

// Hazard is a reason why incremental runs could drift from a full rebuild.
type Hazard struct {
	Code     source.Code   `json:"code"`
	Severity Severity      `json:"severity"`
	Model    source.NodeID `json:"dbt_model"`
	// Line is in that model's compiled SQL, and nil for a hazard that is not in SQL.
	Line    *int   `json:"line"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// HazardKinds lists every kind of hazard, with no model or line.
func HazardKinds() []Hazard { return slices.Clone(kinds) }

func kind(code source.Code, severity Severity, message, remedy string) Hazard {
	return Hazard{Code: code, Severity: severity, Message: message, Remedy: remedy}
}

const moveDownstream = "Move it to a view over the incremental table."

var kinds = []Hazard{
	kind("rehearsal_differs", Block, "a rehearsal left other rows than a full rebuild", "Give every change a newer filter value, or keep the table."),
	kind("build_time_filter", Block, "the filter column holds the time of the build, so every row is always new", "Filter on a time that comes from the source."),
	kind("window", Block, "a window function spans the cutoff, so new rows change old ones", "Partition it by the filter column. Or: "+moveDownstream),
	kind("aggregate", Block, "an aggregate or DISTINCT has no time bucket in its grain, so new rows change old ones", "Add a time bucket to the grain. Or: "+moveDownstream),
	kind("rolling_window", Block, "a condition uses the clock, and no strategy removes the rows that age out", moveDownstream),
	kind("clock", Block, "a clock value would freeze in old rows", moveDownstream),
	kind("random", Block, "a random value differs at each build", "Derive the value from the row, as with md5 of its key."),
	kind("limit", Block, "a limit picks among all rows", moveDownstream),
	kind("set_difference", Block, "EXCEPT, MINUS or INTERSECT lets a new row remove or admit an old one", moveDownstream),
	kind("anti_join", Block, "an anti-join lets a new row remove an old one", moveDownstream),
	kind("self_join", Block, "a self-join makes old rows depend on new ones", moveDownstream),
	kind("recursive_cte", Block, "a recursive CTE needs all rows", "Keep the recursion in a table of its own."),
	kind("no_filter_column", Block, "no date or timestamp column is known to tell new rows from old", "Add a load or update time to the model's output, and supply svv_columns or catalog.json."),
	kind("null_filter", Block, "the filter column holds NULLs, and those rows would be skipped", "Coalesce it to a load time."),
	kind("append_on_updates", Block, "append on an update time adds a row at each update", "Prove a unique key."),
	kind("append_on_bucket", Block, "append on a date or bucket never adds the rest of the newest one", "Prove a unique key, or use the alternative config."),
	kind("unchecked_sql", NeedsReview, "the compiled SQL is absent or too long, so it was not checked", "Use the manifest of a whole production dbt build, and keep a model under 2 MB."),
	kind("unreadable_sql", NeedsReview, "the SQL is not one complete query, or is nested too deeply, so it was not fully checked", "Read it, or rehearse it."),
	kind("shrinking_or_unknown_growth", NeedsReview, "the row count falls, or is known for too few days", "Find out whether rows leave the table; no strategy removes them."),
	kind("upstream_deletes", NeedsReview, "the log shows DELETEs on a table that it reads, and no strategy removes those rows", "Refresh fully on a schedule, or delete them in a hook."),
	kind("external_dml", NeedsReview, "other jobs write the table, and a rebuild would no longer undo that", "Check that their changes are meant to last."),
	kind("no_key", NeedsReview, "no unique key is proven, so changed and late rows cannot be replaced", "Add unique and not_null tests, or probe the table."),
	kind("accidental_key", NeedsReview, "the key holds a measure or long text, which may change", "Name the real key in the model's settings."),
	kind("event_time_filter", NeedsReview, "the filter column does not look like a load or update time, so late and changed rows can be missed", "Add a load time, or rehearse it."),
	kind("upstream_updates", NeedsReview, "the log shows updates of a table that it reads, and the filter column is no update time", "Filter on a time that each update moves."),
	kind("upstream_rebuild", NeedsReview, "a table that it reads is rebuilt by SQL that can change old rows", "Check that such changes move the filter column."),
	kind("join", NeedsReview, "the other side of a join or subquery can change without moving the filter column", "Filter on the greatest of both sides' update times, or rehearse it."),
	kind("union", NeedsReview, "each branch of a UNION has its own lag", "Make the lookback cover the slowest branch."),
	kind("bucketed_aggregate", NeedsReview, "an aggregate or window by time misses rows that arrive after the lookback", "Make the lookback cover the latest arrivals."),
	kind("mutable_filter", NeedsReview, "a row can stop passing a WHERE, and would stay", "Keep the flag as a column, and filter downstream."),
	kind("current_user", NeedsReview, "a value depends on who runs the build", moveDownstream),
	kind("hooks", NeedsReview, "a hook or sql_header may assume a fresh table", "Check that it can run on existing rows."),
	kind("jinja_columns", NeedsReview, "Jinja generates columns from the warehouse, and new ones are not backfilled", "Refresh fully when they change."),
	kind("filter_may_be_null", Note, "the filter column is not declared NOT NULL, and rows with a NULL would be skipped", "Add a not_null test."),
	kind("text_layout_key", Note, "dbt cannot widen a varchar that is a sort or distribution key", "Cast it to a fixed width."),
	kind("no_full_refresh", Note, "full_refresh=false makes dbt ignore --full-refresh", "Remove it for the rollout and the periodic refresh."),
}

func kindOf(code source.Code) int {
	return slices.IndexFunc(kinds, func(h Hazard) bool { return h.Code == code })
}

func newHazard(code source.Code, n *source.Node, line int) Hazard {
	h, place := kinds[kindOf(code)], cmp.Or(n.Name, "the model")
	if h.Model = n.ID; line > 0 {
		h.Line, place = &line, fmt.Sprintf("%s, line %d", place, line)
	}
	h.Message = "In " + place + ", " + h.Message + "."
	return h
}

func worst(hazards []Hazard) Severity {
	severity := Note
	for _, h := range hazards {
		if h.Severity.rank() < severity.rank() {
			severity = h.Severity
		}
	}
	return severity
}

// hazards lists what stands against a spec, gravest first.
func hazards(t Table, growth Candidate, s Spec, c Config) []Hazard {
	column, _ := source.FindColumn(t.Columns, s.Filter)
	group, filtered := c.filterGroup(s.Filter), s.Filter != ""
	found := t.Definition.inspect(s.Filter, filtered && group == updateTime)
	list := append([]Hazard{}, found.hazards...)
	has := func(names []string, test func(source.Column) bool) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			col, ok := source.FindColumn(t.Columns, name)
			return ok && test(col)
		})
	}
	declared := slices.ContainsFunc(t.Node.Keys, func(k source.DeclaredKey) bool { return len(k.Columns) == len(t.Key.Columns) && !k.Refuted }) || c.For(&t.Node).Key != nil
	r := cmp.Or(t.Rehearsal, &Rehearsal{})
	for code, holds := range map[source.Code]bool{
		"no_filter_column":            !filtered,
		"append_on_updates":           filtered && s.Strategy == Append && group == updateTime,
		"append_on_bucket":            s.Strategy == Append && (column.Class() == source.Date || found.bucket != ""),
		"rehearsal_differs":           r.Verdict == Differs,
		"null_filter":                 r.NullFilterRows != nil && *r.NullFilterRows > 0,
		"shrinking_or_unknown_growth": !growth.GrowthReliable,
		"upstream_deletes":            t.UpstreamDML.Deletes > 0,
		"upstream_updates":            filtered && group != updateTime && t.UpstreamDML.Updates+t.UpstreamDML.Merges > 0,
		"external_dml":                t.ExternalDML.Deletes > 0 || s.Strategy == Append && t.ExternalDML.Total() > 0,
		"no_key":                      s.Strategy == Append,
		"accidental_key":              !declared && has(s.Key, func(col source.Column) bool { return isPayload(col) && c.keyGroup(col.Name) < 0 }),
		"event_time_filter":           filtered && group >= eventTime,
		"hooks":                       t.Node.Config.Hooks,
		"jinja_columns":               generatesColumns(t.Node.Template),
		"filter_may_be_null":          filtered && !column.NotNull && r.NullFilterRows == nil,
		"text_layout_key":             has(append([]string{s.Dist}, s.Sort...), func(col source.Column) bool { return col.Class() == source.Text }),
		"no_full_refresh":             t.Node.Config.NoFullRefresh,
	} {
		if holds {
			list = append(list, newHazard(code, &t.Node, 0))
		}
	}
	slices.SortStableFunc(list, func(a, b Hazard) int { return cmp.Compare(kindOf(a.Code), kindOf(b.Code)) })
	return list
}
