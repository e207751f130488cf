package proof

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// An incremental model is exact if, beside the premises of any config, its own filters do three things: they
// see each change, they pass whole groups to whatever folds rows above them, and the key replaces what they pass.

// Findings is what an audit finds of a model that is incremental already.
type Findings struct {
	Premises []Premise
	Questions
	// Inputs holds each place where a run filters a named input, and LookbackDays the longest way back.
	Inputs       []Filtered
	LookbackDays float64
	// ComputesAll says that a run has no filter, or that the model's own SQL folds all rows before one.
	ComputesAll  bool
	AuditColumns []string
}

// Filtered is an input that a run filters.
type Filtered struct {
	// Node is empty for a relation that the SQL names without ref() or source().
	Node source.NodeID
	// Path is that of the time by which recent rows are found. ByKey says that all the rows of their keys are read.
	Path  []Step
	ByKey bool
}

// audit is the argument for a model's own filters.
type audit struct {
	*argument
	inUse   *inUse
	origins *origins
	found   Findings
	// keyOrigins are those of the key, and isUnique the verdict on it.
	keyOrigins []origin
	isUnique   verdict
	filters    []*runFilter
	// wholeGroups and joined gather the failures of the two premises on where the filters stand.
	wholeGroups, joined Premise
	unreadParts         []Failure
	// cutFolds holds the folds above a filter. The walk has judged them.
	cutFolds []fold
	// walked holds the places of the rows that the result is made from.
	walked []int32
	// steps bounds the walk, which CTEs that are used twice can double at each level.
	steps int
}

// Audit judges a model that is incremental already. It takes the claim's key from the model's config.
func (p *Prover) Audit(c Claim) Findings {
	c.LacksRowCounts = true
	a, problem := p.startAudit(c)
	if a == nil {
		return Findings{Premises: []Premise{problem}, AuditColumns: p.AuditColumns(c.Model)}
	}
	premises := slices.Concat(a.ownPremises(), []Premise{a.sameSQL()}, a.inputPremises())
	a.found.Ties, a.found.Cursors = a.asked, merge(a.found.Cursors, a.askedOfParents)
	a.found.Premises = premises
	return a.found
}

const readable = "The SQL that a run sends can be read."

// startAudit returns nil, with the premise that failed, if the model's runs cannot be read.
func (p *Prover) startAudit(c Claim) (*audit, Premise) {
	p.mu.Lock()
	u := p.inUseOf(c.Model)
	p.mu.Unlock()
	if u.problem != nil {
		return nil, Premise{Statement: readable, Failures: []Failure{u.problem.public()}}
	}
	c.Model, c.Key, c.IsInUse = u.run, KeyOf(u.run.Node.Config), true
	a := &audit{argument: p.argue(c), inUse: u, steps: maxTraceSteps}
	a.findIdleUpdates()
	p.mu.Lock()
	defer p.mu.Unlock()
	a.origins = newOrigins(a.result)
	for _, name := range a.Key {
		if column := a.result.Lookup(name); column != nil {
			a.keyOrigins = merge(a.keyOrigins, a.origins.ofColumn(column))
		}
	}
	a.isUnique = a.keyIsUnique()
	a.walk(a.result, surroundings{})
	a.lift()
	a.found.ComputesAll = a.found.Inputs == nil
	a.found.AuditColumns = p.resultOf(u.run).audit
	if a.unreadParts != nil {
		return nil, Premise{Statement: readable, Failures: a.unreadParts}
	}
	return a, Premise{}
}

// KeyOf returns the columns by which a run replaces rows. It is nil for a model that only appends.
func KeyOf(c source.ModelConfig) (key []string) {
	switch c.Strategy {
	case "append":
		return nil
	case microbatch:
		return []string{declaredColumn(c.EventTime)}
	}
	for _, part := range c.UniqueKey {
		for name := range strings.SplitSeq(part, ",") {
			key = append(key, redshiftquirks.FoldName(strings.TrimSpace(name)))
		}
	}
	return key
}

func (a *audit) isMicrobatch() bool { return a.Model.Node.Config.Strategy == microbatch }

func (a *audit) at(pos int32) site { return site{a.Model, pos} }

func (a *audit) unread(pos int32, why string) {
	a.unreadParts = append(a.unreadParts, failure{code: "unread_filter", site: a.at(pos), detail: why}.public())
}

// ownPremises are those on the model's own SQL and config.
func (a *audit) ownPremises() []Premise {
	premises := []Premise{a.rowByRow(), a.sameButForFilters()}
	if a.filters != nil {
		a.wholeGroups.Statement = "Each aggregate and window gets all the rows of its groups."
		a.wholeGroups.Evidence = "No filter comes before one and could split a group."
		a.joined.Statement = "A change in any input brings the rows that it affects into a run."
		a.joined.Evidence = "Each filter goes by a time of every changing table that is joined to its rows."
		premises = append(premises, a.wholeGroups, a.joined)
	}
	return slices.Concat(premises, a.found.Premises, a.strategyPremises())
}

// add keeps a premise of one filter. Failures that have no line get the filter's.
func (a *audit) add(pos int32, premise Premise) {
	for i, f := range premise.Failures {
		if f.Line == 0 && f.Model == a.Model.Node && pos != nowhere {
			premise.Failures[i].Line = a.Model.Line(pos)
		}
	}
	known := slices.IndexFunc(a.found.Premises, func(other Premise) bool { return other.Statement == premise.Statement })
	if known < 0 {
		a.found.Premises = append(a.found.Premises, premise)
		return
	}
	a.found.Premises[known].Failures = append(a.found.Premises[known].Failures, premise.Failures...)
}

