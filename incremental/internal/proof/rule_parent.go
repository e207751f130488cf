package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// An incremental parent that is itself exact holds what its SQL gives without the incremental filter, as
// a table does. So the rules pass over that filter, and the parent's own proof becomes a premise.

// filterInUse is the condition by which an incremental model picks a run's rows.
type filterInUse struct {
	condition *sqlbind.Expr
	rows      *sqlbind.Rows
	// time is compared with the newest value of the model's column newest.
	time   *sqlbind.Expr
	newest string
	// looksBack says that the cutoff lies before that value.
	looksBack bool
}

// filterOf returns the filter of an incremental model that has exactly one, or nil.
func (p *Prover) filterOf(m *sqlbind.Model) *filterInUse {
	found, known := p.filters[m]
	if known || !m.Node.Is(source.AsIncremental) {
		return found
	}
	var all []*filterInUse
	if result, err := m.Rows(); err == nil {
		for _, r := range result.Parts() {
			for _, condition := range r.Conditions {
				if f := readFilter(r, condition); f != nil {
					all = append(all, f)
				}
			}
		}
	}
	if len(all) == 1 {
		found = all[0]
	}
	p.filters[m] = found
	return found
}

func readFilter(r *sqlbind.Rows, condition *sqlbind.Expr) *filterInUse {
	comparison := condition
	if condition.Operator() == sqlast.Or && len(condition.Args) == 2 && condition.Args[1].Operator() == sqlast.IsNull {
		comparison = condition.Args[0]
	}
	operator := comparison.Operator()
	if operator != sqlast.AtLeast && operator != sqlast.Greater {
		return nil
	}
	f := &filterInUse{condition: condition, rows: r, time: comparison.Args[0]}
	// With > and no lookback, rows that share the newest time are lost.
	if !f.readCutoff(comparison.Args[1]) || operator == sqlast.Greater && !f.looksBack {
		return nil
	}
	return f
}

// readCutoff accepts a value that is never later than the newest of a column of the model's own table.
func (f *filterInUse) readCutoff(e *sqlbind.Expr) bool {
	if rows := e.Subquery; rows != nil {
		readsOwnTable := len(rows.Inputs) == 1 && rows.Inputs[0].Rows.Kind == sqlbind.Named && rows.Inputs[0].Rows.Table.Relation == rows.Model.Node.Relation
		return readsOwnTable && len(rows.Columns) == 1 && f.readCutoff(rows.Columns[0].Value)
	}
	call, _ := e.Syntax.(*sqlast.Call)
	_, isCast := e.Syntax.(*sqlast.Cast)
	switch {
	case isCast:
		return f.readCutoff(e.Args[0])
	case e.Operator() == "-" && len(e.Args) == 2 && isPositive(e.Args[1]):
		f.looksBack = true
		return f.readCutoff(e.Args[0])
	case call == nil:
		return false
	case call.Name == "max" && len(e.Args) == 1 && e.Args[0].Kind == sqlbind.Reference:
		f.newest = e.Args[0].Column.Name
		return true
	case call.Name == "coalesce" || call.Name == "nvl":
		return len(e.Args) == 2 && literalOf(e.Args[1]) != nil && f.readCutoff(e.Args[0])
	case call.Name == "date_trunc":
		return len(e.Args) == 2 && f.readCutoff(e.Args[1])
	case call.Name == "dateadd" && len(e.Args) == 3 && isNegative(e.Args[1]):
		f.looksBack = true
		return f.readCutoff(e.Args[2])
	}
	return false
}

// literalOf returns the literal that a value is, cast or not, or nil.
func literalOf(e *sqlbind.Expr) *sqlast.Literal {
	if _, isCast := e.Syntax.(*sqlast.Cast); isCast {
		return literalOf(e.Args[0])
	}
	literal, _ := e.Syntax.(*sqlast.Literal)
	return literal
}

func isPositive(e *sqlbind.Expr) bool {
	literal := literalOf(e)
	return literal != nil && !strings.Contains(literal.Text, "-") && strings.ContainsAny(literal.Text, "123456789")
}

