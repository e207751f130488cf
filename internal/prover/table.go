// Package prover finds a table's incremental config, proves that it leaves the rows of a full rebuild, and audits
// the models that are incremental already. It is pure.
package prover

import (
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Table is the evidence on one table model, or on a view that could become one.
type Table struct {
	Node    source.Node
	Columns []source.Column
	// Bytes and Rows are nil when unknown.
	Bytes, Rows *int64
	// InputRows sums the rows of the tables that it is computed from. It is 0 unless the size of each is known.
	InputRows int64
	// Builds is in order of time, over CoveredDays.
	Builds      []lineage.Build
	CoveredDays float64
	// ExternalDML wrote the table itself, and UpstreamDML its terminal ancestors. A Definition from [Tables]
	// has finer evidence on those, which is used instead.
	ExternalDML, UpstreamDML lineage.DML
	// Definition is the model's SQL with its ancestors'. When nil, Node.SQL is read alone.
	Definition *Definition
	Key        incremental.Key
	// Sort and Dist are the columns that readers argue for, Sort only where it saves more than the filter column would. The model's own config outranks them.
	Sort, Dist string
	// Rehearsal is nil until one has been tried.
	Rehearsal *incremental.Rehearsal
	// Cursors holds what probes have measured.
	Cursors []incremental.CursorCount
	// KeyCounts holds exact counts of any relation, the inputs included. It may be nil.
	KeyCounts map[source.Relation][]source.KeyCount
	// Installed marks a model of an installed package, whose file dbt deps overwrites.
	Installed bool
	// Deployed is set on the model of a branch. It is that of production, whose runs the log holds, or an empty node.
	Deployed *source.Node

	// wasSliced marks a sliced model that is taken for a table again.
	wasSliced bool
	// parents holds what one audit has found of the incremental models above.
	parents map[*source.Node]evidence.Premise
}

// define gives a table that was written as a literal the Definition of its own SQL.
func (t *Table) define() {
	if t.Definition == nil {
		node := t.Node
		t.Definition = NewDefinition(&node)
	}
}

func rehearsedMethod(r *incremental.Rehearsal) incremental.Method {
	if r.Spec != nil && r.Spec.Method == incremental.ByFingerprint {
		return incremental.ByFingerprint
	}
	return incremental.ByCursor
}
