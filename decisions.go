package matadvisor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Dismissed is advice that a setting has set aside.
type Dismissed struct {
	Model source.NodeID `json:"dbt_model"`
	// Code is that of a finding. It is empty for the plan's advice on the model.
	Code   source.Code `json:"code"`
	Reason string      `json:"reason"`
}

// isCalled reports whether a setting's name is a node's: its name, its unique id or, for a source, source.table.
func isCalled(n *source.Node, name string) bool {
	return n.Name == name || string(n.ID) == name || n.Kind == source.Source && strings.Contains(name, ".") && strings.HasSuffix(string(n.ID), "."+name)
}

// settingsOf lays the config's settings for a node over those of its meta.
func (c *Config) settingsOf(n *source.Node) source.NodeSettings {
	s := n.Settings
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		if !isCalled(n, name) {
			continue
		}
		over := c.Nodes[name]
		if over.UniqueKey != nil {
			s.UniqueKey = over.UniqueKey
		}
		s.Cursor, s.Dismiss = cmp.Or(over.Cursor, s.Cursor), cmp.Or(over.Dismiss, s.Dismiss)
		s.AppendOnly, s.MaxStaleHours = over.AppendOnly || s.AppendOnly, cmp.Or(over.MaxStaleHours, s.MaxStaleHours)
		s.Accept, s.Frozen = merged(s.Accept, over.Accept), over.Frozen || s.Frozen
		s.KeepsHistory = cmp.Or(over.KeepsHistory, s.KeepsHistory)
	}
	return s
}

func merged[K comparable, V any](under, over map[K]V) map[K]V {
	both := map[K]V{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// adopt moves what the team has decided about each node to where the advice looks for it. What is there already outranks it.
func (c *Config) adopt(g *lineage.Graph) error {
	c.Incremental.Models, c.Incremental.Declared = merged(c.Incremental.Models, nil), merged(c.Incremental.Declared, nil)
	c.MaxStaleHours = merged(c.MaxStaleHours, nil)
	for _, d := range c.Dismissals {
		if err := cmp.Or(d.validate(), c.checkCodes(d.Codes)); err != nil {
			return fmt.Errorf("dismiss: %w", err)
		}
	}
	for _, n := range g.Nodes() {
		s := c.settingsOf(n)
		if err := c.checkCodes(slices.Sorted(maps.Keys(s.Accept))); err != nil {
			return fmt.Errorf("the settings of %s: %w", n.Name, err)
		}
		switch {
		case n.Kind == source.Model && s.AppendOnly:
			return fmt.Errorf("the settings of %s: append_only is for a source, as a model's rows follow from its SQL", n.Name)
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
	}
	return nil
}

func (c *Config) adoptModel(n *source.Node, s source.NodeSettings) {
	if s.UniqueKey != nil || s.Cursor != "" || len(s.Accept) > 0 || s.KeepsHistory != nil {
		own := c.Incremental.For(n)
		if own.Key == nil {
			own.Key = s.UniqueKey
		}
		own.FilterColumn, own.Accept = cmp.Or(own.FilterColumn, s.Cursor), merged(s.Accept, own.Accept)
		own.KeepsHistory = cmp.Or(own.KeepsHistory, s.KeepsHistory)
		c.Incremental.Models[string(n.ID)] = own
	}
	_, isSetByName := c.MaxStaleHours[n.Name]
	_, isSetByID := c.MaxStaleHours[string(n.ID)]
	if s.MaxStaleHours != nil && !isSetByName && !isSetByID {
		c.MaxStaleHours[string(n.ID)] = *s.MaxStaleHours
	}
}

func (c *Config) checkCodes(codes []source.Code) error {
	if len(codes) == 0 {
		return nil
	}
	var known []source.Code
	for _, rule := range slices.Concat(c.Checks.Rules, check.DefaultConfig().Rules) {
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

// whyDismissed returns the reason for dismissing a node's finding or, with no code, its place in the plan. It is "" if there is none.
func (c *Config) whyDismissed(n *source.Node, code source.Code) string {
	own := c.settingsOf(n)
	reason := own.Accept[code]
	if code == "" {
		reason = own.Dismiss
	}
	for _, d := range c.Dismissals {
		covers := slices.Contains(d.Codes, code) || code == "" && len(d.Codes) == 0
		if reason == "" && covers && d.picks(n) {
			reason = d.Reason
		}
	}
	return reason
}

// dismiss takes the dismissed findings out, and lists them after the models that the plan leaves alone.
func (c *Config) dismiss(g *lineage.Graph, findings []check.Finding) (kept []check.Finding, dismissed []Dismissed) {
	kept, dismissed = []check.Finding{}, []Dismissed{}
	for _, n := range g.Nodes() {
		if reason := c.whyDismissed(n, ""); reason != "" && n.Kind == source.Model {
			dismissed = append(dismissed, Dismissed{Model: n.ID, Reason: reason})
		}
	}
	for _, f := range findings {
		n := cmp.Or(g.Node(f.Model), g.Owner(f.Relation), &source.Node{Name: f.Relation.Name})
		if reason := c.whyDismissed(n, f.Code); reason != "" {
			dismissed = append(dismissed, Dismissed{f.Model, f.Code, reason})
		} else {
			kept = append(kept, f)
		}
	}
	return kept, dismissed
}

// judgeDecisions names those that are about no node.
func (c *Config) judgeDecisions(g *lineage.Graph) (warnings []source.Warning) {
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		if !slices.ContainsFunc(g.Nodes(), func(n *source.Node) bool { return isCalled(n, name) }) {
			warnings = append(warnings, source.Warnf(source.UnknownModel, "a setting names the model or source %q, which the project lacks.", name))
		}
	}
	for _, d := range c.Dismissals {
		if !slices.ContainsFunc(g.Nodes(), d.picks) {
			warnings = append(warnings, source.Warnf(source.UnknownModel, "the dismissal of %q picks no model.", slices.Concat(d.Models, d.Tags)))
		}
	}
	return warnings
}
