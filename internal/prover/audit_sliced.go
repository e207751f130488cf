package prover

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// auditSliced judges a sliced model. One that was edited holds the right rows, as each run builds it whole.
func (t *Table) auditSliced(a *incremental.Audit, c incremental.Config) {
	config := t.Node.Config.Slices
	a.Strategy, a.Spec = incremental.DeleteInsert, &incremental.Spec{Strategy: incremental.DeleteInsert, Method: incremental.ByFingerprint}
	if config == nil || t.Node.SQL != "" && !t.isAsProven(config) {
		a.ComputesAll = true
		t.conclude(a, nil, []incremental.Hazard{newHazard(codes.SlicedUnproven, &t.Node, 0, "")}, c)
		return
	}
	a.Spec.Key, a.Spec.Slices = config.Key, config
	r, unread := t.read()
	if unread != nil {
		t.conclude(a, []evidence.Premise{{Claim: evidence.Readable, Relation: t.Node.Relation, Ground: evidence.NoSQL}}, nil, c)
		a.Hazards[0] = *unread
		return
	}
	proven := evidence.Premise{Claim: evidence.ConfigProven, Relation: t.Node.Relation, Ground: evidence.ByRules}
	isCovered, ofRecent, frozen := t.covers(config, r, c)
	if !isCovered {
		proven.Ground = evidence.ConfigEdited
	}
	a.Spec.WholeEach, _ = t.periodOf(r, t.wordsUnder(config))
	t.conclude(a, append([]evidence.Premise{proven, evidence.SoleWriter(&t.Node, t.ExternalDML.Total())}, ofRecent...), frozen, c)
}

func (t *Table) wordsUnder(config *source.Slices) string {
	relations := map[string]string{}
	for _, parent := range t.Definition.model.Flat().Parents {
		relations[string(parent.Node.ID)] = parent.Node.RelationSQL
	}
	return emit.Words(t.Node.SQL, config, relations)
}

func (t *Table) isAsProven(config *source.Slices) bool {
	pre, post := evidence.Hooks(t.Node.Config)
	return !t.Node.Config.Header && emit.Digest(t.wordsUnder(config), slices.Concat(pre, post)) == config.Proven
}

// covers reports whether a config watches all that the rules require for its key. It also returns what its
// use of recent rows assumes, and a note on each input that is frozen.
func (t *Table) covers(config *source.Slices, r *reading, c incremental.Config) (isCovered bool, premises []evidence.Premise, frozen []incremental.Hazard) {
	var key []*rel.Column
	for _, name := range config.Key {
		key = append(key, r.query.Column(name))
	}
	if slices.Contains(key, nil) {
		return false, nil, nil
	}
	wanted := emit.Slices(r.flat, slicing.Slice(r.query, key))
	if len(config.Inputs) < len(slices.DeleteFunc(slices.Clone(wanted.Scans), func(scan *rel.Scan) bool { return scan == nil })) {
		return false, nil, nil
	}
	isCovered = !slices.ContainsFunc(r.dates, func(date slicing.Date) bool { return !slices.Contains(config.Dates, date.SQL) })
	for i, scan := range wanted.Scans {
		if scan == nil {
			break
		}
		isCovered = isCovered && watchesAll(config.Inputs[i], wanted.Config.Inputs[i])
		if recent := config.Inputs[i].Recent; recent != nil {
			p := t.surroundings(c).proveRecent(wanted.Uses[i], recent.Column)
			isCovered = isCovered && p != nil && recent.Days >= min(p.config.Days, 1) && (recent.HasNulls || !p.config.HasNulls)
			premises = append(premises, cmp.Or(p, &recentProof{}).premises...)
		}
		if config.Inputs[i].Unwatched {
			frozen = append(frozen, t.frozenHazard(scan))
		}
	}
	return isCovered, premises, frozen
}

// watchesAll reports whether an input has the role that the rules want, with at least their columns, and is narrowed in no more places.
func watchesAll(input, wanted source.SliceInput) bool {
	hasRole := input.Name == wanted.Name && slices.Equal(input.Key, wanted.Key) && input.Match == wanted.Match && input.From == wanted.From && input.On == wanted.On
	isToldRightly := input.Told == nil || slices.Equal(redshiftquirks.QuoteNames(input.Told), input.Key)
	return hasRole && isToldRightly && (input.Unwatched || holdsAll(input.Columns, wanted.Columns)) && holdsAll(wanted.Narrow, input.Narrow)
}

// holdsAll takes a nil list for everything.
func holdsAll[T comparable](list, part []T) bool {
	return list == nil || part != nil && !slices.ContainsFunc(part, func(item T) bool { return !slices.Contains(list, item) })
}
