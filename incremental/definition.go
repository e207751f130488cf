package incremental

import (
	"sync"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Definition is a model's compiled SQL, linked to that of its parents. It is parsed when first needed.
// One that [Tables] made also has the catalog and the log as evidence on the stored tables.
type Definition struct {
	shelf
	model  *sqlbind.Model
	prover func() *proof.Prover
}

// shelf holds the parsed SQL for this module's other packages.
type shelf = sqlbind.Shelf

// NewDefinition links a node to the Definition of its parents.
func NewDefinition(n *source.Node, parents ...*Definition) *Definition {
	models := make([]*sqlbind.Model, len(parents))
	for i, parent := range parents {
		models[i] = parent.model
	}
	return define(sqlbind.NewModel(n, models, nil), sync.OnceValue(func() *proof.Prover { return proof.New(nil, nil) }))
}

func define(model *sqlbind.Model, prover func() *proof.Prover) *Definition {
	return &Definition{sqlbind.NewShelf(model), model, prover}
}

// Hazards reads the SQL alone, with that of the models above it, for a run that filters on this column
// of its output. Having none proves nothing: [Recommend] also weighs the evidence.
func (d *Definition) Hazards(filterColumn string) []Hazard {
	return ranked(hazardsOf(d.prover().Inspect(d.model, filterColumn)))
}
