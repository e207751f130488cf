package redshift

import (
	"context"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Diagnosis tries each system view.
func (s *Source) Diagnosis(ctx context.Context) (source.Diagnosis, error) {
	return s.warehouse().Diagnose(ctx)
}

// Diagnose tries each system view.
//
// Deprecated: use Source.Diagnosis, whose result is the same type for every live source.
func (s *Source) Diagnose(ctx context.Context) (Diagnosis, error) {
	found, err := s.Diagnosis(ctx)
	d := Diagnosis{User: found.User, Dialect: found.Dialect, OwnQueriesOnly: found.OwnQueriesOnly, Grant: found.Grant}
	for _, access := range found.Views {
		d.Views = append(d.Views, Access(access))
	}
	return d, err
}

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
