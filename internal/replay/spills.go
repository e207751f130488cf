package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

type spillSum struct {
	statements, bytes int64
	time              time.Duration
}

type spillLog map[subject]spillSum

func (l spillLog) add(s *lineage.Span) {
	if s.SpilledBytes > 0 {
		key := subjectOf(s)
		sum := l[key]
		l[key] = spillSum{sum.statements + 1, sum.bytes + s.SpilledBytes, sum.time + s.End.Sub(s.Start)}
	}
}

func (l spillLog) rows(days float64) []capacity.Spill {
	rows := []capacity.Spill{}
	for _, key := range slices.SortedFunc(maps.Keys(l), subject.compare) {
		sum := l[key]
		rows = append(rows, capacity.Spill{
			User: key.user, IsDBT: key.isDBT, Model: modelOrNil(key.model),
			Statements: float64(sum.statements) / days, GB: redshiftquirks.GB(sum.bytes) / days, Seconds: sum.time.Seconds() / days,
		})
	}
	return largest(rows, mostRows, func(row capacity.Spill) float64 { return row.GB })
}
