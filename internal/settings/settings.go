// Package settings reads YAML strictly, for matadvisor.yml and for meta.matadvisor. It imports source.
package settings

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/source"
)

// Reader takes one value.
type Reader func(*yaml.Node) error

// Errorf says where a value is, if it came from a file.
func Errorf(n *yaml.Node, format string, args ...any) error {
	if n.Line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, args...))
}

// Nearest returns the name that the fewest edits lead to.
func Nearest[T ~string](typed T, names []T) T {
	distance := func(name T) int { return levenshtein.ComputeDistance(strings.ToLower(string(typed)), string(name)) }
	return slices.MinFunc(slices.Sorted(slices.Values(names)), func(a, b T) int { return distance(a) - distance(b) })
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Entries reads a mapping whose keys are the user's own. One that is left empty has none.
func Entries(use func(key, value *yaml.Node) error) Reader {
	return func(n *yaml.Node) error {
		n = resolved(n)
		if n.Kind != yaml.MappingNode && !isNull(n) {
			return Errorf(n, "expected lines of the form key: value")
		}
		seen := map[string]bool{}
		for entry := range slices.Chunk(n.Content, 2) {
			key := entry[0]
			if seen[key.Value] {
				return Errorf(key, "%q is set twice", key.Value)
			}
			seen[key.Value] = true
			if err := use(key, resolved(entry[1])); err != nil {
				return err
			}
		}
		return nil
	}
}

// Fields reads a mapping whose keys are ours.
func Fields(readers map[string]Reader) Reader {
	return Entries(func(key, value *yaml.Node) error {
		if read := readers[key.Value]; read != nil {
			return read(value)
		}
		return Errorf(key, "unknown key %q: did you mean %q?", key.Value, Nearest(key.Value, slices.Collect(maps.Keys(readers))))
	})
}

// Each reads a list, or one value that stands for a list of one.
func Each(read Reader) Reader {
	return func(n *yaml.Node) error {
		n = resolved(n)
		if n.Kind != yaml.SequenceNode && !isNull(n) {
			return read(n)
		}
		for _, item := range n.Content {
			if err := read(resolved(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text reads one value as it is written, without blanks at its ends.
func Text(into *string) Reader {
	return func(n *yaml.Node) error {
		*into = strings.TrimSpace(n.Value)
		if n.Kind != yaml.ScalarNode || isNull(n) || *into == "" {
			return Errorf(n, "expected one value")
		}
		return nil
	}
}

// Names reads a list of names. An item may hold several, with commas between them.
func Names[T ~string](into *[]T) Reader {
	return Each(func(n *yaml.Node) error {
		var text string
		err := Text(&text)(n)
		*into = append(*into, SplitNames[T](text)...)
		return err
	})
}

// SplitNames gives the names that have commas between them, without blanks at their ends. Empty ones are left out.
func SplitNames[T ~string](text string) []T {
	var names []T
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, T(name))
		}
	}
	return names
}

// Number reads one that is not negative.
func Number(into *float64) Reader {
	return func(n *yaml.Node) error {
		number, err := strconv.ParseFloat(strings.TrimSpace(n.Value), 64)
		if err != nil || number < 0 || math.IsInf(number, 0) || math.IsNaN(number) {
			return Errorf(n, "%q is not a number such as 0.375", n.Value)
		}
		*into = number
		return nil
	}
}

// Reason reads why something is dismissed or accepted.
func Reason(into *string) Reader {
	return func(n *yaml.Node) error {
		if Text(into)(n) != nil || n.ShortTag() == "!!bool" {
			return Errorf(n, "give the reason in words")
		}
		return nil
	}
}

func flag(name string, into *bool) Reader {
	return func(n *yaml.Node) error {
		if isNull(n) || n.Decode(into) != nil {
			return Errorf(n, "%s is true or false", name)
		}
		return nil
	}
}

// Node reads the settings of one model or source.
func Node(into *source.NodeSettings) Reader {
	return Fields(map[string]Reader{
		"unique_key":  Names(&into.UniqueKey),
		"cursor":      Text(&into.Cursor),
		"dismiss":     Reason(&into.Dismiss),
		"append_only": flag("append_only", &into.AppendOnly),
		"keeps_history": func(n *yaml.Node) error {
			into.KeepsHistory = new(bool)
			return flag("keeps_history", into.KeepsHistory)(n)
		},
		"frozen": flag("frozen", &into.Frozen),
		"max_stale_hours": func(n *yaml.Node) error {
			into.MaxStaleHours = new(float64)
			return Number(into.MaxStaleHours)(n)
		},
		"accept": Entries(func(code, value *yaml.Node) error {
			var reason string
			err := Reason(&reason)(value)
			if into.Accept == nil {
				into.Accept = map[source.Code]string{}
			}
			into.Accept[source.Code(code.Value)] = reason
			return err
		}),
	})
}

// Joined merges the entries of a mapping that have the same key, where both hold mappings or the same value, so that
// blocks can be added to the end of a file. Any other repeat is left for Entries to refuse.
func Joined(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	joined, places := *n, map[string]int{}
	joined.Content = nil
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := entry[0], entry[1]
		place, isRepeat := places[key.Value]
		switch {
		case isRepeat && value.Kind == yaml.MappingNode && joined.Content[place].Kind == yaml.MappingNode:
			both := *value
			both.Content = slices.Concat(joined.Content[place].Content, value.Content)
			joined.Content[place] = &both
		case isRepeat && isSame(joined.Content[place], value):
		default:
			joined.Content = append(joined.Content, key, value)
			places[key.Value] = len(joined.Content) - 1
		}
	}
	for i, child := range joined.Content {
		joined.Content[i] = Joined(child)
	}
	return &joined
}

func isSame(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, isSame)
}
