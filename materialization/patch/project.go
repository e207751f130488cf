package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

const projectFile = "dbt_project.yml"

// folders says where a project keeps its tests and its macros.
type folders struct {
	Tests  []string `yaml:"test-paths"`
	Macros []string `yaml:"macro-paths"`
}

func (w *workspace) folders() (f folders, err error) {
	data, err := fs.ReadFile(w.files, projectFile)
	if err == nil {
		err = yaml.Unmarshal(data, &f)
	}
	if err != nil {
		return f, fmt.Errorf("%s could not be read: %w", projectFile, err)
	}
	return f, nil
}

// configureInProject makes a package's model sliced from the project's own file, which outranks the package's.
func (w *workspace) configureInProject(n *source.Node, a plan.Action) (string, error) {
	if w.files == nil || len(a.Tags) > 0 {
		return "", fmt.Errorf("it belongs to the package %s: configure it in %s", n.Package, projectFile)
	}
	text, err := w.read(projectFile)
	if err != nil {
		return "", err
	}
	text, err = withSettings(text, append([]string{"models"}, emit.PlaceOf(n)...), emit.SlicedLines(a.Incremental.Spec.Slices))
	if err != nil {
		return "", fmt.Errorf("%s: %w: add the action's dbt_project_yml by hand", projectFile, err)
	}
	return text, nil
}

// configureTest gives a test its proof in the project's own file, so that the YAML which declares the test stays as it is.
func (w *workspace) configureTest(a plan.Action) (string, error) {
	at := slices.IndexFunc(w.project.Tests, func(test source.Consumer) bool { return test.ID == a.ID && test.Check != nil })
	if at < 0 || a.Test == nil || w.files == nil {
		return "", fmt.Errorf("configure the test in %s", projectFile)
	}
	text, err := w.read(projectFile)
	if err != nil {
		return "", err
	}
	// dbt refuses a file that has both keys, and before 1.8 it knows only the second.
	key := "tests"
	if dataTests.MatchString(text) {
		key = "data_tests"
	}
	text = withoutProof(text, w.project.Tests[at].Check.Name)
	text, err = withSettings(text, append([]string{key}, w.project.Tests[at].Check.FQN...), emit.ProofLines(&a.Test.Proof, a.Test.Why))
	if err != nil {
		return "", fmt.Errorf("%s: %w: add the action's dbt_project_yml by hand", projectFile, err)
	}
	return text, nil
}

var dataTests = regexp.MustCompile(`(?m)^\x{feff}?["']?data_tests["']? *:`)

// withoutProof takes out the lines that an earlier patch has put under a test's name.
func withoutProof(text, name string) string {
	earlier := regexp.MustCompile(`(?m)^( *` + regexp.QuoteMeta(emit.YAMLText(name)) + `:\r?\n) *# .*\n *\+meta: \{"proven": .*\n?`)
	return earlier.ReplaceAllString(text, "$1")
}

// withSettings adds lines to YAML under some keys, and leaves the rest of the text as it is.
func withSettings(text string, keys, settings []string) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return "", errors.New("it could not be read")
	}
	lines := slices.Collect(strings.Lines(text))
	under, at, indent := document.Content[0], len(lines), 0
	for len(keys) > 0 {
		key, value := entryOf(under, keys[0])
		if key == nil {
			break
		}
		under, at, indent, keys = value, key.Line, key.Column+1, keys[1:]
	}
	isEmpty := under.Tag == "!!null" && under.Value == ""
	if !isEmpty && (under.Kind != yaml.MappingNode || under.Style == yaml.FlowStyle) {
		return "", errors.New("the model's place in it is not a plain block")
	}
	if !isEmpty {
		indent = under.Content[0].Column - 1
	}
	if len(keys) == 0 {
		for _, name := range []string{"materialized", "+materialized", "meta", "+meta"} {
			if key, _ := entryOf(under, name); key != nil {
				return "", fmt.Errorf("it already sets %s there", name)
			}
		}
	}
	if !strings.HasSuffix(lines[at-1], "\n") {
		lines[at-1] += dbtfile.Native(text, "\n")
	}
	added := dbtfile.Native(text, emit.Nested(strings.Repeat(" ", indent), keys, settings))
	return strings.Join(slices.Insert(lines, at, added), ""), nil
}

func entryOf(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}
