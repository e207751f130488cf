package planner

import (
	"time"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/source"
)

// followsDate reports whether some runs keep a view right that uses the date, as one starts within an hour of each midnight.
func (s *scheduler) followsDate(i int, runs cadence) bool {
	if s.Graph.Volatile(s.nodes[i].ID) == "" || len(runs) == 0 || s.Usage.ViewDays < fewestDays {
		return false
	}
	const day = 24 * time.Hour
	for midnight := runs[0].Truncate(day).Add(day); midnight.Add(time.Hour).Before(s.Usage.Last); midnight = midnight.Add(day) {
		next := runs.next(midnight)
		if next == len(runs) || runs[next].Sub(midnight) > time.Hour {
			return false
		}
	}
	return s.usesOnlyDate(s.nodes[i])
}

// usesOnlyDate reports whether all that a view and the views in it take from outside their tables is current_date.
// The date of another zone changes at another time.
func (p *planner) usesOnlyDate(n *source.Node) bool {
	if p.Graph.Unread(n.ID) != nil {
		return false
	}
	rows, err := p.Graph.Parsed(n.ID).Rows()
	if err != nil {
		return false
	}
	q, unsupported := rel.LowerWith(rows, rel.Options{Through: (*source.Node).Inlined})
	if unsupported != nil {
		return false
	}
	dates, obstacles := slicing.Outside(q, nil)
	for _, date := range dates {
		if !date.ChangesAtMidnight {
			return false
		}
	}
	return len(obstacles) == 0
}
