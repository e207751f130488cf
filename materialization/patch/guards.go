package patch

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"

	"go.yaml.in/yaml/v3"

	"github.com/matadvisor/matadvisor/materialization/plan"
)

const projectFile = "dbt_project.yml"

// addGuards adds each test as a file of its own, so that no YAML has to be edited. A file that is already there stays.
func (w *workspace) addGuards(a plan.Action) error {
	if a.Incremental == nil {
		return nil
	}
	for _, guard := range a.Incremental.Guards {
		folder, err := w.testFolder()
		name := path.Join(folder, guard.Name+".sql")
		if err == nil {
			err = w.checkPath(name)
		}
		if err != nil {
			return fmt.Errorf("only its tests, as %w", err)
		}
		if _, err := fs.Stat(w.files, name); err != nil {
			w.edited[name] = guard.Code
		}
	}
	return nil
}

// testFolder returns the first of the project's test-paths.
func (w *workspace) testFolder() (string, error) {
	var project struct {
		TestPaths []string `yaml:"test-paths"`
	}
	data, err := fs.ReadFile(w.files, projectFile)
	if err == nil {
		err = yaml.Unmarshal(data, &project)
	}
	if err != nil {
		return "", fmt.Errorf("%s could not be read: %w", projectFile, err)
	}
	return cmp.Or(cmp.Or(project.TestPaths...), "tests"), nil
}
