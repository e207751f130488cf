package proof

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// strategyPremises say that what a run writes takes the place of just the right rows.
func (a *audit) strategyPremises() []Premise {
	if a.Key == nil {
		return a.appendPremises()
	}
	isFixed := a.identifiesRow
	if !a.isUnique.holds() || slices.ContainsFunc(a.rows.feeds, func(f feed) bool { return f.grouped != nil }) && a.replacesSlices() {
		isFixed = func(c storedColumn) verdict { return a.isFixed(c, "changing_key") }
	}
	premises := append(a.fixedKey(isFixed), a.replacesWholeRows())
	if !a.isMicrobatch() { // it loads no row whose event time is NULL, even in a full refresh
		premises = append(premises, a.keyIsNeverNull())
	}
	for i := range premises {
		for j := range premises[i].Failures {
			premises[i].Failures[j].Line = a.Model.Line(a.keyPos())
		}
	}
	return premises
}

// keyPos is where the model selects its key.
func (a *audit) keyPos() int32 {
	if column := a.result.Lookup(a.Key[0]); column != nil && column.Value != nil {
		return column.Value.Pos
	}
	return a.result.Pos
}

func (a *audit) replacesWholeRows() Premise {
	v := a.isUnique
	switch {
	case a.Model.Node.Config.PartialMerge:
		v = refused("partial_merge", "")
	case a.replacesSlices():
		v = shown("Each filter passes all the rows of a key, or none.")
	}
	return v.premise(a.at(nowhere), "A run writes all the rows of each key (%s) that it replaces.", strings.Join(a.Key, ", "))
}

func (a *audit) keyIsNeverNull() Premise {
	premise := Premise{Statement: "The key (" + strings.Join(a.Key, ", ") + ") is never NULL."}
	var evidence []string
	for i, name := range a.Key {
		v := a.hasNoNulls(storedColumn{a.ownTable(), name})
		counted := Cursor{Relation: a.Model.Node.Relation, Column: name}
		if stored := a.key[i].nullWith(); stored != nil && !v.holds() && !v.isShown {
			v, counted = a.hasNoNulls(*stored), a.cursorOf(*stored)
		}
		if !v.holds() && !v.isShown && containsName(a.NotNull, name) {
			v = shown("A constraint, a test or a count shows no NULL in %s.", name)
		}
		if !v.holds() {
			a.found.Cursors = merge(a.found.Cursors, []Cursor{counted})
		}
		premise.failOn(v, a.at(nowhere))
		evidence = append(evidence, v.reason)
	}
	premise.Evidence = strings.Join(evidence, " ")
	return premise
}

func (a *audit) ownTable() *stored {
	return &stored{Table: a.prover.graph.Table(a.Model.Node.Relation), node: a.Model.Node}
}

// keyIsUnique judges whether two rows of a full build could have the same key.
func (a *audit) keyIsUnique() verdict {
	const code = "key_not_unique"
	if a.Key == nil {
		return refused(code, "It has no unique_key.")
	}
	var columns []storedColumn
	for _, value := range a.key {
		if value.plain != nil {
			columns = append(columns, *value.plain)
		}
	}
	ofInput := refused(code, "No test or count shows that it is unique, and a filter can pass only some rows of a key.")
	if len(a.rows.feeds) == 1 && len(a.rows.ties) == 0 && a.rows.feeds[0].grouped == nil && len(columns) == len(a.key) {
		ofInput = a.isStoredKey(columns)
	}
	unique, repeats := a.uniqueness(a.ownTable(), a.Key)
	switch {
	case a.isGrain():
		return shown("It holds the columns that the model groups or ranks by.")
	case repeats:
		return disproved(code, "A count or a test found it twice in the table.")
	case ofInput.isShown && !a.isDistinct():
		return ofInput
	case unique || a.KeyIsUnique:
		return shown("A count or a test shows that it is unique.")
	case a.rows.multiplies && ofInput.holds():
		return refused(code, "A join may repeat it, and no test or count shows that it is unique.")
	}
	return ofInput
}

func (a *audit) isDistinct() bool {
	return slices.ContainsFunc(a.result.Parts(), func(r *sqlbind.Rows) bool { return r.Distinct })
}

