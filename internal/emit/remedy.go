package emit

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// NodeSetting writes the lines of matadvisor.yml that give a model or a source one setting. The value is YAML.
func NodeSetting(n *source.Node, key, value string) string {
	section, name := "models", n.Selector()
	if n.Kind != source.Model {
		const kindAndPackage = 2
		parts := strings.SplitN(string(n.ID), ".", kindAndPackage+1)
		section, name = "sources", parts[len(parts)-1]
	}
	return fmt.Sprintf("%s:\n  %s:\n    %s: %s\n", section, YAMLText(name), key, value)
}

// Acceptance writes the lines of matadvisor.yml by which a team lives with a hazard.
func Acceptance(n *source.Node, code source.Code) string {
	return NodeSetting(n, "accept", fmt.Sprintf("{%s: We have checked this.}", code))
}
