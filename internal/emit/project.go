package emit

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/source"
)

// SlicedLines returns the settings that make a model sliced from dbt_project.yml.
func SlicedLines(config *source.Slices) []string {
	return []string{"+materialized: " + string(source.AsSliced), "+meta: " + dbtfile.Indent(metaYAML(config), "  ")}
}

// ProjectYAML puts lines under a model's keys.
func ProjectYAML(n *source.Node, lines ...string) string {
	return Nested("", append([]string{"models"}, PlaceOf(n)...), lines)
}

// Nested writes YAML in which each key holds the next, and the last holds some lines.
func Nested(indent string, keys, lines []string) string {
	var b strings.Builder
	for _, key := range keys {
		b.WriteString(indent + YAMLText(key) + ":\n")
		indent += "  "
	}
	for _, line := range lines {
		b.WriteString(indent + dbtfile.Indent(line, indent) + "\n")
	}
	return b.String()
}

// PlaceOf returns the keys that lead to a model in dbt_project.yml: its package, its folders under the model path, and its name.
func PlaceOf(n *source.Node) []string {
	if len(n.FQN) > 0 {
		return n.FQN
	}
	folders := strings.Split(path.Dir(n.Path), "/")[1:]
	return append(append([]string{n.Package}, folders...), n.Name)
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// YAMLText quotes a name that YAML would not take for a string.
func YAMLText(text string) string {
	if plainWord.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
