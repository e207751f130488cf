package redshiftquirks

import "strings"

// SystemSource is the kind of a relation that Redshift itself provides.
type SystemSource int

// The kinds of system source.
const (
	NotSystem SystemSource = iota
	// Catalog is current state on the leader node alone: pg_* and information_schema.
	Catalog
	// State is current state in an SVV or STV view.
	State
	// Log ages out, after about seven days: SYS, STL, SVL and SVCS.
	Log
)

// ClassifySystemSource tells a system view by its folded name. One in a user's schema is a copy, and an ordinary table.
func ClassifySystemSource(schema, name string) SystemSource {
	prefix, _, _ := strings.Cut(name, "_")
	switch {
	case schema == "information_schema":
		return Catalog
	case schema != "" && schema != "pg_catalog" || prefix == name:
		return NotSystem
	case prefix == "pg":
		return Catalog
	case prefix == "svv" || prefix == "stv":
		return State
	case prefix == "sys" || prefix == "stl" || prefix == "svl" || prefix == "svcs":
		return Log
	}
	return NotSystem
}

// ProvisionedOnly reports whether a system view is one that Serverless lacks.
func ProvisionedOnly(name string) bool {
	prefix, _, _ := strings.Cut(name, "_")
	return prefix == "stl" || prefix == "stv" || prefix == "svl" || prefix == "svcs"
}

// ModelTraits is what the materialization policy asks about a model.
type ModelTraits struct {
	// Stages is the most perishable kind of system source that the model copies.
	Stages SystemSource
	// FilteredResult marks a finished result that others filter.
	FilteredResult bool
	// MixesLeaderAndCompute marks a join of leader-only data with data on the compute nodes.
	MixesLeaderAndCompute bool
	// RecursionConsumed marks a recursive CTE that a consumer does more than read.
	RecursionConsumed bool
	// TooComplex marks a query that is too much for one CREATE TABLE AS.
	TooComplex bool
}

// Decision is the policy's answer.
type Decision struct {
	// Materialized is dbt's word: view, table or incremental.
	Materialized, Reason string
}

// Decide applies the materialization policy. The first trait that holds decides.
func Decide(t ModelTraits) Decision {
	switch {
	case t.Stages == Log:
		return Decision{"incremental", "it stages a log that Redshift forgets after about seven days, so anything else loses rows"}
	case t.Stages == State:
		return Decision{"table", "it stages an SVV view, which cannot be joined freely; list its columns, and cast any oid"}
	case t.FilteredResult:
		return Decision{"table", "it is a result that others filter"}
	case t.MixesLeaderAndCompute:
		return Decision{"table", "it joins leader-only data with data on the compute nodes"}
	case t.RecursionConsumed:
		return Decision{"table", "it has a recursive CTE that a consumer does more than read; it should recurse over tables only"}
	case t.TooComplex:
		return Decision{"table", "it is too complex for one CREATE TABLE AS, and should be built from table models"}
	}
	return Decision{"view", "nothing about it needs storage"}
}
