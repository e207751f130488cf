package matadvisor

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/source"
)

// inquiry asks a warehouse about some tables, and adds the answers to the evidence.
type inquiry struct {
	*Evidence
	warehouse source.Warehouse
	config    *Config
	// cursors holds those counted so far, as many models share a source.
	cursors []incremental.CursorCount
	// rehearsals counts the tables that were worth one, and comparisons the incremental models. Each has the whole cap.
	rehearsals, comparisons int
}

// ask probes the tables, and rehearses those that nothing blocks. One that fails gets a reason, and the others go on.
func (q *inquiry) ask(ctx context.Context, tables []incremental.Table) error {
	failures, err := q.findKeys(ctx, tables)
	if err != nil {
		return err
	}
	if q.Probes == nil {
		q.Probes = map[source.NodeID]Probed{}
	}
	for i, t := range tables {
		if failures[i] != nil {
			q.warn(source.ProbeFailed, "%s could not be probed: %v", t.Node.Name, failures[i])
			t.Key.Evidence += "; the probe failed: " + failures[i].Error()
		} else if !q.isBlocked(t) {
			q.config.progress("testing premises", int64(i), int64(len(tables)))
			t = q.rehearse(ctx, q.count(ctx, t))
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		q.Probes[t.Node.ID] = Probed{Key: t.Key, Columns: t.Columns, Rehearsal: t.Rehearsal, Cursors: t.Cursors}
	}
	return nil
}

func (q *inquiry) warnOfSkips() {
	most := q.config.Probes.MaxRehearsals
	if skipped := max(q.rehearsals-most, 0) + max(q.comparisons-most, 0); skipped > 0 {
		q.warn(source.RehearsalsSkipped, "%s not rehearsed, as the cap is %d. Raise rehearse_max_models.",
			plural.Phrase(skipped, "model was", "models were"), most)
	}
}

func (q *inquiry) isBlocked(t incremental.Table) bool {
	return !t.Node.KeepsRows() && incremental.Recommend(t, q.config.Incremental).Readiness == incremental.Blocked
}

// findKeys sets the key of each table, and returns what went wrong with each.
func (q *inquiry) findKeys(ctx context.Context, tables []incremental.Table) (failures []error, err error) {
	var group errgroup.Group
	var mu sync.Mutex
	var done int64
	c := q.config
	failures = make([]error, len(tables))
	group.SetLimit(max(c.Probes.Concurrency, 1))
	for i := range tables {
		group.Go(func() error {
			if !tables[i].Node.Inlined() { // each scan of a view would compute it
				tables[i], failures[i] = probe.FindKey(ctx, q.warehouse, tables[i], c.Incremental, c.Probes)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			c.progress("probing keys", done, int64(len(tables)))
			return ctx.Err()
		})
	}
	return failures, group.Wait()
}

// count measures the stored columns that a table's premises are about.
func (q *inquiry) count(ctx context.Context, t incremental.Table) incremental.Table {
	c, asked := q.config, t
	asked.Cursors = q.cursors
	counted, err := probe.CountCursors(ctx, q.warehouse, asked, c.Incremental, c.Probes)
	if err != nil {
		q.warn(source.ProbeFailed, "the inputs of %s could not be probed: %v", t.Node.Name, err)
		return t
	}
	q.cursors = append(q.cursors, counted.Cursors...)
	return counted
}

func (q *inquiry) rehearse(ctx context.Context, t incremental.Table) incremental.Table {
	if !q.config.Rehearse || t.Node.Inlined() || q.isBlocked(t) {
		return t
	}
	count := &q.rehearsals
	if t.Node.Is(source.AsIncremental) {
		count = &q.comparisons
	}
	*count++
	if *count <= q.config.Probes.MaxRehearsals {
		rehearsal, _ := probe.Rehearse(ctx, q.warehouse, t, q.config.Incremental, q.config.Probes) // its only error is the context's
		t.Rehearsal = &rehearsal
	}
	return t
}
