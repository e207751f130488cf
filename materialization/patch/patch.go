// Package patch turns a plan into a diff of a dbt project's files. It reads them as they stand, and never writes.
package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Patch is a unified diff for "git apply" in the project's folder, and the actions that it leaves out.
type Patch struct {
	Diff    string
	Skipped []Skip
}

// Skip says why an action is not in the diff.
type Skip struct {
	Model  source.NodeID
	Reason string
}

// Make applies a plan's ready actions to the files of a project. Admit names models, by name or
// unique id, whose actions are applied though they are for review.
func Make(files fs.FS, project *source.Project, p plan.Plan, admit []string) (Patch, error) {
	if _, err := fs.Stat(files, "dbt_project.yml"); err != nil {
		return Patch{}, fmt.Errorf("not the folder of a dbt project: %w", err)
	}
	project = cmp.Or(project, &source.Project{})
	for _, name := range admit {
		if slices.ContainsFunc(p.Actions, isNamed(name)) {
			continue
		}
		if i := slices.IndexFunc(p.Rejected, isNamed(name)); i >= 0 {
			return Patch{}, fmt.Errorf("the plan rejects %s: %s", name, p.Rejected[i].Reason)
		}
		return Patch{}, fmt.Errorf("the plan has no action for a model named %s", name)
	}
	nodes := map[source.NodeID]*source.Node{}
	for i := range project.Nodes {
		nodes[project.Nodes[i].ID] = &project.Nodes[i]
	}
	var patch Patch
	diffs := []string{}
	for _, a := range p.Actions {
		admitted := a.Readiness == incremental.Review && slices.ContainsFunc(admit, func(name string) bool { return isNamed(name)(a) })
		diff, err := change(files, project, nodes[a.ID], a, admitted)
		if err != nil {
			patch.Skipped = append(patch.Skipped, Skip{a.ID, err.Error()})
		}
		diffs = append(diffs, diff)
	}
	slices.Sort(diffs)
	patch.Diff = strings.Join(diffs, "")
	return patch, nil
}

func isNamed(name string) func(plan.Action) bool {
	return func(a plan.Action) bool { return a.Name == name || string(a.ID) == name }
}

func change(files fs.FS, project *source.Project, n *source.Node, a plan.Action, admitted bool) (string, error) {
	switch {
	case n == nil || !strings.HasSuffix(n.Path, ".sql"):
		return "", fmt.Errorf("the manifest names no SQL file for %s", a.Name)
	case project.Installed(n):
		return "", fmt.Errorf("it belongs to the package %s, whose files dbt deps overwrites: configure it in dbt_project.yml", n.Package)
	case a.Readiness != incremental.Ready && !admitted:
		return "", fmt.Errorf("its readiness is %s: name the model to admit it", a.Readiness)
	}
	data, err := fs.ReadFile(files, n.Path)
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not UTF-8 text", n.Path)
	}
	var spec *incremental.Spec
	if a.Incremental != nil {
		spec = a.Incremental.Spec
	}
	edited, err := edit(string(data), n.Template, a.Settings, spec)
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.Path, err)
	}
	return udiff.Unified("a/"+n.Path, "b/"+n.Path, string(data), edited), nil
}
