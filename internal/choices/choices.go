// Package choices works out what a config, and the meta of each node, decide about the nodes of one project.
package choices

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Stated is what a config says of models by name, by tag or by pattern.
type Stated struct {
	Nodes                          map[string]source.NodeSettings
	Dismissals                     []check.Dismissal
	ExcludePackages, ExcludeModels []string
	Incremental                    incremental.Config
	Checks                         check.Config
}

// Choices is what the team has decided about each node of one project.
type Choices struct {
	// Settings holds those of a node's meta, with the config's laid over them.
	Settings map[source.NodeID]source.NodeSettings
	// Excluded models get no advice. Those that are SetAside get none from the plan, and include those.
	Excluded, SetAside map[source.NodeID]bool
	// Incremental has the settings that bear on proofs where those look for them.
	Incremental incremental.Config

	stated Stated
	graph  *lineage.Graph
}

// Resolve returns an error for a setting that cannot be meant.
func Resolve(g *lineage.Graph, s Stated) (*Choices, error) {
	c := &Choices{
		Settings: map[source.NodeID]source.NodeSettings{}, Excluded: map[source.NodeID]bool{}, SetAside: map[source.NodeID]bool{},
		Incremental: s.Incremental, stated: s, graph: g,
	}
	c.Incremental.Models, c.Incremental.Declared = merged(s.Incremental.Models, nil), merged(s.Incremental.Declared, nil)
	for _, d := range s.Dismissals {
		if err := cmp.Or(Validate(d), s.checkCodes(d.Codes)); err != nil {
			return nil, fmt.Errorf("dismiss: %w", err)
		}
	}
	names := slices.Sorted(maps.Keys(s.Nodes))
	for _, n := range g.Nodes() {
		own := n.Settings
		for _, name := range names {
			if n.IsCalled(name) {
				own = overlaid(own, s.Nodes[name])
			}
		}
		if err := c.adopt(n, own); err != nil {
			return nil, fmt.Errorf("the settings of %s: %w", n.Name, err)
		}
		c.Settings[n.ID] = own
		c.Excluded[n.ID] = slices.Contains(s.ExcludePackages, n.Package) || slices.ContainsFunc(s.ExcludeModels, n.IsCalled)
		c.SetAside[n.ID] = c.Excluded[n.ID] || c.whyDismissed(n, "") != ""
	}
	return c, nil
}

func overlaid(s, over source.NodeSettings) source.NodeSettings {
	if over.UniqueKey != nil {
		s.UniqueKey = over.UniqueKey
	}
	s.Cursor, s.Dismiss = cmp.Or(over.Cursor, s.Cursor), cmp.Or(over.Dismiss, s.Dismiss)
	s.AppendOnly, s.MaxStaleHours = over.AppendOnly || s.AppendOnly, cmp.Or(over.MaxStaleHours, s.MaxStaleHours)
	s.Accept, s.Frozen = merged(s.Accept, over.Accept), over.Frozen || s.Frozen
	s.KeepsHistory = cmp.Or(over.KeepsHistory, s.KeepsHistory)
	return s
}

func merged[K comparable, V any](under, over map[K]V) map[K]V {
	both := map[K]V{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// adopt puts a node's settings into the Incremental config. What is there already outranks them.
func (c *Choices) adopt(n *source.Node, s source.NodeSettings) error {
	if err := c.stated.checkCodes(slices.Sorted(maps.Keys(s.Accept))); err != nil {
		return err
	}
	switch {
	case n.Kind == source.Model && s.AppendOnly:
		return errors.New("append_only is for a source, as a model's rows follow from its SQL")
	case n.Kind == source.Model:
		c.adoptModel(n, s)
	case s.AppendOnly || s.Cursor != "":
		declared := incremental.Declaration{AppendOnly: s.AppendOnly, Cursor: s.Cursor}
		c.Incremental.Declared[n.Relation] = cmp.Or(c.Incremental.Declared[n.Relation], declared)
	}
	if s.Frozen {
		declared := c.Incremental.Declared[n.Relation]
		declared.Frozen = true
		c.Incremental.Declared[n.Relation] = declared
	}
	return nil
}

func (c *Choices) adoptModel(n *source.Node, s source.NodeSettings) {
	if s.UniqueKey == nil && s.Cursor == "" && len(s.Accept) == 0 && s.KeepsHistory == nil {
		return
	}
	own := c.Incremental.For(n)
	if own.Key == nil {
		own.Key = s.UniqueKey
	}
	own.FilterColumn, own.Accept = cmp.Or(own.FilterColumn, s.Cursor), merged(s.Accept, own.Accept)
	own.KeepsHistory = cmp.Or(own.KeepsHistory, s.KeepsHistory)
	c.Incremental.Models[string(n.ID)] = own
}

func (s *Stated) checkCodes(codes []source.Code) error {
	if len(codes) == 0 {
		return nil
	}
	var known []source.Code
	for _, rule := range slices.Concat(s.Checks.Rules, check.DefaultConfig().Rules) {
		known = append(known, rule.Code)
	}
	for _, h := range incremental.HazardKinds() {
		known = append(known, h.Code)
	}
	for _, code := range codes {
		if !slices.Contains(known, code) {
			return fmt.Errorf("no hazard or finding has the code %q: did you mean %q?", code, settings.Nearest(code, known))
		}
	}
	return nil
}

// ExcludedModels lists them in the graph's order.
func (c *Choices) ExcludedModels() []source.NodeID {
	ids := []source.NodeID{}
	for _, n := range c.graph.Nodes() {
		if n.Kind == source.Model && c.Excluded[n.ID] {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Idle names the settings that are about nothing in the project.
func (c *Choices) Idle() (warnings []source.Warning) {
	s, nodes := c.stated, c.graph.Nodes()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.Incremental.Models)), s.ExcludeModels, slices.Sorted(maps.Keys(s.Nodes))) {
		if !slices.ContainsFunc(nodes, func(n *source.Node) bool { return n.IsCalled(name) }) {
			warnings = append(warnings, source.Warnf(source.UnknownModel, "a setting names the model or source %q, which the project lacks.", name))
		}
	}
	for _, code := range s.Checks.Off {
		if !slices.ContainsFunc(s.Checks.Rules, func(r check.Rule) bool { return r.Code == code }) {
			warnings = append(warnings, source.Warnf(source.UnknownCheck, "the check %q is switched off, but no check has that code.", code))
		}
	}
	for _, d := range s.Dismissals {
		if !slices.ContainsFunc(nodes, func(n *source.Node) bool { return picks(d, n) }) {
			warnings = append(warnings, source.Warnf(source.UnknownModel, "the dismissal of %q picks no model.", slices.Concat(d.Models, d.Tags)))
		}
	}
	return warnings
}
