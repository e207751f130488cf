package proof

import (
	"regexp"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

var oddInFileName = regexp.MustCompile(`\W+`)

// GuardName names the dbt test of a premise about a node.
func GuardName(tested *source.Node, subject string) string {
	owner := tested.Selector()
	if tested.Kind == source.Source {
		owner = tested.Relation.Schema + "_" + tested.Relation.Name
	}
	return oddInFileName.ReplaceAllString("guard_"+owner+"_"+subject, "_")
}

// guardsOf returns the names of those that a project has.
func guardsOf(project *source.Project) map[string]bool {
	names := map[string]bool{}
	for _, test := range project.Tests {
		if _, name, isGuard := strings.Cut(string(test.ID), ".guard_"); isGuard {
			names["guard_"+name] = true
		}
	}
	return names
}
