package proof

import (
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// This is the rule that moves a filter from the model's result to its inputs. A slice is the rows for one
// value of some keys. It follows the keys down through the model's own SQL, and holds if each slice of
// the result is made from the same slice of each input. With no keys it follows single rows instead.

// leaf is a place where the model names an input, with how a run must read it.
type leaf struct {
	rows *sqlbind.Rows
	// keys are those of the slices, in its own columns.
	keys []*term
	// order is set under a ranking that keeps the row with its greatest value.
	order *term
	// sides are the changing inputs that are joined to it by other columns, and are read whole.
	sides []side
	// feeds are the places of its feeds among the model's. paths counts the ways by which it was reached.
	feeds []int
	paths int
}

// side says that a row must be read again when its values of on are among the touched keys of some leaves.
type side struct {
	on     []*term
	leaves []*leaf
}

// tracer follows keys down to the leaves.
type tracer struct {
	prover *Prover
	leaves []*leaf
	// steps bounds the walk, which CTEs that are used twice can double at each level.
	steps *int
	// trustsVersions says that a key was followed through a ranking that is not partitioned by it.
	trustsVersions *bool
	// folds says that a slice is aggregated or has a window, and sideFolds the same of a side.
	folds, sideFolds bool
}

// cut is what is being followed, in the output columns of some rows.
type cut struct {
	keys  []*term
	order *term
	// feed is the place of the rows' first feed among the model's.
	feed int
}

const maxTraceSteps = 500

// trace follows some output columns of a model to its inputs. It returns nil if they do not slice the model.
func (p *Prover) trace(result *sqlbind.Rows, keys []*sqlbind.Column) *tracer {
	t := &tracer{prover: p, steps: new(maxTraceSteps), trustsVersions: new(bool)}
	var c cut
	for _, column := range keys {
		c.keys = append(c.keys, &term{column: column, size: 1})
	}
	if !t.follow(result, c) {
		return nil
	}
	// A filter on an input acts on every use of the CTE that names it.
	paths := p.pathsOf(result)
	if *t.trustsVersions && slices.Max(slices.Collect(maps.Values(paths))) > 1 {
		return nil // another use of the window's rows may not be ranked
	}
	if slices.ContainsFunc(t.leaves, func(l *leaf) bool { return l.paths != paths[l.rows] }) {
		return nil
	}
	return t
}

// pathsOf and windowsIn remember their answers, as each column of a model is traced in turn.
func (p *Prover) pathsOf(result *sqlbind.Rows) map[*sqlbind.Rows]int {
	if p.paths[result] == nil {
		p.paths[result] = result.Paths()
	}
	return p.paths[result]
}

func (p *Prover) windowsIn(r *sqlbind.Rows) []*sqlbind.Expr {
	windows, known := p.windows[r]
	if !known {
		windows = windowsOf(r)
		p.windows[r] = windows
	}
	return windows
}

func (t *tracer) follow(r *sqlbind.Rows, c cut) bool {
	*t.steps--
	switch {
	case *t.steps < 0 || len(r.Features) > 0:
		return false
	case r.Kind == sqlbind.Named:
		return t.reach(r, c)
	case r.Kind == sqlbind.Selected:
		return t.selection(r, c)
	}
	return r.Kind == sqlbind.Union && !r.Open && t.union(r, c)
}

func (t *tracer) reach(r *sqlbind.Rows, c cut) bool {
	at := slices.IndexFunc(t.leaves, func(l *leaf) bool { return l.rows == r })
	if at < 0 {
		at = len(t.leaves)
		t.leaves = append(t.leaves, &leaf{rows: r, keys: c.keys, order: c.order})
	}
	l := t.leaves[at]
	l.paths++
	for i := range t.prover.rowsOf(r).feeds {
		l.feeds = append(l.feeds, c.feed+i)
	}
	hasOrder := l.order != nil || c.order != nil
	return l.paths == 1 || !hasOrder && slices.EqualFunc(l.keys, c.keys, (*term).equal)
}

// union follows each branch. Where single rows are followed, a branch that never changes may be read whole.
func (t *tracer) union(r *sqlbind.Rows, c cut) bool {
	if c.order != nil && c.keys == nil {
		return false // each branch would start at another time, and an old row could then outrank a missing one
	}
	for i, input := range r.Inputs {
		if c.keys == nil && !t.changes(input) {
			continue
		}
		inBranch := func(column *sqlbind.Column) *term { return &term{column: column.Value.Args[i].Column, size: 1} }
		keys, ok := mapTerms(c.keys, func(key *term) *term { return key.replace(inBranch) })
		if !ok || !t.follow(input.Rows, cut{keys: keys, feed: c.feed + t.prover.offsets[input]}) {
			return false
		}
	}
	return true
}

func (t *tracer) changes(input *sqlbind.Input) bool {
	return len(t.prover.rowsOf(input.Rows).feeds) > 0
}

func (t *tracer) selection(r *sqlbind.Rows, c cut) bool {
	inInputs := func(key *term) *term {
		return key.replace(func(column *sqlbind.Column) *term { return termOf(r, column.Value) })
	}
	keys, ok := mapTerms(c.keys, inInputs)
	if !ok || r.Grouping != nil && keys == nil {
		return false
	}
	// A term has no aggregate in it, so under a GROUP BY it is the same for all the rows of a group.
	t.folds = t.folds || r.Grouping != nil
	inner := cut{keys: keys, feed: c.feed}
	if c.order != nil && r.Grouping == nil {
		inner.order = inInputs(c.order)
	}
	if keys == nil && c.order != nil && inner.order == nil {
		return false
	}
	return t.passWindows(r, &inner) && t.join(r, inner)
}

// passWindows requires that no partition spans two slices. Where single rows are followed, the rules
// have already failed any window but a ranking that keeps one row.
func (t *tracer) passWindows(r *sqlbind.Rows, c *cut) bool {
	windows := t.prover.windowsIn(r)
	for _, window := range windows {
		var partition []*term
		for _, key := range partitionOf(window) {
			partition = append(partition, termOf(r, key))
		}
		if slices.ContainsFunc(c.keys, func(key *term) bool { return !key.followsFrom(partition) }) {
			// Past a ranking, the rules ask that all the versions of a row agree on the keys.
			*t.trustsVersions = true
			if !t.prover.keepsOne[window] {
				return false
			}
		}
		t.folds = true
		isSliced := !*t.trustsVersions && !slices.ContainsFunc(partition, func(key *term) bool { return key == nil || !key.followsFrom(c.keys) })
		takesNewest := t.prover.keepsOne[window] && isDescending(window, 0) && len(windows) == 1 && c.order == nil && r.Grouping == nil
		c.order = nil
		if takesNewest && (c.keys == nil || isSliced) {
			c.order = termOf(r, orderOf(window)[0])
		}
		if c.keys == nil && c.order == nil {
			return false
		}
	}
	return true
}
