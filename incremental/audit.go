package incremental

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Soundness says whether an incremental model holds what a full refresh would.
type Soundness string

// A model is Sound when that is proven, and Drifts when its SQL, the log or a rehearsal shows the opposite.
// It MayDrift when evidence for a premise is missing, and is Unknown when what a run sends could not be read.
const (
	Sound    Soundness = "sound"
	MayDrift Soundness = "may_drift"
	Drifts   Soundness = "drifts"
	Unknown  Soundness = "unknown"
)

// Audit is a row of incremental_audit: the verdict on a model that is incremental already.
type Audit struct {
	lineage.Model
	Strategy Strategy  `json:"incremental_strategy"`
	Verdict  Soundness `json:"verdict"`
	// Hazards has the cause of the verdict first.
	Hazards  []Hazard  `json:"hazards"`
	Premises []Premise `json:"premises"`
	Runs
	// Spec describes the filters that the model has, for pricing and for a rehearsal.
	Spec *Spec `json:"-"`
	// ComputesAll says that a run computes every row, as it has no filter or folds its rows first.
	ComputesAll bool `json:"computes_all_rows"`
	// Rehearsal counts the rows that are wrong and that the next run would not mend.
	Rehearsal *Rehearsal `json:"rehearsal"`
}

// wrongBySQL lists the hazards that make a model drift whenever its inputs change.
var wrongBySQL = []source.Code{"window", "aggregate", "rolling_window", "clock", "random", "limit", "rehearsal_differs"}

var unreadable = []source.Code{"unread_filter", "unchecked_sql", "unreadable_sql"}

// AuditOf runs the proof on a model that is incremental already, with the filters and the key that it has.
func AuditOf(t Table, c Config) Audit {
	t.Node.Materialized = source.AsIncremental
	t.define()
	found := t.audit(c)
	tried := trial{premises: slices.Concat(found.Premises, []proof.Premise{t.writersPremise()}, t.comparisonPremises())}
	tried.accept(c.For(&t.Node).Accept, func(f proof.Failure) bool { return f.Code != "rehearsal_differs" })
	a := Audit{Model: lineage.ModelOf(&t.Node), Strategy: strategyInUse(t.Node.Config), Verdict: Sound, Rehearsal: t.Rehearsal}
	a.Premises, a.Hazards = tried.explain()
	if cause := t.causeIn(tried.premises); cause != nil {
		a.Verdict = t.soundnessOf(*cause)
		first := hazardsOf([]proof.Failure{*cause})[0]
		a.Hazards = slices.Insert(slices.DeleteFunc(a.Hazards, func(h Hazard) bool { return h.Message == first.Message }), 0, first)
	}
	a.Spec, a.ComputesAll = t.specInUse(found), found.ComputesAll
	a.Runs = t.measureRuns(a)
	return a
}

func (t *Table) audit(c Config) proof.Findings {
	claim := t.claim(Spec{Key: t.Node.Config.UniqueKey, Filter: c.For(&t.Node).FilterColumn}, c)
	return t.Definition.prover().Audit(claim)
}

func strategyInUse(c source.ModelConfig) Strategy {
	switch {
	case c.Strategy != "" && c.Strategy != "default":
		return Strategy(c.Strategy)
	case len(c.UniqueKey) > 0:
		return DeleteInsert
	}
	return Append
}

// causeIn returns the failure that decides the verdict, or nil.
func (t *Table) causeIn(premises []proof.Premise) *proof.Failure {
	var all []proof.Failure
	for _, premise := range premises {
		all = append(all, premise.Failures...)
	}
	if all == nil {
		return nil
	}
	order := []Soundness{Drifts, Unknown, MayDrift}
	// A rehearsal shows that rows are wrong, and another hazard why.
	rank := func(f proof.Failure) int {
		if f.Code == "rehearsal_differs" {
			return 1
		}
		return 2 * slices.Index(order, t.soundnessOf(f))
	}
	return new(slices.MinFunc(all, func(a, b proof.Failure) int { return cmp.Compare(rank(a), rank(b)) }))
}

func (t *Table) soundnessOf(f proof.Failure) Soundness {
	switch {
	case f.IsShown || slices.Contains(wrongBySQL, f.Code):
		return Drifts
	case slices.Contains(unreadable, f.Code) && f.Model.ID == t.Node.ID:
		return Unknown
	}
	return MayDrift
}

// comparisonPremises lets a comparison with a rebuild speak against the model.
func (t *Table) comparisonPremises() []proof.Premise {
	r := t.Rehearsal
	if r == nil || r.Verdict == Inconclusive {
		return nil
	}
	premise := proof.Premise{Statement: "The table holds what a rebuild would, but for the rows of its next run.", Evidence: "A rehearsal found that " + r.Reason}
	if r.Verdict == Differs {
		premise.Failures = []proof.Failure{{Code: "rehearsal_differs", Model: &t.Node, Detail: "It found that " + r.Reason}}
	}
	return []proof.Premise{premise}
}

func (t *Table) specInUse(found proof.Findings) *Spec {
	own := t.Node.Config
	s := &Spec{
		Strategy: strategyInUse(own), OverlapDays: int(math.Ceil(found.LookbackDays)), Bucket: strings.ToLower(own.BatchSize),
		Sort: own.Sort, SortType: own.SortType, Dist: own.Dist, AuditColumns: found.AuditColumns,
	}
	switch s.Strategy {
	case Append:
	case Microbatch:
		s.Filter = own.EventTime
	default:
		s.Key = proof.KeyOf(own)
	}
	for _, in := range found.Inputs {
		filter := InputFilter{Input: in.Node, Condition: "as the model has it", ByKey: in.ByKey}
		for _, step := range in.Path {
			filter.Cursor = append(filter.Cursor, NodeColumn(step))
		}
		s.Inputs = append(s.Inputs, filter)
	}
	return s
}

// RunAndFullSQL returns the queries that an incremental model sends for a run and for a full refresh. dbt compiles
// only one of them. Both are empty when the model's code does not show the other.
func (d *Definition) RunAndFullSQL() (run, full string) { return d.prover().Forms(d.model) }

// questionsOfAudit asks about the model as it is and, unless that is sound, about the config that would repair it.
func questionsOfAudit(t Table, c Config) []proof.Questions {
	questions := []proof.Questions{t.audit(c).Questions}
	if plain, ok := t.Unfiltered(); ok && AuditOf(t, c).NeedsRepair() {
		questions = append(questions, questionsOf(plain, c)...)
	}
	return questions
}
