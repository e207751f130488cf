package matadvisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/source"
)

// Analyze loads the sources and advises on them. With Config.Probe or Config.Rehearse it then asks the
// warehouse about the candidates, and advises again. It is safe to call concurrently.
func Analyze(ctx context.Context, s source.Sources, c Config) (*Report, error) {
	if (c.Probe || c.Rehearse) && s.Warehouse == nil {
		return nil, errors.New("probes and rehearsals need a live warehouse: set Sources.Warehouse")
	}
	warehouse := s.Warehouse // the other sources may hold much memory, and are let go of after Load
	e, err := Load(ctx, s, c)
	if err != nil {
		return nil, err
	}
	r, err := advise(ctx, e, c)
	if err != nil || !c.Probe && !c.Rehearse {
		return r, err
	}
	if err := e.validate(&c); err != nil {
		return nil, err
	}
	q := &inquiry{Evidence: e, warehouse: warehouse, config: &c}
	if err := q.ask(ctx, slices.Concat(e.candidates(&c, r), e.inDoubt(&c, r))); err != nil {
		return nil, err
	}
	// What was learned of a parent can make its children worth asking about.
	r, err = advise(ctx, e, c)
	if err != nil {
		return nil, err
	}
	wasAsked := func(t incremental.Table) bool { _, ok := e.Probes[t.Node.ID]; return ok }
	if err := q.ask(ctx, slices.DeleteFunc(e.candidates(&c, r), wasAsked)); err != nil {
		return nil, err
	}
	q.warnOfSkips()
	return advise(ctx, e, c)
}

// candidates returns the tables that a report has a config for and the views that it stores, those that would save most first.
func (e *Evidence) candidates(c *Config, r *Report) []incremental.Table {
	rank := map[source.NodeID]int{}
	actions := slices.Concat(r.Plan.Actions, r.Plan.Rejected)
	slices.SortStableFunc(actions, func(a, b plan.Action) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, a := range actions {
		if a.Template != nil || a.Readiness == incremental.Blocked {
			rank[a.ID] = len(rank) + 1
		}
	}
	for _, row := range r.Configs {
		rank[row.ID] = cmp.Or(rank[row.ID], len(rank)+1)
	}
	return inOrder(e.tables(c), rank)
}

// Rehearse probes the key of one table model, named by name or unique id, and rehearses its config,
// whether or not it is a candidate. The result's Rehearsal is always set.
//
// Of a model that is incremental already, it counts the rows that are wrong. The result then has the hazards
// of its audit, is ready if that is sound and blocked if it drifts, and has the template of a proven repair.
func Rehearse(ctx context.Context, w source.Warehouse, e *Evidence, c Config, model string) (incremental.Recommendation, error) {
	var none incremental.Recommendation
	if err := e.validate(&c); err != nil {
		return none, err
	}
	if w == nil {
		return none, errors.New("a rehearsal needs a live warehouse")
	}
	tables := slices.DeleteFunc(slices.Concat(e.tables(&c), e.incrementals(&c)), func(t incremental.Table) bool {
		return t.Node.Inlined() || t.Node.Name != model && string(t.Node.ID) != model && t.Node.Selector() != model
	})
	if len(tables) != 1 {
		return none, fmt.Errorf("%d models that are materialized as table or incremental are named %q: give the name or unique id of one", len(tables), model)
	}
	if _, err := w.Dialect(ctx); err != nil {
		return none, err
	}
	t, err := probe.FindKey(ctx, w, tables[0], c.Incremental, c.Probes)
	rehearsal := incremental.Rehearsal{Verdict: incremental.Inconclusive, Reason: fmt.Sprintf("it could not run: %v", err)}
	if err == nil {
		t = (&inquiry{Evidence: &Evidence{}, warehouse: w, config: &c}).count(ctx, t)
		rehearsal, _ = probe.Rehearse(ctx, w, t, c.Incremental, c.Probes) // its only error is the context's
	}
	t.Rehearsal = &rehearsal
	if t.Node.KeepsRows() {
		return e.asRecommendation(t, &c), ctx.Err()
	}
	return incremental.Recommend(t, c.Incremental), ctx.Err()
}

// KeyCountsSQL writes the query whose result is key_counts.csv, for the candidates that have no
// proven key. It returns "" when there are none.
func KeyCountsSQL(e *Evidence, c Config) (string, error) {
	if err := e.validate(&c); err != nil {
		return "", err
	}
	r, err := Advise(e, c)
	if err != nil {
		return "", err
	}
	return probe.CountsSQL(slices.Concat(withoutViews(e.candidates(&c, r)), e.inDoubt(&c, r)), c.Incremental, c.Probes), nil
}

func withoutViews(models []incremental.Table) []incremental.Table {
	return slices.DeleteFunc(slices.Clone(models), func(t incremental.Table) bool { return t.Node.Inlined() })
}
