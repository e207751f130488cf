package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Premise is something that advice assumes. Advice is ready only when each of its premises has evidence.
type Premise struct {
	Statement string `json:"statement"`
	// Exactly one of these is set. Missing says why there is no evidence, and what would supply it.
	Evidence *string `json:"evidence"`
	Missing  *string `json:"missing"`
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
			claim.Declared[name] = proof.Declaration(declared)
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

func (t *Table) hasColumn(names []string, test func(source.Column) bool) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		column, ok := source.FindColumn(t.Columns, name)
		return ok && test(column)
	})
}

func (t *Table) keyPremise(s Spec, filter proof.Filter, c Config) proof.Premise {
	against := failures{node: &t.Node}
	appends := s.Strategy == Append
	isDeclared := sameColumns(c.For(&t.Node).Key, s.Key) || sameColumns(Grain(*t), s.Key) ||
		slices.ContainsFunc(t.Node.Keys, func(k source.DeclaredKey) bool { return sameColumns(k.Columns, s.Key) && !k.Refuted })
	mayBeChance := t.hasColumn(s.Key, func(column source.Column) bool { return c.isOddInKey(column, len(s.Key)) })
	filtersOnDate := t.hasColumn([]string{s.Filter}, func(column source.Column) bool { return column.Class() == source.Date })

	against.addIf(s.Filter == "", "no_filter_column")
	against.addIf(appends, "no_key")
	against.addIf(appends && filter.Role == proof.UpdateTime, "append_on_updates")
	against.addIf(appends && (filtersOnDate || filter.Bucket != ""), "append_on_bucket")
	against.addIf(appends && t.hasNullFilter(), "null_filter")
	against.addIf(mayBeChance && !isDeclared, "accidental_key")
	evidence := "The caller gave it as proven."
	if t.Key.Evidence != "" {
		evidence = t.Key.Evidence + "."
	}
	return proof.Premise{Statement: "The table has a time to filter on, and a key that is unique and never NULL.", Evidence: evidence, Failures: against.list}
}

func (t *Table) hasNullFilter() bool {
	return t.Rehearsal != nil && t.Rehearsal.NullFilterRows != nil && *t.Rehearsal.NullFilterRows > 0
}

// growthPremise rests on the builds' row counts, which show rows leaving whoever removed them.
func (t *Table) growthPremise(growth Candidate) proof.Premise {
	premise := proof.Premise{Statement: "The table's row count never falls."}
	against := failures{node: &t.Node}
	builds, fell := t.countedBuilds()
	switch {
	case fell:
		against.addIf(true, "shrinking_or_unknown_growth")
	case growth.GrowthReliable:
		premise.Evidence = fmt.Sprintf("It did not in %s over %s.", plural.Count(builds, "build"), plural.Count(growth.QualifiedDays, "day"))
	case t.Rehearsal != nil && t.Rehearsal.Verdict == Same && builds > 0:
		premise.Evidence = fmt.Sprintf("It did not in %s, and a rehearsal found that no row had left since the last. That is little evidence.",
			plural.Count(builds, "build"))
	default:
		against.addIf(true, "shrinking_or_unknown_growth")
	}
	premise.Failures = against.list
	return premise
}

// countedBuilds says how many builds have a known row count, and whether one wrote fewer rows than the one before.
func (t *Table) countedBuilds() (count int, fell bool) {
	var last int64
	for _, b := range t.Builds {
		if b.Rows == nil || b.Batch {
			continue
		}
		count++
		fell = fell || *b.Rows < last
		last = *b.Rows
	}
	return count, fell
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

// rehearsalPremises lets a rehearsal speak against a config. One interval that matched lifts nothing else.
func (t *Table) rehearsalPremises(s Spec, c Config) []proof.Premise {
	r := t.Rehearsal
	if r == nil || r.Verdict == Inconclusive {
		return nil
	}
	against := failures{node: &t.Node}
	against.addIf(r.Verdict == Differs, "rehearsal_differs")
	against.addIf(s.OverlapDays > c.OverlapDays && !t.hasMeasuredLateness(), "late_rows")
	return []proof.Premise{{Statement: "A run on today's data leaves the same rows as a rebuild.", Evidence: "A rehearsal found that " + r.Reason, Failures: against.list}}
}

func (t *Table) hasMeasuredLateness() bool {
	return slices.ContainsFunc(t.Cursors, func(count CursorCount) bool { return count.LateSeconds != nil })
}

func (t *Table) packagePremises() []proof.Premise {
	if !t.Installed {
		return nil
	}
	return []proof.Premise{{Statement: "The model's file is yours to edit.", Failures: []proof.Failure{{Code: "package_model", Model: &t.Node}}}}
}

// notes lists what is worth knowing, and stands against no premise.
func (t *Table) notes(s Spec) []proof.Failure {
	notes := failures{node: &t.Node}
	isText := func(column source.Column) bool { return column.Class() == source.Text }
	notes.addIf(s.Filter != "" && s.Strategy == Append && !s.FilterNotNull, "filter_may_be_null")
	notes.addIf(t.hasColumn(append([]string{s.Dist}, s.Sort...), isText), "text_layout_key")
	notes.addIf(t.Node.Config.NoFullRefresh, "no_full_refresh")
	return notes.list
}
