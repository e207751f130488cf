package check

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func policyRules() []Rule {
	return []Rule{
		modelRule(codes.LogNotIncremental, Error, "A model stages a system log and is not incremental, so it loses the rows that age out.", stagedLog),
		modelRule(codes.MaterializationPolicy, Warning, "A model's materialization does not suit what it reads or does, such as a system catalog or a recursive CTE.", policy),
		modelRule(codes.ProvisionedOnlyView, Error, "On Serverless, a model reads an STL, STV, SVL or SVCS view, which does not exist there.", provisionedOnly),
	}
}

// inputs returns the relations that a model reads itself: its parents, and any that its SQL names beside a system view.
func (in *Input) inputs(n *source.Node) (names []source.Relation) {
	for _, p := range in.Graph.Parents(n.ID) {
		names = append(names, p.Relation)
	}
	named := in.outlines[n.ID].relations
	if slices.ContainsFunc(named, func(r source.Relation) bool { return systemKind(r) != redshiftquirks.NotSystem }) {
		names = append(names, named...)
	}
	return names
}

// outline is what the rules on policy ask of a model's own SQL.
type outline struct {
	relations []source.Relation
	ctes      map[string]bool
	recursive bool
}

func outlineOf(query *sqlast.Query) outline {
	o := outline{ctes: map[string]bool{}}
	defining := map[string]sqlast.Span{}
	for node := range sqlast.Own[sqlast.Node](query) {
		switch node := node.(type) {
		case *sqlast.Query:
			for _, cte := range node.With {
				o.ctes[cte.Name] = true
				if node.Recursive {
					defining[cte.Name] = cte.Span
				}
			}
		case *sqlast.Table:
			if !o.isCTE(node) {
				o.relations = append(o.relations, sqlbind.RelationOf(node.Parts))
			} else if body := defining[node.Parts[0]]; body.Pos <= node.Pos && node.End <= body.End {
				o.recursive = true
			}
		}
	}
	return o
}

func (o outline) isCTE(t *sqlast.Table) bool { return len(t.Parts) == 1 && o.ctes[t.Parts[0]] }

// copiesWithStar reports whether a model's result is a star over a relation.
func (in *Input) copiesWithStar(n *source.Node) bool {
	return slices.ContainsFunc(in.query(n).Outputs(), func(block *sqlast.Select) bool {
		hasStar := slices.ContainsFunc(block.Items, func(item *sqlast.Item) bool {
			_, isStar := item.Expr.(*sqlast.Star)
			return isStar
		})
		for table := range sqlast.Within[*sqlast.Table](block) {
			return hasStar && !in.outlines[n.ID].isCTE(table)
		}
		return false
	})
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

func (in *Input) recursive(n *source.Node) bool { return in.outlines[n.ID].recursive }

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
	return found(materializeAs(d)+" Add full_refresh=false, as a full refresh would lose the rows too.", "It is materialized as %s, over %s: %s.", n.Materialized, inputs[i].Name, d.Reason)
}

func policy(in *Input, n *source.Node) verdict {
	t := in.traits(n)
	d := redshiftquirks.Decide(t)
	star := t.Stages == redshiftquirks.State && in.copiesWithStar(n)
	parents := in.Graph.Parents(n.ID)
	switch view := slices.IndexFunc(parents, (*source.Node).Inlined); {
	case t.Stages == redshiftquirks.Log:
	case n.Inlined() && d.Materialized == string(source.AsTable):
		return found(materializeAs(d), "It is materialized as %s, but %s.", n.Materialized, d.Reason)
	case n.Is(source.AsTable) && star:
		return found("List the columns, and cast any oid.", "It copies an SVV view with select *, and such views gain columns and hold types that a table cannot.")
	case n.Is(source.AsTable) && t.Stages == redshiftquirks.Catalog && d.Materialized == string(source.AsView):
		return found(materializeAs(d), "It is a table built from a system catalog, which only the leader node can read, and the copy goes stale at once.")
	case n.Is(source.AsTable) && view >= 0 && in.recursive(n):
		return found("Set materialized='table' on "+parents[view].Name+".", "It has a recursive CTE and reads the %s %s. Redshift may fail to plan a recursion over a view.", parents[view].Materialized, parents[view].Name)
	case n.Is(source.AsTable) && view >= 0 && in.Graph.Joins(n.ID) > in.Config.MaxJoins:
		d = redshiftquirks.Decide(redshiftquirks.ModelTraits{TooComplex: true})
		return found("Set materialized='table' on the views and ephemerals that it reads.",
			"With its views inlined it has %s: %s.", plural.Count(in.Graph.Joins(n.ID), "join"), d.Reason)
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
