package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

type party struct {
	user  string
	isDBT bool
}

func partyOf(s *lineage.Span) party { return party{s.User, taskOf(s) != ""} }

func (p party) compare(other party) int {
	switch {
	case p.user != other.user:
		return cmp.Compare(p.user, other.user)
	case p.isDBT == other.isDBT:
		return 0
	case p.isDBT:
		return -1
	}
	return 1
}

// subject is who sent a statement, and for which model.
type subject struct {
	party
	model source.NodeID
}

func subjectOf(s *lineage.Span) subject {
	if s.Role == lineage.OtherWork && s.Sender != "" {
		return subject{partyOf(s), s.Sender}
	}
	return subject{partyOf(s), s.Model}
}

func (s subject) compare(other subject) int {
	return cmp.Or(s.party.compare(other.party), cmp.Compare(s.model, other.model))
}

// blame sums time by who caused it, and by model.
type blame map[party]map[source.NodeID]time.Duration

func (b blame) add(who party, model source.NodeID, took time.Duration) {
	if b[who] == nil {
		b[who] = map[source.NodeID]time.Duration{}
	}
	b[who][model] += took
}

// mostShares is how many parties a row names.
const mostShares = 5

// shares are of all that was blamed, or of the time to be explained if that is more.
func (b blame) shares(toExplain time.Duration) []capacity.Share {
	shares, total := []capacity.Share{}, 0.0
	for _, who := range slices.SortedFunc(maps.Keys(b), party.compare) {
		share := capacity.Share{User: who.user, IsDBT: who.isDBT}
		var most time.Duration
		for _, model := range slices.Sorted(maps.Keys(b[who])) {
			took := b[who][model]
			share.Share += took.Seconds()
			if model != "" && took > most {
				share.Model, most = &model, took
			}
		}
		total += share.Share
		shares = append(shares, share)
	}
	for i := range shares {
		shares[i].Share /= max(total, toExplain.Seconds(), 1e-9)
	}
	return largest(shares, mostShares, func(s capacity.Share) float64 { return s.Share })
}

// largest sorts rows by a measure, keeping the order of equals, and keeps the first few.
func largest[T any](rows []T, most int, measure func(T) float64) []T {
	slices.SortStableFunc(rows, func(a, b T) int { return cmp.Compare(measure(b), measure(a)) })
	return rows[:min(len(rows), most)]
}

// mostRows is how long a list of the report gets.
const mostRows = 20

func modelOrNil(id source.NodeID) *source.NodeID {
	if id == "" {
		return nil
	}
	return &id
}
