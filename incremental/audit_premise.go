package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/source"
)

// trial is the outcome of an audit's proof.
type trial struct {
	premises []proof.Premise
	notes    []proof.Failure
	accepted []Hazard
}

func (t *Table) claim(s Spec, c Config) proof.Claim {
	own := c.For(&t.Node)
	claim := proof.Claim{
		Model: t.Definition.model, Filter: s.Filter, Key: s.Key, LookbackDays: s.OverlapDays,
		UserFilter:  s.Filter != "" && strings.EqualFold(own.FilterColumn, s.Filter),
		UserKey:     sameColumns(own.Key, s.Key),
		KeyIsUnique: sameColumns(t.Key.Columns, s.Key), NotNull: t.notNull(),
		Evidence:       proof.Evidence{Names: c.names(), Days: t.CoveredDays, Upstream: t.UpstreamDML, KeyCounts: t.KeyCounts},
		LacksRowCounts: t.isRewrite,
	}
	if len(c.Declared) > 0 {
		claim.Declared = make(map[source.Relation]proof.Declaration, len(c.Declared))
		for name, declared := range c.Declared {
			claim.Declared[name] = proof.Declaration{AppendOnly: declared.AppendOnly, Cursor: declared.Cursor}
		}
	}
	for _, count := range t.Ties {
		claim.Ties = append(claim.Ties, proof.Tie(count))
	}
	for _, count := range t.Cursors {
		claim.Counts = append(claim.Counts, proof.Count{
			Relation: count.Relation, Column: count.Column, Rows: count.Rows, Nulls: count.Nulls, Future: count.Future, LateSeconds: count.LateSeconds,
		})
	}
	return claim
}

// notNull lists the columns in which a constraint, a test or a count shows no NULL.
func (t *Table) notNull() []string {
	names := slices.Clone(t.Key.Columns)
	for _, column := range t.Columns {
		if column.NotNull {
			names = append(names, column.Name)
		}
	}
	for _, count := range t.KeyCounts[t.Node.Relation] {
		if count.Rows > 0 && count.Nulls == 0 {
			names = append(names, count.Columns...)
		}
	}
	return names
}

func sameColumns(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool {
		return !slices.ContainsFunc(b, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// explain lists a trial's premises, and the hazards that stand against them.
func (t trial) explain() (premises []Premise, hazards []Hazard) {
	hazards = append(hazardsOf(t.notes), t.accepted...)
	for _, p := range t.premises {
		against := ranked(hazardsOf(p.Failures))
		premise := Premise{Statement: p.Statement, Evidence: &p.Evidence}
		if len(against) > 0 {
			premise = Premise{Statement: p.Statement, Missing: new(against[0].Message + " " + against[0].Remedy)}
		}
		premises = append(premises, premise)
		hazards = append(hazards, against...)
	}
	return premises, ranked(hazards)
}

// accept turns the failures that the user lives with into notes. A premise that has no other then rests on the user's word.
func (t *trial) accept(reasons map[source.Code]string, mayAccept func(proof.Failure) bool) {
	if len(reasons) == 0 {
		return
	}
	for i := range t.premises {
		premise := &t.premises[i]
		var left []proof.Failure
		for _, f := range premise.Failures {
			reason := reasons[f.Code]
			if reason == "" || !mayAccept(f) {
				left = append(left, f)
				continue
			}
			h := hazardsOf([]proof.Failure{f})[0]
			h.Severity, h.Accepted = Note, reason
			t.accepted = append(t.accepted, h)
			premise.Evidence = fmt.Sprintf("You accepted %s: %s", f.Code, reason)
		}
		premise.Failures = left
	}
}

// failures gathers those of one premise about a table.
type failures struct {
	node *source.Node
	list []proof.Failure
}

func (f *failures) addIf(holds bool, code source.Code) {
	if holds {
		f.list = append(f.list, proof.Failure{Code: code, Model: f.node})
	}
}

func (t *Table) writersPremise() proof.Premise {
	against := failures{node: &t.Node}
	against.addIf(t.ExternalDML.Total() > 0, "external_dml")
	against.addIf(!proof.HooksOnlyGrant(t.Node.Config), "hooks")
	return proof.Premise{
		Statement: "Only the model's SQL writes the table.",
		Evidence:  "The log shows no other write to it, and it has no hook or sql_header but for grants.",
		Failures:  against.list,
	}
}
