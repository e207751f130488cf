package probe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// CountTies counts the stored rows that a model's windows cannot tell apart, and that differ all the same. It
// returns the table with its Ties, and costs one scan for each set of columns that those do not already hold.
func CountTies(ctx context.Context, w source.Warehouse, t incremental.Table, c incremental.Config, limits Config) (incremental.Table, error) {
	ctx, cancel := limits.bound(ctx)
	defer cancel()
	var counts []incremental.TieCount
	for _, tie := range incremental.Ties(t, c) {
		if known := slices.IndexFunc(t.Ties, tie.SameColumns); known >= 0 {
			counts = append(counts, t.Ties[known])
			continue
		}
		stored, err := open(ctx, w, tie.Relation)
		if err != nil {
			return t, err
		}
		n, err := stored.numbers(ctx, stored.tiesSQL(tie), 2)
		if err != nil {
			return t, fmt.Errorf("%s: %w", tie.Relation, err)
		}
		tie.Rows, tie.Tied = n[0], n[1]
		counts = append(counts, tie)
	}
	t.Ties = counts
	return t, nil
}

func (t *table) tiesSQL(tie incremental.TieCount) string {
	keys, digests := []string{}, []string{"'-'"}
	for _, column := range t.columns {
		name := redshiftquirks.QuoteName(column.Name)
		if slices.Contains(tie.Compared, strings.ToLower(column.Name)) {
			digests = append(digests, "coalesce(md5("+t.text(name, column)+"), '-')")
		}
		if slices.Contains(tie.Columns, strings.ToLower(column.Name)) {
			keys = append(keys, name)
		}
	}
	return fmt.Sprintf(`select cast(sum(g.copies) as bigint), cast(sum(case when g.lowest <> g.highest then g.copies else 0 end) as bigint)
from (select count(*) as copies, min(%s) as lowest, max(%[1]s) as highest from %s group by %s) as g`,
		"md5("+strings.Join(digests, " || ")+")", t.quoted, strings.Join(keys, ", "))
}
