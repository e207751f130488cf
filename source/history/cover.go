package history

import (
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// overlap is re-read at each collection. A Serverless statement can run for a day, and its row can come late.
const overlap = 25 * time.Hour

func (st *state) covers(t time.Time) bool {
	return slices.ContainsFunc(st.Covered, func(w source.Window) bool { return !t.Before(w.From) && !t.After(w.To) })
}

// unread returns the part of a log that may hold something new.
func (st *state) unread(log source.Coverage, options Options) source.Window {
	if options.Reread || st.showsMore(log) {
		return source.Window{}
	}
	for _, w := range st.Covered {
		if !log.First.Before(w.From) && !log.First.After(w.To) {
			from := w.To.Add(-overlap)
			if !st.Unfinished.IsZero() && !st.Unfinished.After(from) {
				from = st.Unfinished.Add(-time.Second)
			}
			return source.Window{From: from}
		}
	}
	return source.Window{}
}

// showsMore reports whether a log has a view or users that the last one lacked, as after a grant.
func (st *state) showsMore(log source.Coverage) bool {
	isFound := func(view string) bool { return !slices.Contains(log.Missing, view) }
	isCured := func(w source.Warning) bool { return !hasCode(log.Warnings, w.Code) }
	return slices.ContainsFunc(st.Missing, isFound) || slices.ContainsFunc(st.Warnings, isCured)
}

func hasCode(warnings []source.Warning, code source.Code) bool {
	return slices.ContainsFunc(warnings, func(w source.Warning) bool { return w.Code == code })
}

// followUsers notes since when the log has shown one user. Once it shows that the statements of others were hidden,
// the part of that time which it no longer holds is a gap.
func (st *state) followUsers(log source.Coverage, revealsOthers bool) {
	wasOneUser, isOneUser := hasCode(st.Warnings, source.OwnQueriesOnly), hasCode(log.Warnings, source.OwnQueriesOnly)
	switch {
	case isOneUser && !wasOneUser:
		st.OneUserSince = st.coverage().Last
	case wasOneUser && !isOneUser && revealsOthers:
		// The history keeps its first moment, so that a report names the gap.
		if from := latest(st.OneUserSince, st.coverage().First).Add(time.Microsecond); log.First.Sub(from) > time.Hour {
			st.uncover(source.Window{From: from, To: log.First})
		}
	}
}

// cover adds a log's periods to those covered. quiet is the longest that the log itself goes without a statement.
func (st *state) cover(log source.Coverage, quiet time.Duration) {
	if log.First.IsZero() {
		return
	}
	from, last := log.First, log.Last
	for _, w := range st.Covered {
		if isPause(w.To, log.First, quiet) {
			from = w.To
		}
		if isPause(log.Last, w.From, quiet) {
			last = w.From
		}
	}
	all := st.Covered
	for _, gap := range log.Gaps {
		all, from = append(all, source.Window{From: from.UTC(), To: gap.From.UTC()}), gap.To
	}
	st.Covered = joined(append(all, source.Window{From: from.UTC(), To: last.UTC()}))
}

// isPause reports whether the time between two logs is a silence such as they have, and not a stretch that neither holds.
// One of over an hour must lie around midnight, where exports are cut.
func isPause(from, to time.Time, quiet time.Duration) bool {
	silence := to.Sub(from)
	return silence > 0 && silence <= 2*quiet && (silence <= time.Hour || dayOf(from) != dayOf(to) && silence <= min(quiet+time.Hour, 12*time.Hour))
}

func joined(all []source.Window) (merged []source.Window) {
	slices.SortFunc(all, func(a, b source.Window) int { return a.From.Compare(b.From) })
	for _, w := range all {
		if n := len(merged) - 1; n < 0 || w.From.After(merged[n].To) {
			merged = append(merged, w)
		} else if w.To.After(merged[n].To) {
			merged[n].To = w.To
		}
	}
	return merged
}

// uncover takes a stretch out of the covered periods, and returns the parts of them that it held.
func (st *state) uncover(gap source.Window) (removed []source.Window) {
	var kept []source.Window
	for _, w := range st.Covered {
		inside := source.Window{From: latest(w.From, gap.From), To: earliest(w.To, gap.To)}
		if inside.To.Before(inside.From) {
			kept = append(kept, w)
			continue
		}
		removed = append(removed, inside)
		if w.From.Before(inside.From) {
			kept = append(kept, source.Window{From: w.From, To: inside.From})
		}
		if w.To.After(inside.To) {
			kept = append(kept, source.Window{From: inside.To, To: w.To})
		}
	}
	st.Covered = kept
	return removed
}
