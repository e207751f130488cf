package proof

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// fold is an aggregate, a window or a DISTINCT, with the keys of its groups.
type fold struct {
	pos  int32
	keys []origin
	// newestBy is set on a ranking that keeps the row with its greatest value.
	newestBy *sqlbind.Expr
}

// surroundings is what lies between some rows and the model's result.
type surroundings struct {
	folds []fold
	// beside holds the feeds whose rows are joined or folded with them.
	beside []feed
}

func (s surroundings) under(folds []fold) surroundings {
	s.folds = slices.Concat(s.folds, folds)
	return s
}

// walk judges each filter in its surroundings. It returns the marks of the filters in and below some rows.
func (a *audit) walk(r *sqlbind.Rows, above surroundings) (marks []string) {
	a.steps--
	switch {
	case a.steps < 0:
		a.unread(nowhere, "It uses its CTEs too many times to be followed.")
		return nil
	case isOwnTable(r):
		a.unread(r.Pos, "It reads its own table in a FROM clause, and not in a condition.")
		return nil
	}
	a.walked = append(a.walked, r.Pos)
	groups, windows := a.foldsOf(r)
	all := above.under(windows).under(groups)
	for _, f := range a.filtersOn(r) {
		switch {
		case f.followsWindows:
			a.judge(f, above)
		case f.followsGroups:
			a.judge(f, above.under(windows))
		default:
			a.judge(f, all)
		}
		marks = append(marks, f.mark)
	}
	return append(marks, a.walkInputs(r, all)...)
}

func (a *audit) foldsOf(r *sqlbind.Rows) (groups, windows []fold) {
	if r.Grouping != nil {
		groups = []fold{{pos: r.Grouping.Pos, keys: a.origins.ofAll(r.Grouping.Keys)}}
	}
	for _, window := range windowsOf(r) {
		f := fold{pos: window.Pos, keys: a.origins.ofAll(partitionOf(window))}
		if a.prover.keepsOne[window] && isDescending(window, 0) {
			f.newestBy = orderOf(window)[0]
		}
		windows = append(windows, f)
	}
	// A key replaces the row that an earlier run gave too.
	if r.Distinct && a.Key == nil {
		windows = append(windows, fold{pos: r.Pos, keys: a.origins.ofAll(valuesOf(r))})
	}
	return groups, windows
}

func (a *audit) walkInputs(r *sqlbind.Rows, above surroundings) []string {
	sharesKeys := a.Key != nil && !a.isUnique.holds() && !a.keyHasLabel()
	areCombined := r.Kind != sqlbind.Union || above.folds != nil || sharesKeys
	marks := make([][]string, len(r.Inputs))
	for i, input := range r.Inputs {
		around := above
		for _, other := range r.Inputs {
			if other != input && areCombined {
				around.beside = slices.Concat(around.beside, a.prover.rowsOf(other.Rows).feeds)
			}
		}
		marks[i] = a.walk(input.Rows, around)
	}
	if areCombined {
		a.judgeTogether(r, marks)
	}
	return slices.Concat(marks...)
}

func (a *audit) keyHasLabel() bool {
	return slices.ContainsFunc(a.key, func(value *valueFacts) bool { return value.labels != nil })
}

// judgeTogether requires that inputs which are combined are filtered alike. The near side of a join may be read whole.
func (a *audit) judgeTogether(r *sqlbind.Rows, marks [][]string) {
	first := slices.IndexFunc(marks, func(m []string) bool { return m != nil })
	if first < 0 {
		return
	}
	isLeftWhole := func(m []string) bool { return m == nil }
	drivesJoin := false
	for i, input := range r.Inputs {
		if marks[i] == nil {
			continue
		}
		drivesJoin = drivesJoin || len(input.Outer) == 0
		if !slices.Equal(marks[i], marks[first]) {
			a.wholeGroups.fail("partial_batch", a.at(input.Pos), "This input is filtered in another way than one that it is combined with.")
		}
	}
	needsAll := r.Kind != sqlbind.Selected || !drivesJoin
	if needsAll && slices.ContainsFunc(marks, isLeftWhole) {
		a.wholeGroups.fail("partial_batch", a.at(r.Inputs[first].Pos), "This input is filtered, and the rows of another that it is combined with are all read.")
	}
}

