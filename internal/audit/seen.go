package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// checkChangesSeen requires of each filter that it passes the rows which any change of an input affects.
func (a *auditor) checkChangesSeen() {
	a.add(evidence.ChangesSeen, evidence.ByRules, 0, "")
	for _, scan := range a.tree.scans {
		for _, f := range a.tree.filters {
			if a.bearsOn(scan, f) && !a.sees(a.tree, f, scan) {
				a.addUnseenChange(f, scan)
			}
		}
	}
}

// bearsOn is false for a filter in another branch of a union, whose rows never meet those of the scan.
func (a *auditor) bearsOn(scan *rel.Scan, f *filter) bool {
	if a.tree.isUnder(scan, f.at) {
		return true
	}
	shared := a.tree.shared(scan, f)
	set, isSet := shared[0].(*rel.SetOperation)
	return !isSet || !set.IsUnion || slices.ContainsFunc(shared, folds) || a.needsWholeKeys
}

func (a *auditor) addUnseenChange(f *filter, scan *rel.Scan) {
	table := a.Stored(scan)
	if static := table.Static(); static.Holds() {
		a.keep(static, 0)
		return
	}
	p, pos := evidence.Premise{Claim: evidence.ChangesSeen, Relation: table.Relation, Ground: evidence.NotSearched}, f.pos
	if table.SetsAny(usedIn(scan)) {
		p.Ground = evidence.UpdatesUnseen
	}
	for _, op := range a.tree.path(scan) {
		if op == f.at || !a.tree.isUnder(op, f.at) || a.isKeyedThrough(f, scan) {
			break
		}
		switch op := op.(type) {
		case *rel.Aggregate:
			p.Ground, pos = evidence.TotalUnseen, a.tree.place(op, op.Pos)
		case *rel.Window:
			if folds(op) && !a.tree.isFirstOnly(op) {
				p.Ground, pos = evidence.WindowUnseen, a.tree.place(op, op.Partitions[len(op.Partitions)-1].Pos)
			}
		}
	}
	a.keep(p, pos)
}

// isKeyedThrough reports whether the keys of a filter do reach a scan, so that only the search is at fault.
func (a *auditor) isKeyedThrough(f *filter, scan *rel.Scan) bool {
	return slices.ContainsFunc(f.ways, func(w way) bool { return w.kind == touched && a.rolesOf(a.tree, f, w, scan) != nil })
}

// usedIn lists the columns of a scan. It is nil if a star passes on all.
func usedIn(scan *rel.Scan) []string {
	if scan.AllColumns {
		return nil
	}
	return append([]string{}, namesOf(scan.Columns)...)
}

// dependedOn lists the columns whose changes a scan must show: its own, and those of the scan that it searches for.
func (a *auditor) dependedOn(scan *rel.Scan) []string {
	own, target := usedIn(scan), a.searchedFor[scan]
	if target == nil || target == scan || own == nil {
		return own
	}
	if more := a.dependedOn(target); more != nil {
		return append(own, more...)
	}
	return nil
}

// sees reports whether a filter passes what a change of a scan affects, and adds the premises of that.
func (a *auditor) sees(t *tree, f *filter, scan *rel.Scan) bool {
	return slices.ContainsFunc(f.ways, func(w way) bool {
		switch w.kind {
		case recent:
			return a.seesByTime(t, f, w, scan)
		case touched:
			return a.seesBySearch(t, f, w, scan)
		case unseen:
			return a.seesByAbsence(t, f, w, scan)
		default:
			return false
		}
	})
}

func (a *auditor) seesByTime(t *tree, f *filter, w way, scan *rel.Scan) bool {
	stamps := slices.DeleteFunc(a.stampsOf(w.values[0], nil), func(s stamp) bool { return s.scan != scan || s.mayLag })
	if len(stamps) == 0 {
		return false
	}
	for _, op := range t.path(scan) {
		window, isWindow := op.(*rel.Window)
		switch {
		case op == f.at || !t.isUnder(op, f.at) || !isWindow || !folds(op):
		case !t.isFirstOnly(window):
			return false
		case !a.isNewestFirst(window.Partitions[0], w.values[0]): // an update could bring back an older row
			a.requireFixed(window.Partitions[0].Order, codes.ChangingOrder, t.place(op, window.Partitions[0].Pos))
		}
	}
	table := a.Stored(scan)
	best := slices.MinFunc(stamps, func(x, y stamp) int { return int(table.RoleOf(x.column)) - int(table.RoleOf(y.column)) })
	a.trustTime(f, w, best)
	return true
}