func isNegative(e *sqlbind.Expr) bool {
	return e.Operator() == "-" && len(e.Args) == 1 && isPositive(e.Args[0])
}

// parentPremises says of each incremental model on the way that it is exact.
func (a *argument) parentPremises() (premises []Premise) {
	for _, m := range a.rows.incrementals {
		premises = append(premises, a.isExact(m).premise(site{m, nowhere}, "The incremental model %s holds what a full refresh would.", m.Node.Name))
	}
	return premises
}

func (a *argument) isExact(m *sqlbind.Model) verdict {
	const code = "upstream_incremental"
	config := m.Node.Config
	replacesByKey := slices.Contains([]string{"", "default", "delete+insert", "merge"}, config.Strategy) && len(config.UniqueKey) > 0
	if !replacesByKey || config.PartialMerge {
		return refused(code, "It does not replace whole rows by a unique_key.")
	}
	claim := Claim{Model: m, Evidence: a.Evidence, LookbackDays: a.LookbackDays}
	for _, name := range config.UniqueKey {
		claim.Key = append(claim.Key, redshiftquirks.FoldName(name))
	}
	parent, problem := a.prover.argueParent(claim)
	if problem == "" && !parent.hasUniqueKey() {
		problem = "Nothing shows that its unique_key is unique in its input."
	}
	if problem != "" {
		return refused(code, "%s", problem)
	}
	// How far it looks back is not read, so its time may not be late at all.
	parent.LookbackDays = 0
	for _, premise := range slices.Concat([]Premise{parent.rowByRow()}, parent.cursorPremises(), parent.fixedKey(parent.identifiesRow)) {
		if len(premise.Failures) > 0 {
			return refused(code, "The cause is %s. %s", premise.Failures[0].Code, premise.Failures[0].Detail)
		}
	}
	for _, s := range parent.filter.stamps {
		if count, _ := a.countOf(s.column); count.Nulls+count.Future > 0 {
			return refused(code, "A probe found %s NULL or in the future.", s.column)
		}
	}
	return shown("It goes row by row, replaces rows by (%s), and filters on %s.", strings.Join(claim.Key, ", "), parent.filter.stamps[0].column)
}

// argueParent applies the rules to an incremental model, with the time in its filter as the filter column.
func (p *Prover) argueParent(c Claim) (a *argument, problem string) {
	a = p.argue(c)
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.filterOf(c.Model)
	a.Filter, a.filter = f.newest, *a.output(f.newest)
	time := p.valueOf(f.rows, f.time)
	if len(a.rows.feeds) != 1 || time.plain == nil || a.filter.plain == nil || *time.plain != *a.filter.plain {
		return a, fmt.Sprintf("Its filter does not compare one input's time with the newest %s.", f.newest)
	}
	t := p.trace(a.result, nil)
	if t == nil || len(t.leaves) != 1 || !t.leaves[0].isOrderedBy(p, *time.plain) {
		return a, "Its filter stands under an aggregate, a window or a join."
	}
	return a, ""
}

// hasUniqueKey reports whether no two of the model's rows would share its key.
func (a *argument) hasUniqueKey() bool {
	var columns []storedColumn
	var names []string
	for _, value := range a.key {
		if value.plain != nil {
			columns, names = append(columns, *value.plain), append(names, value.plain.name)
		}
	}
	unique, repeats := a.uniqueness(a.rows.feeds[0].table, names)
	isDeclared := slices.ContainsFunc(a.Model.Node.Keys, func(k source.DeclaredKey) bool { return k.Proven && isSubset(k.Columns, a.Key) })
	if len(a.rows.ties) > 0 { // the rules have held its key to the partition of a ranking
		return isDeclared
	}
	isStoredKey := !a.rows.multiplies && (unique || slices.ContainsFunc(columns, isOwnIdentifier))
	return !repeats && (isDeclared || isStoredKey)
}
