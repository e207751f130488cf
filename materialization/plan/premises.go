package plan

import (
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

func (a *Action) shown(statement, evidence string) {
	a.Premises = append(a.Premises, incremental.Premise{Statement: statement, Evidence: &evidence})
}

// unshown adds a premise that has no evidence, and so puts a ready action up for review.
func (a *Action) unshown(statement, missing string) {
	a.Premises = append(a.Premises, incremental.Premise{Statement: statement, Missing: &missing})
	if a.Readiness == incremental.Ready {
		a.Readiness = incremental.Review
		a.Reason += " For review: " + missing
	}
}

// checkStable is the premise that a table can stand for a view.
func (p *planner) checkStable(a *Action) {
	const statement = "The SQL gives the same rows whenever it runs on the same inputs."
	switch unread := p.Graph.Unread(a.ID); {
	case p.Graph.Volatile(a.ID) != "":
		a.unshown(statement, fmt.Sprintf("Its SQL uses %s, which a table would freeze.", p.Graph.Volatile(a.ID)))
	case unread != nil:
		a.unshown(statement, p.whyUnread(unread)+", so it was not checked for values that a table would freeze.")
	case p.Graph.UnknownFunction(a.ID) != "":
		a.unshown(statement, fmt.Sprintf("Its SQL calls %s, which is not built in. Check that it depends on its arguments alone.", p.Graph.UnknownFunction(a.ID)))
	default:
		a.shown(statement, "It was parsed in full, with the views inlined in it, and has no clock, random or current-user value and no unknown function.")
	}
}

func (p *planner) whyUnread(n *source.Node) string {
	model := sqlbind.Find(p.Graph, n.ID)
	if !model.HasSQL() {
		return fmt.Sprintf("The compiled SQL of %s is absent or too long", n.Name)
	}
	_, err := model.Syntax()
	return fmt.Sprintf("The compiled SQL of %s could not be parsed (%v)", n.Name, err)
}

// checkPays is the premise that an action cannot lose.
func (a *Action) checkPays() {
	const statement = "The change saves time even on the low estimate."
	if a.Low < 0 {
		a.unshown(statement, fmt.Sprintf("On the low estimate it costs %.1f s a day more than it saves. A longer log narrows the bounds.", -a.Low))
		return
	}
	a.shown(statement, fmt.Sprintf("The low estimate is %.0f s a day.", a.Low))
}
