package capacity

import (
	"slices"

	"github.com/matadvisor/matadvisor/lineage"
)

// Scaling is the use of concurrency scaling, a day.
type Scaling struct {
	Statements float64 `json:"statements_per_day"`
	// Seconds is the time that a scaling cluster was on, a minute at least each time. The log does not say how many were on at once.
	Seconds float64 `json:"seconds_per_day"`
	// Users shares out the running time.
	Users []Share `json:"users"`
}

type scalingLog struct {
	ran   []stretch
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

func (l *scalingLog) sum(days float64) *Scaling {
	if len(l.ran) == 0 {
		return nil
	}
	slices.SortFunc(l.ran, byStart)
	var m meter
	for _, s := range l.ran {
		m.add(s)
	}
	_, billed := m.totals()
	return &Scaling{Statements: float64(len(l.ran)) / days, Seconds: billed.Seconds() / days, Users: l.users.shares(0)}
}
