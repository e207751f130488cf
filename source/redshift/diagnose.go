package redshift

import (
	"context"

	"github.com/matadvisor/matadvisor/source"
)

// Diagnosis tries each system view.
func (s *Source) Diagnosis(ctx context.Context) (source.Diagnosis, error) {
	return s.warehouse().Diagnose(ctx)
}
