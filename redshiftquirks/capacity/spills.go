package capacity

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Spill is the statements of one user on one model that ran out of memory and went to disk, a day.
type Spill struct {
	User       string         `json:"user"`
	IsDBT      bool           `json:"is_dbt"`
	Model      *source.NodeID `json:"dbt_model"`
	Statements float64        `json:"statements_per_day"`
	GB         float64        `json:"gb_per_day"`
	// Seconds is their running time. The log does not say how much of it the disk took.
	Seconds float64 `json:"seconds_per_day"`
}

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

func (l spillLog) rows(days float64) []Spill {
	rows := []Spill{}
	for _, key := range slices.SortedFunc(maps.Keys(l), subject.compare) {
		sum := l[key]
		rows = append(rows, Spill{
			User: key.user, IsDBT: key.isDBT, Model: modelOrNil(key.model),
			Statements: float64(sum.statements) / days, GB: redshiftquirks.GB(sum.bytes) / days, Seconds: sum.time.Seconds() / days,
		})
	}
	return largest(rows, mostRows, func(row Spill) float64 { return row.GB })
}
