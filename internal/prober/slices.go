package prober

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// slicesSQL compares a rebuild (n), the table (o) and a sample of slices as a run computes them (b), slice by slice.
// A row of the rebuild counts in s too if its slice is in the sample.
const slicesSQL = `select cast(sum(y.n) as bigint), cast(sum(y.o) as bigint), cast(sum(y.came) as bigint), cast(sum(y.went) as bigint),
  cast(sum(y.lack - least(y.lack, y.surplus)) as bigint), cast(sum(least(y.lack, y.surplus)) as bigint), cast(sum(y.surplus - least(y.lack, y.surplus)) as bigint),
  cast(sum(y.s) as bigint), cast(sum(case when y.came + y.went > 0 then y.n else 0 end) as bigint)
from (select sum(g.n) as n, sum(g.o) as o, sum(g.s) as s, sum(greatest(g.n - g.o, 0)) as came, sum(greatest(g.o - g.n, 0)) as went,
  sum(greatest(g.s - g.b, 0)) as lack, sum(greatest(g.b - g.s, 0)) as surplus
from (select u.h, u.k, sum(u.n) as n, sum(u.o) as o, sum(u.s) as s, sum(u.b) as b
from (select %[1]s as h, %[2]s as k, 1 as n, 0 as o, case when %[3]s then 1 else 0 end as s, 0 as b from (
%[4]s
) as src
union all
select %[1]s, %[2]s, 0, 1, 0, 0 from %[5]s as src
union all
select %[1]s, %[2]s, 0, 0, 0, 1 from (
%[6]s
) as src where %[3]s) as u
group by u.h, u.k) as g
group by g.k) as y`

// isSampled picks about a quarter of the slices. It trims what can differ between the texts of equal values of two types.
func isSampled(key []string) string {
	var parts []string
	for _, value := range key {
		parts = append(parts, "coalesce(btrim(lower(cast("+value+" as varchar(256))), ' 0.:+-'), '')")
	}
	return "md5(" + strings.Join(parts, " || ") + ") < '4'"
}

// relationsOf says how a model's SQL names each of its inputs, by id.
func relationsOf(model *sqlbind.Model) map[string]string {
	relations := map[string]string{}
	for _, parent := range model.Flat().Parents {
		relations[string(parent.Node.ID)] = parent.Node.RelationSQL
	}
	return relations
}

// trySlices measures what a sliced run would write, and tests the proof on a sample.
func (c *comparison) trySlices(ctx context.Context, s incremental.Spec, relations map[string]string) (incremental.Rehearsal, error) {
	if len(s.Key) == 0 {
		return incremental.Rehearsal{}, errors.New("the model has no key, so a run either skips it or builds it whole")
	}
	var key []string
	for _, name := range s.Key {
		key = append(key, "src."+redshiftquirks.QuoteName(name))
	}
	narrowed := emit.Narrowed(c.model, s.Slices, relations, isSampled)
	sql := fmt.Sprintf(slicesSQL, c.hash(c.compared(s), "'-'"), c.hash(s.Key, "'-'"), isSampled(key), c.model, c.quoted, narrowed)
	n, err := c.numbers(ctx, sql, rewriteWidth)
	if err != nil {
		return incremental.Rehearsal{}, err
	}
	all, wrong, sampled, written := totalsOf(n), outcomeOf(n[totals:]), n[rewriteWidth-2], n[rewriteWidth-1]
	r := incremental.Rehearsal{Verdict: incremental.Same, Spec: &s, MissingRows: &wrong.missing, StaleRows: &wrong.stale, ExtraRows: &wrong.extra}
	if why := c.whyNothingShows(all); why != "" {
		r.Verdict, r.Reason = incremental.Inconclusive, why
	} else {
		r.ChangedShare, r.BatchShare = new(float64(all.came)/float64(max(all.rebuilt, 1))), new(float64(written)/float64(max(all.rebuilt, 1)))
		r.Reason = fmt.Sprintf("%d of %s lie in slices that have changed, and a sample of %d came out as in a rebuild.", written, plural.Count(all.rebuilt, "row"), sampled)
	}
	switch {
	case wrong.missing+wrong.extra > 0:
		r.Verdict = incremental.Differs
		r.Reason = fmt.Sprintf("a sample of slices, computed as a run would, lacks %s and has %d extra.", plural.Count(wrong.missing, "row"), wrong.extra)
	case wrong.stale > 0:
		r.Verdict = incremental.Inconclusive
		r.Reason = fmt.Sprintf("%s other values when computed twice, as ties in a window and sums of floats do.", plural.Phrase(wrong.stale, "row has", "rows have"))
	}
	return r, nil
}
