package plan

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// setting is one entry of a model's config, before it is written for Jinja or for YAML.
type setting struct{ name, value string }

// configure gives an action its config. A model of an installed package is configured from dbt_project.yml.
func (p *planner) configure(a *Action, n *source.Node, settings []setting) {
	var lines []string
	for _, s := range settings {
		lines = append(lines, "+"+s.name+": "+yamlText(s.value))
		a.Settings = append(a.Settings, incremental.NewSetting(s.name, s.value))
	}
	if !p.Graph.Project().Installed(n) {
		a.Template = new(incremental.ConfigBlock(a.Settings))
		return
	}
	a.ProjectYAML = new(projectYAML(n, lines...))
	a.unshown("The model's file is yours to edit.",
		fmt.Sprintf("It belongs to the package %s, whose files dbt deps overwrites. Add its settings to your own dbt_project.yml.", n.Package))
}

// projectYAML puts lines under a model's keys.
func projectYAML(n *source.Node, lines ...string) string {
	var b strings.Builder
	indent := ""
	for _, key := range append([]string{"models"}, placeOf(n)...) {
		fmt.Fprintf(&b, "%s%s:\n", indent, yamlText(key))
		indent += "  "
	}
	for _, line := range lines {
		b.WriteString(indent + line + "\n")
	}
	return b.String()
}

// placeOf returns the keys that lead to a model in dbt_project.yml: its package, its folders under the model path, and its name.
func placeOf(n *source.Node) []string {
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

// yamlText quotes a name that YAML would not take for a string.
func yamlText(text string) string {
	if plainWord.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

var plainSelector = regexp.MustCompile(`^[\w.]+$`)

// rollout rebuilds the children too, as dbt's DROP ... CASCADE takes bound views along. It tests only
// afterwards, because under dbt build a failed test would leave those views dropped.
func rollout(n *source.Node, fullRefresh bool) *string {
	selector := n.Selector()
	if !plainSelector.MatchString(selector) {
		selector = "'" + strings.ReplaceAll(selector, "'", `'\''`) + "'"
	}
	commands := []string{"dbt run --select " + selector + "+", "dbt test --select " + selector + "+"}
	if fullRefresh { // on the model alone: a full refresh of a child could lose history
		commands = append([]string{"dbt run --select " + selector + " --full-refresh"}, commands...)
	}
	return new(strings.Join(commands, " && "))
}
