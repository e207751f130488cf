package prover

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// slicedForm finds changes by fingerprint. Where there is no exact form at all, it has the one hazard that says why.
func (t *Table) slicedForm(r *reading, c incremental.Config) form {
	if cause := t.rootCause(r); cause != nil {
		return form{hazards: []incremental.Hazard{*cause}}
	}
	return t.slicedFormBy(r, slicing.Choose(r.query, t.hints(r)), c)
}

func (t *Table) slicedFormBy(r *reading, plan slicing.Plan, c incremental.Config) form {
	d := t.Definition
	written := emit.Slices(r.flat, plan)
	config := &written.Config
	config.Audit, config.HooksOnce = r.byJinja, evidence.DefinesTable(&t.Node)
	words := emit.Words(t.Node.SQL, config, written.Relations)
	period, isSteady := t.periodOf(r, words)
	if !isSteady {
		return form{hazards: []incremental.Hazard{t.jinjaClockHazard(r)}}
	}
	for _, date := range r.dates {
		config.Dates = append(config.Dates, date.SQL)
	}
	pre, post := evidence.Hooks(t.Node.Config)
	config.Proven = emit.Digest(words, slices.Concat(pre, post))

	own := t.Node.Config
	f := form{uses: written.Uses, premises: t.sharedPremises(incremental.ByFingerprint), spec: &incremental.Spec{
		Method: incremental.ByFingerprint, Strategy: incremental.DeleteInsert, Key: config.Key, Sliced: true, Slices: config, Why: whySliced(config),
		WholeEach: period, SQLVaries: r.code.Query != "" || r.code.Variable != "",
		Sort: own.Sort, SortType: own.SortType, Dist: own.Dist, AuditColumns: r.audit, HasFewSlices: t.hints(r).IsCoarse(plan),
	}}
	if at := slices.IndexFunc(plan.Uses, func(use *slicing.Use) bool { return len(use.Key) == 1 }); at >= 0 {
		f.spec.Bucket = slicing.BucketOf(plan.Uses[at].Key[0])
	}
	t.freeze(&f, written, c)
	f.premises = append(f.premises, evidence.Premise{Claim: evidence.Watched, Relation: t.Node.Relation, Ground: evidence.Fingerprinted})
	for _, obstacle := range r.obstacles {
		f.hazards = append(f.hazards, d.hazardOf(obstacle))
	}
	f.hazards = append(f.hazards, t.slicedNotes(r, plan, f.spec)...)
	return f
}

// maxStateName is the longest name that leaves room for the __slices of the state's table.
const maxStateName = 127 - len(redshiftquirks.StateSuffix)

var systemRelation = regexp.MustCompile(`^(pg_catalog|information_schema)\.|^\.(pg|stl|stv|svl|svv|svcs|sys)_`)

// rootCause returns the first thing that leaves the model with no exact form, or nil.
func (t *Table) rootCause(r *reading) *incremental.Hazard {
	d := t.Definition
	noRule := func(pos int32, what string) *incremental.Hazard {
		return new(d.hazardOf(slicing.Obstacle{Cause: slicing.NoRule, Pos: pos, Name: what}))
	}
	if t.Node.Config.AlwaysFullRefresh {
		return new(newHazard(codes.AlwaysRefreshed, &t.Node, 0, ""))
	}
	for _, obstacle := range r.obstacles {
		if obstacle.Cause == slicing.Clock || obstacle.Cause == slicing.Random {
			return new(d.hazardOf(obstacle))
		}
	}
	for _, scan := range r.query.Scans {
		switch name := scan.Table.Relation; {
		case name.Name == t.Node.Relation.Name && name.Schema == t.Node.Relation.Schema && scan.Node == nil && name.Name != "":
			return new(d.hazardAt(codes.ReadsItself, scan.Pos, ""))
		case systemRelation.MatchString(name.Schema + "." + name.Name):
			return noRule(scan.Pos, "the system table "+name.Name)
		}
	}
	if pos := emit.Misread(t.Node.SQL); pos >= 0 {
		return noRule(pos, "quotes inside nested comments or dollar signs")
	}
	if len(t.Node.Relation.Name) > maxStateName {
		return noRule(-1, fmt.Sprintf("a name of over %d bytes", maxStateName))
	}
	return nil
}

func (t *Table) hints(r *reading) slicing.Hints {
	query, _ := r.flat.Syntax()
	// Redshift takes WITH RECURSIVE only at the top of a statement, and a run of slices puts the model in a subquery.
	isRecursive := false
	sqlast.Inspect(query, func(n sqlast.Node) bool {
		inner, isQuery := n.(*sqlast.Query)
		isRecursive = isRecursive || isQuery && inner.Recursive
		return !isRecursive
	})
	allows := func(column *rel.Column) bool {
		declared, _ := source.FindColumn(t.Node.Columns, column.Name)
		class := declared.Class()
		// A contract may round a value as it is stored, which would put it in another slice.
		mayBeRounded := t.Node.Config.Contract && class != source.Integer && class != source.Text && !class.IsTime()
		return !isRecursive && !mayBeRounded && !slices.Contains(r.audit, column.Name)
	}
	return slicing.Hints{Rows: t.Definition.rowsOf, Unique: t.Key.Columns, Allows: allows}
}

