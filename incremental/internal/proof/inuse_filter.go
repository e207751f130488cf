package proof

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// runFilter is a condition that picks a run's rows. A row passes by any one of its ways.
type runFilter struct {
	rows *sqlbind.Rows
	pos  int32
	ways []way
	// followsGroups marks a HAVING or a QUALIFY, and followsWindows a QUALIFY.
	followsGroups, followsWindows bool
	// mark is the same for two filters that compare their terms with the same values.
	mark string
}

type wayKind int

const (
	// recent is "time >= cutoff", and undated "time is null".
	recent wayKind = iota
	undated
	// touched is "keys in (those of some recent rows)", and fromFirstTouched "time >= (the least of them)".
	touched
	fromFirstTouched
	// unseen is "key not in (the model's own table)".
	unseen
)

type way struct {
	kind wayKind
	// terms is a time, or some keys.
	terms    []*sqlbind.Expr
	cutoff   cutoff
	isStrict bool
	searches []search
}

// search is one SELECT of the keys of recent rows.
type search struct {
	keys   []*sqlbind.Expr
	filter *runFilter
}

func (f *runFilter) has(kind wayKind) bool {
	return slices.ContainsFunc(f.ways, func(w way) bool { return w.kind == kind })
}

// filtersOn returns the filters on some rows, and fails the audit for each that it cannot read.
func (a *audit) filtersOn(r *sqlbind.Rows) (filters []*runFilter) {
	if a.isMicrobatch() {
		return a.batchFilters(r)
	}
	for i, condition := range r.Conditions {
		if !a.inUse.has(r.Model, condition) {
			continue
		}
		f := a.readFilter(r, condition)
		if f == nil {
			a.unread(condition.Pos, "The condition is not one of the forms that the audit knows.")
			continue
		}
		f.followsWindows = i >= len(r.Conditions)-r.Qualifying
		f.followsGroups = f.followsWindows || r.Grouping != nil && len(r.Grouping.Keys) > 0 && condition.Pos > r.Grouping.Pos
		filters = append(filters, f)
	}
	return filters
}

// batchFilters gives the filter that dbt puts on each input that has an event_time.
func (a *audit) batchFilters(r *sqlbind.Rows) []*runFilter {
	column := eventTimeOf(r)
	if column == nil {
		return nil
	}
	config := a.Model.Node.Config
	unit := cmp.Or(strings.ToLower(config.BatchSize), "day")
	batches := time.Duration(*cmp.Or(config.BatchLookback, new(1)))
	w := way{kind: recent, cutoff: cutoff{unit: unit, lookback: min(batches, 3650) * unitLengths[unit]}}
	w.terms = []*sqlbind.Expr{{Kind: sqlbind.Reference, Column: column, Pos: r.Pos}}
	return []*runFilter{{rows: r, pos: r.Pos, ways: []way{w}, mark: microbatch}}
}

func (a *audit) readFilter(r *sqlbind.Rows, condition *sqlbind.Expr) *runFilter {
	f := &runFilter{rows: r, pos: condition.Pos}
	alternatives := []*sqlbind.Expr{condition}
	if condition.Operator() == sqlast.Or {
		alternatives = condition.Args
	}
	for _, e := range alternatives {
		w, ok := a.readWay(r, e)
		if !ok {
			return nil
		}
		f.ways = append(f.ways, w)
		f.mark += strings.Join(strings.Fields(a.textOf(e.Args[len(e.Args)-1])), " ") + string(e.Operator())
	}
	return f
}

func (a *audit) readWay(r *sqlbind.Rows, e *sqlbind.Expr) (w way, ok bool) {
	switch operator := e.Operator(); operator {
	case sqlast.IsNull:
		return way{kind: undated, terms: e.Args}, true
	case sqlast.AtLeast, sqlast.Greater:
		return a.readBound(e.Args[0], e.Args[1], operator == sqlast.Greater)
	case "<=", "<":
		return a.readBound(e.Args[1], e.Args[0], operator == "<")
	case sqlast.Not:
		return readUnseen(r, e.Args[0])
	case sqlast.In:
		if list := e.Args[1].Subquery; list != nil && len(e.Args) == 2 {
			w = way{kind: touched, terms: partsOf(e.Args[0])}
			w.searches = a.readSearches(list, valuesOf(list))
			return w, w.searches != nil && len(list.Columns) == len(w.terms)
		}
	default:
	}
	return w, false
}

