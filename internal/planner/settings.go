package planner

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// setting is one entry of a model's config, before it is written for Jinja or for YAML.
type setting struct{ name, value string }

// lateBinding is the one setting whose value is no text.
var lateBinding = setting{"bind", "false"}

// configure gives an action its config. A model of an installed package is configured from dbt_project.yml.
func (p *planner) configure(a *plan.Action, n *source.Node, settings []setting) {
	var lines []string
	for _, s := range settings {
		if s == lateBinding {
			lines, a.Settings = append(lines, "+bind: false"), append(a.Settings, incremental.Setting{Name: s.name, Value: s.value})
			continue
		}
		lines = append(lines, "+"+s.name+": "+emit.YAMLText(s.value))
		a.Settings = append(a.Settings, incremental.NewSetting(s.name, s.value))
	}
	if len(a.Tags) > 0 {
		lines = append(lines, "+tags: ["+strings.Join(mapped(a.Tags, emit.YAMLText), ", ")+"]")
		a.Settings = append(a.Settings, TagSetting(a.Tags))
	}
	if !p.Graph.Project().Installed(n) {
		a.Template = new(incremental.ConfigBlock(a.Settings))
		return
	}
	a.ProjectYAML = new(emit.ProjectYAML(n, lines...))
	p.doubt(a, codes.PackageModel, "The model's file is yours to edit.",
		fmt.Sprintf("It belongs to the package %s, whose files dbt deps overwrites. Add its settings to your own dbt_project.yml.", n.Package))
}

// TagSetting writes the argument of config() that adds tags.
func TagSetting(tags []string) incremental.Setting {
	return incremental.Setting{Name: "tags", Value: "[" + strings.Join(mapped(tags, jinja.Quote), ", ") + "]"}
}

func mapped(texts []string, f func(string) string) (results []string) {
	for _, text := range texts {
		results = append(results, f(text))
	}
	return results
}

// withSettings adds to a template's config(), or adds a second call where that cannot be edited.
func withSettings(template string, settings ...incremental.Setting) string {
	if configured, err := incremental.Configure(template, settings); err == nil {
		return configured
	}
	return template + "\n" + incremental.ConfigBlock(settings)
}

func shellSelector(n *source.Node) string { return shell.Word(n.Selector()) }

// refresh rebuilds the model alone, as a full refresh of a child could lose history. It then runs the
// children, as dbt's DROP ... CASCADE takes bound views along.
func refresh(n *source.Node) string {
	return fmt.Sprintf("dbt run --select %s --full-refresh && dbt run --select %[1]s+", shellSelector(n))
}

// rollout tests only afterwards, because under dbt build a failed test would leave those views dropped.
func rollout(n *source.Node, fullRefresh bool) *string {
	run := "dbt run --select " + shellSelector(n) + "+"
	if fullRefresh {
		run = refresh(n)
	}
	return new(run + " && dbt test --select " + shellSelector(n) + "+")
}
