// Package slicing works out which rows of a model depend on which rows of its inputs. It reads SQL alone.
//
// A slice is the rows that have one value of a key. The condition "the key is one of these" is pushed
// down the operators, by one rule to each. Every rule keeps this true: the rows of an operator that
// meet the condition depend only on the rows of its inputs that meet what it passes on.
package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// Plan gives each use of an input its role under one key. With no key, every use is Whole.
type Plan struct {
	Key  []*rel.Column
	Uses []*Use
	// Stop is the first place that the key could not pass, or nil.
	Stop *Obstacle
	// Reached holds the values that equal a key of one part, for the rows of each filter that it reaches.
	Reached map[*rel.Filter][]*rel.Expr
	// effort is about how many comparisons it took to make.
	effort int
}

// Role says which slices a change of an input can touch.
type Role int

// The roles.
const (
	// Whole means that any change can touch every slice.
	Whole Role = iota
	// Keyed means that each row belongs to one slice.
	Keyed
	// LookedUp means that a row matters to the slices whose rows in another input hold its value.
	LookedUp
)

// Use is the role of a scan. One that is looked up from several inputs has a Use for each.
type Use struct {
	Scan *rel.Scan
	Role Role
	// Key gives the slice of a Keyed row, in the scan's columns.
	Key []*rel.Expr
	// Match is the value of a LookedUp row that equals the one of From.
	Match *rel.Expr
	From  Link
}

// Link is a value of the rows of a Keyed or LookedUp use.
type Link struct {
	Use   *Use
	Value *rel.Expr
}

// Slice gives each input its role under a key of the result's columns.
func Slice(q *rel.Query, key []*rel.Column) Plan {
	var values []*rel.Expr
	for _, column := range key {
		values = append(values, rel.Reference(column))
	}
	plan := From(q.Root, values...)
	plan.Key = key
	return plan
}

// From is Slice for the rows of any operator, and any values of them. The plan has no Key.
func From(op rel.Operator, key ...*rel.Expr) Plan {
	p := &pusher{parts: len(key), plan: Plan{Reached: map[*rel.Filter][]*rel.Expr{}}, uses: map[*rel.Scan][]*Use{}}
	var d demand
	for part, value := range key {
		if isPlain(value) {
			d.limits = append(d.limits, limit{value: value, part: part})
		}
	}
	p.push(op, d)
	return p.plan
}

// Follows reports whether a value is the same for all the rows on which some others are.
func Follows(value *rel.Expr, keys []*rel.Expr) bool {
	return isPlain(value) && follows(value, func(e *rel.Expr) bool {
		return slices.ContainsFunc(keys, func(key *rel.Expr) bool { return rel.Same(key, e) })
	})
}

// pusher holds the roles that have been given so far.
type pusher struct {
	parts int
	plan  Plan
	uses  map[*rel.Scan][]*Use
}

func (p *pusher) push(op rel.Operator, d demand) {
	p.plan.effort += (1 + len(d.limits)) * (1 + len(d.equal))
	switch op := op.(type) {
	case *rel.Scan:
		p.scan(op, d)
	case *rel.Filter:
		p.filter(op, d)
	case *rel.Join:
		p.join(op, d)
	case *rel.Apply:
		p.apply(op, d)
	case *rel.Aggregate:
		p.aggregate(op, d)
	case *rel.Window:
		p.window(op, d)
	case *rel.Project:
		p.project(op, d)
	case *rel.Distinct:
		p.distinct(op, d)
	case *rel.SetOperation:
		p.setOperation(op, d)
	case *rel.Opaque:
		p.opaque(op, d)
	}
}

// pass returns a demand with other limits. If a part of the key is lost with that, it notes why.
func (p *pusher) pass(d demand, limits []limit, why Obstacle) demand {
	isLost := func(l limit) bool { return l.isOfKey() && !hasPart(limits, l.part) }
	if p.plan.Stop == nil && slices.ContainsFunc(d.limits, isLost) {
		p.plan.Stop = &why
	}
	d.limits = limits
	return d
}
