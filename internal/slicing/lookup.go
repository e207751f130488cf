package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

// maxLinks is the most inputs from which one is looked up. Each takes a fingerprint of its own.
const maxLinks = 6

// maxTraceSteps bounds the columns that one value is followed through.
const maxTraceSteps = 2000

// trace returns the inputs whose rows hold a value wherever it is not NULL. It is nil unless each of them is Keyed or LookedUp.
func (p *pusher) trace(value *rel.Expr) []Link {
	t := tracer{uses: p.uses, steps: maxTraceSteps}
	if !t.follow(value) || len(t.links) > maxLinks {
		return nil
	}
	return t.links
}

type tracer struct {
	uses  map[*rel.Scan][]*Use
	links []Link
	steps int
}

func (t *tracer) follow(value *rel.Expr) bool {
	t.steps--
	if t.steps < 0 || !isPlain(value) {
		return false
	}
	columns := value.Columns()
	switch {
	case len(columns) == 0:
		return isNull(value)
	case isCoalesce(value):
		return all(value.Args, t.follow)
	case hidesNull(value): // under an outer join it would be a value that no row of the input holds
		return false
	case slices.ContainsFunc(columns, func(c *rel.Column) bool { return c.Of != columns[0].Of }):
		return false
	}
	switch op := columns[0].Of.(type) {
	case *rel.Scan:
		return t.reach(op, value)
	case *rel.SetOperation:
		return all(inBranches(op, value), t.follow)
	}
	return t.follow(value.Replace(func(c *rel.Column) *rel.Expr { return c.Value }))
}

func (t *tracer) reach(scan *rel.Scan, value *rel.Expr) bool {
	uses := t.uses[scan]
	if len(uses) == 0 || uses[0].Role == Whole || mayFail(value) {
		return false
	}
	for _, use := range uses {
		t.links = append(t.links, Link{use, value})
	}
	return true
}

func isNull(value *rel.Expr) bool {
	if _, isCast := value.Syntax.(*sqlast.Cast); isCast {
		return isNull(value.Args[0])
	}
	return value.Literal() != nil && value.Literal().Kind == sqlast.Null
}
