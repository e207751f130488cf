package source

// CheckKind names one of dbt's own generic tests.
type CheckKind string

// The kinds of check.
const (
	Unique         CheckKind = "unique"
	NotNull        CheckKind = "not_null"
	AcceptedValues CheckKind = "accepted_values"
	Relationships  CheckKind = "relationships"
)

// Check is what one of dbt's own generic tests asks of all the rows of a column.
type Check struct {
	Kind CheckKind
	// Name is the test's, and FQN its place in dbt_project.yml.
	Name string
	FQN  []string
	// Tested is the node that has the Column.
	Tested NodeID
	Column string
	// Values holds the accepted values, as SQL.
	Values []string
	// To and Field are the node and the column in which each value must be found.
	To    NodeID
	Field string
	// OnlyWarns says that its severity is warn.
	OnlyWarns bool
	// Proof is the test's meta.proven, or nil.
	Proof *TestProof
}

// TestProof says what a proof that a test passes rests on. The test reads no rows for as long as that stays the same.
type TestProof struct {
	// Code holds a digest of each model whose SQL the proof has read.
	Code map[NodeID]string `json:"code"`
	// Tests holds the tests of its parents that it counts on.
	Tests []NodeID `json:"tests"`
}
