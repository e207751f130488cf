package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

var ownCauses = map[source.Code]plan.Unaddressed{
	tooLittle: {Why: "A change would save too little, or cost more than it saves."},
	runsCostAsMuch: {
		Why:    "There is an incremental config, but it would save too little, as finding what has changed takes about as long as a build.",
		Remedy: "A load time on each large input, or a lookup that is declared frozen, makes that cheaper.",
	},
	suggested:            {Why: "There is an idea that only you can decide on.", Remedy: "See what the plan asks you to consider."},
	setAside:             {Why: "Your settings set them aside."},
	notInLog:             {Why: "The log shows no build or read that could be priced.", Remedy: "Supply a log of a week of production."},
	incrementalAlready:   {Why: "They are incremental already."},
	otherMaterialization: {Why: "No advice is given on their materialization."},
}

func groupOf(cause source.Code) plan.Unaddressed {
	group := ownCauses[cause]
	for _, h := range incremental.HazardKinds() {
		if h.Code == cause {
			group.Why, group.Remedy = strings.ToUpper(h.Message[:1])+h.Message[1:]+".", h.Remedy
		}
	}
	group.Cause = cause
	return group
}

func (r *Report) unaddressed() []plan.Unaddressed {
	groups, decisions := []plan.Unaddressed{}, r.Decisions()
	for i := range r.Models {
		m := &r.Models[i]
		cause := decisions[m.ID].Cause
		if cause == "" {
			continue
		}
		at := slices.IndexFunc(groups, func(g plan.Unaddressed) bool { return g.Cause == cause })
		if at < 0 {
			at, groups = len(groups), append(groups, groupOf(cause))
		}
		groups[at].Models = append(groups[at].Models, m.ID)
		groups[at].Seconds += m.Seconds()
		if m.Materialized == source.AsTable {
			groups[at].Tables++
		}
	}
	slices.SortStableFunc(groups, func(a, b plan.Unaddressed) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(len(b.Models), len(a.Models)))
	})
	return groups
}
