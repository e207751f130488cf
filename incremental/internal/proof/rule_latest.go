package proof

import (
	"slices"
	"strconv"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// ranking is a condition that keeps the first rows of each partition of a window, as "row_number() = 1" does.
// No partition ever empties. If one row is kept, it acts as a row that is updated in place: it can only
// give way to a row that has just been written, and so has a recent cursor.
type ranking struct {
	condition *sqlbind.Expr
	// window is computed in rows. input leads to them, or is nil when the condition is their own QUALIFY.
	window *sqlbind.Expr
	rows   *sqlbind.Rows
	input  *sqlbind.Input
	// comparison is the part of the condition that compares the rank.
	comparison *sqlbind.Expr
	keepsOne   bool
	// versions is nil unless the partition is plain columns of one stored table.
	versions  *versions
	isDerived bool
}

// versions are the rows of a stored table that have the same values in some columns.
type versions struct{ identity []storedColumn }

// of returns the versions that can differ in a column, or nil. The receiver may be nil.
func (v *versions) of(c storedColumn) *versions {
	if v == nil || c.table != v.identity[0].table || slices.Contains(v.identity, c) {
		return nil
	}
	return v
}

func (v *versions) tie(compared storedColumn) Tie {
	return tieOf(v.identity, []string{compared.name})
}

// versionsOf is asked once the rows under a ranking have been derived.
func (p *Prover) versionsOf(k *ranking) *versions {
	facts := p.rowsOf(k.rows)
	if k.isDerived || !k.keepsOne || len(facts.feeds) != 1 || facts.multiplies || k.window.PartitionSize == 0 {
		return k.versions
	}
	k.isDerived = true // a key may use an alias of the same rows, which asks again
	found := &versions{}
	for _, key := range partitionOf(k.window) {
		value := p.valueOf(k.rows, key.Unaliased())
		if value.plain == nil || value.versions != nil {
			return nil
		}
		found.identity = append(found.identity, *value.plain)
	}
	k.versions = found
	return found
}

// rankingOf returns the first ranking among the conditions of some rows, or nil.
func rankingOf(r *sqlbind.Rows) *ranking {
	for i, condition := range r.Conditions {
		found := readRanking(r, condition)
		if found == nil {
			continue
		}
		isSoleQualifier := r.Qualifying == 1 && i == len(r.Conditions)-1
		if found.rows == r && isSoleQualifier || found.rows != r && found.rows.Qualifying == 0 {
			return found
		}
	}
	return nil
}

func readRanking(r *sqlbind.Rows, condition *sqlbind.Expr) *ranking {
	found := &ranking{condition: condition, rows: r}
	found.comparison = found.follow(condition)
	rank, kept := keptRanks(found.comparison)
	if kept < 1 {
		return nil
	}
	found.window = found.follow(rank)
	call, isCall := found.window.Syntax.(*sqlast.Call)
	if !isCall || call.Over == nil || !slices.Contains([]string{"row_number", "rank", "dense_rank"}, call.Name) {
		return nil
	}
	found.keepsOne = kept == 1 && call.Name == "row_number"
	return found
}

// follow goes down to where a value is computed, through rows that only pass their one input on.
func (k *ranking) follow(e *sqlbind.Expr) *sqlbind.Expr {
	for e = e.Unaliased(); e.Kind == sqlbind.Reference; e = e.Column.Value.Unaliased() {
		isFirstStep := k.input == nil
		passesRowsOn := len(k.rows.Inputs) == 1 && len(k.rows.Conditions) == 0 && k.rows.Grouping == nil && len(windowsOf(k.rows)) == 0
		if e.Input.Of != k.rows || len(e.Input.Outer) > 0 || e.Column.Of.Kind != sqlbind.Selected || !isFirstStep && !passesRowsOn {
			break
		}
		if isFirstStep {
			k.input = e.Input
		}
		k.rows = e.Column.Of
	}
	return e
}

// keptRanks reads "rank = 1", "rank <= n" or "rank < n". It returns how many ranks pass, or 0.
func keptRanks(e *sqlbind.Expr) (rank *sqlbind.Expr, kept int) {
	if len(e.Args) != 2 {
		return nil, 0
	}
	left, right := wholeNumber(e.Args[0]), wholeNumber(e.Args[1])
	switch operator := e.Operator(); {
	case operator == sqlast.Equal && right == 1:
		return e.Args[0], 1
	case operator == sqlast.Equal && left == 1:
		return e.Args[1], 1
	case operator == "<=":
		return e.Args[0], right
	case operator == "<":
		return e.Args[0], right - 1
	}
	return nil, 0
}

func wholeNumber(e *sqlbind.Expr) (n int) {
	if literal, ok := e.Syntax.(*sqlast.Literal); ok && literal.Kind == sqlast.Number {
		n, _ = strconv.Atoi(literal.Text)
	}
	return n
}

// latest is the rule for a ranking. A row must stay in its partition, and must not sink in the order.
func (p *Prover) latest(facts *rowFacts, k *ranking) {
	at := site{k.rows.Model, k.window.Pos}
	if !k.keepsOne {
		facts.fail(failure{code: "window", site: at})
	}
	partition, order := partitionOf(k.window), orderOf(k.window)
	for i, key := range slices.Concat(partition, order) {
		value := p.valueOf(k.rows, key.Unaliased())
		facts.owe(value.debts)
		isOrder := i >= len(partition)
		switch {
		case value.shifts:
			facts.fail(failure{code: "window", site: at})
		case isOrder:
			facts.fix(value, need{code: "changing_order", site: at, mayRise: value.plain != nil && isDescending(k.window, i-len(partition))})
		default:
			facts.fix(value, need{code: "changing_key", site: at, isIdentity: true})
		}
	}
	p.breakTies(&facts.debts, k.rows, k.window, p.operandsOf(k.rows, k.window))
}

// ranked adds what a ranking does to a value of the rows that it keeps. The value is an expression of at.
func (p *Prover) ranked(k *ranking, value *valueFacts, e *sqlbind.Expr, at *sqlbind.Rows) *valueFacts {
	for at != k.rows && e.Unaliased().Kind == sqlbind.Reference {
		column := e.Unaliased().Column
		e, at = column.Value, column.Of
	}
	e = e.Unaliased()
	if e == k.window || e == k.comparison {
		return &valueFacts{shifts: !k.keepsOne}
	}
	kept := *value
	switch among := p.versionsOf(k); {
	case k.isSameInPartition(e, at):
	case among == nil || kept.versions != nil:
		kept.shifts = true
	default:
		kept.versions = among
	}
	return &kept
}

func (k *ranking) isSameInPartition(e *sqlbind.Expr, at *sqlbind.Rows) bool {
	e = e.Unaliased()
	switch {
	case at == k.rows && slices.ContainsFunc(partitionOf(k.window), func(key *sqlbind.Expr) bool { return sqlbind.Same(e, key) }):
		return true
	case e.Kind == sqlbind.Reference:
		return at != k.rows && e.Column.Value != nil && k.isSameInPartition(e.Column.Value, e.Column.Of)
	}
	differs := func(arg *sqlbind.Expr) bool { return !k.isSameInPartition(arg, at) }
	return e.Kind == sqlbind.Computed && e.Subquery == nil && !slices.ContainsFunc(e.Args, differs)
}
