package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// window is the rule for a window function. A new row can change the value in any row of its partition,
// so only a config that recomputes whole partitions can lift the failure.
func (p *Prover) window(value *valueFacts, r *sqlbind.Rows, e *sqlbind.Expr, operands []*valueFacts) {
	var times []storedColumn
	for _, key := range operands[e.PartitionAt:][:e.PartitionSize] {
		for _, s := range key.stamps {
			times = merge(times, []storedColumn{s.column})
		}
	}
	value.shifts = true
	value.fail(failure{code: "window", site: site{r.Model, e.Pos}, partition: times})
	p.breakTies(&value.debts, r, e, operands)
}

func partitionOf(window *sqlbind.Expr) []*sqlbind.Expr {
	return window.Args[window.PartitionAt:][:window.PartitionSize]
}

func orderOf(window *sqlbind.Expr) []*sqlbind.Expr {
	return window.Args[window.PartitionAt+window.PartitionSize:]
}

// isDescending reports whether a key of a window's order is known to be so. That of a named window is not known.
func isDescending(window *sqlbind.Expr, key int) bool {
	over := window.Syntax.(*sqlast.Call).Over
	return over.Base == "" && key < len(over.OrderBy) && over.OrderBy[key].Descending
}

// windowsOf returns the window functions that some rows compute.
func windowsOf(r *sqlbind.Rows) (windows []*sqlbind.Expr) {
	r.Inspect(func(e *sqlbind.Expr) {
		if call, ok := e.Syntax.(*sqlast.Call); ok && call.Over != nil {
			windows = append(windows, e)
		}
	})
	return windows
}

// tie is a window whose result depends on the order among rows that its ORDER BY leaves equal.
type tie struct {
	site
	// columns holds the stored columns among its keys, when each of its rows is one row of their table.
	columns []storedColumn
	// breaker is the last key of an order that has several, if it adds one of those columns.
	breaker *storedColumn
}

// sameForPeers lists the functions that give tied rows the same value.
var sameForPeers = []string{"rank", "dense_rank", "percent_rank", "cume_dist", "ratio_to_report"}

func (p *Prover) breakTies(d *debts, r *sqlbind.Rows, window *sqlbind.Expr, operands []*valueFacts) {
	call, order := window.Syntax.(*sqlast.Call), orderOf(window)
	readsWholePartition := call.Behavior() == sqlast.Aggregate && len(order) == 0
	if readsWholePartition || slices.Contains(sameForPeers, call.Name) {
		return
	}
	t := &tie{site: site{r.Model, window.Pos}}
	if facts := p.rowsOf(r); len(facts.feeds) == 1 && !facts.multiplies && r.Grouping == nil {
		for _, key := range operands[window.PartitionAt:] {
			t.breaker = nil
			// Fewer columns are less likely to be unique, so leaving some out is safe.
			if key.plain != nil && len(t.columns) < maxFacts && !slices.Contains(t.columns, *key.plain) {
				t.columns = append(t.columns, *key.plain)
				t.breaker = key.plain
			}
		}
	}
	if len(order) < 2 {
		t.breaker = nil
	}
	d.ties = merge(d.ties, []*tie{t})
}
