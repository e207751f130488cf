package patch

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/source"
)

// macroCopy is a project's own copy of one of our macro files. Its err says why it cannot be relied on.
type macroCopy struct {
	path string
	err  error
}

func (w *workspace) macroFolders() ([]string, error) {
	folders, err := w.folders()
	if len(folders.Macros) == 0 {
		return []string{"macros"}, err
	}
	return folders.Macros, err
}

// readMacros returns the project's files of macros, by path.
func (w *workspace) readMacros() map[string]string {
	files := map[string]string{}
	folders, _ := w.macroFolders() // addMacro reports a project file that cannot be read
	for _, folder := range folders {
		// A folder or a file that cannot be read holds no macro that dbt could use.
		_ = fs.WalkDir(w.files, path.Clean(folder), func(name string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(name, ".sql") {
				data, _ := fs.ReadFile(w.files, name)
				files[name] = string(data)
			}
			return nil
		})
	}
	return files
}

// upgradeMacros brings the project's copies of our macro files up to date, and returns those that it must leave alone.
func (w *workspace) upgradeMacros() (skipped []Skip) {
	files := w.readMacros()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w.macroCode += files[name]
		for _, ours := range []emit.MacroFile{emit.SlicedMacro, emit.TestsMacro} {
			if ours.Defines.MatchString(files[name]) {
				w.macros[ours.Name] = macroCopy{name, w.upgrade(name, ours)}
			}
		}
	}
	// A get_where_subquery of the project's own is no fault, so only an action that needs ours speaks of it.
	if err := w.macros[emit.SlicedMacro.Name].err; err != nil {
		skipped = append(skipped, Skip{slicedMacroID, err.Error()})
	}
	return skipped
}

// slicedMacroID stands for the materialization in a Skip.
const slicedMacroID source.NodeID = "macro.sliced"

func (w *workspace) upgrade(name string, ours emit.MacroFile) error {
	old, err := w.read(name)
	upgraded := old
	if err == nil {
		upgraded, err = ours.Upgraded(old)
	}
	if err != nil {
		return fmt.Errorf("%s holds %s, but %w: restore it, or delete it to get ours", name, ours.Holds, err)
	}
	if upgraded != old {
		w.edited[name] = upgraded
	}
	return nil
}

// addMacro adds one of our macro files to some edits, unless the project has it. A preview leaves it out.
func (w *workspace) addMacro(edits map[string]string, ours emit.MacroFile) error {
	if own, hasCopy := w.macros[ours.Name]; w.files == nil || hasCopy {
		return own.err
	}
	folders, err := w.macroFolders()
	name := path.Join(folders[0], ours.Name)
	if err := cmp.Or(err, w.checkPath(name)); err != nil {
		return err
	}
	if _, err := fs.Stat(w.files, name); err == nil {
		return fmt.Errorf("%s belongs in %s, which holds something else: rename that file", ours.Holds, name)
	}
	edits[name] = ours.Text()
	return nil
}
