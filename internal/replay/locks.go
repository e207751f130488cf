package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
)

const (
	leastLockWait = time.Second
	// A lock is freed at the commit, which may come this long after its holder's last logged statement.
	commitDelay = 5 * time.Second
	// clockSlack allows for times that an export cut to the second.
	clockSlack = time.Second
)

type lockWait struct {
	subject
	period.Stretch
	// ran tells the waiting statement from the others.
	ran    period.Stretch
	holder *suspect
}

// suspect is a statement that ended as a wait did.
type suspect struct {
	subject
	isOfOtherModel bool
	distance       time.Duration
}

// isLikelierThan prefers one on the same model, and then the one that ended nearest.
func (s *suspect) isLikelierThan(other *suspect) bool {
	switch {
	case other == nil:
		return true
	case s.isOfOtherModel != other.isOfOtherModel:
		return other.isOfOtherModel
	}
	return cmp.Or(cmp.Compare(s.distance, other.distance), s.compare(other.subject)) < 0
}

type lockLog struct {
	isSeen bool
	waits  []lockWait
}

func (l *lockLog) add(s *lineage.Span) {
	l.isSeen = l.isSeen || s.LockWait > 0
	if s.LockWait >= leastLockWait {
		arrival := period.At(s.Arrival())
		l.waits = append(l.waits, lockWait{subject: subjectOf(s), Stretch: period.Stretch{Start: arrival, End: arrival + s.LockWait}, ran: running(s)})
	}
}

func (l *lockLog) findHolders(w *Workload) {
	if len(l.waits) == 0 {
		return
	}
	slices.SortFunc(l.waits, func(a, b lockWait) int { return cmp.Compare(a.End, b.End) })
	for s := range w.spans() {
		ran := running(s)
		first, _ := slices.BinarySearchFunc(l.waits, ran.End-clockSlack, func(wait lockWait, t period.Instant) int { return cmp.Compare(wait.End, t) })
		for i := first; i < len(l.waits) && l.waits[i].End <= ran.End+commitDelay; i++ {
			wait := &l.waits[i]
			beganTooLate, isTheWaiter := ran.Start >= wait.End, ran == wait.ran
			if beganTooLate || isTheWaiter {
				continue
			}
			key := subjectOf(s)
			candidate := &suspect{key, key.model != wait.model || key.model == "", (wait.End - ran.End).Abs()}
			if candidate.isLikelierThan(wait.holder) {
				wait.holder = candidate
			}
		}
	}
}

func (l *lockLog) rows(w *Workload) []capacity.LockWait {
	l.findHolders(w)
	groups := map[subject][]lockWait{}
	for _, wait := range l.waits {
		groups[wait.subject] = append(groups[wait.subject], wait)
	}
	rows := []capacity.LockWait{}
	for _, key := range slices.SortedFunc(maps.Keys(groups), subject.compare) {
		var total, longest time.Duration
		holders := blame{}
		for _, wait := range groups[key] {
			total += wait.Length()
			longest = max(longest, wait.Length())
			if wait.holder != nil {
				holders.add(wait.holder.party, wait.holder.model, wait.Length())
			}
		}
		rows = append(rows, capacity.LockWait{
			User: key.user, IsDBT: key.isDBT, Model: modelOrNil(key.model), Waits: float64(len(groups[key])) / w.days,
			Seconds: total.Seconds() / w.days, LongestSeconds: longest.Seconds(), Holders: holders.shares(total),
		})
	}
	return largest(rows, mostRows, func(row capacity.LockWait) float64 { return row.Seconds })
}
