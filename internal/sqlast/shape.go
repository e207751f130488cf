package sqlast

import (
	"cmp"
	"maps"

	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// Shape counts the work that a model's own SQL asks for, without the ephemerals inlined in it.
type Shape struct {
	Joins, Aggregates, Windows, Limits, Unions, Calls int
	// DearCalls counts those of the Calls that cost far more a row than a scan does.
	DearCalls int
	Filters   bool
	// Renames maps each output column to its input, when the query does nothing else. A star maps "*" to "*".
	Renames map[string]string
	// Volatile is the first clock, random or current-user value, and Unknown the first function that we do not know.
	// These two do look into the ephemerals.
	Volatile, Unknown string
}

// Measure gives the shape of a query that was parsed from sql.
func Measure(q *Query, sql string) Shape {
	var s Shape
	computes := false
	for n := range Own[Node](q) {
		switch n := n.(type) {
		case *Select:
			s.addSelect(n, sql)
			computes = computes || !picksColumns(n)
		case *SetOperation:
			s.Unions += len(n.Operands) - 1
			if n.Operator != Union || !n.All {
				s.Aggregates += len(n.Operands) - 1
			}
		case *Join, *Subquery:
			s.Joins++
		case *Pivot:
			s.Aggregates++
		case *Limit:
			s.Limits++
		case *Call:
			s.addCall(n)
		case *Values, *Unpivot, *TableFunction, *Hierarchy:
			computes = true
		}
	}
	s.findUnstable(q)
	if !computes && !s.Filters && s.Joins+s.Aggregates+s.Windows+s.Limits+s.Unions == 0 {
		s.Renames = renames(q, map[string]map[string]string{})
	}
	return s
}

func (s *Shape) addCall(c *Call) {
	if !isScalarCall(c) {
		return
	}
	s.Calls++
	if sqltext.IsDear(c.Name) {
		s.DearCalls++
	}
}

// isScalarCall leaves out aggregates and windows, which have steps of their own, and values such as current_date.
func isScalarCall(c *Call) bool {
	return c.Over == nil && c.Behavior() != Aggregate && !bareFunctions[c.Name]
}

func (s *Shape) addSelect(block *Select, sql string) {
	s.Joins += max(len(block.From)-1, 0)
	s.Filters = s.Filters || block.Where != nil
	if _, folds := block.Folds(); folds {
		s.Aggregates++
	}
	if block.Distinct || block.DistinctOn != nil {
		s.Aggregates++
	}
	windows := map[string]bool{}
	for w := range Within[*Window](block) {
		const mostCompared = 1024 // one window can hold others
		if w.Name == "" {
			windows[sql[w.Pos:min(w.End, w.Pos+mostCompared)]] = true
		}
	}
	s.Windows += len(windows)
}

func (s *Shape) findUnstable(q *Query) {
	Inspect(q, func(n Node) bool {
		switch n := n.(type) {
		case *Literal:
			if n.ReadsClock() {
				s.Volatile = cmp.Or(s.Volatile, n.Text)
			}
		case *Call:
			behavior := n.Behavior()
			if behavior.Volatile() {
				s.Volatile = cmp.Or(s.Volatile, n.Name)
			} else if behavior == Unknown && !rowFunctions[n.Name] {
				s.Unknown = cmp.Or(s.Unknown, n.Name)
			}
		}
		return true
	})
}

// rowFunctions return rows, which depend on their arguments alone.
var rowFunctions = wordSet("generate_series unnest json_array_elements json_array_elements_text jsonb_array_elements jsonb_array_elements_text")

func picksColumns(block *Select) bool {
	for _, item := range block.Items {
		if _, isStar := item.Expr.(*Star); !isStar && PlainColumn(item.Expr) == nil {
			return false
		}
	}
	return len(block.From) == 1 && block.Qualify == nil
}

// maxRenames is Redshift's limit on a table's columns. It keeps a long chain of stars from taking quadratic time.
const maxRenames = 1600

// renames follows a query that only picks columns down to its one input. ctes holds the answer for each CTE so far.
func renames(q *Query, ctes map[string]map[string]string) map[string]string {
	for _, cte := range q.With {
		if _, inlined := Ephemeral(cte.Name); !inlined {
			ctes[cte.Name] = renames(cte.Query, ctes)
		}
	}
	block, ok := q.Body.(*Select)
	if !ok {
		return renames(q.Body.(*Query), ctes) // Measure has ruled out the other bodies
	}
	inner := map[string]string{"*": "*"}
	switch from := block.From[0].(type) {
	case *Derived:
		inner = renames(from.Query, ctes)
	case *Table:
		if known := ctes[from.Parts[0]]; known != nil && len(from.Parts) == 1 {
			inner = known
		}
	}
	if len(inner) >= maxRenames {
		return inner
	}
	outer := map[string]string{}
	for _, item := range block.Items {
		if column := PlainColumn(item.Expr); column != nil {
			outer[item.OutputName()] = cmp.Or(inner[column.Last()], column.Last())
		} else {
			maps.Copy(outer, inner)
		}
	}
	return outer
}
