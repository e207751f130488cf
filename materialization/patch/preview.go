package patch

import (
	"cmp"
	"errors"
	"strings"

	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Previews returns the diff of each action alone, made from the code in the manifest, for those that
// can be patched. They are to be read: dbt trims that code, so only Make gives a diff that is sure to apply.
func Previews(project *source.Project, actions []plan.Action) map[source.NodeID]string {
	w := newWorkspace(nil, cmp.Or(project, &source.Project{}))
	diffs := map[source.NodeID]string{}
	for _, a := range actions {
		clear(w.edited)
		if w.apply(a, true) == nil {
			diffs[a.ID] = w.diff()
		}
	}
	return diffs
}

func (w *workspace) fromManifest(n *source.Node) (*source.Node, string, error) {
	if n.Template == "" {
		return nil, "", errors.New("the manifest does not hold its code")
	}
	w.original[n.Path] = strings.TrimSuffix(n.Template, "\n") + "\n"
	return n, w.original[n.Path], nil
}