// findIdleUpdates notes the tables whose updates set no column that the model uses.
func (a *audit) findIdleUpdates() {
	a.idleUpdates = map[*stored]bool{}
	for _, f := range a.rows.feeds {
		o := a.overwrites(f.table)
		isSet := func(column string) bool { return o.Sets[column] > 0 }
		usesUnknownColumns := a.result.Open && len(f.table.Columns) == 0
		a.idleUpdates[f.table] = o.Updates > 0 && o.UnreadUpdates == 0 && !usesUnknownColumns && !slices.ContainsFunc(a.usedOf(f.table), isSet)
	}
}

// changesUsedColumns reports whether the log shows updates of a table that the model's rows depend on.
func (a *audit) changesUsedColumns(t *stored) bool {
	o := a.overwrites(t)
	return o.Updates > o.UnreadUpdates && !a.idleUpdates[t]
}

// changesOnlyValues lists the failures that leave a row with an old value, but never leave a row that should go.
var changesOnlyValues = []source.Code{
	"window", "aggregate", "clock", "random", "current_user", "unknown_function", "join", "self_join", "changing_order",
	"jinja_clock", "jinja_query",
}

// lift drops the debts that the filters make good.
func (a *audit) lift() {
	replacesSlices := a.replacesSlices()
	judged := map[site]bool{}
	for _, f := range a.cutFolds {
		judged[a.at(f.pos)] = true
	}
	for _, r := range a.result.Parts() {
		for _, window := range windowsOf(r) {
			if r.Model == a.Model && a.allKeepWhole(a.origins.ofAll(partitionOf(window))) {
				judged[a.at(window.Pos)] = true
				a.fixPartition(r, window, replacesSlices)
			}
		}
	}
	isLifted := func(code source.Code, at site) bool {
		switch {
		case a.filters == nil:
			return slices.Contains(changesOnlyValues, code)
		case code == "window":
			return judged[at]
		}
		return replacesSlices && at.model == a.Model && code != "self_join" && slices.Contains(liftedBySlices, code)
	}
	a.rows.failures = slices.DeleteFunc(slices.Clone(a.rows.failures), func(f failure) bool { return isLifted(f.code, f.site) })
	a.rows.needs = slices.DeleteFunc(slices.Clone(a.rows.needs), func(n need) bool { return isLifted(n.code, n.site) })
	if a.filters == nil {
		a.rows.ties, a.rows.lookups, a.rows.variables = nil, nil, nil
	}
}

// fixPartition requires that no row leaves a partition, as the rows that stay would not be computed again.
func (a *audit) fixPartition(r *sqlbind.Rows, window *sqlbind.Expr, replacesSlices bool) {
	if replacesSlices || a.prover.keepsOne[window] {
		return // the premises of the key, or of the ranking, say so already
	}
	for _, key := range partitionOf(window) {
		a.rows.fix(a.prover.valueOf(r, key.Unaliased()), need{code: "changing_grain", site: a.at(window.Pos)})
	}
}

func (a *audit) allKeepWhole(keys []origin) bool {
	return !slices.ContainsFunc(a.filters, func(f *runFilter) bool { return !a.origins.keepsWhole(f, keys) })
}

// replacesSlices reports whether a run writes all the rows of each key that it deletes.
func (a *audit) replacesSlices() bool {
	return a.Key != nil && a.Model.Node.Config.Strategy != "merge" && a.allKeepWhole(a.keyOrigins)
}

// parentPremises says of each incremental model on the way that it is exact.
func (a *argument) parentPremises() (premises []Premise) {
	for _, m := range a.rows.incrementals {
		premises = append(premises, a.isExact(m).premise(site{m, nowhere}, "The incremental model %s holds what a full refresh would.", m.Node.Name))
	}
	return premises
}

// isExact leaves out the premises on the parent's inputs, which the model below has too.
func (a *argument) isExact(m *sqlbind.Model) verdict {
	parent, problem := a.prover.startAudit(Claim{Model: m, Evidence: a.Evidence})
	premises := []Premise{problem}
	if parent != nil {
		premises = parent.ownPremises()
		a.askedOfParents = merge(a.askedOfParents, parent.found.Cursors)
	}
	for _, premise := range premises {
		if len(premise.Failures) > 0 {
			f := premise.Failures[0]
			return refused("upstream_incremental", "The cause is %s. %s", f.Code, cmp.Or(f.Detail, "Run matadvisor explain on that model for more."))
		}
	}
	return shown("Its audit shows that its filters see every change, and that its key replaces what they pass.")
}

const maxTraceSteps = 10_000

// liftedBySlices lists what no longer matters in the model's own SQL when whole slices are recomputed.
var liftedBySlices = []source.Code{"window", "self_join", "changing_grain", "changing_order", "changing_key"}

// output is a column with its facts.
type output struct {
	column *sqlbind.Column
	*valueFacts
}

func (p *Prover) outputsOf(r *sqlbind.Rows) []output {
	outputs := make([]output, len(r.Columns))
	for i, column := range r.Columns {
		outputs[i] = output{column, p.columnOf(column)}
	}
	return outputs
}
