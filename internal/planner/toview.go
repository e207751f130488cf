package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// toView prices a table as a view by itself, and reports whether that pays even on the low estimate.
func (p *planner) toView(i int) (plan.Action, bool) {
	n := p.nodes[i]
	work, use := p.facts[i].work, p.Usage.Relation(n.Relation)
	if work.Seconds == 0 || use.ExternalDML.Total() > 0 {
		return plan.Action{}, false
	}
	reads, builds := float64(use.Scans)/p.Usage.ViewDays, p.facts[i].runs*work.Seconds
	added := func(write float64) float64 { return max(work.Seconds-work.Rows*write-work.ReadSeconds, 0) }
	// At worst each read pays for a whole build.
	worst, usual, best := work.Seconds, added(p.Usage.Rates.Write.Mid), added(p.Usage.Rates.Write.High)
	if calls, isCopy := p.copiesTable(i); isCopy {
		// Nearly all of its build is the write. A call adds a quarter of a scan to a read. At worst it adds half, and the read takes another scan.
		usual, best = work.ReadSeconds*calls/4, 0
		worst = min(work.ReadSeconds+2*usual, worst)
	}
	saving := plan.Saving{Seconds: builds - reads*usual, Low: builds - reads*worst, High: builds - reads*best}
	if saving.Seconds < p.config.MinSavedSeconds || saving.Low <= 0 {
		return plan.Action{}, false
	}
	a := p.action(plan.TableToView, i, saving)
	a.Reason = fmt.Sprintf("It is built %s and read %s. As a view, each read would take up to %s longer.", figure.Often(p.facts[i].runs), figure.Often(reads), lasting(worst))
	a.Effects = []plan.Effect{{Model: n.ID, BuildSeconds: builds, ReadSeconds: saving.Seconds - builds}}
	a.Readiness, a.RunsPerDay, a.Rollout = incremental.Ready, 0, rollout(n, false)
	p.checkStable(&a)
	p.checkViewShowsTheSame(&a, i)
	p.checkViewCanStand(&a, i)
	p.configure(&a, n, []setting{{"materialized", string(source.AsView)}, lateBinding})
	return a, true
}

// copiesTable reports whether a model keeps each row of one table, and only calls cheap functions on it.
func (p *planner) copiesTable(i int) (calls float64, isCopy bool) {
	n := p.nodes[i]
	isComputed := func(j int) bool { return p.nodes[j].Inlined() && !p.Graph.OnlyRenames(p.nodes[j].ID) }
	query, err := p.Graph.Parsed(n.ID).Syntax()
	if err != nil || slices.ContainsFunc(p.facts[i].parents, isComputed) {
		return 0, false
	}
	s := sqlast.Measure(query, n.SQL)
	return float64(s.Calls), !s.Filters && s.Joins+s.Aggregates+s.Windows+s.Limits+s.Unions+s.DearCalls == 0 && len(p.Graph.Terminals(n.ID)) == 1
}

// checkViewShowsTheSame is the premise that no reader sees rows which the table would not have had yet.
func (p *planner) checkViewShowsTheSame(a *plan.Action, i int) {
	const statement = "Its readers see the rows that the table would hold."
	if p.isOnlyAStep(i) {
		shown(a, statement, "Only dbt reads it, in the runs that build it.")
		return
	}
	runs := p.runsOf(i)
	for _, name := range p.Graph.Terminals(a.ID) {
		owner, use := p.Graph.Owner(name), p.Usage.Relation(name)
		isOurs := owner != nil && owner.Kind != source.Source && use.ExternalDML.Total() == 0
		if !isOurs || !runs.covers(p.runsOf(p.index[owner.ID])) {
			p.doubt(a, codes.ViewDiffers, statement, fmt.Sprintf("%s can change between its builds, and a view would show that at once, even in the middle of a load.", name.Name))
			return
		}
	}
	shown(a, statement, "Only dbt writes its inputs, in the runs that build it.")
}

// isOnlyAStep reports whether a table only feeds others, in its own runs. One that feeds none was made for readers, whether or not the log shows them.
func (p *planner) isOnlyAStep(i int) bool {
	below, runs := p.below(i), p.runsOf(i)
	for _, j := range append(below, i) {
		n := p.nodes[j]
		isExposed := slices.ContainsFunc(p.Graph.Project().Exposures, func(e source.Consumer) bool { return slices.Contains(e.Parents, n.ID) })
		isForReaders := isExposed || !p.facts[j].usage.LastRead.IsZero() || len(p.Graph.Children(n.ID)) == 0
		if showsItsRows := j == i || n.Inlined(); showsItsRows && isForReaders || !showsItsRows && !runs.covers(p.runsOf(j)) {
			return false
		}
	}
	return true
}

