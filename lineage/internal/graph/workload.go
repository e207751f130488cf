package graph

import (
	"cmp"
	"context"

	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// ManyOperators bounds each count of a Workload, which a ladder of diamonds would overflow.
const ManyOperators = 1 << 20

// Workload counts the operators that computing a node takes.
type Workload struct {
	Joins, Aggregates, Windows, Limits, Calls, DearCalls int
	Filters                                              bool
	// Volatile and UnknownFunction name the first such call, or are empty.
	Volatile, UnknownFunction string
	// Unread is the first model whose SQL is absent or could not be parsed, or nil.
	Unread *source.Node
}

func (w *Workload) add(inlined *Workload) {
	sum := func(a, b int) int { return min(a+b, ManyOperators) }
	w.Joins = sum(w.Joins, inlined.Joins)
	w.Aggregates = sum(w.Aggregates, inlined.Aggregates)
	w.Windows = sum(w.Windows, inlined.Windows)
	w.Limits = sum(w.Limits, inlined.Limits)
	w.Calls = sum(w.Calls, inlined.Calls)
	w.DearCalls = sum(w.DearCalls, inlined.DearCalls)
	w.Filters = w.Filters || inlined.Filters
	w.Volatile = cmp.Or(w.Volatile, inlined.Volatile)
	w.UnknownFunction = cmp.Or(w.UnknownFunction, inlined.UnknownFunction)
	w.Unread = cmp.Or(w.Unread, inlined.Unread)
}

// parse reads each model's SQL, side by side, and counts the work in it.
func (g *Graph) parse(ctx context.Context) error {
	models := make([]*sqlbind.Model, len(g.Vertices))
	for i := range g.Vertices {
		v := &g.Vertices[i]
		parents := make([]*sqlbind.Model, len(v.Parents))
		for j, parent := range v.Parents {
			parents[j] = models[parent]
		}
		models[i] = sqlbind.NewModel(v.Node, parents, g.Table)
	}
	g.Parsed = make(map[source.NodeID]*sqlbind.Model, len(models))
	for _, m := range models {
		g.Parsed[m.Node.ID] = m
	}
	return parallel.Each(ctx, len(models), func(i int) { g.Vertices[i].measure(models[i]) })
}

func (v *Vertex) measure(model *sqlbind.Model) {
	query, err := model.Syntax()
	if err == nil {
		v.Own = sqlast.Measure(query, v.SQL)
	} else {
		v.Own = sqlast.Shape{Joins: max(len(v.Parents)-1, 0)}
	}
	own := &v.Own
	v.Work = Workload{
		Joins: own.Joins, Aggregates: own.Aggregates, Windows: own.Windows, Limits: own.Limits, Calls: own.Calls, DearCalls: own.DearCalls,
		Filters: own.Filters, Volatile: own.Volatile, UnknownFunction: own.Unknown,
	}
	if err != nil {
		v.Work.Unread = v.Node
	}
}
