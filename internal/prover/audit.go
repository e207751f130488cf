package prover

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/audit"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// AuditOf judges a model that is incremental or sliced already, with the filters and the key that it has.
func AuditOf(t Table, c incremental.Config) (a incremental.Audit) {
	defer onFault(&t.Node, func(h incremental.Hazard) {
		a = incremental.Audit{Model: lineage.ModelOf(&t.Node), Strategy: strategyInUse(t.Node.Config), Verdict: incremental.Unknown, Hazards: []incremental.Hazard{h}, Premises: []incremental.Premise{}, Spec: &incremental.Spec{}}
	})
	if !t.Node.Is(source.AsSliced) {
		t.Node.Materialized = source.AsIncremental
	}
	t.define()
	t.forgetOtherRuns()
	a = incremental.Audit{Model: lineage.ModelOf(&t.Node), Strategy: strategyInUse(t.Node.Config), Rehearsal: t.Rehearsal}
	if declared := c.For(&t.Node).KeepsHistory; declared != nil {
		a.KeepsHistory, a.MayDropRows = *declared, !*declared
	}
	if t.Node.Is(source.AsSliced) {
		t.auditSliced(&a, c)
	} else {
		found := t.audit(c)
		t.conclude(&a, slices.Concat(found.Premises, t.historyPremises(found), t.comparisonPremises()), nil, c)
		a.Spec, a.Columns = t.specInUse(found), found.Columns
		a.ComputesAll = a.Verdict != incremental.Unknown && found.Inputs == nil
	}
	a.Runs = t.measureRuns(a)
	return a
}

func (t *Table) audit(c incremental.Config) audit.Findings {
	own, key := c.For(&t.Node), audit.KeyOf(t.Node.Config)
	return audit.Audit(audit.Subject{
		Reading: t.Definition.reading(), Own: t.own(c), ForeignWrites: t.ExternalDML.Total(),
		FilterColumn: strings.ToLower(own.FilterColumn), DeclaresKey: evidence.SameColumns(own.Key, key), KeyIsCounted: evidence.SameColumns(t.Key.Columns, key),
		Project: t.surroundings(c),
	})
}

// ofHistory lists the hazards that are the very purpose of a model which gathers history.
var ofHistory = []source.Code{
	codes.UpstreamDeletes, codes.UpstreamUpdates, codes.AppendOnUpdates, codes.AppendOverlap, codes.MutableFilter, codes.ChangingKey, codes.ChangingGrain,
	codes.RollingWindow, codes.Clock, codes.JinjaClock, codes.Join, codes.StaleLogic, codes.RehearsalDiffers,
}

var gravestFirst = []incremental.Soundness{incremental.Drifts, incremental.Unknown, incremental.MayDrift, incremental.SoundAsAccepted, incremental.Sound}

// conclude gives an audit its verdict, with the hazard that decides it first.
func (t *Table) conclude(a *incremental.Audit, premises []evidence.Premise, notes []incremental.Hazard, c incremental.Config) {
	type judged struct {
		incremental.Hazard
		verdict incremental.Soundness
	}
	var all []judged
	located := t.Definition
	if t.Node.Is(source.AsIncremental) {
		located = t.Definition.define(t.Definition.reading().Run)
	}
	a.Premises = []incremental.Premise{}
	for _, p := range premises {
		premise := premiseOf(p)
		if !p.Holds() {
			h := located.hazardAgainst(p)
			h.Accepted = t.whyAccepted(h.Code, c)
			premise, all = withHazard(premise, h), append(all, judged{h, soundnessOf(p)})
		}
		a.Premises = append(a.Premises, premise)
	}
	for _, note := range notes {
		all = append(all, judged{note, incremental.Sound})
	}
	for i, j := range all {
		if j.Accepted != "" {
			all[i].Severity, all[i].verdict = incremental.Note, incremental.SoundAsAccepted
		}
	}
	// A rehearsal shows that rows are wrong, and another hazard why.
	rank := func(j judged) int {
		if j.Code == codes.RehearsalDiffers && j.verdict == incremental.Drifts {
			return 1
		}
		return 2 * slices.Index(gravestFirst, j.verdict)
	}
	slices.SortStableFunc(all, func(x, y judged) int { return cmp.Compare(rank(x), rank(y)) })
	a.Verdict, a.Hazards = incremental.Sound, []incremental.Hazard{}
	for i, j := range all {
		if i == 0 {
			a.Verdict = j.verdict
		}
		a.Hazards = append(a.Hazards, j.Hazard)
	}
	a.Hazards = withoutRepeats(a.Hazards)
}

func (t *Table) whyAccepted(code source.Code, c incremental.Config) string {
	own := c.For(&t.Node)
	switch {
	case own.KeepsHistory != nil && *own.KeepsHistory && slices.Contains(ofHistory, code):
		return "It is declared to keep history."
	case code == codes.RehearsalDiffers:
		return ""
	}
	return own.Accept[code]
}

func soundnessOf(p evidence.Premise) incremental.Soundness {
	switch {
	case p.Claim == evidence.Readable:
		return incremental.Unknown
	// A source that is reloaded may well get the same rows again.
	case p.Ground.Verdict == evidence.Against && p.Ground != evidence.Reloaded && p.Ground != evidence.UsesClock:
		return incremental.Drifts
	}
	return incremental.MayDrift
}

func strategyInUse(c source.ModelConfig) incremental.Strategy {
	switch {
	case c.Strategy != "" && c.Strategy != "default":
		return incremental.Strategy(c.Strategy)
	case len(c.UniqueKey) > 0:
		return incremental.DeleteInsert
	}
	return incremental.Append
}

// comparisonPremises lets a comparison with a rebuild speak against the model.
func (t *Table) comparisonPremises() []evidence.Premise {
	r := t.Rehearsal
	if r == nil || r.Verdict == incremental.Inconclusive {
		return nil
	}
	premise := evidence.Premise{Claim: evidence.Rehearsed, Relation: t.Node.Relation, Ground: evidence.Matched, Name: r.Reason}
	if r.Verdict == incremental.Differs {
		premise.Ground = evidence.Differed
	}
	return []evidence.Premise{premise}
}

func (t *Table) specInUse(found audit.Findings) *incremental.Spec {
	own := t.Node.Config
	s := &incremental.Spec{
		Strategy: strategyInUse(own), OverlapDays: int(math.Ceil(found.LookbackDays)), Bucket: strings.ToLower(own.BatchSize),
		Sort: own.Sort, SortType: own.SortType, Dist: own.Dist, AuditColumns: found.AuditColumns,
	}
	switch s.Strategy {
	case incremental.Append:
	case incremental.Microbatch:
		s.Filter = own.EventTime
	default:
		s.Key = audit.KeyOf(own)
	}
	for _, in := range found.Inputs {
		filter := incremental.InputFilter{Condition: "as the model has it", ByKey: in.ByKey}
		if in.Node != nil {
			filter.Input = in.Node.ID
		}
		if in.Time != nil {
			filter.Cursor = pathOf(in.Time)
		}
		s.Inputs = append(s.Inputs, filter)
	}
	return s
}

// RunAndFullSQL returns the queries that an incremental model sends for a run and for a full refresh. dbt compiles
// only one of them. Both are empty when neither the model's code nor the log shows the other.
func (d *Definition) RunAndFullSQL() (run, full string) {
	r := d.reading()
	if r.Problem != nil {
		return "", ""
	}
	return r.Forms.Run, r.Forms.Full
}