// trustTime adds the premises of a filter that goes by a stored time.
func (a *auditor) trustTime(f *filter, w way, s stamp) {
	table, c := a.Stored(s.scan), w.cutoff
	if a.isNamedFilter(s) {
		vouched := *table
		vouched.Cursor, table = s.column, &vouched
	}
	a.ask(table, s.column)
	a.found.LookbackDays = max(a.found.LookbackDays, c.lookback.Hours()/day.Hours())
	a.keep(table.Tracks(s.column, max(c.lookback, 0), a.dependedOn(s.scan)), f.pos)
	if !f.has(undated) && !s.hasFallback {
		a.keep(table.NotNullSoFar(s.column).As(codes.NullCursor), f.pos)
	}
	p := evidence.Premise{Claim: evidence.NoneSkipped, Relation: table.Relation, Columns: []string{s.column}}
	p.Ground = tiesGround(w, s, table)
	a.keep(p, f.pos)
	switch future := table.CountOf(s.column).Future; {
	case c.isByClock():
		p.Ground, p.Count = pausesGround(c, a.Own.LongestPause), int64(a.Own.LongestPause.Hours())
	case future > 0 && !c.skipsFuture:
		p.Ground, p.Count = evidence.InTheFuture, future
	case c.isAsked:
		p.Ground = evidence.AskedWatermark
	default:
		p.Ground, p.Name = a.watermarkGround(c, s), c.newest
	}
	a.keep(p, f.pos)
}

// isNamedFilter reports whether the user has named the column of the result that carries a stored time.
func (a *auditor) isNamedFilter(s stamp) bool {
	named := a.query.Column(a.FilterColumn)
	return named != nil && slices.ContainsFunc(a.stampsOf(rel.Reference(named), nil), s.isSameTime)
}

func (s stamp) isSameTime(other stamp) bool {
	return s.scan.Table.Relation == other.scan.Table.Relation && s.column == other.column && s.shift == other.shift
}

// tiesGround judges the comparison at the cutoff itself.
func tiesGround(w way, s stamp, table *evidence.Stored) evidence.Ground {
	cutsInsideBucket := s.unit != "" && (w.isStrict || !w.cutoff.startsBucket(s.unit))
	switch {
	case w.cutoff.lookback < 0 || cutsInsideBucket && w.cutoff.lookback < unitLengths[s.unit]:
		return evidence.SplitsBucket
	case w.isStrict && w.cutoff.lookback == 0 && !table.Unique([]string{s.column}).Holds():
		return evidence.StrictCutoff
	}
	return evidence.ByRules
}

// longWeekend is a pause that any schedule must expect: a run that fails before it is mended after it.
const longWeekend = 4 * day

// pausesGround judges a cutoff that goes by the clock, and so does not know when the last run was.
func pausesGround(c cutoff, pause time.Duration) evidence.Ground {
	switch {
	case pause > c.lookback+unitLengths[c.unit]:
		return evidence.LongPause
	case pause == 0 || c.lookback <= max(2*pause, longWeekend):
		return evidence.ShortWindow
	}
	return evidence.ByRules
}

// watermarkGround judges whether the newest value in the table is never ahead of what a run has read of an input.
func (a *auditor) watermarkGround(c cutoff, s stamp) evidence.Ground {
	held := a.query.Column(c.newest)
	if held == nil {
		return evidence.OtherWatermark
	}
	if slices.Contains(a.found.AuditColumns, c.newest) && c.lookback > 0 {
		return evidence.ByRules
	}
	stamps := a.stampsOf(rel.Reference(held), c.labels)
	if len(stamps) == 0 {
		return evidence.OtherWatermark
	}
	for _, other := range stamps {
		switch {
		case s.isSameTime(other):
		case other.shift != s.shift || other.scan.Table.Relation == s.scan.Table.Relation:
			return evidence.OtherWatermark
		case !a.keepsPace(s, c) || !a.keepsPace(other, c):
			return evidence.SharedWatermark
		}
	}
	return evidence.ByRules
}

// keepsPace reports whether an input's times are those of its loads, which come twice in a lookback or more.
func (a *auditor) keepsPace(s stamp, c cutoff) bool {
	table := a.Stored(s.scan)
	return table.RoleOf(s.column) <= evidence.DeclaredTime && table.LongestPause > 0 && 2*table.LongestPause <= c.lookback
}

// seesByAbsence sees new rows alone, and only if each has a key of its own.
func (a *auditor) seesByAbsence(t *tree, f *filter, w way, scan *rel.Scan) bool {
	var key []string
	for i, value := range w.values {
		column, held := slicing.Passed(value), a.query.Column(w.held[i])
		if column == nil || column.Of != scan || held == nil || a.sign(rel.Reference(held)) != a.sign(value) {
			return false
		}
		key = append(key, column.Name)
	}
	if slices.ContainsFunc(t.path(scan), func(op rel.Operator) bool { return folds(op) && t.isUnder(op, f.at) }) {
		return false
	}
	a.requireNotNull(w.values, f.pos)
	a.keep(a.identifies(scan, key), f.pos)
	a.keep(a.onlyGrows(scan), f.pos)
	return true
}

// seesBySearch requires that a search finds the keys of the scan's changed rows, in just the role that the scan has.
func (a *auditor) seesBySearch(t *tree, f *filter, w way, scan *rel.Scan) bool {
	roles := a.rolesOf(t, f, w, scan)
	if roles == nil {
		return false
	}
	search := a.treeOf(w.search.Root)
	var found []string
	for _, use := range slicing.From(search.root, w.found...).Uses {
		if slices.Contains(roles, roleOf(use)) && a.findsAll(search, use.Scan, t, scan) {
			found = append(found, roleOf(use))
		}
	}
	if slices.ContainsFunc(roles, func(role string) bool { return !slices.Contains(found, role) }) {
		return false
	}
	a.requireFixed(w.values, codes.ChangingGrain, f.pos)
	if !f.has(recent) {
		a.requireNotNull(w.values, f.pos)
	}
	return true
}

