package lineage

import (
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/source"
)

func (a *attribution) warnings() (warnings []source.Warning) {
	warnings = a.mismatchWarning()
	if n := a.matcher.Unconfirmed; n > 0 {
		warnings = append(warnings, source.Warnf(source.UnconfirmedReads,
			"%s cut or absent text, so views were inferred from scans alone. Such reads count in savings, but not in the low bounds. sys_query_text holds the whole texts.",
			plural.Phrase(n, "statement has", "statements have")))
	}
	warnings = append(warnings, a.steps.warning()...)
	warnings = append(warnings, a.opaqueWarning()...)
	if a.work.Rates.Assumed && a.work.HasSamples() {
		warnings = append(warnings, source.Warnf(source.AssumedRates,
			"the log has no simple scan or copy of a table by which to time your warehouse, so the ranges of the savings are wide. A longer log may have one."))
	}
	return warnings
}

func (a *attribution) opaqueWarning() []source.Warning {
	var names match.Examples
	sources := 0
	for i := range a.graph.Vertices {
		if v := &a.graph.Vertices[i]; v.IsSource && v.IsOpaque && len(v.Children) > 0 {
			names.Add(v.Relation)
			sources++
		}
	}
	if sources == 0 {
		return nil
	}
	return []source.Warning{source.Warnf(source.OpaqueSource,
		"the catalog does not say what the views behind %s read, such as %v. Such a view is late-binding, or pg_depend is missing. Models on it get the scans that nothing else explains, at lower confidence, and no score.",
		plural.Count(sources, "source"), names)}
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
