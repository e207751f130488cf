package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// matchStored finds the incoming statements that are stored under another start. One within a second is the same
// statement. Those in another time zone or on another date are refused, since we cannot tell which copy is right.
func (in *intake) matchStored(ctx context.Context) error {
	var incoming []source.StatementKey
	nearDays := map[string]bool{}
	for day, sp := range in.spools {
		incoming = slices.AppendSeq(incoming, maps.Keys(sp.versions))
		midnight, _ := time.Parse(time.DateOnly, day) // we wrote it
		for _, offset := range []int{-1, 0, 1} {
			nearDays[dayOf(midnight.AddDate(0, 0, offset))] = true
		}
	}
	byID := func(key source.StatementKey, id int64) int { return cmp.Compare(key.QueryID, id) }
	slices.SortFunc(incoming, func(a, b source.StatementKey) int { return byID(a, b.QueryID) })
	var twins sysview.Twins
	for _, day := range slices.Sorted(maps.Keys(nearDays)) {
		err := in.records(ctx, dayFile(statementsDir, day), func(stored *record, _ []byte) error {
			i, _ := slices.BinarySearchFunc(incoming, stored.QueryID, byID)
			for ; i < len(incoming) && incoming[i].QueryID == stored.QueryID; i++ {
				in.compare(stored, incoming[i], &twins)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := twins.Err(); err != nil {
		return fmt.Errorf("with what %s holds, %w", in.dir, err)
	}
	return nil
}

func (in *intake) compare(stored *record, key source.StatementKey, twins *sysview.Twins) {
	if key == stored.key() {
		return
	}
	start := time.UnixMilli(key.StartMilli)
	sp, apart := in.spools[dayOf(start)], start.Sub(stored.Start).Abs()
	switch {
	case apart > sysview.SameStart:
		other := sp.versions[key]
		if other[elapsedRank] == stored.Elapsed {
			twins.Add(sysview.Pair{
				QueryID: stored.QueryID, Elapsed: stored.Elapsed, Sessions: [2]int64{stored.Session, other[sessionRank]},
				Apart: apart, Overlaps: in.passesOver(stored),
			})
		}
	case dayOf(start) == dayOf(stored.Start):
		sp.copyOf[stored.key()] = key
	default: // it was rounded over midnight
		delete(sp.versions, key)
	}
}

// passesOver reports whether a stored statement started in the period of the incoming ones, and is not among them.
func (in *intake) passesOver(stored *record) bool {
	period := source.Window{From: in.first, To: in.last}
	sp := in.spools[dayOf(stored.Start)]
	if sp == nil || !period.Contains(stored.Start) {
		return false
	}
	_, comesAgain := sp.versions[stored.key()]
	return !comesAgain
}
