package source

import "github.com/matadvisor/matadvisor/redshiftquirks"

// Diagnosis says what the connected user can see.
type Diagnosis struct {
	User    string
	Dialect redshiftquirks.Dialect
	Views   []Access
	// OwnQueriesOnly says that the log seems to hide other users' statements.
	OwnQueriesOnly bool
	// Grant is the statement that mends what is closed or hidden, or empty.
	Grant string
}

// Access is the state of one system view.
type Access struct {
	View string
	// Problem is empty when the view can be read. Lost says what an analysis lacks otherwise.
	Problem, Lost string
}
