package proof

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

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
	pl.plan.Ties, pl.plan.Cursors = pl.asked, merge(pl.plan.Cursors, pl.askedOfParents)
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
