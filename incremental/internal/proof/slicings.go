package proof

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// maxSlicings is how many keys are offered for one model.
const maxSlicings = 4

// slicer is a column that slices a model by itself.
type slicer struct {
	output
	*tracer
}

// Slicings returns the keys by which a model could be recomputed in slices, best first. Where rows are
// folded or joined these are a time, the columns that they are folded by, and each identifier. Rows that stand
// alone are sliced by their cursor, and so need no key of their own. A column of whichever row a ranking keeps comes last.
func (p *Prover) Slicings(c Claim) (keys [][]string) {
	a := p.argue(c)
	slicers := a.slicers()
	slices.SortStableFunc(slicers, func(x, y slicer) int { return cmp.Compare(a.bestRole(x.stamps), a.bestRole(y.stamps)) })
	var times, identifiers, ofVersions [][]string
	var grain []string
	for _, s := range slicers {
		name := s.column.Name
		isCombined := s.folds || len(s.leaves) > 1
		switch {
		case s.versions != nil && (s.isTime() || identifierName.MatchString(name)):
			ofVersions = append(ofVersions, []string{name})
		case s.isTime():
			times = append(times, []string{name})
		case isCombined && identifierName.MatchString(name):
			identifiers = append(identifiers, []string{name})
		}
		if s.folds && !a.changes(s.valueFacts) {
			grain = append(grain, name)
		}
	}
	if len(grain) > 0 && !slices.ContainsFunc(slices.Concat(times, identifiers), func(key []string) bool { return slices.Equal(key, grain) }) {
		times = append(times, grain)
	}
	keys = slices.Concat(times, identifiers)
	if len(slicers) > 0 && !slicers[0].folds {
		keys = slices.Concat(identifiers, times)
	}
	keys = append(keys, ofVersions...)
	return keys[:min(len(keys), maxSlicings)]
}

// slicers passes over a column that is constant, or that depends on other rows.
func (a *argument) slicers() (found []slicer) {
	a.prover.mu.Lock()
	defer a.prover.mu.Unlock()
	for _, o := range a.outputs {
		if o.shifts || o.constant {
			continue
		}
		if t := a.prover.trace(a.result, []*sqlbind.Column{o.column}); t != nil {
			found = append(found, slicer{o, t})
		}
	}
	return found
}

// Microbatch returns a time by which dbt's microbatch would slice the model, with the unit that it is cut
// to, if any. That needs each changing input to declare the time's origin as its event_time.
func (p *Prover) Microbatch(c Claim) (column, bucket string) {
	if !slices.ContainsFunc(c.Model.Parents, func(parent *sqlbind.Model) bool { return parent.Node.Config.EventTime != "" }) {
		return "", ""
	}
	for _, s := range p.argue(c).slicers() {
		if s.isTime() && !slices.ContainsFunc(s.leaves, lacksEventTime) {
			return s.column.Name, s.bucket
		}
	}
	return "", ""
}

func lacksEventTime(l *leaf) bool {
	key := cmp.Or(l.keys[0].truncated(), l.keys[0])
	return l.rows.Parent == nil || l.sides != nil || key.column == nil || key.column.Name != declaredColumn(l.rows.Parent.Node.Config.EventTime)
}
