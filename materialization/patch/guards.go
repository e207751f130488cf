package patch

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"

	"github.com/matadvisor/matadvisor/materialization/plan"
)

// addGuards adds each test as a file of its own, so that no YAML has to be edited. A file that is already there stays.
func (w *workspace) addGuards(a plan.Action) error {
	if a.Incremental == nil {
		return nil
	}
	for _, guard := range a.Incremental.Guards {
		folders, err := w.folders()
		name := path.Join(cmp.Or(cmp.Or(folders.Tests...), "tests"), guard.Name+".sql")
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
