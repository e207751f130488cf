// Package report holds the data of a report, and works out what follows from it: the summary, the decision on
// each model, and what has changed since an earlier one.
package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Report has the fields of matadvisor.Report, which documents them. The two convert to each other.
type Report struct {
	Project      string                       `json:"project_name"`
	AsOf         time.Time                    `json:"as_of"`
	Coverage     lineage.Coverage             `json:"coverage"`
	Summary      plan.Summary                 `json:"summary"`
	Plan         plan.Plan                    `json:"plan"`
	Views        []materialization.Candidate  `json:"table_materialization_candidates"`
	Tables       []incremental.Candidate      `json:"incremental_materialization_candidates"`
	Configs      []incremental.Recommendation `json:"incremental_config_recommendations"`
	OtherConfigs []incremental.Recommendation `json:"other_incremental_configs"`
	Audits       []incremental.Audit          `json:"incremental_audit"`
	Models       []cost.Model                 `json:"models"`
	Rollups      cost.Rollups                 `json:"rollups"`
	Regressions  []cost.Regression            `json:"regressions"`
	Outcomes     outcome.Outcomes             `json:"outcomes"`
	Dismissed    []check.Dismissed            `json:"dismissed"`
	Excluded     []source.NodeID              `json:"excluded_models"`
	Capacity     capacity.Report              `json:"capacity"`
	Cost         *cost.Report                 `json:"cost"`
	Findings     []check.Finding              `json:"findings"`
	Warnings     []source.Warning             `json:"warnings"`
	Lineage      []lineage.Neighbour          `json:"lineage"`
	Changes      *outcome.Changes             `json:"changes"`
	Unaddressed  []plan.Unaddressed           `json:"unaddressed"`
	Command      *plan.Command                `json:"-"`
}

// Scored says of each model that has a score whether that recommends a change.
func (r *Report) Scored() map[source.NodeID]bool {
	scored := map[source.NodeID]bool{}
	for _, v := range r.Views {
		scored[v.ID] = v.Recommendation == materialization.Materialize
	}
	for _, t := range r.Tables {
		scored[t.ID] = true
	}
	return scored
}

// Complete adds what follows from the other parts: the tables of configs, the actions' diffs, the lineage around them, and the summary.
func (r *Report) Complete(g *lineage.Graph, u *lineage.Usage, configs map[source.NodeID]incremental.Recommendation) {
	r.addConfigs(g, configs)
	diffs := patch.Previews(g.Project(), r.Plan.Actions)
	for i, a := range r.Plan.Actions {
		if diff := diffs[a.ID]; diff != "" {
			r.Plan.Actions[i].Diff = &diff
		}
	}
	r.Lineage, r.Summary, r.Unaddressed = r.lineageAround(g, u), r.Summarize(), r.unaddressed()
}

// addConfigs gives a sliced model's row the config that the plan has priced.
func (r *Report) addConfigs(g *lineage.Graph, configs map[source.NodeID]incremental.Recommendation) {
	isListed, priced := map[source.NodeID]bool{}, map[source.NodeID]*incremental.Recommendation{}
	for _, t := range r.Tables {
		isListed[t.ID] = t.Tier != incremental.LowROI
	}
	for _, a := range r.Plan.Actions {
		if a.Method != nil && *a.Method == incremental.ByFingerprint {
			priced[a.ID] = a.Incremental
		}
	}
	r.Configs, r.OtherConfigs = []incremental.Recommendation{}, []incremental.Recommendation{}
	for _, n := range g.Nodes() {
		config, hasConfig := configs[n.ID]
		switch row := *cmp.Or(priced[n.ID], &config); {
		case isListed[n.ID]:
			r.Configs = append(r.Configs, row)
		case hasConfig && n.Is(source.AsTable):
			r.OtherConfigs = append(r.OtherConfigs, row)
		}
	}
	prover.Rank(r.Configs)
	prover.Rank(r.OtherConfigs)
}

// lineageAround lists each action's model with its parents and children.
func (r *Report) lineageAround(g *lineage.Graph, u *lineage.Usage) []lineage.Neighbour {
	wanted := map[source.NodeID]bool{}
	for _, a := range r.Plan.Actions {
		id := a.About()
		wanted[id] = true
		for _, n := range append(g.Parents(id), g.Children(id)...) {
			wanted[n.ID] = true
		}
	}
	nodes := []lineage.Neighbour{}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		n := g.Node(id)
		parents := slices.DeleteFunc(append([]source.NodeID{}, n.Parents...), func(p source.NodeID) bool { return !wanted[p] })
		nodes = append(nodes, lineage.Neighbour{ID: id, Name: n.Name, Materialized: n.Materialized, Parents: parents, SecondsPerDay: u.Node(id).Time.Seconds() / max(u.ViewDays, u.TableDays)})
	}
	return nodes
}
