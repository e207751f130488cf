package measure

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Version is a project with the audits of its incremental models, and its findings.
type Version struct {
	Graph    *lineage.Graph
	Audits   map[source.NodeID]incremental.Audit
	Findings []check.Finding
}

func addedBy(s plan.Saving) outcome.Added {
	return outcome.Added{Seconds: new(0 - s.Seconds), Low: new(0 - s.High), High: new(0 - s.Low)}
}

// Compare prices a branch on production's log. The branch's graph is that of a project from [Rebase].
func Compare(ctx context.Context, production, branch Version, u *lineage.Usage, c plan.Config) outcome.Comparison {
	p := &pricer{production: production, branch: branch, usage: u}
	out := outcome.Comparison{Models: append(p.differences(), p.testDifferences()...)}
	if u.Statements == 0 {
		for i := range out.Models {
			out.Models[i].Basis = "There is no log to price it on."
		}
	} else {
		p.price(ctx, out.Models, c)
		out.Added = outcome.Added{Seconds: new(0.0), Low: new(0.0), High: new(0.0)}
	}
	for _, d := range out.Models {
		if d.Seconds == nil {
			out.Unpriced++
			continue
		}
		*out.Seconds += *d.Seconds
		*out.Low += *d.Low
		*out.High += *d.High
	}
	size := func(d outcome.Difference) float64 {
		return max(*cmp.Or(d.Seconds, new(0.0)), -*cmp.Or(d.Seconds, new(0.0)))
	}
	slices.SortFunc(out.Models, func(a, b outcome.Difference) int {
		return cmp.Or(cmp.Compare(b.Gravity(), a.Gravity()), lineage.CompareScores(size(a), a.Model, size(b), b.Model))
	})
	return out
}

func (p *pricer) differences() []outcome.Difference {
	found, isTouched := []outcome.Difference{}, map[source.NodeID]bool{}
	for _, old := range p.production.Graph.Nodes() {
		if old.Kind == source.Model && p.branch.Graph.Node(old.ID) == nil {
			found = append(found, outcome.Difference{Model: lineage.ModelOf(old), Edit: outcome.RemovedModel, From: old.Materialized, Hazards: []incremental.Hazard{}})
		}
	}
	for _, n := range p.branch.Graph.Nodes() {
		if n.Kind != source.Model {
			old := p.production.Graph.Node(n.ID)
			isTouched[n.ID] = old == nil || old.Config.EventTime != n.Config.EventTime || old.LoadedAtField != n.LoadedAtField
			continue
		}
		d := outcome.Difference{Model: lineage.ModelOf(n), Edit: outcome.NewModel, To: n.Materialized, Hazards: []incremental.Hazard{}}
		if old := p.production.Graph.Node(n.ID); old != nil {
			d.From, d.Edit = old.Materialized, editOf(old, n)
		}
		isTouched[n.ID] = d.Edit != outcome.InputChanged || slices.ContainsFunc(n.Parents, func(id source.NodeID) bool { return isTouched[id] })
		if !isTouched[n.ID] {
			continue
		}
		d.Hazards = slices.Concat(d.Hazards, p.rolloutHazards(n, d.Edit), p.newHazards(n, d.Edit))
		if audit, isAudited := p.branch.Audits[n.ID]; isAudited {
			d.Verdict, d.IsUnchecked = &audit.Verdict, audit.Verdict == incremental.Unknown && d.Edit != outcome.InputChanged && d.Edit != outcome.Rescheduled
		}
		if d.Edit != outcome.InputChanged || len(d.Hazards) > 0 {
			found = append(found, d)
		}
	}
	return found
}

func editOf(old, n *source.Node) outcome.Edit {
	hasSameConfig := old.Config.Strategy == n.Config.Strategy && slices.Equal(old.Config.UniqueKey, n.Config.UniqueKey) &&
		old.Config.BatchSize == n.Config.BatchSize && *cmp.Or(old.Config.BatchLookback, new(1)) == *cmp.Or(n.Config.BatchLookback, new(1))
	hasSameCode := essence(codeOf(old)) == essence(codeOf(n))
	switch {
	case old.Materialized != n.Materialized:
		return outcome.Rematerialized
	case n.Is(source.AsIncremental) && (!hasSameConfig || !hasSameCode) && !isRewritten(old, n):
		return outcome.Refiltered
	case !slices.Equal(slices.Sorted(slices.Values(old.Tags)), slices.Sorted(slices.Values(n.Tags))) && !n.Inlined():
		return outcome.Rescheduled
	case !hasSameCode || isRewritten(old, n):
		return outcome.Rewritten
	case !hasSameSettings(old.Config, n.Config):
		return outcome.Reconfigured
	}
	return outcome.InputChanged
}

