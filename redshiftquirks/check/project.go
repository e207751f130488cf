package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func projectRules() []Rule {
	return []Rule{
		modelRule(codes.BoundViewOnSource, Warning, "A bound view reads a source, which locks the loader's columns.", boundOnSource),
		modelRule(codes.BoundViewOnExternal, Error, "A view over an external table is not late-binding.", boundOnExternal),
		modelRule(codes.RepeatedJSONParse, Warning, "A view parses the same JSON column several times.", repeatedJSON),
		modelRule(codes.IncrementalKeyUnproven, Warning, "An incremental model's unique_key is not proven unique and free of NULLs.", unprovenKey),
		modelRule(codes.IncrementalWithoutFilter, Warning, "An incremental model has no is_incremental() filter.", withoutFilter),
		modelRule(codes.IncrementalMostlyRefreshed, Warning, "Most runs of an incremental model rebuild it whole.", mostlyRefreshed),
		modelRule(codes.MaterializedViewAlternative, Info, "A native materialized view with auto refresh could serve a view in the plan.", materializedView),
		modelRule(codes.AppendAlternative, Info, "ALTER TABLE APPEND could serve an append of many rows a run.", largeAppend),
	}
}

func (in *Input) external(n *source.Node) bool {
	return n.External || in.Graph.Table(n.Relation).Kind == source.ExternalTable
}

// boundSource returns a source that a bound view reads, straight or through ephemerals.
func (in *Input) boundSource(n *source.Node, external bool) *source.Node {
	if !n.Is(source.AsView) || n.Config.LateBinding || cmp.Or(in.Graph.Project().Adapter, "redshift") != "redshift" { // no other adapter has bind
		return nil
	}
	seen := map[source.NodeID]bool{}
	for queue := in.Graph.Parents(n.ID); len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; p.Kind == source.Source && in.external(p) == external && systemKind(p.Relation) == redshiftquirks.NotSystem {
			return p
		} else if p.Is(source.AsEphemeral) && !seen[p.ID] {
			seen[p.ID], queue = true, append(queue, in.Graph.Parents(p.ID)...)
		}
	}
	return nil
}

func boundOnSource(in *Input, n *source.Node) verdict {
	if p := in.boundSource(n, false); p != nil {
		return found("Set bind=false in its config, or put a table model between them.", "It is an ordinary (bound) view on %s, so your loader cannot alter or drop those columns without dropping the view.", p.Relation)
	}
	return verdict{}
}

func boundOnExternal(in *Input, n *source.Node) verdict {
	if p := in.boundSource(n, true); p != nil {
		return found("Set bind=false in its config.", "It reads the external table %s, and Redshift allows that only in a late-binding view.", p.Relation)
	}
	return verdict{}
}

var jsonParsers = []string{"json_extract_path_text", "json_extract_array_element_text", "json_parse", "json_array_length"}

func repeatedJSON(in *Input, n *source.Node) verdict {
	if !n.Is(source.AsView) {
		return verdict{}
	}
	parses := map[string]int{}
	for call := range sqlast.Own[*sqlast.Call](in.query(n)) {
		if !slices.Contains(jsonParsers, call.Name) || len(call.Args) == 0 {
			continue
		}
		if column := sqlast.PlainColumn(call.Args[0]); column != nil {
			parses[column.Last()]++
		}
	}
	for _, column := range slices.Sorted(maps.Keys(parses)) {
		if parses[column] >= in.Config.MinJSONParses {
			return found("Extract the fields once, in a table or incremental model, or store json_parse() of it as SUPER.",
				"It parses %s %s. Every read pays for each call, and one malformed row fails every query.", column, plural.Count(parses[column], "time"))
		}
	}
	return verdict{}
}

func unprovenKey(in *Input, n *source.Node) verdict {
	key, known := n.Config.UniqueKey, in.Keys[n.ID]
	if !n.Is(source.AsIncremental) || len(key) == 0 || n.Config.Strategy == "append" || n.Config.Strategy == "microbatch" || len(known.Columns) > 0 {
		return verdict{}
	}
	// delete+insert on a date replaces whole slices, and its key is not meant to be unique.
	if column, _ := source.FindColumn(in.Graph.Columns(n), key[0]); len(key) == 1 && column.Class().IsTime() && n.Config.Strategy != "merge" {
		return verdict{}
	}
	// Tests that are declared but were not run are named once, in a warning.
	if slices.ContainsFunc(n.Keys, func(k source.DeclaredKey) bool {
		return k.Tested && !k.Refuted && strings.EqualFold(strings.Join(k.Columns, ","), strings.Join(key, ","))
	}) && !known.Refuted {
		return verdict{}
	}
	return found("Add a unique test on the key and a not_null test on each part.",
		"Its unique_key (%s) is not proven: %s. A NULL in it adds the row again at each run.", strings.Join(key, ", "), cmp.Or(known.Evidence, "no test covers it"))
}

