package outcome

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Version is a project with the audits of its incremental models.
type Version struct {
	Graph  *lineage.Graph
	Audits map[source.NodeID]incremental.Audit
}

// Added is the warehouse time that is added a day, with bounds. It is below 0 for a saving, and nil when it cannot be priced.
type Added struct {
	Seconds *float64 `json:"added_seconds_per_day"`
	Low     *float64 `json:"added_seconds_per_day_low"`
	High    *float64 `json:"added_seconds_per_day_high"`
}

func addedBy(s plan.Saving) Added { return Added{new(0 - s.Seconds), new(0 - s.High), new(0 - s.Low)} }

// Edit is what a branch does to a model.
type Edit string

// The edits. A model that has several gets the first. InputChanged marks one that is the same itself, but has new hazards.
const (
	NewModel       Edit = "new"
	RemovedModel   Edit = "removed"
	Rematerialized Edit = "materialization"
	Refiltered     Edit = "filter"
	Rescheduled    Edit = "schedule"
	Rewritten      Edit = "sql"
	Reconfigured   Edit = "config"
	InputChanged   Edit = "input"
	// The id and the name of these two are a dbt test's.
	TestSpared  Edit = "test_spared"
	TestResumed Edit = "test_resumed"
)

// Difference is one model that a branch changes.
type Difference struct {
	lineage.Model
	Edit Edit                   `json:"change"`
	From source.Materialization `json:"from"`
	To   source.Materialization `json:"to"`
	Added
	// Basis says what the price rests on, or why there is none.
	Basis string `json:"basis"`
	// Verdict is that of the branch's model, if it is incremental. Hazards holds those that the branch brings in.
	Verdict *incremental.Soundness `json:"verdict"`
	Hazards []incremental.Hazard   `json:"hazards"`
	// IsUnchecked says that its runs could not be read, and that the branch has changed what they do.
	IsUnchecked bool `json:"unchecked"`
}

// Comparison is what a branch would add to a day. Its total leaves out the Unpriced models, and is nil without a log.
type Comparison struct {
	Added
	Models   []Difference `json:"models"`
	Unpriced int          `json:"unpriced_models"`
}

// Compare prices a branch on production's log. The branch's graph is that of a project from [Rebase].
func Compare(production, branch Version, u *lineage.Usage, c plan.Config) Comparison {
	p := &pricer{production: production, branch: branch, usage: u}
	out := Comparison{Models: append(p.differences(), p.testDifferences()...)}
	if u.Statements == 0 {
		for i := range out.Models {
			out.Models[i].Basis = "There is no log to price it on."
		}
	} else {
		p.price(out.Models, c)
		out.Added = Added{new(0.0), new(0.0), new(0.0)}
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
	size := func(d Difference) float64 { return max(*cmp.Or(d.Seconds, new(0.0)), -*cmp.Or(d.Seconds, new(0.0))) }
	slices.SortFunc(out.Models, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(b.Gravity(), a.Gravity()), lineage.CompareScores(size(a), a.Model, size(b), b.Model))
	})
	return out
}

// LacksEvidence reports whether a change is of a kind that a log can price, and this log could not.
func (d Difference) LacksEvidence() bool {
	isNewView := d.Edit == NewModel && (d.To == source.AsView || d.To == source.AsEphemeral)
	return d.Seconds == nil && d.Edit != Rewritten && d.Edit != Reconfigured && d.Edit != TestResumed && !isNewView
}

// Gravity ranks the worst risk of a change: 2 if it breaks a run or a row for sure, 1 if it may, and else 0.
func (d Difference) Gravity() int {
	switch {
	case slices.ContainsFunc(d.Hazards, func(h incremental.Hazard) bool { return h.Severity == incremental.Block }):
		return 2
	case len(d.Hazards) > 0 || d.IsUnchecked:
		return 1
	}
	return 0
}

