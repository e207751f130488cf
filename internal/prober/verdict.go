package prober

import (
	"fmt"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
)

// sizes counts the rows of a rebuild and of the table, and those that only one of them has.
type sizes struct{ rebuilt, stored, came, went int64 }

func totalsOf(n []int64) sizes { return sizes{n[0], n[1], n[2], n[3]} }

// outcome counts the rows that a run would leave wrong, and the keys that its batch has twice.
type outcome struct{ missing, stale, extra, repeatedKeys int64 }

func outcomeOf(n []int64) outcome { return outcome{n[0], n[1], n[2], n[3]} }

// aborts reports whether a run would fail, as merge does when two rows of a batch match one in the table.
func (o outcome) aborts(s *incremental.Spec) bool {
	return s.Strategy == incremental.Merge && o.repeatedKeys > 0
}

func (o outcome) matches(s *incremental.Spec) bool {
	return o.missing+o.stale+o.extra == 0 && !o.aborts(s)
}

// verdict judges one config. filter names its filter in a sentence.
func (c *comparison) verdict(s *incremental.Spec, all sizes, o outcome, filter string) incremental.Rehearsal {
	r := incremental.Rehearsal{
		Verdict: incremental.Same, Spec: s, MissingRows: &o.missing, StaleRows: &o.stale, ExtraRows: &o.extra,
		ChangedShare: new(float64(all.came) / float64(max(all.rebuilt, 1))),
	}
	switch {
	case o.aborts(s):
		r.Verdict, r.Reason = incremental.Differs, fmt.Sprintf("the merge would fail, as %s in the batch twice.",
			plural.Phrase(o.repeatedKeys, "key is", "keys are"))
	case !o.matches(s):
		r.Verdict, r.Reason = incremental.Differs, fmt.Sprintf("%s would leave %s missing, %d stale and %d extra.",
			filter, plural.Count(o.missing, "row"), o.stale, o.extra)
	case c.whyNothingShows(all) != "":
		r.Verdict, r.ChangedShare, r.Reason = incremental.Inconclusive, nil, c.whyNothingShows(all)
	default:
		r.Reason = fmt.Sprintf("%d of %s had been added or changed, and %s with a lookback of %s missed none. This is evidence for one interval only.",
			all.came, plural.Count(all.rebuilt, "row"), filter, plural.Count(s.OverlapDays, "day"))
	}
	return r
}

// whyNothingShows says why there is nothing to learn from the table as it stands, or returns "".
func (c *comparison) whyNothingShows(all sizes) string {
	switch {
	case all.came+all.went == 0:
		return fmt.Sprintf("nothing has changed since the last build. Rehearse after new data has arrived. If its parents are rebuilt in the same run, "+
			"there is something to compare only between their build and its own: run \"dbt run --select +%s --exclude %[1]s\", rehearse, then \"dbt run --select %[1]s+\".", c.node.Selector())
	case all.stored == 0:
		return "the table is empty, so a run would read everything. Build it, and rehearse after new data has arrived."
	}
	return ""
}
