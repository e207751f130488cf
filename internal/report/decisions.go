package report

import (
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// Decisions returns one for each model.
func (r *Report) Decisions() map[source.NodeID]plan.Decision {
	all := make(map[source.NodeID]plan.Decision, len(r.Models))
	// Each of these outranks those before it.
	for i := range r.Models {
		all[r.Models[i].ID] = r.whyKept(&r.Models[i])
	}
	for _, a := range r.Plan.Rejected {
		switch {
		case r.Coverage.Statements == 0:
		case a.Readiness == incremental.Blocked:
			all[a.ID] = plan.Decision{Decided: plan.Blocked, Kind: a.Kind, Reason: "It cannot safely be made incremental. " + a.Reason}
		default:
			all[a.ID] = plan.Decision{Decided: plan.ToKeep, Kind: a.Kind, Reason: a.Reason}
		}
	}
	for _, a := range r.Plan.Suggestions {
		reason := a.Reason
		if rejected := all[a.ID]; rejected.Kind != "" {
			reason += " Another change was turned down. " + rejected.Reason
		}
		all[a.ID] = plan.Decision{Decided: plan.ToConsider, Kind: a.Kind, Reason: reason}
	}
	for _, d := range r.Dismissed {
		if d.Code == "" {
			all[d.Model] = plan.Decision{Decided: plan.SetAside, Reason: "A setting dismisses advice on it: " + d.Reason}
		}
	}
	for _, id := range r.Excluded {
		all[id] = plan.Decision{Decided: plan.SetAside, Reason: "It is listed in exclude_models or exclude_packages."}
	}
	for _, a := range r.Plan.Actions {
		all[a.ID] = plan.Decision{Decided: plan.ToChange, Kind: a.Kind, Reason: a.Reason}
	}
	return all
}

// whyKept is for a model that the plan does not mention.
func (r *Report) whyKept(m *cost.Model) plan.Decision {
	isInlined := m.Materialized == source.AsView || m.Materialized == source.AsEphemeral
	reason := "No advice is given on this materialization."
	switch {
	case r.Coverage.Statements == 0:
		return plan.Decision{Decided: plan.NotMeasured, Reason: "There is no query log, so its cost is unknown."}
	case isInlined && m.ComputeSeconds == nil:
		reason = "No statement in the log was seen to compute it, so a table would save nothing."
	case isInlined:
		reason = "As a table it would save too little, once its builds and the plan's other changes are counted."
	case m.Materialized == source.AsIncremental || m.Materialized == source.AsSliced:
		reason = "It is incremental already, and the plan has no proven repair that it needs."
	case m.Materialized == source.AsTable && m.BuildsPerDay == 0:
		return plan.Decision{Decided: plan.NotMeasured, Reason: "The log holds no build of it."}
	case m.Materialized == source.AsTable:
		reason = "As an incremental model it would save too little, or the log has too few of its builds to tell."
	}
	return plan.Decision{Decided: plan.ToKeep, Reason: reason}
}
