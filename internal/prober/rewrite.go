package prober

import (
	"context"
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// rewriteSQL compares a rebuild (n), the table (o) and the batch of a run (b). From the inside: the rows of all
// three are hashed; equal rows are counted; the keys that the batch replaces are marked; and what would be left
// is set against the rebuild, by key. It nests subqueries, since Redshift does not allow a model's WITH inside another.
const rewriteSQL = `select cast(sum(y.n) as bigint), cast(sum(y.o) as bigint), cast(sum(y.came) as bigint), cast(sum(y.went) as bigint),
  cast(sum(y.lack - least(y.lack, y.surplus)) as bigint), cast(sum(least(y.lack, y.surplus)) as bigint), cast(sum(y.surplus - least(y.lack, y.surplus)) as bigint),
  cast(sum(case when y.o > 0 and y.b > 1 then 1 else 0 end) as bigint), cast(sum(y.b) as bigint)
from (select sum(x.n) as n, sum(x.o) as o, sum(x.b) as b, sum(greatest(x.n - x.o, 0)) as came, sum(greatest(x.o - x.n, 0)) as went,
  sum(greatest(x.n - x.o * x.stays - x.b, 0)) as lack, sum(greatest(x.o * x.stays + x.b - x.n, 0)) as surplus
from (select coalesce(g.k, g.h) as grp, g.n, g.o, g.b,
  min(case when g.k is not null and g.b > 0 then 0 else 1 end) over (partition by coalesce(g.k, g.h)) as stays
from (select u.h, u.k, sum(u.n) as n, sum(u.o) as o, sum(u.b) as b
from (select %[1]s as h, %[2]s as k, 1 as n, 0 as o, 0 as b from (
%[3]s
) as src
union all
select %[1]s, %[2]s, 0, 1, 0 from %[4]s as src
union all
select %[1]s, %[2]s, 0, 0, 1 from (
%[5]s
) as src) as u
group by u.h, u.k) as g) as x
group by x.grp) as y`

// Its result has the sizes, the outcome, and the rows of the batch.
const (
	totals       = 4
	rewriteWidth = totals + 4 + 1
)

// tryRewrite runs the SQL that a config with a cursor would send.
func (c *comparison) tryRewrite(ctx context.Context, s incremental.Spec) (incremental.Rehearsal, error) {
	batch, err := s.RunSQL(c.node)
	if err != nil {
		return incremental.Rehearsal{}, err
	}
	batch, err = c.withClock(ctx, batch)
	if err != nil {
		return incremental.Rehearsal{}, err
	}
	n, err := c.numbers(ctx, fmt.Sprintf(rewriteSQL, c.hash(c.compared(s), "'-'"), c.hash(s.Key, ""), c.model, c.quoted, batch), rewriteWidth)
	if err != nil {
		return incremental.Rehearsal{}, err
	}
	r := c.verdict(&s, totalsOf(n), outcomeOf(n[totals:]), "the filter on "+s.Filter)
	if r.Verdict != incremental.Inconclusive {
		r.BatchShare = new(float64(n[rewriteWidth-1]) / float64(max(n[0], 1)))
	}
	return r, nil
}

// withClock lets a batch run on a PostgreSQL that has no function to stand in for Redshift's getdate().
func (t *table) withClock(ctx context.Context, batch string) (string, error) {
	if t.dialect == redshiftquirks.Redshift {
		return batch, nil
	}
	n, err := t.numbers(ctx, "select count(to_regprocedure('getdate()'))", 1)
	if err != nil || n[0] > 0 {
		return batch, err
	}
	return strings.ReplaceAll(batch, "(select getdate())", t.now()), nil
}