func (a *audit) judge(f *runFilter, around surroundings) {
	a.filters = append(a.filters, f)
	a.cutFolds = append(a.cutFolds, around.folds...)
	for _, above := range around.folds {
		if !a.origins.keepsWhole(f, above.keys) && !a.keepsNewest(f, above) {
			detail := fmt.Sprintf("The filter in line %d passes only some rows of a group.", a.Model.Line(f.pos))
			a.wholeGroups.Failures = append(a.wholeGroups.Failures, failure{code: "partial_batch", site: a.at(above.pos), detail: detail, isShown: above.newestBy == nil}.public())
		}
	}
	own, searched := a.sight(f)
	for i, under := range a.prover.rowsOf(f.rows).feeds {
		if !own[i] && !searched[under.table] {
			a.miss(f, under)
		}
	}
	for _, other := range around.beside {
		if !searched[other.table] {
			a.miss(f, other)
		}
	}
	a.describeFilter(f)
}

// keepsNewest reports whether a ranking is by the filter's own time, so that the row which it keeps is recent if any is.
func (a *audit) keepsNewest(f *runFilter, ranking fold) bool {
	if ranking.newestBy == nil || a.Key == nil || len(f.ways) != 1 || f.ways[0].kind != recent {
		return false
	}
	return a.origins.fix(a.origins.of(ranking.newestBy), f.ways[0].terms[0])
}

// miss fails the audit for a feed whose changes a filter does not see.
func (a *audit) miss(f *runFilter, missed feed) {
	if missed.table.opaque {
		return // the rules have failed it
	}
	found := failure{code: "join", site: a.at(f.pos), isShown: a.changesUsedColumns(missed.table)}
	found.detail = fmt.Sprintf("The filter goes by no time of %s. %s", missed.table, a.prover.whyNotStatic(missed.table))
	switch {
	case missed.grouped != nil && missed.joined == nil:
		found.code = "aggregate"
	case len(a.rows.feeds) == 1:
		found.code = "event_time_filter"
	}
	a.joined.Failures = append(a.joined.Failures, found.public())
}

// describeFilter notes what pricing needs of a filter.
func (a *audit) describeFilter(f *runFilter) {
	w := f.ways[0]
	time, byKey := w.terms[0], w.kind == touched
	for w.searches != nil && w.searches[0].filter != nil {
		w = w.searches[0].filter.ways[0]
		if w.kind == recent {
			time = w.terms[0]
		}
	}
	column, isFolded := namedColumnOf(f.ways[0].terms[0], f.rows)
	if isFolded || f.followsGroups {
		return
	}
	input := Filtered{ByKey: byKey}
	if column != nil && column.Of.Parent != nil {
		input.Node = column.Of.Parent.Node.ID
	}
	if cursor, _ := namedColumnOf(time, nil); cursor != nil && w.kind == recent {
		input.Path = pathOf(cursor, nil)
	}
	a.found.Inputs = append(a.found.Inputs, input)
}

// namedColumnOf follows a value down to the input that gives it, and says whether rows are folded below those of the value.
func namedColumnOf(e *sqlbind.Expr, own *sqlbind.Rows) (column *sqlbind.Column, isFolded bool) {
	for {
		switch {
		case e.Kind != sqlbind.Reference && len(e.Args) == 0:
			return nil, isFolded
		case e.Kind != sqlbind.Reference:
			e = e.Args[len(e.Args)-1]
		case e.Column.Value == nil:
			return e.Column, isFolded
		default:
			r := e.Column.Of
			isFolded = isFolded || r != own && (r.Grouping != nil || r.Distinct || windowsOf(r) != nil)
			e = e.Column.Value
		}
	}
}
