package prover

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// form is one way to make a table incremental, with what its proof assumes. Its spec is nil where there is no such way.
type form struct {
	spec     *incremental.Spec
	premises []evidence.Premise
	// hazards holds those that come from the SQL, and the notes.
	hazards []incremental.Hazard
	// cursors holds the stored columns that a probe could tell more of.
	cursors []incremental.Cursor
	guards  []incremental.Guard
	// uses holds one for each input of a sliced form that its result depends on.
	uses []*slicing.Use
}

// reading is a model's SQL with its ephemerals, as operators.
type reading struct {
	flat  *sqlbind.Model
	query *rel.Query
	code  evidence.Code
	// audit names the columns that record the run, and byJinja those among them that Jinja fills.
	audit, byJinja []string
	dates          []slicing.Date
	obstacles      []slicing.Obstacle
}

// read returns the hazard that keeps the SQL from being read, if there is one.
func (t *Table) read() (*reading, *incremental.Hazard) {
	d := t.Definition
	if !d.model.HasSQL() {
		return nil, new(newHazard(codes.UncheckedSQL, &t.Node, 0, ""))
	}
	r := &reading{flat: d.model.Flat(), code: d.code()}
	rows, err := r.flat.Rows()
	if err != nil {
		return nil, new(d.hazardAt(codes.UnreadableSQL, err.Pos, "The parser says: "+err.Problem+"."))
	}
	query, unsupported := rel.Lower(rows)
	if unsupported != nil {
		return nil, new(d.hazardOf(slicing.Obstacle{Cause: slicing.NoRule, Pos: unsupported.Pos, Name: string(unsupported.Construct)}))
	}
	r.query = query
	r.audit, r.byJinja = d.auditColumns(query, r.code)
	r.dates, r.obstacles = slicing.Outside(query, r.audit)
	return r, nil
}

// forms returns the form to advise, and another that is worth showing, which may be nil.
func (t *Table) forms(c incremental.Config) (best form, other *form) {
	defer onFault(&t.Node, func(h incremental.Hazard) { best, other = form{hazards: []incremental.Hazard{h}}, nil })
	r, unread := t.read()
	if unread != nil {
		return form{hazards: []incremental.Hazard{*unread}}, nil
	}
	sliced := t.slicedForm(r, c)
	if sliced.spec == nil {
		return sliced, nil
	}
	cursor := t.cursorForm(r, c)
	sliced.cursors = cursor.cursors
	switch readiness := t.readinessOf(cursor, c); {
	case c.BuiltInOnly:
		return cursor, nil
	case t.wasSliced: // its team has chosen that
		return sliced, nil
	case readiness == incremental.Ready:
		return cursor, &sliced
	case readiness == incremental.Review && cursor.spec != nil:
		return sliced, &cursor
	}
	return sliced, nil
}

// onFault, when deferred, turns a panic into a hazard, so that a fault of ours in one model does not end the analysis.
func onFault(n *source.Node, use func(incremental.Hazard)) {
	if fault := recover(); fault != nil {
		use(newHazard(codes.NoRule, n, 0, fmt.Sprintf("Our analysis of it failed, which is a fault of ours: %v.", fault)))
	}
}

// judge words a form's premises and lists its hazards, the gravest first. One that the user has accepted is only a note.
func (t *Table) judge(f form, c incremental.Config) (premises []incremental.Premise, hazards []incremental.Hazard) {
	accepted := c.For(&t.Node).Accept
	premises, hazards = []incremental.Premise{}, slices.Clone(f.hazards)
	for i := range hazards {
		accept(&hazards[i], accepted)
	}
	for _, p := range f.premises {
		premise := premiseOf(p)
		if !p.Holds() {
			h := t.Definition.hazardAgainst(p)
			accept(&h, accepted)
			premise, hazards = withHazard(premise, h), append(hazards, h)
			if h.Accepted == "" {
				premise.Remedies = t.remedies(p, []incremental.Hazard{h})
			}
		}
		if open := ranked(slices.Clone(hazards)); p.Claim == evidence.Provable && len(open) > 0 && open[0].Severity != incremental.Note {
			premise = withHazard(premise, open[0])
			premise.Remedies = t.remedies(p, open)
		}
		premises = append(premises, premise)
	}
	return premises, ranked(hazards)
}

func (t *Table) readinessOf(f form, c incremental.Config) incremental.Readiness {
	_, hazards := t.judge(f, c)
	isFrozen := func(h incremental.Hazard) bool { return h.Code == codes.FrozenInput }
	switch severity := worst(hazards); {
	case severity == incremental.Block:
		return incremental.Blocked
	case severity == incremental.NeedsReview:
		return incremental.Review
	case slices.ContainsFunc(hazards, isFrozen):
		return incremental.Accepted
	}
	return incremental.Ready
}

// sharedPremises are those of every form.
func (t *Table) sharedPremises(method incremental.Method) []evidence.Premise {
	premises := []evidence.Premise{
		{Claim: evidence.Provable, Relation: t.Node.Relation, Ground: evidence.Parsed},
		evidence.SoleWriter(&t.Node, t.ExternalDML.Total()).By(t.otherWriters()),
	}
	r := t.Rehearsal
	if r == nil || r.Verdict == incremental.Inconclusive || rehearsedMethod(r) != method {
		return premises
	}
	rehearsed := evidence.Premise{Claim: evidence.Rehearsed, Relation: t.Node.Relation, Ground: evidence.Matched, Name: r.Reason}
	if r.Verdict == incremental.Differs {
		rehearsed.Ground = evidence.Differed
	}
	return append(premises, rehearsed)
}

// Specs returns the config that would be advised for a table, if there is one, and then its alternative.
func Specs(t Table, c incremental.Config) (specs []incremental.Spec) {
	t.define()
	best, other := t.forms(c)
	for _, f := range []*form{&best, other} {
		if f != nil && f.spec != nil {
			specs = append(specs, *f.spec)
		}
	}
	return specs
}

func (t *Table) hasColumn(names []string, test func(source.Column) bool) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		column, ok := source.FindColumn(t.Columns, name)
		return ok && test(column)
	})
}

func (t *Table) otherWriters() []string {
	return t.Definition.usage.Relation(t.Node.Relation).ExternalWriters
}
