package proof

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Plan says how a run reads each changing input of a model, when the filter is put on the inputs.
type Plan struct {
	Key []string
	// Sliced says that a run recomputes all the rows of each touched key. Otherwise the key is unique.
	Sliced bool
	// Inputs holds those that get a filter.
	Inputs       []*Input
	LookbackDays int
	// Newest is the watermark of the first input that has one.
	Newest string
	// Bucket is the unit of the key when that is one time, cut to a unit.
	Bucket string
	// FoldsWhole says that an input which is read whole is also aggregated.
	FoldsWhole bool
	Questions
}

// Questions is what probes could add to the evidence.
type Questions struct {
	Cursors []Cursor
	Ties    []Tie
	// Checks holds the premises that rest on such a count alone.
	Checks []Check
}

// Check says that a column of a node is never NULL or, if it has a LoadTime, never later than the lookback.
type Check struct {
	Node             *source.Node
	Column, LoadTime string
}

// checkOf returns the check on a stored column, unless no tag can name its table.
func checkOf(c storedColumn, loadTime string) []Check {
	if c.table.node == nil {
		return nil
	}
	return []Check{{c.table.node, c.name, loadTime}}
}

// Input is one place where the model names an input.
type Input struct {
	Rows *sqlbind.Rows
	// Keys holds the slice's keys as SQL in the input's columns. It is nil when a filter on the Cursor is enough.
	Keys []string
	// Cursor is the input's column that shows a recent row. It is empty for an input that is never written.
	Cursor  string
	NotNull bool
	// Bucket is the unit to which the cutoff is cut, so that a run reads whole buckets.
	Bucket string
	// EventTime is set when the one key is a bucket of that column, and a probe found no row much later than it.
	// The touched buckets then lie close together, so a run reads all from the first on, which is a plain range.
	EventTime string
	// IsSteady says that the input gets rows with a present time every few days.
	IsSteady bool
	Watermark
	Sides []Side
	// Path lists the models and sources whose column the Cursor plainly is, from the input up.
	Path []Step
}

// Side is an input that is read whole. A row is recent too if its values of On are among the Keys of recent rows there.
type Side struct {
	On     []string
	Inputs []*Input
}

// Step is a column of a node.
type Step struct {
	Node   source.NodeID
	Column string
}

// output is a column with its facts.
type output struct {
	column *sqlbind.Column
	*valueFacts
}

// planner makes the Plan of one claim.
type planner struct {
	*argument
	plan   *Plan
	tracer *tracer
	// columns and facts hold what the rules derived of each leaf.
	columns map[*sqlbind.Rows][]output
	facts   map[*sqlbind.Rows]*rowFacts
	// cursors holds one argument for each changing leaf, with its cursor as the filter column.
	cursors  []*argument
	premises []Premise
}

// ProveInputs finds how to filter a model's inputs for the claim's key, and lists the premises. It returns
// a nil Plan if the key does not slice the model, or an input has no cursor or no watermark.
func (p *Prover) ProveInputs(c Claim, sliced bool) (*Plan, []Premise) {
	pl := p.newPlanner(c, sliced)
	if pl == nil {
		return nil, nil
	}
	inputs, ok := pl.inputs(pl.tracer.leaves)
	if !ok || len(pl.cursors) == 0 || !pl.narrow(inputs) {
		return nil, nil
	}
	pl.plan.Inputs, pl.plan.LookbackDays = inputs, pl.LookbackDays
	pl.lift()
	premises := []Premise{pl.rowByRow(), pl.sameSQL()}
	for _, cursor := range pl.cursors {
		cursor.LookbackDays = pl.LookbackDays
		premises = append(premises, cursor.cursorPremises()...)
	}
	premises = slices.Concat(premises, pl.premises, pl.keyPremises(), pl.inputPremises())
	pl.plan.Ties = pl.asked
	return pl.plan, premises
}