func partsOf(e *sqlbind.Expr) []*sqlbind.Expr {
	if e.Operator() == sqlast.Row {
		return e.Args
	}
	return []*sqlbind.Expr{e}
}

func valuesOf(r *sqlbind.Rows) (values []*sqlbind.Expr) {
	for _, column := range r.Columns {
		values = append(values, column.Value)
	}
	return values
}

func (a *audit) readBound(time, bound *sqlbind.Expr, isStrict bool) (w way, ok bool) {
	w = way{kind: recent, terms: []*sqlbind.Expr{time}, isStrict: isStrict}
	w.cutoff, ok = a.readCutoff(bound)
	list := bound.Subquery
	if ok || isStrict || list == nil || len(list.Columns) != 1 {
		return w, ok
	}
	least := list.Columns[0].Value
	if call, isCall := least.Syntax.(*sqlast.Call); !isCall || call.Name != "min" || call.Over != nil {
		return w, false
	}
	w.kind, w.searches = fromFirstTouched, a.readSearches(list, least.Args)
	w.cutoff = cutoff{unit: unitOf(a.prover.valueOf(list, least.Args[0]))}
	return w, w.searches != nil
}

// readSearches follows a list of keys down to the one condition in each of its branches. Any other would shorten the list.
func (a *audit) readSearches(r *sqlbind.Rows, keys []*sqlbind.Expr) (found []search) {
	a.steps--
	switch {
	case a.steps < 0 || r.Kind == sqlbind.Named || r.Kind == sqlbind.Difference || len(r.Features) > 0:
		return nil
	case r.Kind == sqlbind.Union:
		return a.readBranches(r, keys)
	case len(r.Inputs) != 1 || len(r.Conditions) > 1:
		return nil
	case len(r.Conditions) == 0:
		return a.readSearches(r.Inputs[0].Rows, keys)
	}
	if f := a.readFilter(r, r.Conditions[0]); f != nil {
		return []search{{keys, f}}
	}
	return nil
}

func (a *audit) readBranches(union *sqlbind.Rows, keys []*sqlbind.Expr) (found []search) {
	for i, input := range union.Inputs {
		var inBranch []*sqlbind.Expr
		for _, key := range keys {
			for key.Kind == sqlbind.Reference && key.Column.Value != nil {
				key = key.Column.Value
			}
			if key.Kind != sqlbind.Branches || len(key.Args) != len(union.Inputs) {
				return nil
			}
			inBranch = append(inBranch, key.Args[i])
		}
		searches := a.readSearches(input.Rows, inBranch)
		if searches == nil {
			return nil
		}
		found = append(found, searches...)
	}
	return found
}

// readUnseen reads what NOT is applied to in "key not in (select key from this)", or in the same with EXISTS.
func readUnseen(r *sqlbind.Rows, e *sqlbind.Expr) (w way, ok bool) {
	if e.Operator() != sqlast.In && e.Operator() != sqlast.Exists {
		return w, false
	}
	stored := e.Args[len(e.Args)-1].Subquery
	if stored == nil || len(stored.Inputs) != 1 || !isOwnTable(stored.Inputs[0].Rows) {
		return w, false
	}
	w.kind = unseen
	if e.Operator() == sqlast.In {
		w.terms = partsOf(e.Args[0])
		w.searches = []search{{keys: valuesOf(stored)}}
		return w, len(stored.Conditions) == 0 && len(w.terms) == len(stored.Columns)
	}
	w.searches = []search{{}}
	for _, condition := range stored.Conditions {
		if condition.Operator() != sqlast.Equal {
			return w, false
		}
		own, theirs := condition.Args[0], condition.Args[1]
		if own.Input == nil || own.Input.Of != r {
			own, theirs = theirs, own
		}
		w.terms = append(w.terms, own)
		w.searches[0].keys = append(w.searches[0].keys, theirs)
	}
	return w, w.terms != nil
}
