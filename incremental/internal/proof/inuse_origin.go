package proof

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// origin names a value by the stored columns that it is computed from, so that two places in a model can be compared.
type origin struct {
	value string
	// unit is the one to which the value is cut, or "".
	unit string
}

// origins finds the origins of values. One that comes from a UNION has one for each branch.
type origins struct {
	known map[*sqlbind.Column][]origin
	// equal leads from an origin to those that a join equates with it.
	equal map[origin][]origin
}

func newOrigins(result *sqlbind.Rows) *origins {
	o := &origins{known: map[*sqlbind.Column][]origin{}, equal: map[origin][]origin{}}
	for _, r := range result.Parts() {
		conditions := slices.Clone(r.Conditions)
		for _, input := range r.Inputs {
			for _, outer := range input.Outer {
				conditions = append(conditions, outer.On...)
			}
		}
		for _, condition := range conditions {
			if len(r.Inputs) > 1 && condition.Operator() == sqlast.Equal {
				o.equate(o.of(condition.Args[0]), o.of(condition.Args[1]))
			}
		}
	}
	return o
}

func (o *origins) equate(left, right []origin) {
	for _, one := range left {
		o.equal[one] = merge(o.equal[one], right)
	}
	for _, one := range right {
		o.equal[one] = merge(o.equal[one], left)
	}
}

func (o *origins) ofColumn(c *sqlbind.Column) []origin {
	if known, ok := o.known[c]; ok {
		return known
	}
	var found []origin
	switch {
	case c.Value != nil:
		found = o.of(c.Value)
	case c.Behind() != nil:
		found = o.ofColumn(c.Behind())
	default:
		found = []origin{{value: c.Of.Table.Relation.String() + "." + c.Name}}
	}
	o.known[c] = found
	return found
}

func (o *origins) of(e *sqlbind.Expr) (found []origin) {
	if e.Kind == sqlbind.Reference {
		return o.ofColumn(e.Column)
	}
	if e.Kind == sqlbind.Branches {
		return o.ofAll(e.Args)
	}
	format, unit := formatOf(e)
	switch {
	case unit != "":
		for _, one := range o.of(e.Args[len(e.Args)-1]) {
			found = append(found, origin{one.value, longerUnit(unit, one.unit)})
		}
		return found
	case strings.HasPrefix(format, "%s::timestamp"):
		return o.of(e.Args[0])
	case format == "": // it equals nothing but itself
		return []origin{{value: fmt.Sprintf("%p", e)}}
	}
	for _, arg := range e.Args {
		format += fmt.Sprint(o.of(arg))
	}
	return []origin{{value: fmt.Sprintf("%x", sha256.Sum256([]byte(format)))}}
}

func (o *origins) ofAll(values []*sqlbind.Expr) (found []origin) {
	for _, value := range values {
		found = merge(found, o.of(value))
	}
	return found
}

// widened adds all that the model's joins equate with some origins.
func (o *origins) widened(found []origin) []origin {
	for i := 0; i < len(found); i++ {
		found = merge(found, o.equal[found[i]])
	}
	return found
}

// fix reports whether rows that agree on some keys agree on a value.
func (o *origins) fix(keys []origin, e *sqlbind.Expr) bool {
	return o.allMatch(keys, e, func(key, value origin) bool { return nestsIn(key.unit, value.unit) })
}

// allMatch reports whether each origin of a value has a key that is the same but for its unit, and that fits.
func (o *origins) allMatch(keys []origin, e *sqlbind.Expr, fits func(key, value origin) bool) bool {
	keys = o.widened(keys)
	return !slices.ContainsFunc(o.of(e), func(value origin) bool {
		return !slices.ContainsFunc(keys, func(key origin) bool { return key.value == value.value && fits(key, value) })
	})
}

// keepsWhole reports whether a filter passes all the rows that agree on some keys, or none of them.
func (o *origins) keepsWhole(f *runFilter, keys []origin) bool {
	for _, w := range f.ways {
		fits := func(key, value origin) bool {
			cutsBetweenBuckets := !w.isStrict && w.cutoff.unit != "" && nestsIn(key.unit, w.cutoff.unit)
			return nestsIn(key.unit, value.unit) || w.kind == undated || cutsBetweenBuckets
		}
		if slices.ContainsFunc(w.terms, func(term *sqlbind.Expr) bool { return !o.allMatch(keys, term, fits) }) {
			return false
		}
	}
	return true
}

// links reports whether the keys that a search finds are values of a way's terms.
func (o *origins) links(w way, s search) bool {
	for i, key := range s.keys {
		fits := func(term, key origin) bool {
			return term.unit == key.unit || w.kind == fromFirstTouched && nestsIn(term.unit, key.unit)
		}
		if !o.allMatch(o.of(w.terms[i]), key, fits) {
			return false
		}
	}
	return true
}
