package replay

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

type scalingLog struct {
	ran   []period.Stretch
	users blame
}

func (l *scalingLog) add(s *lineage.Span) {
	if !s.OnScalingCluster {
		return
	}
	if l.users == nil {
		l.users = blame{}
	}
	l.ran = append(l.ran, running(s))
	l.users.add(partyOf(s), s.Model, s.End.Sub(s.Start))
}

func (l *scalingLog) sum(days float64) *capacity.Scaling {
	if len(l.ran) == 0 {
		return nil
	}
	slices.SortFunc(l.ran, byStart)
	var m meter
	for _, s := range l.ran {
		m.add(s)
	}
	_, billed := m.totals()
	return &capacity.Scaling{Statements: float64(len(l.ran)) / days, Seconds: billed.Seconds() / days, Users: l.users.shares(0)}
}
