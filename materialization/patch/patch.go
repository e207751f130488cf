// Package patch turns a plan into a diff of a dbt project's files. It reads them as they stand, and never writes.
package patch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Patch is a unified diff for "git apply" in the project's folder, and the actions that it leaves out.
type Patch struct {
	Diff    string
	Skipped []Skip
}

// Skip says why an action, or one of its tests, is not in the diff.
type Skip struct {
	Model  source.NodeID
	Reason string
}

// Options picks actions by the names or unique ids of their models.
type Options struct {
	// Admit names those that are applied though they are for review.
	Admit []string
	// Only leaves out all the others, if it names any. It admits nothing.
	Only []string
	// Configs lets Admit name a table that the plan leaves out as not paying.
	Configs []incremental.Recommendation
}

// Make applies a plan's ready actions to the files of a project, and those that the options admit.
func Make(files fs.FS, project *source.Project, p plan.Plan, o Options) (Patch, error) {
	if _, err := fs.Stat(files, projectFile); err != nil {
		return Patch{}, fmt.Errorf("not the folder of a dbt project: %w", err)
	}
	// Naming a model that has an exact config never admits an unproven cursor in its place.
	p.Actions = slices.DeleteFunc(slices.Clone(p.Actions), func(a plan.Action) bool {
		hasRow := slices.ContainsFunc(o.Configs, func(row incremental.Recommendation) bool { return row.ID == a.ID })
		return a.IsFallback() && hasRow && isAmong(a, o.Admit)
	})
	p.Actions = slices.Concat(p.Actions, unplanned(p, o))
	var patch Patch
	for _, name := range slices.Concat(o.Admit, o.Only) {
		rejected := slices.IndexFunc(p.Rejected, func(a plan.Action) bool { return isAmong(a, []string{name}) })
		switch err := checkName(p, name); {
		case err == nil:
		case rejected < 0 || slices.Contains(o.Admit, name):
			return Patch{}, err
		default:
			patch.Skipped = append(patch.Skipped, Skip{p.Rejected[rejected].ID, err.Error()})
		}
	}
	w := newWorkspace(files, cmp.Or(project, &source.Project{}))
	patch.Skipped = append(patch.Skipped, w.upgradeMacros()...)
	for _, a := range p.Actions {
		if len(o.Only) > 0 && !isAmong(a, o.Only) {
			continue
		}
		err := w.apply(a, isAmong(a, o.Admit))
		if err == nil {
			err = w.addGuards(a)
		}
		if err != nil {
			patch.Skipped = append(patch.Skipped, Skip{a.ID, err.Error()})
		}
	}
	patch.Diff = w.diff()
	return patch, nil
}

// unplanned makes an action of each admitted config that the plan has none for.
func unplanned(p plan.Plan, o Options) (actions []plan.Action) {
	for _, config := range o.Configs {
		a := plan.Action{Kind: plan.TableToIncremental, Model: config.Model, Readiness: config.Readiness, Incremental: &config}
		isPlanned := slices.ContainsFunc(p.Actions, func(other plan.Action) bool { return other.ID == a.ID })
		if config.Spec != nil && !isPlanned && isAmong(a, o.Admit) {
			a.Settings = config.Spec.Settings()
			actions = append(actions, a)
		}
	}
	return actions
}

func isAmong(a plan.Action, names []string) bool {
	return slices.ContainsFunc(names, (&source.Node{ID: a.ID, Name: a.Name}).IsCalled)
}

func checkName(p plan.Plan, name string) error {
	isNamed := func(a plan.Action) bool { return isAmong(a, []string{name}) }
	if slices.ContainsFunc(p.Actions, isNamed) {
		return nil
	}
	if i := slices.IndexFunc(p.Rejected, isNamed); i >= 0 {
		return fmt.Errorf("the plan rejects %s: %s", name, p.Rejected[i].Reason)
	}
	return fmt.Errorf("the plan has no action for a model named %s", name)
}

// apply makes all of an action's edits, or none.
func (w *workspace) apply(a plan.Action, isAdmitted bool) error {
	spec := cmp.Or(a.Incremental, &incremental.Recommendation{}).Spec
	edits, err := w.editsOf(a, spec)
	if err != nil {
		return err
	}
	if a.Readiness == incremental.Blocked || !a.Readiness.IsSettled() && !isAdmitted {
		return fmt.Errorf("its readiness is %s: name the model to admit it", a.Readiness)
	}
	for _, ours := range macrosOf(a, spec) {
		if err := w.addMacro(edits, ours); err != nil {
			return err
		}
	}
	for _, id := range a.TagToo {
		view, text, err := w.model(id)
		if err == nil {
			edits[view.Path], err = incremental.Configure(text, []incremental.Setting{planner.TagSetting(a.Tags)})
		}
		if err != nil {
			return errors.New("its runs would drop a bound view that cannot be tagged: " + err.Error())
		}
	}
	for path, text := range edits {
		w.edited[path] = text
	}
	return nil
}

func macrosOf(a plan.Action, spec *incremental.Spec) []emit.MacroFile {
	switch {
	case a.Kind == plan.SkipTest:
		return []emit.MacroFile{emit.TestsMacro}
	case spec == nil || spec.Slices == nil:
		return nil
	case len(spec.Slices.Tests) > 0:
		return []emit.MacroFile{emit.SlicedMacro, emit.TestsMacro}
	}
	return []emit.MacroFile{emit.SlicedMacro}
}

// editsOf returns the new text of the file that configures an action's model, by its path.
func (w *workspace) editsOf(a plan.Action, spec *incremental.Spec) (map[string]string, error) {
	if a.Kind == plan.SkipTest {
		text, err := w.configureTest(a)
		return map[string]string{projectFile: text}, err
	}
	if n := w.nodes[a.ID]; n != nil && w.project.Installed(n) && spec != nil && spec.Slices != nil && a.Kind != plan.RepairIncremental {
		text, err := w.configureInProject(n, a)
		return map[string]string{projectFile: text}, err
	}
	n, text, err := w.model(a.ID)
	if err != nil {
		return nil, err
	}
	if len(a.Settings) == 0 {
		return nil, errors.New("its action has no config to apply")
	}
	if err := w.checkCurrent(n, spec); err != nil {
		return nil, err
	}
	if a.Kind == plan.RepairIncremental {
		text, err = repair(text, n, a.Settings, spec)
	} else {
		text, err = edit(text, n, a.Settings, spec)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Path, err)
	}
	return map[string]string{n.Path: text}, nil
}
