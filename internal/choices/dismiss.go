package choices

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Validate reports a dismissal that cannot be meant.
func Validate(d check.Dismissal) error {
	for _, pattern := range d.Models {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	switch {
	case len(d.Models)+len(d.Tags) == 0:
		return errors.New("a dismissal needs models or tags")
	case d.Reason == "":
		return errors.New("a dismissal needs a reason")
	}
	return nil
}

func picks(d check.Dismissal, n *source.Node) bool {
	for _, pattern := range d.Models {
		for _, name := range []string{n.Name, string(n.ID), n.Path} {
			if matches, _ := path.Match(pattern, name); matches { // Validate has checked the pattern
				return true
			}
		}
	}
	return slices.ContainsFunc(d.Tags, func(tag string) bool { return slices.Contains(n.Tags, tag) })
}

// whyDismissed returns the reason for dismissing a node's finding or, with no code, its place in the plan. It is "" if there is none.
func (c *Choices) whyDismissed(n *source.Node, code source.Code) string {
	own := c.Settings[n.ID]
	reason := own.Accept[code]
	if code == "" {
		reason = own.Dismiss
	}
	for _, d := range c.stated.Dismissals {
		covers := slices.Contains(d.Codes, code) || code == "" && len(d.Codes) == 0
		if reason == "" && covers && picks(d, n) {
			reason = d.Reason
		}
	}
	return reason
}

// Dismiss takes the dismissed findings out, and lists them after the models that the plan leaves alone.
func (c *Choices) Dismiss(findings []check.Finding) (kept []check.Finding, dismissed []check.Dismissed) {
	kept, dismissed = []check.Finding{}, []check.Dismissed{}
	for _, n := range c.graph.Nodes() {
		if reason := c.whyDismissed(n, ""); reason != "" && n.Kind == source.Model {
			dismissed = append(dismissed, check.Dismissed{Model: n.ID, Reason: reason})
		}
	}
	for _, f := range findings {
		n := cmp.Or(c.graph.Node(f.Model), c.graph.Owner(f.Relation), &source.Node{Name: f.Relation.Name})
		if reason := c.whyDismissed(n, f.Code); reason != "" {
			dismissed = append(dismissed, check.Dismissed{Model: f.Model, Code: f.Code, Reason: reason})
		} else {
			kept = append(kept, f)
		}
	}
	return kept, dismissed
}