// isGrain reports whether the key holds the keys of the model's last GROUP BY, or of a ranking that keeps one row.
func (a *audit) isGrain() bool {
	holdsAll := func(keys []*sqlbind.Expr) bool {
		return !slices.ContainsFunc(keys, func(key *sqlbind.Expr) bool { return !a.origins.fix(a.keyOrigins, key) })
	}
	for r := a.result; r != nil; {
		switch k := a.prover.rankings[r]; {
		case r.Kind == sqlbind.Named:
			r = r.Behind()
		case k != nil && k.keepsOne && (len(r.Inputs) == 1 || k.rows == r):
			return holdsAll(partitionOf(k.window))
		case r.Grouping != nil:
			return holdsAll(r.Grouping.Keys)
		case r.Kind != sqlbind.Selected || len(r.Inputs) != 1:
			return false
		default:
			r = r.Inputs[0].Rows
		}
	}
	return false
}

// isStoredKey judges whether some columns of one stored table tell its rows apart.
func (a *argument) isStoredKey(columns []storedColumn) verdict {
	const code = "key_not_unique"
	table := columns[0].table
	var names []string
	for _, column := range columns {
		names = append(names, column.name)
	}
	list := strings.Join(names, ", ")
	switch unique, repeats := a.uniqueness(table, names); {
	case repeats:
		return disproved(code, "A count or a test found rows of %s with the same (%s).", table, list)
	case unique:
		return shown("A count or a test shows that no two rows of %s have the same (%s).", table, list)
	case slices.ContainsFunc(columns, isOwnIdentifier):
		return shown("(%s) is named as the identifier of %s.", list, table)
	}
	return refused(code, "No test or count shows that (%s) tells the rows of %s apart.", list, table)
}

func (a *audit) appendPremises() []Premise {
	pos := a.result.Pos
	if a.filters != nil {
		pos = a.filters[0].pos
	}
	premises := []Premise{a.readsNoRowTwice().premise(a.at(pos), "No run reads a row again, as there is no key to replace it by.")}
	for _, f := range a.rows.feeds {
		v := a.onlyGrows(f.table, "append_on_updates")
		if v.holds() && f.grouped != nil {
			v = refused("append_on_updates", "Its rows are aggregated, so a new one can change a row that is already loaded.")
		}
		if !f.table.opaque {
			premises = append(premises, v.premise(a.at(pos), "What is loaded from %s never changes.", f.table))
		}
	}
	return premises
}

func (a *audit) readsNoRowTwice() verdict {
	const code = "append_overlap"
	isEmptied := func(f feed) bool {
		o := a.overwrites(f.table)
		return o.Deletes+o.Truncates+o.Swaps > 0 || !f.table.isSeenLoaded()
	}
	switch {
	case a.filters == nil && slices.ContainsFunc(a.rows.feeds, isEmptied):
		return refused(code, "It has no filter, so each run adds every row again, unless its inputs hold only new rows.")
	case a.filters == nil:
		return disproved(code, "It has no filter, so each run adds every row again.")
	case slices.ContainsFunc(a.filters, func(f *runFilter) bool { return len(f.ways) == 1 && f.has(unseen) }):
		return shown("It leaves out the keys that the table already has.")
	}
	for _, f := range a.filters {
		w := f.ways[0]
		startsAfterNewest := len(f.ways) == 1 && w.kind == recent && w.isStrict && !w.cutoff.byClock() && !w.cutoff.isCut && w.cutoff.lookback == 0
		if !startsAfterNewest {
			return disproved(code, "Its filter passes rows that an earlier run has added.")
		}
		if newest := a.result.Lookup(w.cutoff.Newest); newest == nil || !a.origins.allMatch(a.origins.ofColumn(newest), w.terms[0], func(x, y origin) bool { return x == y }) {
			return refused(code, "Its filter compares one time with the newest of another.")
		}
	}
	return shown("It reads only rows that are later than the newest in the table.")
}

// onlyGrows judges whether the rows of a table stay as they were loaded.
func (a *audit) onlyGrows(t *stored, code source.Code) verdict {
	o := a.overwrites(t)
	switch {
	case a.changesUsedColumns(t):
		return disproved(code, "The log has %s of %s.", plural.Count(o.Updates, "update"), t)
	case a.idleUpdates[t]:
		return shown("The log's %s of %s set no column that the model uses.", plural.Count(o.Updates, "update"), t)
	case o.Updates > 0:
		return refused(code, "The log has %s of %s.", plural.Count(o.Updates, "update"), t)
	case a.Declared[t.Relation].AppendOnly:
		return shown("You declared %s append-only, and the log shows no update.", t)
	case t.isSeenLoaded():
		return shown("The log's %s to %s only added rows.", plural.Count(len(t.usage.Writes), "write"), t)
	}
	return refused("writes_unseen", "The log holds none of the loads of %s.", t)
}
