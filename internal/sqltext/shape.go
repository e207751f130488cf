package sqltext

import (
	"maps"
	"strings"
)

// ephemeralPrefix starts the name of the common table expression in which dbt inlines an ephemeral model.
const ephemeralPrefix = "__dbt__cte__"

// Ephemeral returns the name of the ephemeral model that a common table expression stands for.
func Ephemeral(cte string) (model string, ok bool) { return strings.CutPrefix(cte, ephemeralPrefix) }

// Shape counts the work that a model's own SQL asks for, without the ephemerals inlined in it.
type Shape struct {
	Joins, Aggregates, Windows, Limits, Unions, Calls int
	Filters                                           bool
	// Renames maps each output column to its input, when the query does nothing else. A star maps "*" to "*".
	Renames map[string]string
	// Volatile is the first clock, random or current-user value, as written.
	Volatile string
}

// Shape measures the query.
func (q *Query) Shape() Shape {
	var s Shape
	for _, op := range q.Operators {
		if _, inlined := Ephemeral(op.Within); inlined {
			continue
		}
		if op.IsAny("union", "except", "intersect", "minus") {
			s.Unions++
		} else {
			s.Limits++
		}
		if op.IsAny("except", "intersect", "minus") || op.Is("union") && !Lex(q.SQL[op.End:min(int(op.End)+80, len(q.SQL))]).At(0).Is("all") {
			s.Aggregates++
		}
	}
	plain := !q.Unreadable
	for _, b := range q.Blocks {
		if _, inlined := Ephemeral(b.Within); !inlined {
			plain = s.add(b) && plain
		}
	}
	for i, t := range q.Tokens {
		if s.Volatile == "" && q.Tokens.Volatility(i) != Stable {
			s.Volatile = t.Text
		}
	}
	if plain && !s.Filters && s.Joins+s.Aggregates+s.Windows+s.Limits+s.Unions == 0 {
		s.Renames = renames(q.Output[0])
	}
	return s
}

// add counts one block, and reports whether its select list holds columns alone.
func (s *Shape) add(b *Block) (plain bool) {
	if s.Joins += max(len(b.From)-1, 0); b.Nested {
		s.Joins++
	}
	if _, ok := b.Aggregates(); ok {
		s.Aggregates++
	}
	if b.Distinct {
		s.Aggregates++
	}
	specs := map[string]bool{}
	for _, w := range b.Own.Windows() {
		specs[w.Spec[:min(len(w.Spec), 256)].Key()] = true // bounded, as one can hold others
	}
	s.Windows += len(specs)
	s.Filters = s.Filters || len(b.Where) > 0
	for i := range b.Own {
		if b.Own.isScalarCall(i) {
			s.Calls++
		}
	}
	for _, item := range b.Items {
		if _, ok := item.Expr.Column(); !ok && !item.Star {
			return false
		}
	}
	return len(b.From) == 1
}

func renames(b *Block) map[string]string {
	inner := map[string]string{"*": "*"}
	if src := b.From[0]; len(src.Blocks) == 1 {
		if _, inlined := Ephemeral(src.Name.Name); !inlined {
			inner = renames(src.Blocks[0])
		}
	}
	outer, star := map[string]string{}, false
	for _, item := range b.Items {
		if item.Star {
			star = true
		} else if column, _ := item.Expr.Column(); inner[column.Name] != "" {
			outer[item.Name] = inner[column.Name]
		} else {
			outer[item.Name] = column.Name
		}
	}
	if !star {
		return outer
	}
	maps.Copy(inner, outer)
	return inner
}