// checkViewCanStand is the premise that nothing relies on its being a table.
func (p *planner) checkViewCanStand(a *plan.Action, i int) {
	const statement = "Nothing relies on its being a table."
	if why := p.whyTableIsNeeded(p.nodes[i]); why != "" {
		p.doubt(a, codes.ViewDiffers, statement, why)
		return
	}
	shown(a, statement, "It has no hook, contract, policy or datashare, and no bound view over it. As a late-binding view it blocks no loader, and outlasts its parents' rebuilds.")
}

func (p *planner) whyTableIsNeeded(n *source.Node) string {
	isBound := func(child *source.Node) bool {
		isStored := child.Is(source.AsTable) || child.KeepsRows() || child.Kind == source.Snapshot
		return !isStored && !child.Is(source.AsEphemeral) && !child.Config.LateBinding
	}
	var children []*source.Node
	for _, j := range p.below(p.index[n.ID]) {
		children = append(children, p.nodes[j])
	}
	isBare := func(name source.Relation) bool { return name.Schema == "" }
	hasBareName := func(m *sqlbind.Model) bool { return slices.ContainsFunc(m.HardCoded(), isBare) }
	switch c := n.Config; {
	case p.Usage.Windows.Coverage.ShowsOneUser() || p.Usage.ViewDays < shortLogDays:
		return fmt.Sprintf("It takes %s of all users' statements to show who reads it.", plural.Count(shortLogDays, "day"))
	case c.Hooks || c.Header || c.Contract:
		return "It has a hook, a sql_header or a contract, which act differently on a view."
	case p.Usage.Relation(n.Relation).IsShared || n.Public:
		return "It is public or in a datashare, so it may have readers that the log does not show."
	case slices.ContainsFunc(append(p.Graph.Terminals(n.ID), n.Relation), p.Graph.IsProtected):
		return "A row-level security or masking policy lies on it or under it, and would apply differently."
	case slices.ContainsFunc(children, isBound) || len(p.Graph.BoundViews()[n.Relation]) > 0:
		return "A bound or materialized view reads it. Make that late-binding first."
	case slices.ContainsFunc(children, (*source.Node).KeepsRows):
		return "An incremental model reads it, whose filter may count on its sort key."
	case slices.ContainsFunc(p.Graph.Parsed(n.ID).WithEphemerals(), hasBareName):
		return "Its SQL names a table without its schema, which a late-binding view cannot."
	}
	return ""
}

// below returns the nodes that read one, directly or through views.
func (p *planner) below(i int) []int { return p.through(i, p.Graph.Children) }

func (p *planner) through(i int, next func(source.NodeID) []*source.Node) []int {
	found := map[int]bool{}
	for queue := []int{i}; len(queue) > 0; queue = queue[1:] {
		for _, n := range next(p.nodes[queue[0]].ID) {
			j := p.index[n.ID]
			if !found[j] && n.Inlined() {
				queue = append(queue, j)
			}
			found[j] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// tablesToViews picks the tables that are ready to be views, the greatest saving first. Each is priced by itself, so it returns
// the nodes too that must then stay as they are. It gives way to a change of any of those that is ready, or that saves more.
func (p *planner) tablesToViews(w network) (actions []plan.Action, fixed map[int]bool) {
	var candidates []plan.Action
	for i, n := range p.nodes {
		if !n.Is(source.AsTable) || !p.advised(n) {
			continue
		}
		if a, pays := p.toView(i); pays && a.Readiness.IsSettled() {
			candidates = append(candidates, a)
		}
	}
	slices.SortStableFunc(candidates, func(a, b plan.Action) int { return cmp.Compare(b.Seconds, a.Seconds) })
	fixed = map[int]bool{}
	isView := map[int]bool{}
	isReadyChange := func(j int) bool { return w[j].chosen != unchanged && p.isReady(move{j, w[j].chosen}) }
	for _, a := range candidates {
		i := p.index[a.ID]
		above := p.through(i, p.Graph.Parents)
		computed := slices.DeleteFunc(slices.Clone(above), func(j int) bool { return !p.nodes[j].Inlined() })
		affected := slices.Concat(computed, p.below(i))
		isBesideView := slices.ContainsFunc(slices.Concat(above, affected), func(j int) bool { return isView[j] })
		// A table that the log never shows read may have rare readers, for whom an incremental one is the safer change.
		isOutdone := isReadyChange(i) && (-w.gain(move{i, unchanged}) >= a.Seconds || p.Usage.Relation(a.Relation).Scans == 0)
		comesFirst := func(j int) bool { return isReadyChange(j) || -w.gain(move{j, unchanged}) > a.Seconds }
		if isBesideView || isOutdone || slices.ContainsFunc(affected, comesFirst) {
			continue
		}
		actions, isView[i] = append(actions, a), true
		for _, j := range append(affected, i) {
			fixed[j] = true
		}
	}
	return actions, fixed
}
