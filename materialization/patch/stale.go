package patch

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/source"
)

// checkCurrent refuses advice that rests on code which has changed since the manifest was written.
func (w *workspace) checkCurrent(n *source.Node, spec *incremental.Spec) error {
	if w.files == nil {
		return nil
	}
	// A fingerprint rests on the model's own SQL, a stored view on the views above it, and a cursor on every model above it.
	restsOn := func(parent *source.Node) bool {
		isByCursor := spec != nil && spec.Slices == nil
		return parent.Is(source.AsEphemeral) || parent.Inlined() && n.Inlined() || parent.Kind == source.Model && isByCursor
	}
	seen := map[*source.Node]bool{}
	for queue := []*source.Node{n}; len(queue) > 0; queue = queue[1:] {
		if what := w.changedPart(queue[0]); what != "" {
			return fmt.Errorf("%s has changed since the manifest was written: analyse a newer manifest", what)
		}
		for _, id := range queue[0].Parents {
			if parent := w.nodes[id]; parent != nil && !seen[parent] && restsOn(parent) {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	return nil
}

// changedPart names a model's file, or one of its macros, that is not as the manifest has it. It is empty if all are, or if that cannot be told.
func (w *workspace) changedPart(n *source.Node) string {
	if w.project.Installed(n) || n.Template == "" || n.Template == "--placeholder--" {
		return ""
	}
	if file, err := fs.ReadFile(w.files, n.Path); err == nil && !dbtfile.IsSameCode(string(file), n.Template) {
		return n.Path
	}
	for _, m := range n.Macros {
		defines := regexp.MustCompile(`macro\s+` + regexp.QuoteMeta(m.Name) + `\s*\(`)
		isOwn := m.Package == w.project.Name && defines.MatchString(w.macroCode)
		if isOwn && !strings.Contains(withoutBlanks(w.macroCode), withoutBlanks(m.Code)) {
			return "the macro " + m.Name
		}
	}
	return ""
}

func withoutBlanks(text string) string { return strings.Join(strings.Fields(text), "") }
