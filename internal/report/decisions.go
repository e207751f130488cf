package report

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// The causes of a decision that are no hazard.
const (
	tooLittle            source.Code = "too_little"
	runsCostAsMuch       source.Code = "runs_cost_as_much"
	suggested            source.Code = "suggested"
	setAside             source.Code = "set_aside"
	notInLog             source.Code = "not_in_log"
	incrementalAlready   source.Code = "incremental_already"
	otherMaterialization source.Code = "other_materialization"
)

// Decisions returns one for each model.
func (r *Report) Decisions() map[source.NodeID]plan.Decision {
	all := make(map[source.NodeID]plan.Decision, len(r.Models))
	// Each of these outranks those before it.
	for i := range r.Models {
		all[r.Models[i].ID] = r.whyKept(&r.Models[i])
	}
	for _, a := range r.Plan.Rejected {
		if r.Coverage.Statements > 0 {
			all[a.ID] = plan.Decision{Decided: plan.ToKeep, Kind: a.Kind, Reason: a.Reason, Cause: tooLittle}
		}
	}
	for _, config := range slices.Concat(r.Configs, r.OtherConfigs) {
		all[config.ID] = withObstacle(all[config.ID], &config)
	}
	for _, a := range r.Plan.Suggestions {
		d := plan.Decision{Decided: plan.ToConsider, Kind: a.Kind, Reason: a.Reason, Cause: suggested}
		if rejected := all[a.ID]; rejected.Kind != "" {
			d.Reason += " Another change was turned down. " + rejected.Reason
		}
		all[a.ID] = d
	}
	for _, d := range r.Dismissed {
		if d.Code == "" {
			all[d.Model] = plan.Decision{Decided: plan.SetAside, Reason: "A setting dismisses advice on it: " + d.Reason, Cause: setAside}
		}
	}
	for _, id := range r.Excluded {
		all[id] = plan.Decision{Decided: plan.SetAside, Reason: "It is listed in exclude_models or exclude_packages.", Cause: setAside}
	}
	for _, a := range r.Plan.Actions {
		all[a.ID] = plan.Decision{Decided: plan.ToChange, Kind: a.Kind, Reason: a.Reason}
	}
	return all
}

// withObstacle adds what a table's SQL holds against making it incremental. That is known even without a log.
func withObstacle(d plan.Decision, config *incremental.Recommendation) plan.Decision {
	isWhole := slices.ContainsFunc(config.Hazards, func(h incremental.Hazard) bool { return h.Code == codes.NoSliceKey })
	switch {
	case config.Spec == nil && len(config.Hazards) > 0:
		root := config.Hazards[0]
		lead := "It cannot safely be made incremental. "
		if config.Readiness != incremental.Blocked {
			lead = "No incremental config is known for it. "
		}
		return plan.Decision{Decided: plan.Blocked, Kind: plan.TableToIncremental, Reason: lead + root.Message + " " + root.Remedy, Cause: root.Code}
	case isWhole:
		d.Cause = codes.NoSliceKey
	case d.Cause == tooLittle && config.Spec != nil:
		d.Cause = runsCostAsMuch
	}
	return d
}

// whyKept is for a model that the plan does not mention.
func (r *Report) whyKept(m *cost.Model) plan.Decision {
	keep := func(cause source.Code, reason string) plan.Decision {
		return plan.Decision{Decided: plan.ToKeep, Reason: reason, Cause: cause}
	}
	isInlined := m.Materialized == source.AsView || m.Materialized == source.AsEphemeral
	switch {
	case r.Coverage.Statements == 0:
		return plan.Decision{Decided: plan.NotMeasured, Reason: "There is no query log, so its cost is unknown.", Cause: notInLog}
	case isInlined && m.ComputeSeconds == nil:
		return keep(notInLog, "No statement in the log was seen to compute it, so a table would save nothing.")
	case isInlined:
		return keep(tooLittle, "As a table it would save too little, once its builds and the plan's other changes are counted.")
	case m.Materialized == source.AsIncremental || m.Materialized == source.AsSliced:
		return keep(incrementalAlready, "It is incremental already, and the plan has no proven repair that it needs.")
	case m.Materialized == source.AsTable && m.BuildsPerDay == 0:
		return plan.Decision{Decided: plan.NotMeasured, Reason: "The log holds no build of it.", Cause: notInLog}
	case m.Materialized == source.AsTable:
		return keep(tooLittle, "As an incremental model it would save too little, or the log has too few of its builds to tell.")
	}
	return keep(otherMaterialization, "No advice is given on this materialization.")
}