var midnight = regexp.MustCompile(`^'\d{4}-\d\d-\d\d([ T]00:00(:00(\.0+)?)?(\+00:00|Z)?)?'$`)

// periodOf says how often the clock makes a run build the model whole. It reports false if Jinja writes more of the clock than a date.
func (t *Table) periodOf(r *reading, words string) (period incremental.Period, isSteady bool) {
	isOutsideAudit := func(column string) bool { return r.query.Column(column) != nil && !slices.Contains(r.byJinja, column) }
	if r.code.Clock != "" || slices.ContainsFunc(r.code.RunColumns, isOutsideAudit) {
		isWritten := func(literal string) bool { return strings.Contains(t.Node.Template, literal) }
		moving := slices.DeleteFunc(emit.DateLiteral.FindAllString(words, -1), isWritten)
		return incremental.Daily, len(moving) > 0 && !slices.ContainsFunc(moving, func(literal string) bool { return !midnight.MatchString(literal) })
	}
	switch {
	case slices.ContainsFunc(r.dates, func(date slicing.Date) bool { return !date.IsMonthly }):
		return incremental.Daily, true
	case len(r.dates) > 0:
		return incremental.Monthly, true
	}
	return "", true
}

func (t *Table) jinjaClockHazard(r *reading) incremental.Hazard {
	name := cmp.Or(r.code.Clock, "run_started_at")
	line := 0
	if before, _, found := strings.Cut(t.Node.Template, name); found {
		line = 1 + strings.Count(before, "\n")
	}
	return newHazard(codes.JinjaClock, &t.Node, line, "It uses "+name+".")
}

// freeze leaves out of the fingerprint each input that the user has declared frozen. A view is frozen if all of its tables are.
func (t *Table) freeze(f *form, written *emit.Sliced, c incremental.Config) {
	isLive := func(name source.Relation) bool { return !c.Declared[name].Frozen }
	for i, scan := range written.Scans {
		if scan == nil {
			continue
		}
		var tables []source.Relation
		if scan.Node != nil && scan.Node.Inlined() && t.Definition.graph.Volatile(scan.Node.ID) == "" {
			tables = t.Definition.graph.Terminals(scan.Node.ID)
		}
		if isLive(scan.Table.Relation) && (tables == nil || slices.ContainsFunc(tables, isLive)) {
			continue
		}
		f.spec.Slices.Inputs[i].Unwatched, f.spec.Why = true, ""
		f.hazards = append(f.hazards, t.frozenHazard(scan))
	}
}

func (t *Table) frozenHazard(scan *rel.Scan) incremental.Hazard {
	lag := fmt.Sprintf("What comes from %s can lag until the next full refresh of %s.", shortName(scan.Table.Relation), t.Node.Name)
	h := t.Definition.hazardAt(codes.FrozenInput, scan.Pos, lag)
	h.Accepted = "It is declared frozen."
	return h
}

func (t *Table) slicedNotes(r *reading, plan slicing.Plan, s *incremental.Spec) (notes []incremental.Hazard) {
	if len(s.Key) == 0 {
		note := newHazard(codes.NoSliceKey, &t.Node, 0, "")
		if plan.Stop != nil {
			note = t.Definition.hazardAt(codes.NoSliceKey, plan.Stop.Pos, whyStopped(*plan.Stop))
		}
		notes = append(notes, note)
	}
	if t.Node.Config.Constraints {
		note := newHazard(codes.ContractConstraints, &t.Node, 0, "")
		if t.Node.Version != "" { // for a versioned model that is an error
			note.Severity = incremental.NeedsReview
		}
		notes = append(notes, note)
	}
	if s.WholeEach != "" {
		notes = append(notes, newHazard(codes.UsesDate, &t.Node, 0, fmt.Sprintf("That is once a %s.", s.WholeEach)))
	}
	if s.SQLVaries {
		notes = append(notes, newHazard(codes.SQLMayVary, &t.Node, 0, "It uses "+cmp.Or(r.code.Query, r.code.Variable)+"."))
	}
	return notes
}

func whySliced(config *source.Slices) string {
	if len(config.Key) == 0 {
		return "the model is built whole whenever a fingerprint of its inputs has changed."
	}
	return fmt.Sprintf("each %s whose input rows have another fingerprint is computed again.", strings.Join(config.Key, " and "))
}
