package lineage

import (
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/source"
)

func (a *attribution) warnings() (warnings []source.Warning) {
	warnings = a.mismatchWarning()
	if n := a.matcher.Unconfirmed; n > 0 {
		warnings = append(warnings, source.Warnf(source.UnconfirmedReads,
			"%d statements have cut or absent text, so their views were inferred from scans alone. They count in savings, but not in the low bounds.", n))
	}
	if a.work.Rates.Assumed && a.work.HasSamples() {
		warnings = append(warnings, source.Warnf(source.AssumedRates,
			"the log lacks plain scans or plain copies, so the cost of reading and writing a row is rough and the bounds are wide."))
	}
	return warnings
}

// mismatchWarning asks for a model to be met, since development and production read the same sources.
func (a *attribution) mismatchWarning() []source.Warning {
	const cure = "Use the manifest of the production target."
	var expected match.Examples
	for i := range a.graph.Vertices {
		v := &a.graph.Vertices[i]
		if v.Kind != source.Model || v.Stored == graph.None {
			continue
		}
		u := a.usage.Nodes[v.ID]
		if len(u.Builds) > 0 || u.Recreations > 0 || u.ConfirmedSelects > 0 || a.reads.Tables[v.Stored].Met {
			return nil
		}
		expected.Add(v.Relation)
	}
	switch {
	case len(a.writes.Elsewhere) > 0:
		return []source.Warning{source.Warnf(source.LogMismatch,
			"dbt's builds in the log wrote none of the manifest's relations: the log has %v, the manifest %v. %s", a.writes.Elsewhere, expected, cure)}
	case !a.matcher.MetKnown && len(a.matcher.Strangers) > 0:
		return []source.Warning{source.Warnf(source.LogMismatch,
			"the log matches none of the manifest's relations: the log has %v, the manifest %v. %s", a.matcher.Strangers, expected, cure)}
	}
	return nil
}