func (p *pricer) differences() []Difference {
	found, isTouched := []Difference{}, map[source.NodeID]bool{}
	for _, old := range p.production.Graph.Nodes() {
		if old.Kind == source.Model && p.branch.Graph.Node(old.ID) == nil {
			found = append(found, Difference{Model: lineage.ModelOf(old), Edit: RemovedModel, From: old.Materialized, Hazards: []incremental.Hazard{}})
		}
	}
	for _, n := range p.branch.Graph.Nodes() {
		if n.Kind != source.Model {
			old := p.production.Graph.Node(n.ID)
			isTouched[n.ID] = old == nil || old.Config.EventTime != n.Config.EventTime || old.LoadedAtField != n.LoadedAtField
			continue
		}
		d := Difference{Model: lineage.ModelOf(n), Edit: NewModel, To: n.Materialized, Hazards: []incremental.Hazard{}}
		if old := p.production.Graph.Node(n.ID); old != nil {
			d.From, d.Edit = old.Materialized, editOf(old, n)
		}
		isTouched[n.ID] = d.Edit != InputChanged || slices.ContainsFunc(n.Parents, func(id source.NodeID) bool { return isTouched[id] })
		if !isTouched[n.ID] {
			continue
		}
		d.Hazards = slices.Concat(d.Hazards, p.rolloutHazards(n, d.Edit), p.newHazards(n, d.Edit))
		if audit, isAudited := p.branch.Audits[n.ID]; isAudited {
			d.Verdict, d.IsUnchecked = &audit.Verdict, audit.Verdict == incremental.Unknown && d.Edit != InputChanged && d.Edit != Rescheduled
		}
		if d.Edit != InputChanged || len(d.Hazards) > 0 {
			found = append(found, d)
		}
	}
	return found
}

func editOf(old, n *source.Node) Edit {
	hasSameConfig := old.Config.Strategy == n.Config.Strategy && slices.Equal(old.Config.UniqueKey, n.Config.UniqueKey) &&
		old.Config.BatchSize == n.Config.BatchSize && *cmp.Or(old.Config.BatchLookback, new(1)) == *cmp.Or(n.Config.BatchLookback, new(1))
	hasSameCode := essence(codeOf(old)) == essence(codeOf(n))
	switch {
	case old.Materialized != n.Materialized:
		return Rematerialized
	case n.Is(source.AsIncremental) && (!hasSameConfig || !hasSameCode) && !isRewritten(old, n):
		return Refiltered
	case !slices.Equal(slices.Sorted(slices.Values(old.Tags)), slices.Sorted(slices.Values(n.Tags))) && !n.Inlined():
		return Rescheduled
	case !hasSameCode || isRewritten(old, n):
		return Rewritten
	case !hasSameSettings(old.Config, n.Config):
		return Reconfigured
	}
	return InputChanged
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
var needLog = []source.Code{"writes_unseen", "source_view"}

// ofProduction lists the hazards that come from production's past runs and its table. rolloutHazards has the branch's own.
var ofProduction = []source.Code{"stale_logic"}

func (p *pricer) newHazards(n *source.Node, edit Edit) (hazards []incremental.Hazard) {
	old := p.production.Graph.Node(n.ID)
	for _, h := range p.branch.Audits[n.ID].Hazards {
		isKnown := slices.ContainsFunc(p.production.Audits[n.ID].Hazards, func(known incremental.Hazard) bool { return known.Code == h.Code })
		lacksOnlyLog := p.usage.Statements == 0 && slices.Contains(needLog, h.Code)
		// CI compiles a full build, which can hide a filter that is production's own.
		isOnlyHidden := h.Code == "unread_filter" && edit == InputChanged
		isRisk := h.Severity != incremental.Note || h.Code == "sliced_unproven"
		if isRisk && !isKnown && !lacksOnlyLog && !isOnlyHidden && !slices.Contains(ofProduction, h.Code) {
			hazards = append(hazards, h)
		}
	}
	if value := p.branch.Graph.Volatile(n.ID); value != "" && old != nil && old.Inlined() && n.Is(source.AsTable) {
		hazards = append(hazards, incremental.Hazard{
			Code: "clock", Severity: incremental.NeedsReview, Model: n.ID,
			Message: "In " + n.Name + ", " + strings.ToLower(value) + " was worked out at each read, and a table keeps the value of its last build.",
			Remedy:  "Move it to a view over the table.",
		})
	}
	return hazards
}
