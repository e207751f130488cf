package matadvisor

import (
	"context"
	"errors"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prober"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/internal/survey"
	"github.com/matadvisor/matadvisor/source"
)

// Analyze loads the sources and advises on them. With Config.Probe or Config.Rehearse it then asks the
// warehouse about the candidates, and advises again. It is safe to call concurrently.
func Analyze(ctx context.Context, s source.Sources, c Config) (*Report, error) {
	asksWarehouse := c.Probe || c.Rehearse
	if asksWarehouse && s.Warehouse == nil {
		return nil, errors.New("probes and rehearsals need a live warehouse: set Sources.Warehouse")
	}
	warehouse := s.Warehouse // the other sources may hold much memory, and are let go of after Load
	e, err := Load(ctx, s, c)
	if err != nil {
		return nil, err
	}
	a, err := e.under(c)
	if err != nil {
		return nil, err
	}
	r, err := a.advise(ctx)
	if err != nil || !asksWarehouse {
		return r, err
	}
	q := a.inquiry(warehouse)
	if err := q.Ask(ctx, slices.Concat(q.Candidates(r.Plan, r.Configs), q.InDoubt(r.Audits))); err != nil {
		return nil, err
	}
	// What was learned of a parent can make its children worth asking about.
	r, err = a.advise(ctx)
	if err != nil {
		return nil, err
	}
	wasAsked := func(t prover.Table) bool { _, ok := q.Probes[t.Node.ID]; return ok }
	if err := q.Ask(ctx, slices.DeleteFunc(q.Candidates(r.Plan, r.Configs), wasAsked)); err != nil {
		return nil, err
	}
	q.WarnOfSkips()
	e.Warnings = append(e.Warnings, q.Warnings...)
	return a.advise(ctx)
}

func (a *analysis) inquiry(w source.Warehouse) *survey.Inquiry {
	return &survey.Inquiry{Survey: a.survey, Warehouse: w, Limits: a.config.Probes, Rehearses: a.config.Rehearse, Progress: a.config.progress}
}

// Rehearse probes the key of one table model and rehearses its config, whether or not it is a candidate.
// The result's Rehearsal is always set. The error of a name that it cannot find is a [*source.ModelError].
//
// Of a model that is incremental already, it counts the rows that are wrong. The result then has the hazards
// of its audit, is ready if that is sound and blocked if it drifts, and has the template of a proven repair.
func Rehearse(ctx context.Context, w source.Warehouse, e *Evidence, c Config, model string) (incremental.Recommendation, error) {
	a, err := e.under(c)
	if err != nil {
		return incremental.Recommendation{}, err
	}
	if w == nil {
		return incremental.Recommendation{}, errors.New("a rehearsal needs a live warehouse")
	}
	n, err := source.FindModel(e.Graph.Nodes(), model)
	if err != nil {
		return incremental.Recommendation{}, err
	}
	return a.inquiry(w).RehearseOne(ctx, n)
}

// FindKey counts which columns of any table are unique and never NULL. It needs no project.
func FindKey(ctx context.Context, w source.Warehouse, table source.Relation, c Config) (incremental.Key, error) {
	t, err := prober.FindKey(ctx, w, prover.Table{Node: source.Node{Name: table.Name, Relation: table}}, c.Incremental, c.Probes)
	return t.Key, err
}

// KeyCountsSQL writes the query whose result is key_counts.csv, for the candidates that have no
// proven key. It returns "" when there are none.
func KeyCountsSQL(ctx context.Context, e *Evidence, c Config) (string, error) {
	a, err := e.under(c)
	if err != nil {
		return "", err
	}
	r, err := a.advise(ctx)
	if err != nil {
		return "", err
	}
	tables := slices.Concat(survey.WithoutViews(a.survey.Candidates(r.Plan, r.Configs)), a.survey.InDoubt(r.Audits))
	return prober.CountsSQL(tables, a.survey.Config, c.Probes), nil
}