func (p *Prover) newPlanner(c Claim, sliced bool) *planner {
	a := p.argue(c)
	if a.result == nil || len(c.Key) == 0 {
		return nil
	}
	var keys []*sqlbind.Column
	for _, name := range c.Key {
		keys = append(keys, a.result.Lookup(strings.ToLower(name)))
	}
	if slices.Contains(keys, nil) {
		return nil
	}
	if !sliced {
		keys = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trace(a.result, keys)
	if t == nil {
		return nil
	}
	pl := &planner{
		argument: a, tracer: t, plan: &Plan{Key: c.Key, Sliced: sliced, FoldsWhole: t.sideFolds},
		columns: map[*sqlbind.Rows][]output{}, facts: map[*sqlbind.Rows]*rowFacts{},
	}
	if len(a.key) == 1 {
		pl.plan.Bucket = a.key[0].bucket
	}
	pl.derive(t.leaves)
	return pl
}

func (pl *planner) derive(leaves []*leaf) {
	for _, l := range leaves {
		pl.columns[l.rows], pl.facts[l.rows] = pl.prover.outputsOf(l.rows), pl.prover.rowsOf(l.rows)
		for _, s := range l.sides {
			pl.derive(s.leaves)
		}
	}
}

func (p *Prover) outputsOf(r *sqlbind.Rows) []output {
	outputs := make([]output, len(r.Columns))
	for i, column := range r.Columns {
		outputs[i] = output{column, p.columnOf(column)}
	}
	return outputs
}

func (pl *planner) inputs(leaves []*leaf) (inputs []*Input, ok bool) {
	for _, l := range leaves {
		in := &Input{Rows: l.rows}
		in.Keys, ok = pl.write(l.keys)
		if !ok || len(l.feeds) > 0 && !pl.findCursor(l, in) {
			return nil, false
		}
		for _, s := range l.sides {
			on, isWritten := pl.write(s.on)
			others, hasCursors := pl.inputs(s.leaves)
			if !isWritten || !hasCursors {
				return nil, false
			}
			in.Sides = append(in.Sides, Side{on, others})
		}
		inputs = append(inputs, in)
	}
	return inputs, true
}

// write gives terms as SQL. It refuses one with a literal that a variable may have put in the compiled SQL.
func (pl *planner) write(terms []*term) (texts []string, ok bool) {
	usesVariables := slices.ContainsFunc(pl.rows.variables, func(v variable) bool { return v.model == pl.Model })
	for _, t := range terms {
		if usesVariables && !t.hasOnlyLiteralsOf(pl.Model.Node.Template) {
			return nil, false
		}
		texts = append(texts, t.String())
	}
	return texts, true
}

// narrow reads by the cursor alone where that gives whole slices. It reports whether each ranking allows the plan.
func (pl *planner) narrow(inputs []*Input) bool {
	for i, in := range inputs {
		l := pl.tracer.leaves[i]
		isCursor := func(t *term) bool { return t != nil && t.column != nil && t.column.Name == in.Cursor }
		// The newest rows of a partition are recent if any of its rows is.
		holdsNewest := isCursor(l.order) && in.NotNull && in.Sides == nil
		switch {
		case !pl.plan.Sliced && l.order != nil && !holdsNewest:
			return false
		case !pl.plan.Sliced || len(inputs) > 1 || in.Sides != nil:
		case holdsNewest:
			in.Keys = nil
		case len(l.keys) == 1 && isCursor(l.keys[0]):
			in.Keys, in.NotNull = nil, true // a premise says that the key is never NULL
		case len(l.keys) == 1 && isCursor(l.keys[0].truncated()):
			in.Keys, in.NotNull, in.Bucket = nil, true, l.keys[0].bucket
		case len(l.keys) == 1 && pl.comesOnTime(l, l.keys[0].truncated()):
			in.EventTime = l.keys[0].truncated().column.Name
		}
	}
	return true
}

// comesOnTime reports whether a probe found every row loaded within the lookback of a time, which may be nil.
func (pl *planner) comesOnTime(l *leaf, time *term) bool {
	at := slices.IndexFunc(pl.columns[l.rows], func(o output) bool { return time != nil && o.column == time.column })
	if at < 0 || pl.columns[l.rows][at].plain == nil {
		return false
	}
	count, _ := pl.countOf(*pl.columns[l.rows][at].plain)
	late, isMeasured := count.lateDays()
	return isMeasured && late <= float64(pl.LookbackDays) && count.Future == 0
}

// liftedBySlices lists what no longer matters in the model's own SQL when whole slices are recomputed.
var liftedBySlices = []source.Code{"window", "self_join", "changing_grain", "changing_order", "changing_key"}

// lift drops the debts that the trace has made good.
func (pl *planner) lift() {
	isLifted := func(code source.Code, at site) bool {
		return at.model == pl.Model && (code == "self_join" || pl.plan.Sliced && slices.Contains(liftedBySlices, code))
	}
	pl.rows.failures = slices.DeleteFunc(slices.Clone(pl.rows.failures), func(f failure) bool { return isLifted(f.code, f.site) })
	pl.rows.needs = slices.DeleteFunc(slices.Clone(pl.rows.needs), func(n need) bool { return isLifted(n.code, n.site) })
}

func (pl *planner) keyPremises() []Premise {
	if !pl.plan.Sliced {
		return pl.fixedKey(pl.identifiesRow)
	}
	isFixed := func(c storedColumn) verdict { return pl.isFixed(c, "changing_key") }
	if pl.KeyIsUnique && !pl.tracer.folds {
		isFixed = pl.identifiesRow
	}
	return append(pl.fixedKey(isFixed), pl.keyIsNeverNull())
}

// keyIsNeverNull is a premise of slices, as a NULL is in no list of keys, and dbt would delete none.
func (pl *planner) keyIsNeverNull() Premise {
	premise := Premise{Statement: "The key (" + strings.Join(pl.Key, ", ") + ") is never NULL."}
	var evidence []string
	for i, name := range pl.Key {
		v := pl.hasNoNull(name, pl.key[i])
		if !v.holds() {
			premise.fail(v.code, site{pl.Model, nowhere}, "%s", v.reason)
		}
		evidence = append(evidence, v.reason)
	}
	premise.Evidence = strings.Join(evidence, " ")
	return premise
}

func (pl *planner) hasNoNull(name string, value *valueFacts) verdict {
	// A stored column is cheaper to count than a view is.
	counted := Cursor{Relation: pl.Model.Node.Relation, Column: strings.ToLower(name)}
	stored := value.nullWith()
	if stored != nil {
		counted = pl.cursorOf(*stored)
	}
	if stored != nil && pl.isNeverNull(*stored) {
		return shown("%s comes from %s, which is NOT NULL or tested so.", name, stored)
	}
	if stored != nil {
		pl.plan.Checks = merge(pl.plan.Checks, checkOf(*stored, ""))
	}
	if containsName(pl.NotNull, name) {
		return shown("A constraint, a test or a count shows no NULL in %s.", name)
	}
	pl.plan.Cursors = merge(pl.plan.Cursors, []Cursor{counted})
	switch count, isCounted := pl.count(counted.Relation, counted.Column); {
	case isCounted && count.Nulls > 0:
		return refused("null_key", "A probe found %d NULLs in %s.", count.Nulls, counted.Column)
	case isCounted && count.Rows > 0:
		return shown("A probe of %d rows found no NULL in %s.", count.Rows, counted.Column)
	}
	return refused("null_key", "No constraint, test or probe covers %s.", name)
}
