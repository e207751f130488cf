package incremental

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/incremental/internal/rewrite"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// trial is one config for a table, with the outcome of its proof.
type trial struct {
	spec        Spec
	computesAll bool
	questions   proof.Questions
	premises    []proof.Premise
	// notes are the hazards that stand against no premise.
	notes []proof.Failure
}

// doubts ranks a trial: proven, for review, or blocked.
func (t trial) doubts() int {
	gravest := Note.rank()
	for _, premise := range t.premises {
		for _, f := range premise.Failures {
			gravest = min(gravest, kinds[kindOf(f.Code)].Severity.rank())
		}
	}
	return Note.rank() - gravest
}

func (t trial) isProven() bool { return t.doubts() == 0 }

// Specs returns the configs that were tried for a table, best first: those that are proven, then those that
// filter its inputs, and then by what the stored column behind each filter says of its row.
func Specs(t Table, c Config) (specs []Spec) {
	t.define()
	for _, tried := range t.trials(measure(t, c), c) {
		specs = append(specs, t.withCode(tried.spec))
	}
	return specs
}

func (t *Table) trials(growth Candidate, c Config) []trial {
	trials, isHidden := t.inputTrials(growth, c)
	if !slices.ContainsFunc(trials, trial.isProven) && !t.Node.Inlined() {
		trials = append(trials, t.outputTrials(growth, c)...)
	}
	for i := range trials {
		if isHidden && trials[i].spec.Inputs == nil {
			trials[i].notes = append(trials[i].notes, proof.Failure{Code: "hidden_ref", Model: &t.Node})
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.doubts(), b.doubts()) })
	return trials
}

// inputTrials puts the filter on the inputs, and stops at the first config that is proven. isHidden says
// that the code names an input in a place where no filter can be added.
func (t *Table) inputTrials(growth Candidate, c Config) (trials []trial, isHidden bool) {
	prover := t.Definition.prover()
	try := func(key []string, sliced bool) (*proof.Plan, bool) {
		claim := t.claim(Spec{Key: key, Filter: c.For(&t.Node).FilterColumn, OverlapDays: c.OverlapDays}, c)
		if r := t.Rehearsal; r != nil && r.Verdict == Same && r.Spec != nil {
			claim.IsRehearsed = r.Spec.Sliced == sliced && sameColumns(r.Spec.Key, key)
		}
		plan, premises := prover.ProveInputs(claim, sliced)
		if plan == nil {
			return nil, false
		}
		s := t.specOf(plan, c)
		if _, err := s.rewritten(&t.Node); err != nil {
			isHidden = true
			return nil, false
		}
		if !sliced {
			premises = append(premises, t.keyPremise(s, proof.Filter{}, c))
		}
		trials = append(trials, t.conclude(trial{spec: s, questions: plan.Questions, premises: premises}, growth, c))
		return plan, trials[len(trials)-1].isProven()
	}
	byRow, isProven := try(t.Key.Columns, false)
	if isProven && !byRow.FoldsWhole {
		return trials, isHidden
	}
	for _, key := range prover.Slicings(t.claim(Spec{}, c)) {
		if plan, isProven := try(key, true); isProven {
			// Slices that narrow every input save more than rows that need a whole aggregate.
			if !plan.FoldsWhole {
				slices.Reverse(trials)
			}
			break
		}
	}
	return trials, isHidden
}

func (t *Table) specOf(plan *proof.Plan, c Config) Spec {
	s := Spec{
		Strategy: DeleteInsert, Key: plan.Key, OverlapDays: plan.LookbackDays, Bucket: plan.Bucket,
		Sliced: plan.Sliced, Why: rewrite.Why(plan),
	}
	if !plan.Sliced {
		s.Strategy, s.Bucket = strategy(*t, c, true), ""
	}
	s.Filter, s.FilterNotNull = plan.Newest, true
	for _, in := range plan.Inputs {
		s.FilterNotNull = s.FilterNotNull && (in.NotNull || in.Cursor == "")
	}
	s = withLayout(s, *t)
	s.Inputs = t.inputFilters(plan, s)
	return s
}

