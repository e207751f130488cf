package planner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

func shown(a *plan.Action, statement, evidence string) {
	a.Premises = append(a.Premises, incremental.Premise{Statement: statement, Evidence: &evidence})
}

// unshown adds a premise that has no evidence, and so puts a ready action up for review.
func unshown(a *plan.Action, statement, missing string, remedies ...incremental.Remedy) {
	a.Premises = append(a.Premises, incremental.Premise{Statement: statement, Missing: &missing, Remedies: remedies})
	if a.Readiness.IsSettled() {
		a.Readiness = incremental.Review
		a.Reason += " For review: " + missing
	}
}

func (p *planner) accepts(n *source.Node, code source.Code) bool {
	return p.Settings[n.ID].Accept[code] != ""
}

// doubt is unshown for a hazard that the team may accept.
func (p *planner) doubt(a *plan.Action, code source.Code, statement, missing string, remedies ...incremental.Remedy) {
	n := p.Graph.Node(a.ID)
	if p.accepts(n, code) {
		shown(a, statement, fmt.Sprintf("You accepted %s: %s", code, p.Settings[n.ID].Accept[code]))
		if a.Readiness == incremental.Ready {
			a.Readiness = incremental.Accepted
		}
		return
	}
	acceptance := incremental.Remedy{When: "If you have checked that, or can live with it", Settings: emit.Acceptance(n, code)}
	unshown(a, statement, missing, append(remedies, acceptance)...)
}

// checkStable is the premise that a table can stand for a view.
func (p *planner) checkStable(a *plan.Action) {
	const statement = "The SQL gives the same rows whenever it runs on the same inputs."
	switch unread := p.Graph.Unread(a.ID); {
	case a.Kind == plan.ViewToTable && p.facts[p.index[a.ID]].schedule.followsDate:
		shown(a, statement, "It takes only the date from the clock, and a run follows each midnight in UTC within an hour.")
	case p.Graph.Volatile(a.ID) != "":
		p.doubt(a, codes.UnstableSQL, statement, fmt.Sprintf("Its SQL uses %s, which a table would freeze.", p.Graph.Volatile(a.ID)))
	case unread != nil:
		p.doubt(a, codes.UnstableSQL, statement, p.whyUnread(unread)+", so it was not checked for values that a table would freeze.")
	case p.Graph.UnknownFunction(a.ID) != "":
		p.doubt(a, codes.UnstableSQL, statement, fmt.Sprintf("Its SQL calls %s, which is not built in. Check that it depends on its arguments alone.", p.Graph.UnknownFunction(a.ID)))
	default:
		shown(a, statement, "It was parsed in full, with the views inlined in it, and has no clock, random or current-user value and no unknown function.")
	}
}

func (p *planner) whyUnread(n *source.Node) string {
	model := p.Graph.Parsed(n.ID)
	if !model.HasSQL() {
		return fmt.Sprintf("The compiled SQL of %s is absent or too long", n.Name)
	}
	_, err := model.Syntax()
	return fmt.Sprintf("The compiled SQL of %s could not be parsed (%v)", n.Name, err)
}

// checkFresh is the premise that nobody sees older data than the view gave them. It adds the tags that keep it so.
func (p *planner) checkFresh(a *plan.Action, s step) {
	const statement = "Its readers see data that is as fresh as the view gave them, or as you allow."
	schedule := p.facts[s.node].schedule
	if schedule.problem != "" {
		hours := schedule.staleHours()
		unshown(a, statement, schedule.problem, incremental.Remedy{
			When:     "If its readers can do with data that is " + plural.Count(hours, "hour") + " old",
			Settings: emit.NodeSetting(p.nodes[s.node], "max_stale_hours", fmt.Sprint(hours)),
		})
		return
	}
	shown(a, statement, cmp.Or(schedule.evidence, "Nothing in the log computes it."))
	if schedule.tags == nil {
		return
	}
	a.Tags = schedule.tags
	a.Reason += fmt.Sprintf(" It gets the tag %s, so that its data stays as fresh.", strings.Join(a.Tags, " and "))
	assume(a, "The runs that build the models tagged %s select them by that tag.", strings.Join(a.Tags, " and "))
	if a.Kind == plan.ViewToTable { // an incremental run drops nothing
		a.TagToo = append(a.TagToo, schedule.dropped...)
		return
	}
	a.Settings = append(a.Settings, TagSetting(a.Tags))
	if a.Template != nil {
		a.Template = new(withSettings(*a.Template, TagSetting(a.Tags)))
	}
}

// checkPays is the premise that an action cannot lose.
func (p *planner) checkPays(a *plan.Action, s step) {
	const statement = "The change saves time even on the low estimate."
	switch {
	case a.Low < 0:
		p.doubt(a, codes.MayNotPay, statement, fmt.Sprintf("At worst it costs %s a day more than it saves. A longer log gives a closer estimate.", lasting(-a.Low)))
	case p.doubtful[s.move]:
		p.doubt(a, codes.MayNotPay, statement, "If it were made together with the ready changes, it or one of them could at worst cost more than it saves.")
	default:
		shown(a, statement, fmt.Sprintf("The low estimate is %s a day.", lasting(a.Low)))
	}
}
