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
	spec Spec
	// plan is nil when the filter is on the result. The spec gets its Inputs once it has been placed.
	plan        *proof.Plan
	computesAll bool
	questions   proof.Questions
	premises    []proof.Premise
	// notes are the hazards that stand against no premise.
	notes    []proof.Failure
	accepted []Hazard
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
		if t.place(&tried) {
			specs = append(specs, tried.spec)
		}
	}
	return specs
}

// curable lists the failures that another key, or a probe, may do away with.
var curable = []source.Code{
	"changing_key", "null_key", "window_ties", "future_watermark", "late_rows", "event_time_filter", "hidden_null", "shrinking_or_unknown_growth",
}

// isHopeless reports whether a trial by slices failed for a reason that holds for every other config too.
func (t trial) isHopeless() bool {
	return t.spec.Sliced && slices.ContainsFunc(t.premises, func(p proof.Premise) bool {
		return slices.ContainsFunc(p.Failures, func(f proof.Failure) bool { return !slices.Contains(curable, f.Code) })
	})
}

// endsSearch reports whether nothing is to be gained by trying more configs.
func (t trial) endsSearch() bool { return t.isProven() || t.isHopeless() }

func (t *Table) trials(growth Candidate, c Config) []trial {
	trials := t.inputTrials(growth, c)
	slices.SortStableFunc(trials, compareTrials)
	// If the code hides an input from one of them, it does from the others.
	isHidden := len(trials) > 0 && !t.place(&trials[0])
	if isHidden {
		trials = nil
	}
	if t.Node.Inlined() || slices.ContainsFunc(trials, trial.endsSearch) {
		return trials
	}
	for _, tried := range t.outputTrials(growth, c) {
		if isHidden {
			tried.notes = append(tried.notes, proof.Failure{Code: "hidden_ref", Model: &t.Node})
		}
		trials = append(trials, tried)
	}
	slices.SortStableFunc(trials, compareTrials)
	return trials
}

func compareTrials(a, b trial) int { return cmp.Compare(a.doubts(), b.doubts()) }

// place writes a trial's filters into the model's code, and reports whether each input could be found there.
func (t *Table) place(tried *trial) bool {
	if tried.plan == nil || tried.spec.Code != "" {
		return true
	}
	tried.spec.Inputs = t.inputFilters(tried.plan, tried.spec)
	code, err := tried.spec.rewritten(&t.Node)
	tried.spec.Code = code
	return err == nil
}

// inputTrials puts the filter on the inputs: row by row if there is a key, and else by slices.
func (t *Table) inputTrials(growth Candidate, c Config) (trials []trial) {
	byRow, ok := t.tryOnInputs(t.Key.Columns, false, growth, c)
	if ok && byRow.isProven() && !byRow.plan.FoldsWhole {
		return []trial{byRow}
	}
	if ok {
		trials = append(trials, byRow)
	}
	for _, key := range t.Definition.prover().Slicings(t.claim(Spec{}, c)) {
		bySlices, ok := t.tryOnInputs(key, true, growth, c)
		if !ok {
			continue
		}
		// Slices that narrow every input save more than rows that need a whole aggregate.
		if bySlices.isProven() && !bySlices.plan.FoldsWhole {
			return append([]trial{bySlices}, trials...)
		}
		trials = append(trials, bySlices)
		if bySlices.endsSearch() {
			break
		}
	}
	return trials
}

func (t *Table) tryOnInputs(key []string, sliced bool, growth Candidate, c Config) (tried trial, ok bool) {
	claim := t.claim(Spec{Key: key, Filter: c.For(&t.Node).FilterColumn, OverlapDays: c.OverlapDays}, c)
	if r := t.Rehearsal; r != nil && r.Verdict == Same && r.Spec != nil {
		claim.IsRehearsed = r.Spec.Sliced == sliced && sameColumns(r.Spec.Key, key)
	}
	plan, premises := t.Definition.prover().ProveInputs(claim, sliced)
	if plan == nil {
		return trial{}, false
	}
	s := t.specOf(plan, c)
	if !sliced {
		premises = append(premises, t.keyPremise(s, proof.Filter{}, c))
	}
	return t.conclude(trial{spec: s, plan: plan, questions: plan.Questions, premises: premises}, growth, c), true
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
	return withLayout(s, *t)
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
	if !t.Node.Inlined() && !t.isRewrite { // only a table has whole builds to count
		tried.premises = append(tried.premises, t.growthPremise(growth))
	}
	tried.premises = slices.Concat(tried.premises, []proof.Premise{t.writersPremise()}, t.rehearsalPremises(tried.spec, c), t.packagePremises())
	tried.notes = t.notes(tried.spec)
	tried.accept(c.For(&t.Node).Accept, func(f proof.Failure) bool { return kinds[kindOf(f.Code)].Severity != Block })
	tried.spec.AuditColumns = t.Definition.prover().AuditColumns(t.Definition.model)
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
	if matched && best.plan == nil && best.doubts() < Note.rank()-Block.rank() {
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
	rows := t.Rows
	if rows == nil {
		rows = measure(t, c).RowsAtEnd
	}
	large := rows != nil && *rows > c.LargeRows || t.Bytes != nil && redshiftquirks.GB(*t.Bytes) > c.LargeGB
	switch {
	case len(t.Key.Columns) == 0:
		return Append
	case hasFilter && (t.ExternalDML.Deletes > 0 || large):
		return DeleteInsert
	}
	return Merge
}
