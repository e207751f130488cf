package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/prober"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/source"
)

// Inquiry asks a warehouse about some tables, and adds the answers to a survey's Probes.
type Inquiry struct {
	*Survey
	Warehouse source.Warehouse
	Limits    probe.Config
	Rehearses bool
	Progress  func(stage string, done, total int64)
	// Warnings says what could not be asked.
	Warnings []source.Warning

	// cursors holds those counted so far, as many models share a source.
	cursors []incremental.CursorCount
	// rehearsals counts the tables that were worth one, and comparisons the incremental models. Each has the whole cap.
	rehearsals, comparisons int
}

func (q *Inquiry) warn(code source.Code, format string, args ...any) {
	q.Warnings = append(q.Warnings, source.Warnf(code, format, args...))
}

// Candidates returns the tables that have a row of configs and the views that a plan stores, those that would save most first.
func (s *Survey) Candidates(p plan.Plan, configs []incremental.Recommendation) []prover.Table {
	rank := map[source.NodeID]int{}
	actions := slices.Concat(p.Actions, p.Rejected)
	slices.SortStableFunc(actions, func(a, b plan.Action) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, a := range actions {
		if a.Template != nil || a.Readiness == incremental.Blocked {
			rank[a.ID] = len(rank) + 1
		}
	}
	for _, row := range configs {
		rank[row.ID] = cmp.Or(rank[row.ID], len(rank)+1)
	}
	return inOrder(s.Tables(), rank)
}

// Ask probes the tables, and rehearses those that nothing blocks. One that fails gets a reason, and the others go on.
func (q *Inquiry) Ask(ctx context.Context, tables []prover.Table) error {
	failures, err := q.findKeys(ctx, tables)
	if err != nil {
		return err
	}
	for i, t := range tables {
		if failures[i] != nil {
			q.warn(source.ProbeFailed, "%s could not be probed: %v", t.Node.Name, failures[i])
			t.Key.Evidence += "; the probe failed: " + failures[i].Error()
		} else if !q.isBlocked(t) {
			q.Progress("testing premises", int64(i), int64(len(tables)))
			t = q.rehearse(ctx, q.count(ctx, t))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		q.Probes[t.Node.ID] = Probed{Key: t.Key, Columns: t.Columns, Rehearsal: t.Rehearsal, Cursors: t.Cursors}
	}
	return nil
}

// WarnOfSkips adds a warning if the cap on rehearsals was reached.
func (q *Inquiry) WarnOfSkips() {
	most := q.Limits.MaxRehearsals
	if skipped := max(q.rehearsals-most, 0) + max(q.comparisons-most, 0); skipped > 0 {
		q.warn(source.RehearsalsSkipped, "%s not rehearsed, as the cap is %d. Raise rehearse_max_models.",
			plural.Phrase(skipped, "model was", "models were"), most)
	}
}

func (q *Inquiry) isBlocked(t prover.Table) bool {
	return !t.Node.KeepsRows() && prover.Recommend(t, q.Config).Readiness == incremental.Blocked
}

// findKeys sets the key of each table, and returns what went wrong with each.
func (q *Inquiry) findKeys(ctx context.Context, tables []prover.Table) (failures []error, err error) {
	var group errgroup.Group
	var mu sync.Mutex
	var done int64
	failures = make([]error, len(tables))
	group.SetLimit(max(q.Limits.Concurrency, 1))
	for i := range tables {
		group.Go(func() error {
			if !tables[i].Node.Inlined() { // each scan of a view would compute it
				tables[i], failures[i] = prober.FindKey(ctx, q.Warehouse, tables[i], q.Config, q.Limits)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			q.Progress("probing keys", done, int64(len(tables)))
			return ctx.Err()
		})
	}
	return failures, group.Wait()
}

// count measures the stored columns that a table's premises are about.
func (q *Inquiry) count(ctx context.Context, t prover.Table) prover.Table {
	asked := t
	asked.Cursors = q.cursors
	counted, err := prober.CountCursors(ctx, q.Warehouse, asked, q.Config, q.Limits)
	if err != nil {
		q.warn(source.ProbeFailed, "the inputs of %s could not be probed: %v", t.Node.Name, err)
		return t
	}
	q.cursors = append(q.cursors, counted.Cursors...)
	return counted
}

func (q *Inquiry) rehearse(ctx context.Context, t prover.Table) prover.Table {
	if !q.Rehearses || t.Node.Inlined() || q.isBlocked(t) {
		return t
	}
	count := &q.rehearsals
	if t.Node.Is(source.AsIncremental) {
		count = &q.comparisons
	}
	*count++
	if *count <= q.Limits.MaxRehearsals {
		rehearsal, _ := prober.Rehearse(ctx, q.Warehouse, t, q.Config, q.Limits) // its only error is the context's
		t.Rehearsal = &rehearsal
	}
	return t
}

// RehearseOne probes and rehearses a table or an incremental model, whether or not it is a candidate.
func (q *Inquiry) RehearseOne(ctx context.Context, n *source.Node) (incremental.Recommendation, error) {
	tables := slices.Concat(q.Tables(), q.incrementals())
	at := slices.IndexFunc(tables, func(t prover.Table) bool { return t.Node.ID == n.ID && !n.Inlined() })
	if at < 0 {
		return incremental.Recommendation{}, fmt.Errorf("%s cannot be rehearsed: it is excluded, or is not materialized as table or incremental", n.Name)
	}
	if _, err := q.Warehouse.Dialect(ctx); err != nil {
		return incremental.Recommendation{}, err
	}
	t, err := prober.FindKey(ctx, q.Warehouse, tables[at], q.Config, q.Limits)
	rehearsal := incremental.Rehearsal{Verdict: incremental.Inconclusive, Reason: fmt.Sprintf("it could not run: %v", err)}
	if err == nil {
		t = q.count(ctx, t)
		rehearsal, _ = prober.Rehearse(ctx, q.Warehouse, t, q.Config, q.Limits) // its only error is the context's
	}
	t.Rehearsal = &rehearsal
	if t.Node.KeepsRows() {
		return q.asRecommendation(t), ctx.Err()
	}
	return prover.Recommend(t, q.Config), ctx.Err()
}
