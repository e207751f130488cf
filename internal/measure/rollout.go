package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/source"
)

// rolloutHazards says what goes wrong if production's table of an incremental model just gets the branch's next run.
func (p *pricer) rolloutHazards(n *source.Node, edit outcome.Edit) []incremental.Hazard {
	old := p.production.Graph.Node(n.ID)
	if old == nil || old.Inlined() || !n.Is(source.AsIncremental) {
		return nil
	}
	hazard := func(code source.Code, severity incremental.Severity, format string, args ...any) []incremental.Hazard {
		return []incremental.Hazard{{
			Code: code, Severity: severity, Model: n.ID, Message: "In " + n.Name + ", " + fmt.Sprintf(format, args...),
			Remedy: "It needs a full refresh: dbt run --select " + shell.Word(n.Selector()) + " --full-refresh.",
		}}
	}
	before, after := p.production.Audits[n.ID].Columns, p.branch.Audits[n.ID].Columns
	lost, gained := missingFrom(after, before), missingFrom(before, after)
	mode := strings.ToLower(n.Config.OnSchemaChange)
	isIgnored := mode == "" || mode == "ignore"
	switch {
	case lost != "" && (isIgnored || mode == "fail"):
		return hazard(codes.NextRunFails, incremental.Block, "production's next run would fail, as its table has the column %s and the new SQL does not.", lost)
	case gained != "" && mode == "fail":
		return hazard(codes.NextRunFails, incremental.Block, "production's next run would fail, as on_schema_change is fail and the SQL gains %s.", gained)
	case gained != "" && isIgnored:
		return hazard(codes.NeedsRefresh, incremental.NeedsReview, "the new column %s would never reach the table.", gained)
	case gained != "":
		return hazard(codes.NeedsRefresh, incremental.NeedsReview, "the new column %s would be NULL in every old row.", gained)
	case !old.Is(source.AsIncremental):
	case isRewritten(old, n):
		return hazard(codes.NeedsRefresh, incremental.NeedsReview, "old rows would keep what the old SQL gave them.")
	case edit == outcome.InputChanged && p.hasRewrittenView(n):
		return hazard(codes.NeedsRefresh, incremental.NeedsReview, "old rows would keep what the old SQL of a view above it gave them.")
	case !hasSameLayout(old.Config, n.Config):
		return hazard(codes.NeedsRefresh, incremental.NeedsReview, "the table would keep its old sort and distribution keys.")
	}
	return nil
}

func (p *pricer) hasRewrittenView(n *source.Node) bool {
	for _, view := range p.branch.Graph.InlinedAncestors(n.ID) {
		if old := p.production.Graph.Node(view.Node.ID); old != nil && isRewritten(old, view.Node) {
			return true
		}
	}
	return false
}

// missingFrom returns one of some columns that a list lacks. It is empty if there is none, or if the list is not known.
func missingFrom(list, columns []string) string {
	for _, name := range columns {
		if list != nil && !slices.Contains(list, name) {
			return name
		}
	}
	return ""
}
