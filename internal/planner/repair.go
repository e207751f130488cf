package planner

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// repairs gives an action to each incremental model that drifts. One that only may, or that computes all
// its rows at each run, gets an action if a proven config could take the place of its own.
func (p *planner) repairs(after network) (actions []plan.Action) {
	for i, n := range p.nodes {
		audit, isAudited := p.Audits[n.ID]
		if !isAudited || !p.advised(n) || !audit.NeedsRepair() {
			continue
		}
		config := p.Repairs[n.ID]
		switch {
		case n.Is(source.AsSliced):
			if config.Spec != nil && config.Readiness.IsSettled() {
				actions = append(actions, p.renew(i, audit, p.tunedRepair(i, config)))
			}
		case mayGatherHistory(n, audit) && audit.Verdict == incremental.Drifts:
			actions = append(actions, p.askAboutHistory(i, audit))
		case mayGatherHistory(n, audit):
		case config.Readiness == incremental.Ready:
			a := p.refilter(i, after, audit, p.tunedRepair(i, config))
			if audit.Verdict != incremental.Sound || a.Low >= p.config.MinSavedSeconds {
				actions = append(actions, a)
			}
		case audit.Verdict == incremental.Drifts:
			actions = append(actions, p.rebuildWhole(i, audit, config))
		}
	}
	return actions
}

// ofHistory lists the hazards which show that the table may have rows that its inputs no longer give.
var ofHistory = []source.Code{codes.UpstreamDeletes, codes.AppendOnUpdates, codes.RollingWindow}

// mayGatherHistory reports whether a rebuild may lack rows that only the table has, and that its team has not given up.
func mayGatherHistory(n *source.Node, audit incremental.Audit) bool {
	if r := audit.Rehearsal; audit.MayDropRows || r != nil && r.Verdict != incremental.Inconclusive && *r.ExtraRows == 0 {
		return false
	}
	isOfHistory := func(h incremental.Hazard) bool {
		stampsEachRun := h.Code == codes.Clock || h.Code == codes.JinjaClock || h.Code == codes.AppendOverlap && audit.ComputesAll
		return slices.Contains(ofHistory, h.Code) || stampsEachRun && (audit.Strategy == incremental.Append || audit.ComputesAll)
	}
	return n.Config.NoFullRefresh || slices.ContainsFunc(audit.Hazards, isOfHistory)
}

// askAboutHistory is the action for a model whose repair would drop rows. It has no patch.
func (p *planner) askAboutHistory(i int, audit incremental.Audit) plan.Action {
	a := p.repair(i, audit, plan.Saving{})
	a.MendsRows = false
	a.Reason += " A repair would drop the rows that a rebuild lacks, so none is offered."
	unshown(&a, "A full refresh loses no row that only this table still has.",
		"It may gather history on purpose.", p.keepsHistory(&a, false), p.keepsHistory(&a, true))
	return a
}

// renew gives an edited sliced model the config of its new SQL. Its rows are right either way.
func (p *planner) renew(i int, audit incremental.Audit, config incremental.Recommendation) plan.Action {
	var saving plan.Saving
	if s, isSeen := p.storedOf(i); isSeen && s.runs > 0 && config.Spec.Slices != nil {
		saving = p.resliced(i, s, config)
	}
	a := p.repair(i, audit, saving)
	a.Reason = audit.Hazards[0].Message + " The new config is proven for the SQL as it is now."
	a.Readiness, a.Template, a.Settings, a.Incremental = config.Readiness, config.Template, config.Spec.Settings(), &config
	a.Premises, a.Rollout, a.Method, a.SliceKey = slices.Clone(config.Premises), rollout(p.nodes[i], false), config.Method, config.SliceKey
	return a
}

func (p *planner) repair(i int, audit incremental.Audit, saving plan.Saving) plan.Action {
	a := p.action(plan.RepairIncremental, i, saving)
	if saving.Seconds != 0 {
		a.Effects = []plan.Effect{{Model: a.ID, BuildSeconds: saving.Seconds}}
	}
	a.MendsRows = audit.Verdict == incremental.Drifts
	switch audit.Verdict {
	case incremental.Drifts:
		a.Reason = "It drifts from a full refresh. " + audit.Hazards[0].Message
	case incremental.MayDrift:
		a.Reason = "It may drift from a full refresh. " + audit.Hazards[0].Message
	default:
		a.Reason = "Each run computes all of its rows."
	}
	return a
}

