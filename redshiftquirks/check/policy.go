package check

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func policyRules() []Rule {
	return []Rule{
		modelRule("log_not_incremental", Error, "A model stages a system log and is not incremental, so it loses the rows that age out.", stagedLog),
		modelRule("materialization_policy", Warning, "A model's materialization is not the one that the policy decides for its traits.", policy),
		modelRule("provisioned_only_view", Error, "On Serverless, a model reads an STL, STV, SVL or SVCS view, which does not exist there.", provisionedOnly),
	}
}

// inputs returns the relations that a model reads itself: its parents, and any that its SQL names beside a system view.
func (in *Input) inputs(n *source.Node) (names []source.Relation) {
	for _, p := range in.Graph.Parents(n.ID) {
		names = append(names, p.Relation)
	}
	for _, b := range in.blocks(n, "pg_", "sys_", "svv_", "stl_", "stv_", "svl_", "svcs_", "information_schema") {
		for _, src := range b.From {
			if src.Blocks == nil && !src.Recursive && src.Name.Name != "" {
				names = append(names, source.Relation(src.Name))
			}
		}
	}
	return names
}

func systemKind(r source.Relation) redshiftquirks.SystemSource {
	return redshiftquirks.ClassifySystemSource(r.Schema, r.Name)
}

func (in *Input) traits(n *source.Node) (t redshiftquirks.ModelTraits) {
	var leader, compute bool
	for _, r := range in.inputs(n) {
		kind := systemKind(r)
		t.Stages, leader, compute = max(t.Stages, kind), leader || kind == redshiftquirks.Catalog, compute || kind != redshiftquirks.Catalog
	}
	// A view over a catalog is as leader-only as the catalog.
	if len(in.Graph.Parents(n.ID)) > 0 && !leader {
		terminals := in.Graph.Terminals(n.ID)
		isCatalog := func(r source.Relation) bool { return systemKind(r) == redshiftquirks.Catalog }
		leader, compute = slices.ContainsFunc(terminals, isCatalog), len(slices.DeleteFunc(terminals, isCatalog)) > 0 || t.Stages > redshiftquirks.Catalog
	}
	t.MixesLeaderAndCompute = leader && compute
	t.RecursionConsumed = in.recursive(n) && slices.ContainsFunc(in.Graph.Children(n.ID), func(c *source.Node) bool { return c.SQL != "" && !in.Graph.OnlyRenames(c.ID) })
	// A filter on a view is often cheap, so this trait needs the plan to have measured a gain.
	filtered, _ := in.Usage.Node(n.ID).Layout(nil)
	t.FilteredResult = filtered.Firm() != "" && len(in.Graph.Children(n.ID)) == 0 && in.action(n, plan.ViewToTable) != nil
	return t
}

func (in *Input) recursive(n *source.Node) bool {
	return slices.ContainsFunc(in.blocks(n, "recursive"), func(b *sqltext.Block) bool {
		return slices.ContainsFunc(b.From, func(s sqltext.Source) bool { return s.Recursive })
	})
}

func materializeAs(d redshiftquirks.Decision) string {
	return fmt.Sprintf("Set materialized='%s' in its config.", d.Materialized)
}

func stagedLog(in *Input, n *source.Node) verdict {
	inputs := in.inputs(n)
	i := slices.IndexFunc(inputs, func(r source.Relation) bool { return systemKind(r) == redshiftquirks.Log })
	keeps := func(c *source.Node) bool { return c.Is(source.AsIncremental) || c.Kind == source.Snapshot }
	children := in.Graph.Children(n.ID)
	// A view that only feeds incremental models loses nothing.
	feedsKeepers := n.Inlined() && len(children) > 0 && !slices.ContainsFunc(children, func(c *source.Node) bool { return !keeps(c) })
	if i < 0 || feedsKeepers || !n.Inlined() && !n.Is(source.AsTable) {
		return verdict{}
	}
	d := redshiftquirks.Decide(redshiftquirks.ModelTraits{Stages: redshiftquirks.Log})
	return found(materializeAs(d)+" Add full_refresh=false, as a full refresh would lose the rows too.", "It is a %s over %s: %s.", n.Materialized, inputs[i].Name, d.Reason)
}

func policy(in *Input, n *source.Node) verdict {
	t := in.traits(n)
	d := redshiftquirks.Decide(t)
	star := t.Stages == redshiftquirks.State && slices.ContainsFunc(in.query(n).Output, func(b *sqltext.Block) bool {
		return len(b.From) > 0 && b.From[0].Blocks == nil && slices.ContainsFunc(b.Items, func(i sqltext.Item) bool { return i.Star })
	})
	parents := in.Graph.Parents(n.ID)
	switch view := slices.IndexFunc(parents, (*source.Node).Inlined); {
	case t.Stages == redshiftquirks.Log:
	case n.Inlined() && d.Materialized == string(source.AsTable):
		return found(materializeAs(d), "It is a %s, but %s.", n.Materialized, d.Reason)
	case n.Is(source.AsTable) && star:
		return found("List the columns, and cast any oid.", "It copies an SVV view with select *, and such views gain columns and hold types that a table cannot.")
	case n.Is(source.AsTable) && t.Stages == redshiftquirks.Catalog && d.Materialized == string(source.AsView):
		return found(materializeAs(d), "It is a table over a catalog, which is current state on the leader node alone.")
	case n.Is(source.AsTable) && view >= 0 && in.recursive(n):
		return found("Set materialized='table' on "+parents[view].Name+".", "It has a recursive CTE and reads the %s %s. It should recurse over tables only.", parents[view].Materialized, parents[view].Name)
	case n.Is(source.AsTable) && view >= 0 && in.Graph.Joins(n.ID) > in.Config.MaxJoins:
		d = redshiftquirks.Decide(redshiftquirks.ModelTraits{TooComplex: true})
		return found("Set materialized='table' on the views and ephemerals that it reads.", "With its views inlined it has %d joins: %s.", in.Graph.Joins(n.ID), d.Reason)
	}
	return verdict{}
}

func provisionedOnly(in *Input, n *source.Node) verdict {
	for _, r := range in.inputs(n) {
		if in.Serverless && systemKind(r) != redshiftquirks.NotSystem && redshiftquirks.ProvisionedOnly(r.Name) {
			return found("Read the matching SYS view instead.", "It reads %s, and the warehouse is Serverless.", r.Name)
		}
	}
	return verdict{}
}
