package prover

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/source"
)

// Unfiltered returns an incremental model as the table that it would be without its filters, so that [Recommend] can
// give it new ones. It reports false if the code does not show plainly what the filters are.
func (t Table) Unfiltered() (Table, bool) {
	t.define()
	if t.Node.Is(source.AsSliced) {
		t.Node.Materialized, t.Builds, t.Rehearsal, t.wasSliced = source.AsTable, nil, nil, true
		return t, true
	}
	_, full := t.Definition.RunAndFullSQL()
	code, err := dbtfile.WithoutIncrementalRuns(t.Node.Template)
	isBatched := t.Node.Config.Strategy == string(incremental.Microbatch)
	if err != nil || full == "" || isBatched || stillBranches(code, t.Node.Macros) {
		return Table{}, false
	}
	t.Node.Materialized, t.Node.SQL, t.Node.Template = source.AsTable, full, code
	t.Node.Config.Strategy, t.Node.Config.UniqueKey = "", nil
	node := t.Node
	t.Definition = t.Definition.define(t.Definition.model.With(&node))
	t.Builds, t.Rehearsal = nil, nil
	return t, true
}

func stillBranches(code string, macros []source.Macro) bool {
	for _, m := range macros {
		code += m.Code
	}
	names, err := jinja.Names(code)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return name == "this" || jinja.LastPart(name) == "is_incremental" })
}
