package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/matadvisor/matadvisor/source"
)

// workspace holds a project's files as they stand, and as they have been edited so far. Both are by path.
type workspace struct {
	// files is nil for a preview.
	files            fs.FS
	project          *source.Project
	nodes            map[source.NodeID]*source.Node
	original, edited map[string]string
	// macros holds the project's copies of our macro files, by the names that we give those.
	macros map[string]macroCopy
	// macroCode holds the text of all the project's macros.
	macroCode string
}

func newWorkspace(files fs.FS, project *source.Project) *workspace {
	w := &workspace{files: files, project: project, nodes: map[source.NodeID]*source.Node{}, original: map[string]string{}, edited: map[string]string{}, macros: map[string]macroCopy{}}
	for i := range project.Nodes {
		w.nodes[project.Nodes[i].ID] = &project.Nodes[i]
	}
	return w
}

// model returns the code of a model that is ours to edit.
func (w *workspace) model(id source.NodeID) (*source.Node, string, error) {
	n := w.nodes[id]
	switch {
	case n == nil || !strings.HasSuffix(n.Path, ".sql"):
		return nil, "", fmt.Errorf("the manifest names no SQL file for %s", id)
	case w.project.Installed(n):
		return nil, "", fmt.Errorf("it belongs to the package %s, whose files dbt deps overwrites: configure it in dbt_project.yml", n.Package)
	}
	if _, isEdited := w.edited[n.Path]; w.files == nil && !isEdited {
		return w.fromManifest(n)
	}
	text, err := w.read(n.Path)
	return n, text, err
}

// read returns a file as it has been edited so far.
func (w *workspace) read(name string) (string, error) {
	if text, isEdited := w.edited[name]; isEdited {
		return text, nil
	}
	if err := w.checkPath(name); err != nil {
		return "", err
	}
	data, err := fs.ReadFile(w.files, name)
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not UTF-8 text", name)
	}
	w.original[name] = string(data)
	return string(data), nil
}

// checkPath refuses a path for which git would refuse the whole diff.
func (w *workspace) checkPath(name string) error {
	needsQuotes := func(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }
	if !fs.ValidPath(name) || strings.ContainsFunc(name, needsQuotes) {
		return fmt.Errorf("a diff cannot hold the path %q: edit it by hand", name)
	}
	for part := name; part != "."; part = path.Dir(part) {
		info, err := fs.Lstat(w.files, part)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			return fmt.Errorf("%s is a symbolic link, which git apply does not follow: edit its target by hand", part)
		}
	}
	return nil
}

func (w *workspace) diff() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(w.edited)) {
		from := "/dev/null"
		old, exists := w.original[name]
		if exists {
			from = "a/" + name
		}
		b.WriteString(udiff.Unified(from, "b/"+name, old, w.edited[name]))
	}
	return b.String()
}
