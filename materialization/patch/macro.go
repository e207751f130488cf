package patch

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/source"
)

// macroID stands for the macro in a Skip.
const macroID source.NodeID = "macro.sliced"

func (w *workspace) macroFolders() ([]string, error) {
	folders, err := w.folders()
	if len(folders.Macros) == 0 {
		return []string{"macros"}, err
	}
	return folders.Macros, err
}

// upgradeMacro brings the project's copy of the sliced materialization up to date, if it has one.
func (w *workspace) upgradeMacro() error {
	folders, _ := w.macroFolders() // addMacro reports a project file that cannot be read
	for _, folder := range folders {
		// A folder or a file that cannot be read holds no macro that dbt could use.
		_ = fs.WalkDir(w.files, path.Clean(folder), func(name string, _ fs.DirEntry, _ error) error {
			if !strings.HasSuffix(name, ".sql") {
				return nil
			}
			data, _ := fs.ReadFile(w.files, name)
			w.macroCode += string(data)
			if emit.DefinesMacro.Match(data) {
				w.macroPath = name
			}
			return nil
		})
	}
	if w.macroPath == "" {
		return nil
	}
	old, err := w.read(w.macroPath)
	upgraded := old
	if err == nil {
		upgraded, err = emit.Upgraded(old)
	}
	switch {
	case err != nil:
		w.macroErr = fmt.Errorf("%s holds a sliced materialization, but %w: restore it, or delete it to get ours", w.macroPath, err)
	case upgraded != old:
		w.edited[w.macroPath] = upgraded
	}
	return w.macroErr
}

// addMacro adds the sliced materialization to some edits, unless the project has it. A preview leaves it out.
func (w *workspace) addMacro(edits map[string]string) error {
	if w.files == nil || w.macroPath != "" {
		return w.macroErr
	}
	folders, err := w.macroFolders()
	name := path.Join(folders[0], emit.MacroName)
	if err := cmp.Or(err, w.checkPath(name)); err != nil {
		return err
	}
	if _, err := fs.Stat(w.files, name); err == nil {
		return fmt.Errorf("the sliced materialization belongs in %s, which holds something else: rename that file", name)
	}
	edits[name] = emit.Macro()
	return nil
}