// findsAll reports whether a search gives every changed row of an input that the model does not leave out itself.
func (a *auditor) findsAll(search *tree, searched *rel.Scan, t *tree, scan *rel.Scan) bool {
	own := map[signature]bool{}
	for _, condition := range conditionsAbove(t, scan) {
		own[a.sign(condition)] = true
	}
	isCorrelation := func(e *rel.Expr) bool {
		outside, _ := crossing(e, search.root)
		return outside != nil
	}
	for _, condition := range slices.Concat(conditionsAbove(search, searched), search.odd) {
		if !isTrue(condition) && !own[a.sign(condition)] && !isCorrelation(condition) {
			return false
		}
	}
	a.searchedFor[searched] = scan
	defer delete(a.searchedFor, searched)
	return !slices.ContainsFunc(search.filters, func(f *filter) bool {
		isApart := !search.isUnder(searched, f.at) && isUnion(search.shared(searched, f)[0])
		return !isApart && !a.sees(search, f, searched)
	})
}

func isUnion(op rel.Operator) bool {
	set, ok := op.(*rel.SetOperation)
	return ok && set.IsUnion
}

func conditionsAbove(t *tree, scan *rel.Scan) (conditions []*rel.Expr) {
	for _, op := range t.path(scan) {
		switch op := op.(type) {
		case *rel.Filter:
			conditions = append(conditions, op.Conditions...)
		case *rel.Join:
			if op.Kind == sqlast.InnerJoin {
				conditions = append(conditions, op.On...)
			}
		}
	}
	return conditions
}

// roleOf is the same for two uses whose changed rows mark the same keys. It is empty for one that is read whole.
func roleOf(use *slicing.Use) string {
	role := use.Scan.Table.Relation.String()
	switch use.Role {
	case slicing.Keyed:
		for _, part := range use.Key {
			role += " " + part.SQL()
		}
		return role
	case slicing.LookedUp:
		return fmt.Sprintf("%s %s = %s of %s", role, use.Match.SQL(), use.From.Value.SQL(), roleOf(use.From.Use))
	default:
		return ""
	}
}

// rolesOf returns the roles of a scan under the keys of a filter, or nil if it is read whole.
func (a *auditor) rolesOf(t *tree, f *filter, w way, scan *rel.Scan) []string {
	plans := []slicing.Plan{}
	if t.isUnder(scan, f.at) {
		plans = append(plans, slicing.From(f.rows, w.values...))
	}
	for _, op := range t.shared(scan, f) {
		if from, key := a.keyAt(t, op, f, w.values); key != nil {
			plans = append(plans, slicing.From(from, key...))
		}
	}
	for _, plan := range plans {
		var roles []string
		for _, use := range plan.Uses {
			if use.Scan == scan && use.Role != slicing.Whole {
				roles = append(roles, roleOf(use))
			}
		}
		if roles != nil || t.isUnder(scan, f.at) {
			return roles
		}
	}
	return nil
}

// keyAt returns values of an operator above a filter that equal the filter's own, with the rows that they are of.
func (a *auditor) keyAt(t *tree, op rel.Operator, f *filter, values []*rel.Expr) (from rel.Operator, key []*rel.Expr) {
	var candidates []*rel.Expr
	for _, value := range rel.Decides(op) {
		if value.Operator() == sqlast.Equal {
			candidates = append(candidates, value.Args...)
		} else {
			candidates = append(candidates, value)
		}
	}
	from = op
	if folds(op) {
		from = op.Inputs()[0]
	}
	if op == a.tree.root && t == a.tree {
		candidates = a.key
	}
	for _, value := range values {
		at := slices.IndexFunc(candidates, func(candidate *rel.Expr) bool {
			return slices.ContainsFunc(a.reached(t, from, candidate, f), func(e *rel.Expr) bool { return rel.Same(e, value) })
		})
		if at < 0 {
			return nil, nil
		}
		key = append(key, candidates[at])
	}
	return from, key
}

// reached returns the values at a filter that equal one of some rows above it.
func (a *auditor) reached(t *tree, from rel.Operator, value *rel.Expr, f *filter) []*rel.Expr {
	if at, isFilter := f.at.(*rel.Filter); isFilter {
		return slicing.From(from, value).Reached[at]
	}
	// A join to a list of keys is no Filter, so its values are matched by what they are computed from.
	var found []*rel.Expr
	for _, own := range f.ways[0].values {
		for _, use := range slicing.From(from, value).Uses {
			isSame := func(other *slicing.Use) bool { return other.Scan == use.Scan && roleOf(other) == roleOf(use) }
			if use.Role == slicing.Keyed && t.isUnder(use.Scan, f.at) && slices.ContainsFunc(slicing.From(f.rows, own).Uses, isSame) {
				found = append(found, own)
			}
		}
	}
	return found
}