func hasSameLayout(old, c source.ModelConfig) bool {
	return slices.Equal(old.Sort, c.Sort) && old.SortType == c.SortType && old.Dist == c.Dist
}

func hasSameSettings(old, c source.ModelConfig) bool {
	return hasSameLayout(old, c) && slices.Equal(old.HookCode, c.HookCode) && reflect.DeepEqual(old.Slices, c.Slices) &&
		old.PartialMerge == c.PartialMerge && slices.Equal(old.MergeOnly, c.MergeOnly) && slices.Equal(old.MergeExcept, c.MergeExcept) &&
		old.OnSchemaChange == c.OnSchemaChange && old.EventTime == c.EventTime && old.Contract == c.Contract && old.LateBinding == c.LateBinding
}

func codeOf(n *source.Node) string { return cmp.Or(n.Template, n.SQL) }

func essence(code string) string {
	if tokens, err := dbtfile.Essence(code); err == nil {
		return tokens
	}
	return code
}

// isRewritten reports whether a full build of a model would send other SQL.
func isRewritten(old, n *source.Node) bool {
	full := func(n *source.Node) string {
		if code, err := dbtfile.WithoutIncrementalRuns(codeOf(n)); err == nil {
			return essence(code)
		}
		return essence(codeOf(n))
	}
	return full(old) != full(n) || !slices.Equal(old.Macros, n.Macros)
}

// needLog lists the hazards that say no more than that there is no log.
var needLog = []source.Code{codes.WritesUnseen, codes.SourceView}

// ofProduction lists the hazards that come from production's past runs and its table. rolloutHazards has the branch's own.
var ofProduction = []source.Code{codes.StaleLogic}

func (p *pricer) newHazards(n *source.Node, edit outcome.Edit) (hazards []incremental.Hazard) {
	old := p.production.Graph.Node(n.ID)
	for _, h := range p.branch.Audits[n.ID].Hazards {
		isKnown := slices.ContainsFunc(p.production.Audits[n.ID].Hazards, func(known incremental.Hazard) bool { return known.Code == h.Code })
		lacksOnlyLog := p.usage.Statements == 0 && slices.Contains(needLog, h.Code)
		// CI compiles a full build, which can hide a filter that is production's own.
		isOnlyHidden := h.Code == codes.UnreadFilter && edit == outcome.InputChanged
		isRisk := h.Severity != incremental.Note || h.Code == codes.SlicedUnproven
		if isRisk && !isKnown && !lacksOnlyLog && !isOnlyHidden && !slices.Contains(ofProduction, h.Code) {
			hazards = append(hazards, h)
		}
	}
	if value := p.branch.Graph.Volatile(n.ID); value != "" && old != nil && old.Inlined() && n.Is(source.AsTable) {
		hazards = append(hazards, incremental.Hazard{
			Code: codes.Clock, Severity: incremental.NeedsReview, Model: n.ID,
			Message: "In " + n.Name + ", " + strings.ToLower(value) + " was worked out at each read, and a table keeps the value of its last build.",
			Remedy:  "Move it to a view over the table.",
		})
	}
	return hazards
}

// aboutPastRuns lists the findings that would judge a branch's model by the runs of production's.
var aboutPastRuns = []source.Code{codes.IncrementalMostlyRefreshed, codes.IncrementalScansEverything, codes.IncrementalKeyUnproven}

// NewFindings returns those of a branch that production does not have, and that are not about a model which the branch leaves alone.
func NewFindings(production, branch Version, changed outcome.Comparison) []check.Finding {
	return slices.DeleteFunc(slices.Clone(branch.Findings), func(f check.Finding) bool {
		isKnown := slices.ContainsFunc(production.Findings, func(old check.Finding) bool { return old.Code == f.Code && old.Relation == f.Relation })
		isLeftAlone := f.Model != "" && !slices.ContainsFunc(changed.Models, func(d outcome.Difference) bool { return d.ID == f.Model })
		return isKnown || isLeftAlone || f.Severity == check.Info || slices.Contains(aboutPastRuns, f.Code)
	})
}