func withoutFilter(_ *Input, n *source.Node) verdict {
	if !n.Is(source.AsIncremental) || n.Config.Strategy == "microbatch" || !n.Unfiltered {
		return verdict{}
	}
	consequence := "computes all of it again"
	if len(n.Config.UniqueKey) == 0 {
		consequence = "adds every row again"
	}
	return found("Filter on a load or update time inside {% if is_incremental() %}.", "Its code never calls is_incremental(), so each run %s, unless its inputs hold only new rows.", consequence)
}

// sinceLastChange leaves out the builds from when a model had another materialization, and the one that rolled the change out.
func sinceLastChange(usage *lineage.NodeUsage) []lineage.Build {
	changed, hasChanged := usage.LastChange()
	if !hasChanged {
		return usage.Builds
	}
	return slices.DeleteFunc(slices.Clone(usage.Builds), func(b lineage.Build) bool { return !b.Start.After(changed) })
}

func mostlyRefreshed(in *Input, n *source.Node) verdict {
	const fewest = 4
	builds, full := sinceLastChange(in.Usage.Node(n.ID)), 0
	for _, b := range builds {
		if !b.Batch {
			full++
		}
	}
	if !n.Is(source.AsIncremental) || len(builds) < fewest || 2*full <= len(builds) {
		return verdict{}
	}
	return found("Take --full-refresh off the regular job, or set materialized='table'.",
		"%d of its %s rebuilt it whole.", full, plural.Count(len(builds), "run"))
}

func (in *Input) action(n *source.Node, kind plan.Kind) *plan.Action {
	if a := in.actions[n.ID]; a != nil && a.Kind == kind {
		return a
	}
	return nil
}

// materializedView keeps to what Redshift refreshes incrementally: inner joins and plain aggregates, over stored tables that dbt never drops.
func materializedView(in *Input, n *source.Node) verdict {
	if a := in.action(n, plan.ViewToTable); a == nil || a.StaleHours == nil || in.Graph.Volatile(n.ID) != "" || in.Graph.UnknownFunction(n.ID) != "" {
		return verdict{}
	}
	tables := in.Graph.Terminals(n.ID)
	isElsewhere := func(table source.Relation) bool { return table.Database != tables[0].Database }
	if slices.ContainsFunc(tables, in.Graph.IsProtected) || slices.ContainsFunc(tables, isElsewhere) {
		return verdict{}
	}
	models := []*source.Node{n}
	for _, r := range in.Graph.InlinedAncestors(n.ID) {
		models = append(models, r.Node)
	}
	for _, m := range models {
		if !refreshesIncrementally(in.query(m)) || m != n && m.Config.LateBinding {
			return verdict{}
		}
		if slices.ContainsFunc(in.Graph.Parents(m.ID), func(p *source.Node) bool { return p.Is(source.AsTable) || in.external(p) }) {
			return verdict{}
		}
	}
	return found("Set materialized='materialized_view' and auto_refresh=true, reading the tables themselves: dbt's rebuild of a view would drop it.",
		"It has only inner joins and plain aggregates, so Redshift could keep it fresh where a table would go stale.")
}

func refreshesIncrementally(query *sqlast.Query) bool {
	for node := range sqlast.Own[sqlast.Node](query) {
		allowed := true
		switch node := node.(type) {
		case *sqlast.SetOperation, *sqlast.Limit, *sqlast.Window, *sqlast.Subquery, *sqlast.Hierarchy, *sqlast.Pivot, *sqlast.Unpivot:
			allowed = false
		case *sqlast.Derived, *sqlast.CTE, *sqlast.TableFunction:
			allowed = false
		case *sqlast.Query:
			allowed = len(node.OrderBy) == 0
		case *sqlast.Select:
			allowed = !node.Distinct
		case *sqlast.Call:
			isPlain := !node.Folds() || slices.Contains([]string{"count", "sum", "min", "max", "avg"}, node.Name)
			allowed = isPlain && !node.Distinct
		case *sqlast.Join:
			allowed = node.Kind == sqlast.InnerJoin
		case *sqlast.Name:
			allowed = !node.Optional
		}
		if !allowed {
			return false
		}
	}
	return query != nil
}

func largeAppend(in *Input, n *source.Node) verdict {
	if !n.Is(source.AsIncremental) || len(n.Config.UniqueKey) > 0 && n.Config.Strategy != "append" || n.Config.Strategy == "microbatch" {
		return verdict{}
	}
	var runs, rows int64
	for _, b := range in.Usage.Node(n.ID).Builds {
		if b.Batch && b.Rows != nil {
			runs, rows = runs+1, rows+*b.Rows
		}
	}
	if runs == 0 || rows/runs <= in.Config.LargeRows {
		return verdict{}
	}
	return found("A custom strategy could build each batch as a permanent table and move it with ALTER TABLE APPEND, which cannot run in a transaction.",
		"Each run writes about %s rows twice: to a temporary table, then to its own.", figure.Grouped(rows/runs))
}
