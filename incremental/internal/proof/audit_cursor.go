package proof

import (
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// sight says which changes a filter sees: those of the feeds under it, by their place, and those of the tables that it searches.
func (a *audit) sight(f *runFilter) (own map[int]bool, searched map[*stored]bool) {
	own, searched = map[int]bool{}, map[*stored]bool{}
	for _, w := range f.ways {
		switch w.kind {
		case recent:
			a.trackByTime(f, w, own)
		case unseen:
			a.trackByAbsence(f, w, own)
		case touched, fromFirstTouched:
			a.trackBySearch(f, w, searched)
		case undated:
		}
	}
	return own, searched
}

func (a *audit) trackByTime(f *runFilter, w way, own map[int]bool) {
	cursor := &argument{
		Claim: a.Claim, prover: a.prover, idleUpdates: a.idleUpdates,
		rows: *a.prover.rowsOf(f.rows), filter: *a.prover.valueOf(f.rows, w.terms[0]),
	}
	cursor.LookbackDays = int(w.cutoff.lookback / day)
	cursor.UserFilter = slices.ContainsFunc(cursor.filter.stamps, func(s stamp) bool { return a.UserFilter && a.filter.hasStamp(s.column) })
	a.found.LookbackDays = max(a.found.LookbackDays, w.cutoff.lookback.Hours()/day.Hours())
	a.found.Cursors = merge(a.found.Cursors, cursor.describe().Cursors)
	for i, under := range cursor.rows.feeds {
		stamps := cursor.stampsOf(i)
		own[i] = own[i] || len(stamps) > 0
		if len(stamps) > 0 && !under.table.opaque {
			a.add(f.pos, cursor.tracks(under, stamps))
		}
	}
	if len(cursor.filter.stamps) == 0 {
		return
	}
	column, at := cursor.filter.stamps[0].column, a.at(f.pos)
	a.add(f.pos, cursor.keepsTies(w).premise(at, "No row is skipped because its %s is the same as that of a row already loaded.", column))
	a.add(f.pos, cursor.hasSaneTimes(f, w.cutoff).premise(at, "No row is skipped because its %s, or that of another, is NULL or in the future.", column))
	if w.cutoff.byClock() {
		a.add(f.pos, cursor.outlastsPauses(w.cutoff).premise(at, "The model runs again within its lookback of %s.", inWords(w.cutoff.lookback)))
		return
	}
	a.trustNewest(f, cursor, w.cutoff)
}

func inWords(d time.Duration) string {
	if d < 2*day {
		return fmt.Sprintf("%.3g hours", d.Hours())
	}
	return fmt.Sprintf("%.3g days", d.Hours()/day.Hours())
}

// keepsTies judges the comparison at the cutoff itself.
func (a *argument) keepsTies(w way) verdict {
	const code = "strict_cutoff"
	column, unit := a.filter.stamps[0].column, unitOf(&a.filter)
	cutsInsideBucket := unit != "" && (w.isStrict || !nestsIn(unit, w.cutoff.unit))
	switch unique, _ := a.uniqueness(column.table, []string{column.name}); {
	case cutsInsideBucket && w.cutoff.lookback < unitLengths[unit]:
		return disproved(code, "Once a %s is partly loaded, its later rows no longer pass the filter.", unit)
	case !w.isStrict || w.cutoff.lookback > 0:
		return shown("The filter reads the newest time again.")
	case unique && a.filter.plain != nil:
		return shown("A count or a test shows that no two rows have the same %s.", column)
	}
	return refused(code, "It compares %s with >, and has no lookback.", column)
}

func (a *argument) hasSaneTimes(f *runFilter, c cutoff) verdict {
	readsNulls := f.has(undated) && !a.filter.stamps[0].hidesNull
	if a.filter.nullable && !readsNulls && len(a.filter.stamps) == 1 {
		return refused("null_cursor", "An outer join can make it NULL.")
	}
	for _, s := range a.filter.stamps {
		count, _ := a.countOf(s.column)
		hasFallback := slices.ContainsFunc(a.filter.stamps, func(other stamp) bool { return other.fallback })
		switch v := a.hasNoNulls(s.column); {
		case count.Future > 0 && !c.skipsFuture && !c.byClock():
			return disproved("future_cursor", "A probe found %s in the future in %s.", s.column, plural.Count(count.Future, "row"))
		case readsNulls || v.holds() || hasFallback && !s.fallback:
		case v.isShown || a.role(s.column) > DeclaredTime:
			v.code = "null_cursor"
			return v
		}
	}
	return shown("It is a load time, or is shown never to be NULL, or the filter reads NULLs too. No probe has found a time in the future.")
}

// hasNoNulls judges a stored column by its constraints, its tests and the counts.
func (a *argument) hasNoNulls(c storedColumn) verdict {
	const code = "null_key"
	count, _ := a.countOf(c)
	for _, counted := range a.KeyCounts[c.table.Relation] {
		if len(counted.Columns) == 1 && containsName(counted.Columns, c.name) && count.Rows == 0 {
			count.Rows, count.Nulls = counted.Rows, counted.Nulls
		}
	}
	switch {
	case count.Nulls > 0:
		return disproved(code, "A count found %s in %s.", plural.Count(count.Nulls, "NULL"), c)
	case a.isNeverNull(c):
		return shown("%s is NOT NULL or tested so.", c)
	case a.prover.isGuarded(c):
		return shown("The project has a test that warns of a NULL in %s.", c)
	case a.role(c) <= LoadTime:
		return shown("%s is the time of the load.", c)
	case count.Rows > 0:
		return shown("A count of %s found no NULL in %s.", plural.Count(count.Rows, "row"), c)
	}
	return refused(code, "No constraint, test or probe shows that %s is never NULL.", c)
}

// isGuarded reports whether the project has the test that a patch adds for a column which must not be NULL.
func (p *Prover) isGuarded(c storedColumn) bool {
	return c.table.node != nil && p.guards()[GuardName(c.table.node, c.name+"_not_null")]
}

// longWeekend is a pause that any schedule must expect: a run that fails before it is mended after it.
const longWeekend = 4 * day

// outlastsPauses judges a cutoff that goes by the clock, and so does not know when the last run was.
func (a *argument) outlastsPauses(c cutoff) verdict {
	const code = "clock_cutoff"
	pause := a.prover.longestPause(a.prover.usage.Relation(a.Model.Node.Relation))
	var delay time.Duration
	for _, f := range a.rows.feeds {
		delay = max(delay, f.delay)
	}
	switch {
	case pause == forever:
		return refused(code, "The log has too few of its runs to show how long they pause.")
	case pause > c.lookback+unitLengths[c.unit]:
		return disproved(code, "The log shows a pause of %s between two runs.", inWords(pause))
	case c.lookback <= max(2*pause, longWeekend)+delay:
		return refused(code, "Runs that stop for longer, as over a long weekend, lose rows for good. The longest pause in the log is %s.", inWords(pause))
	}
	return shown("The longest pause in the log is %s. Refresh it fully after one that is longer than the lookback.", inWords(pause))
}

// trustNewest adds the premises of a watermark that is not simply the cursor.
func (a *audit) trustNewest(f *runFilter, cursor *argument, c cutoff) {
	newest := a.output(c.Newest)
	stamps := slices.DeleteFunc(slices.Clone(newest.stamps), func(s stamp) bool { return a.isOtherBranch(s.feed, c.Watermark) })
	statement := fmt.Sprintf("The newest %s shows how far a run got.", c.Newest)
	switch {
	case len(stamps) == 0 && newest.isRunValue && c.lookback > 0:
		a.add(f.pos, shown("It is the time of a run, and the lookback covers rows that were being loaded then.").premise(a.at(f.pos), "%s", statement))
	case len(stamps) == 0:
		a.add(f.pos, refused("future_watermark", "%s does not come from a time of the input.", c.Newest).premise(a.at(f.pos), "%s", statement))
	}
	isShared := false
	for _, s := range stamps {
		isShared = isShared || s.column.table != cursor.filter.stamps[0].column.table
		if !cursor.filter.hasStamp(s.column) && !isShared {
			a.add(f.pos, cursor.isPast(s.column).premise(a.at(f.pos), "%s", statement))
		}
	}
	if isShared {
		a.add(f.pos, cursor.keepPace())
	}
}

// isOtherBranch reports whether a watermark leaves out the rows of a feed by their label.
func (a *audit) isOtherBranch(feed int, w Watermark) bool {
	if w.Label == "" {
		return false
	}
	return slices.ContainsFunc(a.output(w.Label).labels, func(l label) bool { return l.feed == feed && l.literal != w.LabelValue })
}

func (a *audit) trackBySearch(f *runFilter, w way, searched map[*stored]bool) {
	for _, s := range w.searches {
		if !a.origins.links(w, s) {
			continue
		}
		own, further := a.sight(s.filter)
		for i, under := range a.prover.rowsOf(s.filter.rows).feeds {
			searched[under.table] = searched[under.table] || own[i]
		}
		for table, isSeen := range further {
			searched[table] = searched[table] || isSeen
		}
	}
	if !f.has(recent) {
		a.requireNoNulls(f, w.terms)
	}
}

// requireNoNulls is the premise of keys that are looked up in a list, where a NULL is never found.
func (a *audit) requireNoNulls(f *runFilter, terms []*sqlbind.Expr) {
	for _, term := range terms {
		v := refused("null_key", "It is computed in a way that may give NULL.")
		if stored := a.prover.valueOf(f.rows, term).nullWith(); stored != nil {
			v = a.hasNoNulls(*stored)
			a.found.Cursors = merge(a.found.Cursors, []Cursor{a.cursorOf(*stored)})
		}
		if !v.holds() && !v.isShown && a.isKnownNotNull(term) {
			v = shown("A constraint, a test or a count shows no NULL in the model's own column.")
		}
		a.add(f.pos, v.premise(a.at(f.pos), "What the filter in line %d looks up is never NULL.", a.Model.Line(f.pos)))
	}
}

func (a *audit) isKnownNotNull(term *sqlbind.Expr) bool {
	return slices.ContainsFunc(a.outputs, func(o output) bool {
		inAnyUnit := func(origin, origin) bool { return true }
		return containsName(a.NotNull, o.column.Name) && a.origins.allMatch(a.origins.ofColumn(o.column), term, inAnyUnit)
	})
}

// trackByAbsence sees new rows alone, and only if each has a key of its own.
func (a *audit) trackByAbsence(f *runFilter, w way, own map[int]bool) {
	facts := a.prover.rowsOf(f.rows)
	var columns []storedColumn
	for i, term := range w.terms {
		stored := a.inOwnTable(w.searches[0].keys[i]).Column
		plain := a.prover.valueOf(f.rows, term).plain
		if stored == nil || plain == nil || len(facts.feeds) != 1 || a.output(stored.Name).plain == nil || *a.output(stored.Name).plain != *plain {
			a.unread(f.pos, "It looks for something in its own table that is not a plain key of one input.")
			return
		}
		columns = append(columns, *plain)
	}
	own[0] = true
	table, at := facts.feeds[0].table, a.at(f.pos)
	a.requireNoNulls(f, w.terms)
	a.add(f.pos, a.isStoredKey(columns).premise(at, "Each row of %s has a key of its own.", table))
	a.add(f.pos, a.onlyGrows(table, "upstream_updates").premise(at, "The rows of %s never change.", table))
}
