package planner

import (
	"cmp"
	"maps"
	"slices"
)

// selector is some dbt runs, with the tags that they select. There are several only when the log cannot tell them apart.
type selector struct {
	tags    []string
	members []int
	runs    cadence
}

// selectors finds the runs that select models by a tag, the rarest first. The log does not hold dbt's
// command, so a tag counts when it explains which models those runs build.
func (p *planner) selectors(runs []cadence) (found []selector) {
	members := map[string][]int{}
	for i, n := range p.nodes {
		for _, tag := range n.Tags {
			if len(runs[i]) > 0 && !p.joinedLate(i) {
				members[tag] = append(members[tag], i)
			}
		}
	}
	var all []selector
	for _, tag := range slices.Sorted(maps.Keys(members)) {
		if twin := slices.IndexFunc(all, func(s selector) bool { return slices.Equal(s.members, members[tag]) }); twin >= 0 {
			all[twin].tags = append(all[twin].tags, tag)
			continue
		}
		rarest := slices.MinFunc(members[tag], func(a, b int) int { return cmp.Compare(len(runs[a]), len(runs[b])) })
		all = append(all, selector{[]string{tag}, members[tag], runs[rarest]})
	}
	for _, s := range all {
		if p.explains(s, all, runs) {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b selector) int {
		return cmp.Or(cmp.Compare(len(a.runs), len(b.runs)), cmp.Compare(len(b.members), len(a.members)))
	})
	return found
}

// joinedLate reports whether a model is new or has changed, so that the log lacks some of the runs which its tags now select.
func (p *planner) joinedLate(i int) bool {
	usage := p.facts[i].usage
	_, hasChanged := usage.LastChange()
	return hasChanged || len(usage.Builds) > 0 && usage.Builds[0].Start.Equal(usage.Since)
}

// explains reports whether a tag accounts for the models that run when its own do. Each other one must run
// more often, have a tag that is selected beside it, or be a relative that dbt's + would bring along.
func (p *planner) explains(s selector, all []selector, runs []cadence) bool {
	isExplained := make([]bool, len(p.nodes))
	if len(s.members) > 1 {
		isExplained = p.relatives(s.members)
	}
	for _, other := range all {
		if !other.runs.covers(s.runs) {
			continue
		}
		isPartOfOther := len(other.members) > len(s.members) && !slices.ContainsFunc(s.members, func(i int) bool { return !slices.Contains(other.members, i) })
		if isPartOfOther {
			return false
		}
		for _, i := range other.members {
			isExplained[i] = true
		}
	}
	for i := range p.nodes {
		runsMoreOften := most*float64(len(runs[i])) > float64(len(s.runs))
		if !isExplained[i] && !p.joinedLate(i) && !runsMoreOften && runs[i].covers(s.runs) {
			return false
		}
	}
	return true
}

// relatives marks the ancestors and the descendants of some nodes.
func (p *planner) relatives(nodes []int) []bool {
	above, below := make([]bool, len(p.nodes)), make([]bool, len(p.nodes))
	for _, i := range nodes {
		above[i], below[i] = true, true
	}
	for i := range p.nodes {
		below[i] = below[i] || slices.ContainsFunc(p.facts[i].parents, func(j int) bool { return below[j] })
	}
	for i := range slices.Backward(p.nodes) {
		for _, j := range p.facts[i].parents {
			above[j] = above[j] || above[i]
		}
	}
	for i := range above {
		above[i] = above[i] || below[i]
	}
	return above
}
