package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// join picks the input that drives the rows. Each other changing input is sliced with it, where the join equates
// their keys, or else becomes its side.
func (t *tracer) join(r *sqlbind.Rows, c cut) bool {
	driver := t.driverOf(r, c)
	if driver == nil {
		return false
	}
	sliced := map[*sqlbind.Input][]*term{driver: c.keys}
	var sides []*sqlbind.Input
	for _, input := range r.Inputs {
		if input == driver || !t.changes(input) {
			continue
		}
		if keys := equatedKeys(r, input, sliced); keys != nil {
			sliced[input] = keys
		} else {
			sides = append(sides, input)
		}
	}
	if c.order != nil && (len(sliced)+len(sides) > 1 || c.order.soleInput() != driver) {
		if c.keys == nil {
			return false
		}
		c.order = nil
	}
	for _, input := range r.Inputs {
		keys, isSliced := sliced[input]
		if isSliced && !t.follow(input.Rows, t.into(input, cut{keys, c.order, c.feed})) {
			return false
		}
	}
	return !slices.ContainsFunc(sides, func(input *sqlbind.Input) bool { return !t.addSide(r, driver, input, c.feed) })
}

// into turns terms in the columns of an input into terms in the output columns of its rows.
func (t *tracer) into(input *sqlbind.Input, c cut) cut {
	asOutput := func(key *term) *term {
		return key.replace(func(column *sqlbind.Column) *term { return &term{column: column, size: 1} })
	}
	c.keys, _ = mapTerms(c.keys, asOutput)
	if c.order != nil {
		c.order = asOutput(c.order)
	}
	c.feed += t.prover.offsets[input]
	return c
}

// driverOf returns the input that holds the keys or, with no keys, the first that changes. No outer join may make it optional.
func (t *tracer) driverOf(r *sqlbind.Rows, c cut) *sqlbind.Input {
	var first *sqlbind.Input
	for _, input := range r.Inputs {
		lacksAKey := slices.ContainsFunc(c.keys, func(key *term) bool { return key.soleInput() != input })
		if len(input.Outer) > 0 || lacksAKey {
			continue
		}
		if t.changes(input) {
			return input
		}
		if first == nil {
			first = input
		}
	}
	return first
}

// equality is a condition that equates a term of one input with a term of another.
type equality struct{ own, other *term }

// equalities returns those that every row of an input must meet to be joined.
func equalities(r *sqlbind.Rows, input *sqlbind.Input) (found []equality) {
	conditions := r.Conditions[:len(r.Conditions)-r.Qualifying]
	if len(input.Outer) > 1 || len(input.Outer) == 1 && !input.Outer[0].Simple {
		return nil
	}
	if len(input.Outer) == 1 {
		conditions = input.Outer[0].On
	}
	for _, condition := range conditions {
		if condition.Operator() != sqlast.Equal {
			continue
		}
		left, right := termOf(r, condition.Args[0]), termOf(r, condition.Args[1])
		switch {
		case left == nil || right == nil || left.soleInput() == right.soleInput():
		case left.soleInput() == input:
			found = append(found, equality{left, right})
		case right.soleInput() == input:
			found = append(found, equality{right, left})
		}
	}
	return found
}

// equatedKeys returns the terms of an input that the join makes equal to the keys, or nil.
func equatedKeys(r *sqlbind.Rows, input *sqlbind.Input, sliced map[*sqlbind.Input][]*term) []*term {
	pairs := equalities(r, input)
	for _, other := range r.Inputs {
		keys, ok := mapTerms(sliced[other], func(key *term) *term {
			if at := slices.IndexFunc(pairs, func(pair equality) bool { return key.equal(pair.other) }); at >= 0 {
				return pairs[at].own
			}
			return nil
		})
		if ok && keys != nil {
			return keys
		}
	}
	return nil
}

// aside starts another walk within this one.
func (t *tracer) aside() *tracer {
	return &tracer{prover: t.prover, steps: t.steps, trustsVersions: t.trustsVersions}
}

// addSide slices a changing input by the columns that join it to the driver, and notes them on the driver's leaves.
func (t *tracer) addSide(r *sqlbind.Rows, driver, input *sqlbind.Input, feed int) bool {
	var own, on []*term
	for _, pair := range equalities(r, input) {
		if pair.other.soleInput() == driver {
			own, on = append(own, pair.own), append(on, pair.other)
		}
	}
	touched, joined := t.aside(), t.aside()
	if own == nil || !touched.follow(input.Rows, t.into(input, cut{keys: own, feed: feed})) || !joined.follow(driver.Rows, t.into(driver, cut{keys: on, feed: feed})) {
		return false
	}
	t.sideFolds = t.sideFolds || touched.folds || touched.sideFolds
	for _, at := range joined.leaves {
		i := slices.IndexFunc(t.leaves, func(l *leaf) bool { return l.rows == at.rows })
		if i < 0 {
			return false
		}
		t.leaves[i].sides = append(t.leaves[i].sides, side{at.keys, touched.leaves})
	}
	return true
}