func (p *planner) refilter(i int, after network, audit incremental.Audit, config incremental.Recommendation) plan.Action {
	var saving plan.Saving
	s, isSeen := p.storedOf(i)
	isPriced := isSeen && s.runs > 0 && s.changed > 0
	if isPriced {
		// What the plan's other changes save of its runs is not saved again.
		left := min(after[i].unit.seconds, 1)
		s.perRun *= left
		s.whole.Mid *= left
		saving = s.refiltered(s.runs, audit.Spec, config.Spec, config.ComputesAll)
	}
	if isSeen && s.runs > 0 && config.Spec.Slices != nil {
		saving, isPriced = p.resliced(i, s, config), true
	}
	n, a := p.nodes[i], p.repair(i, audit, saving)
	a.Reason += " The new config is proven: " + config.Spec.Why
	a.Readiness, a.Template, a.Settings, a.Incremental = incremental.Ready, config.Template, config.Spec.Settings(), &config
	a.Premises, a.Rollout, a.Method, a.SliceKey = slices.Clone(config.Premises), rollout(n, true), config.Method, config.SliceKey
	if !isPriced {
		assume(&a, "Its runs take as long as they do now, as the log does not show how many of its rows change.")
	}
	p.checkKeepsHistory(&a, audit)
	if audit.Verdict == incremental.MayDrift {
		p.doubt(&a, codes.NeedlessRepair, "The model needs the repair.", "Nothing shows that it has drifted.", rehearsalOf(audit)...)
	}
	return a
}

// checkKeepsHistory is the premise of the full refresh. An incremental model may hold rows that its sources dropped before the log began.
func (p *planner) checkKeepsHistory(a *plan.Action, audit incremental.Audit) {
	const statement = "A full refresh loses no row that only this table still has."
	r := audit.Rehearsal
	switch {
	case p.Graph.Node(a.ID).Config.NoFullRefresh:
		unshown(a, statement, "It has full_refresh=false. Remove that from its config first.")
	case audit.MayDropRows:
		shown(a, statement, "You declared that it keeps no history.")
	case r == nil || r.Verdict == incremental.Inconclusive:
		unshown(a, statement, "Its sources may no longer hold its oldest rows.", append(rehearsalOf(audit), p.keepsHistory(a, false))...)
	case *r.ExtraRows > 0:
		unshown(a, statement, fmt.Sprintf("A rehearsal found %s that a rebuild lacks. Such a row is a double, or history that its sources have dropped.",
			plural.Count(*r.ExtraRows, "row")), p.keepsHistory(a, false))
	default:
		shown(a, statement, "A rehearsal found no row that a rebuild lacks.")
	}
}

func (p *planner) keepsHistory(a *plan.Action, keeps bool) incremental.Remedy {
	when := "If it needs no row that a rebuild lacks"
	if keeps {
		when = "If it is meant to keep such rows, and so needs no repair"
	}
	return incremental.Remedy{When: when, Settings: emit.NodeSetting(p.Graph.Node(a.ID), "keeps_history", strconv.FormatBool(keeps))}
}

// rehearsalOf offers a rehearsal of a model that has had none.
func rehearsalOf(audit incremental.Audit) []incremental.Remedy {
	if audit.Rehearsal != nil {
		return nil
	}
	return []incremental.Remedy{{When: "To compare it with a rebuild, which reads your warehouse and writes nothing", IsRehearsal: true}}
}

// rebuildWhole is the repair that is always exact.
func (p *planner) rebuildWhole(i int, audit incremental.Audit, config incremental.Recommendation) plan.Action {
	var saving plan.Saving
	s, isSeen := p.storedOf(i)
	if isSeen {
		saving = s.asTable(s.runs)
	}
	a := p.repair(i, audit, saving)
	a.Reason += " No incremental config is proven for it, so the repair is to build it as a table, or to accept the hazard in its settings."
	if len(config.Hazards) > 0 {
		assume(&a, "The best config that was tried has a hazard. %s", config.Hazards[0].Message)
	}
	if !isSeen {
		assume(&a, "What its builds would take is not priced, as no run in the log shows how many rows were written.")
	}
	a.Readiness = incremental.Ready
	p.configure(&a, p.nodes[i], []setting{{"materialized", string(source.AsTable)}})
	a.Rollout = rollout(p.nodes[i], false)
	p.doubt(&a, codes.MayNotPay, "Right rows are worth the time of whole builds.", "Only you can weigh that.")
	p.checkKeepsHistory(&a, audit)
	return a
}
