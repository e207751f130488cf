package planner

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// This file holds what dbt and Redshift treat differently in a view and in a table.

// checkStorable is the premise that a table can be built from a view's config, and shows each reader what the view did.
func (p *planner) checkStorable(a *plan.Action) {
	const statement = "As a table it is built in the right order, and shows each reader the same values."
	if doubts := p.doubtsOnStoring(p.Graph.Node(a.ID)); len(doubts) > 0 {
		for _, code := range slices.Sorted(maps.Keys(doubts)) {
			p.doubt(a, code, statement, doubts[code])
		}
		return
	}
	policies := "Redshift shows no row-level security or masking policy applied under it."
	if !p.Graph.ShowsPolicies() {
		policies = "We could not look for row-level security or masking under it, which a table would not apply for each reader."
	}
	shown(a, statement, "No contract, hook or layout of its config changes that, and every model that reads it uses ref(). "+policies)
}

func (p *planner) doubtsOnStoring(n *source.Node) map[source.Code]string {
	doubts := map[source.Code]string{
		codes.ProtectedInput: p.whyProtected(n),
		codes.StoringDiffers: cmp.Or(p.whyUnordered(n), p.whyContractBites(n), p.whyLayoutFails(n), whyHooksBite(n)),
	}
	maps.DeleteFunc(doubts, func(_ source.Code, why string) bool { return why == "" })
	return doubts
}

func (p *planner) mayBeStored(n *source.Node) bool {
	for code := range p.doubtsOnStoring(n) {
		if !p.accepts(n, code) {
			return false
		}
	}
	return true
}

func (p *planner) whyProtected(n *source.Node) string {
	under := append(p.Graph.Terminals(n.ID), n.Relation)
	for _, view := range p.Graph.InlinedAncestors(n.ID) {
		under = append(under, view.Node.Relation)
	}
	if at := slices.IndexFunc(under, p.Graph.IsProtected); at >= 0 {
		return fmt.Sprintf("%s has a row-level security or masking policy. A table would show every reader what dbt's user sees.", under[at].Name)
	}
	return ""
}

// whyUnordered finds a model that reads the view, or a view over it, without ref(). dbt may build that before the new table.
func (p *planner) whyUnordered(n *source.Node) string {
	seen := map[*source.Node]bool{}
	for queue := []*source.Node{n}; len(queue) > 0 && len(p.namedPlainly) > 0; queue = queue[1:] {
		if reader := p.namedPlainly[queue[0].ID]; reader != nil {
			return fmt.Sprintf("%s names %s without ref(), so dbt could build it first, from the last run's rows. Use ref() there.", reader.Name, queue[0].Name)
		}
		for _, child := range p.Graph.Children(queue[0].ID) {
			if child.Inlined() && !seen[child] {
				seen[child], queue = true, append(queue, child)
			}
		}
	}
	return ""
}

var typeSize = regexp.MustCompile(`\(\s*(\d+|max)\s*(?:,\s*(\d+)\s*)?\)`)

// sizeOf returns the precision or length in a type, and its scale. It reports false for a bare type.
func sizeOf(c source.Column) (size, scale int, isSized bool) {
	const maxText = 65535
	parts := typeSize.FindStringSubmatch(strings.ToLower(c.Type))
	switch {
	case parts == nil:
		return c.MaxLength, 0, c.MaxLength > 0
	case parts[1] == "max":
		return maxText, 0, true
	}
	size, _ = strconv.Atoi(parts[1])
	scale, _ = strconv.Atoi(parts[2]) // it may be absent
	return size, scale, true
}

// whyContractBites finds what a contract only checks by name on a view, and makes the DDL of a table.
func (p *planner) whyContractBites(n *source.Node) string {
	const bareText = 256
	if !n.Config.Contract {
		return ""
	}
	if n.Config.Constraints {
		return "Its contract has constraints, which a view ignores and a table is created with. Check that its rows and the tables that they name meet them."
	}
	for _, declared := range n.Columns {
		class := declared.Class()
		held, _ := source.FindColumn(p.Graph.Table(n.Relation).Columns, declared.Name)
		size, scale, isSized := sizeOf(declared)
		heldSize, heldScale, isKnown := sizeOf(held)
		switch fitsBare := class == source.Text && isKnown && heldSize <= bareText && !strings.HasPrefix(strings.ToLower(declared.Type), "char"); {
		case class != source.Decimal && class != source.Text:
		case !isSized && !fitsBare:
			return fmt.Sprintf("Its contract gives %s the bare type %s, which a table would round or overflow. Add the size and scale.", declared.Name, declared.Type)
		case isSized && isKnown && (scale < heldScale || size-scale < heldSize-heldScale):
			return fmt.Sprintf("Its contract gives %s the type %s, which is narrower than the view's, so a table would round or overflow. Widen it.", declared.Name, declared.Type)
		}
	}
	return ""
}

// whyLayoutFails finds a sort or distribution key, as from a folder's config, that a view ignores.
func (p *planner) whyLayoutFails(n *source.Node) string {
	columns := p.Graph.Columns(n)
	for _, key := range append(slices.Clone(n.Config.Sort), n.Config.Dist) {
		for name := range strings.SplitSeq(key, ",") {
			name = redshiftquirks.FoldName(strings.TrimSpace(name))
			_, isColumn := source.FindColumn(columns, name)
			if !isColumn && len(columns) > 0 && !slices.Contains([]string{"", "auto", "all", "even"}, name) {
				return fmt.Sprintf("Its config has the sort or distribution key %s, which is none of its columns, so a table could not be built. Override that.", name)
			}
		}
	}
	return ""
}

var namesView = regexp.MustCompile(`(?i)\b(alter|drop|on)\s+view\b`)

func whyHooksBite(n *source.Node) string {
	switch {
	case n.Config.Header:
		return "It has a sql_header. That does not bear on what a view gives its readers, and would on a table's rows."
	case !evidence.SoleWriter(n, 0).Holds() || slices.ContainsFunc(n.Config.HookCode, namesView.MatchString):
		return "One of its hooks alters it, or takes it for a view. Check that the hook can run on a table."
	}
	return ""
}
