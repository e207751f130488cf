package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// IsCalled reports whether a name is the node's: its name, its unique id, a model's name.v2, or a source's source.table.
func (n *Node) IsCalled(name string) bool {
	isSourceTable := n.Kind == Source && strings.Contains(name, ".") && strings.HasSuffix(string(n.ID), "."+name)
	return n.Name == name || string(n.ID) == name || n.Selector() == name || isSourceTable
}

// isAt reports whether a text is the node's name in another case, its relation or its file.
func (n *Node) isAt(text string) bool {
	places := []string{n.Name, n.Relation.String(), n.Relation.Schema + "." + n.Relation.Name}
	return n.Path != "" && n.Path == text || slices.ContainsFunc(places, func(place string) bool { return strings.EqualFold(place, text) })
}

// ModelError says that a name is that of no model, or of several.
type ModelError struct {
	Name string
	// Matches holds the ids of the models that have the name. With none, Nearest is the most like it, unless there is no model at all.
	Matches []NodeID
	Nearest string
}

func (e *ModelError) Error() string {
	switch {
	case len(e.Matches) > 0:
		return fmt.Sprintf("several models are called %q: give one of the ids %q", e.Name, e.Matches)
	case e.Nearest == "":
		return fmt.Sprintf("no model is called %q: the project has none", e.Name)
	}
	return fmt.Sprintf("no model is called %q: did you mean %q?", e.Name, e.Nearest)
}

// FindModel returns the one model that has a name, a unique id, a relation or a file. Its error is a [*ModelError].
func FindModel(nodes []*Node, name string) (*Node, error) {
	models := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.Kind != Model })
	found := slices.DeleteFunc(slices.Clone(models), func(n *Node) bool { return !n.IsCalled(name) })
	if len(found) == 0 {
		found = slices.DeleteFunc(slices.Clone(models), func(n *Node) bool { return !n.isAt(name) })
	}
	if len(found) == 1 {
		return found[0], nil
	}
	err := &ModelError{Name: name}
	for _, n := range found {
		err.Matches = append(err.Matches, n.ID)
	}
	if len(found) == 0 && len(models) > 0 {
		distance := func(n *Node) int { return levenshtein.ComputeDistance(strings.ToLower(name), n.Name) }
		err.Nearest = slices.MinFunc(models, func(a, b *Node) int { return cmp.Or(distance(a)-distance(b), cmp.Compare(a.Name, b.Name)) }).Name
	}
	return nil, err
}
