package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// largeRows is the size from which a table fills more than a block on each slice, so that its keys can matter.
const largeRows = 5_000_000

// layouts gives the tables that stay as they are the sort and distribution keys that their readers argue for.
func (p *planner) layouts(after network, others []plan.Action) (actions []plan.Action) {
	for i, n := range p.nodes {
		hasAction := after[i].chosen != unchanged || slices.ContainsFunc(others, func(a plan.Action) bool { return a.ID == n.ID })
		isRebuilt := n.Is(source.AsTable) || n.Is(source.AsSliced)
		// A hook may set the keys itself.
		if !isRebuilt || hasAction || !p.advised(n) || n.Config.Hooks || p.rowsOf(i) < largeRows {
			continue
		}
		if a, isWorthIt := p.layout(i); isWorthIt {
			actions = append(actions, a)
		}
	}
	return actions
}

func (p *planner) layout(i int) (plan.Action, bool) {
	n, days := p.nodes[i], p.Usage.ViewDays
	table, scans := p.Graph.Table(n.Relation), p.Usage.Relation(n.Relation)
	if len(table.Columns) == 0 || scans.RowsIn == 0 {
		return plan.Action{}, false
	}
	sort, dist := p.facts[i].usage.Layout(table.Columns)
	_, isSorted := table.SortColumn()
	isDistributed := n.Config.Dist != "" || strings.Contains(strings.ToLower(table.DistStyle), "key(")
	// At best the readers that filter skip all the rows which scans now throw away.
	skippable := min(scans.ScanTime.Seconds()*(1-float64(scans.RowsOut)/float64(scans.RowsIn)), sort.Time.Seconds()) / days
	var settings []setting
	var reasons []string
	var saving plan.Saving
	if sort.Firm() != "" && !isSorted && len(n.Config.Sort) == 0 && skippable >= p.config.MinSavedSeconds {
		settings, saving.High = append(settings, setting{"sort", redshiftquirks.QuoteNameIfNeeded(sort.Name)}), skippable
		reasons = append(reasons, fmt.Sprintf("It has no sort key, and %s on %s. In that order they could skip up to %s of scanning a day.",
			plural.Phrase(sort.Statements, "statement filters", "statements filter"), sort.Name, lasting(skippable)))
	}
	if joining := dist.Time.Seconds() / days; dist.Firm() != "" && !isDistributed && joining >= p.config.MinSavedSeconds {
		settings = append(settings, setting{"dist", redshiftquirks.QuoteNameIfNeeded(dist.Name)})
		reasons = append(reasons, fmt.Sprintf("It has no distribution key, and %s on %s, for %s a day.",
			plural.Phrase(dist.Statements, "statement joins", "statements join"), dist.Name, lasting(joining)))
	}
	if settings == nil {
		return plan.Action{}, false
	}
	a := p.action(plan.SetLayout, i, saving)
	a.Readiness, a.Reason, a.Rollout = incremental.Review, strings.Join(reasons, " "), rollout(n, false)
	shown(&a, "No row changes.", "A key only decides where Redshift stores a row.")
	a.Readiness = incremental.Ready
	p.doubt(&a, codes.MayNotPay, "It saves more than it costs.", "The log cannot show that, so no saving is counted. A sort key slows each build, and turns off Redshift's own choice of one. Compare a day of the log before and after.")
	p.configure(&a, n, settings)
	return a, true
}