// maxFilters is how many of a table's times are tried as its filter column.
const maxFilters = 16

// outputTrials puts the filter on the model's result.
func (t *Table) outputTrials(growth Candidate, c Config) (trials []trial) {
	var specs []Spec
	roles := map[string]proof.Role{}
	for _, column := range filters(*t, c) {
		s := Spec{Strategy: strategy(*t, c, true), Key: t.Key.Columns, Filter: column.Name, OverlapDays: c.OverlapDays}
		filter := t.Definition.prover().Describe(t.claim(s, c))
		s.FilterNotNull, s.OverlapDays = filter.NotNull, filter.LookbackDays
		if s.Strategy == Append {
			s.OverlapDays = 0
		}
		roles[s.Filter] = filter.Role
		specs = append(specs, withLayout(s, *t))
	}
	slices.SortStableFunc(specs, func(a, b Spec) int { return cmp.Compare(roles[a.Filter], roles[b.Filter]) })
	for _, s := range specs[:min(len(specs), maxFilters)] {
		trials = append(trials, t.tryOnOutput(s, growth, c))
	}
	return trials
}

func (t *Table) tryOnOutput(s Spec, growth Candidate, c Config) trial {
	prover, claim := t.Definition.prover(), t.claim(s, c)
	filter := prover.Describe(claim)
	premises, ties := prover.Prove(claim)
	premises, filter.Ties = append(premises, t.keyPremise(s, filter, c)), ties
	return t.conclude(trial{spec: s, computesAll: filter.ComputesAll, questions: filter.Questions, premises: premises}, growth, c)
}

// conclude adds the premises that every config has.
func (t *Table) conclude(tried trial, growth Candidate, c Config) trial {
	if !t.Node.Inlined() { // a view has no builds to count
		tried.premises = append(tried.premises, t.growthPremise(growth))
	}
	tried.premises = slices.Concat(tried.premises, []proof.Premise{t.writersPremise()}, t.rehearsalPremises(tried.spec, c), t.packagePremises())
	tried.notes = t.notes(tried.spec)
	tried.spec.AuditColumns = t.Definition.prover().Audit(t.Definition.model)
	return tried
}

// bestTrial takes a filter on the result that a rehearsal matched, as the better ones then did not. That config needs its own proof.
func (t *Table) bestTrial(growth Candidate, c Config) trial {
	trials := t.trials(growth, c)
	if len(trials) == 0 {
		return t.tryOnOutput(Spec{Strategy: strategy(*t, c, false), Key: t.Key.Columns}, growth, c)
	}
	best, r := trials[0], t.Rehearsal
	matched := r != nil && r.Verdict == Same && r.Spec != nil && len(r.Spec.Inputs) == 0
	if matched && best.spec.Inputs == nil && best.doubts() < Note.rank()-Block.rank() {
		return t.tryOnOutput(*r.Spec, growth, c)
	}
	return best
}

func filters(t Table, c Config) []source.Column {
	columns := FilterColumns(t.Columns, c)
	if name := c.For(&t.Node).FilterColumn; name != "" {
		return slices.DeleteFunc(columns, func(col source.Column) bool { return !strings.EqualFold(col.Name, name) })
	}
	return columns
}

func withLayout(s Spec, t Table) Spec {
	own := t.Node.Config
	s.Sort, s.SortType, s.Dist = own.Sort, own.SortType, own.Dist
	if len(s.Sort) == 0 {
		s.Sort = quoteAll([]string{cmp.Or(t.Sort, s.Filter)})
	}
	if s.Dist == "" && t.Dist != "" {
		s.Dist = redshiftquirks.QuoteNameIfNeeded(t.Dist)
	}
	return s
}

func strategy(t Table, c Config, hasFilter bool) Strategy {
	rows := cmp.Or(t.Rows, measure(t, c).RowsAtEnd)
	large := rows != nil && *rows > c.LargeRows || t.Bytes != nil && redshiftquirks.GB(*t.Bytes) > c.LargeGB
	switch {
	case len(t.Key.Columns) == 0:
		return Append
	case hasFilter && (t.ExternalDML.Deletes > 0 || large):
		return DeleteInsert
	}
	return Merge
}
