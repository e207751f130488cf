package incremental

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Alternative is another way to make a model incremental. It is always for review.
type Alternative struct {
	Spec     Spec   `json:"config"`
	Template string `json:"dbt_config_template"`
	Notes    string `json:"notes"`
}

// byBuckets filters the result and replaces whole time buckets, and so needs no row key.
func byBuckets(t Table, c Config) *Alternative {
	for _, column := range FilterColumns(t.Columns, c) {
		filter := t.Definition.prover().Describe(t.claim(Spec{Filter: column.Name}, c))
		bucket := filter.Bucket
		if bucket == "" && column.Class() == source.Date {
			bucket = "day"
		}
		// A row moves out of the bucket of its update time, and would then be there twice.
		rowsMove := filter.Role == proof.UpdateTime
		keyWouldDo := len(t.Key.Columns) > 0 && !filter.Grouped
		if bucket == "" || rowsMove || keyWouldDo || worst(t.Definition.Hazards(column.Name)) == Block {
			continue
		}
		s := Spec{Strategy: DeleteInsert, Key: []string{column.Name}, Filter: column.Name, OverlapDays: c.OverlapDays, Bucket: bucket}
		s.FilterNotNull = true // a NULL key replaces nothing, so reading such rows again would double them
		s = withLayout(s, t)
		return &Alternative{s, s.Template(), fmt.Sprintf(
			"Replaces whole %ss of %s, so it needs no row key. Review that the column is never NULL, that a row never changes its %[1]s, that no %[1]s empties, and that nothing arrives more than %[3]s late.",
			bucket, column.Name, plural.Count(c.OverlapDays, "day"))}
	}
	return nil
}

// byMicrobatch lets dbt filter the inputs, where each declares the event_time that slices the model.
func byMicrobatch(t Table, c Config) *Alternative {
	column, bucket := t.Definition.prover().Microbatch(t.claim(Spec{}, c))
	// A batch must hold whole buckets, and is a day or a month or a year.
	if slices.Contains([]string{"", "second", "minute", "hour"}, bucket) {
		bucket = "day"
	}
	if column == "" || !slices.Contains([]string{"day", "month", "year"}, bucket) {
		return nil
	}
	s := withLayout(Spec{Strategy: Microbatch, Filter: column, Bucket: bucket, OverlapDays: c.OverlapDays}, t)
	return &Alternative{s, s.Template(), fmt.Sprintf(
		"dbt 1.9 or later filters each input by its event_time, and replaces one %s of %s at a time. Set begin to the date of the oldest row. "+
			"A run redoes the last %d %[1]ss by the clock, so it misses a row that comes or changes later than that, and a longer outage leaves a gap.",
		bucket, column, s.batchesBack())}
}

// batchesBack is microbatch's lookback, which counts batches.
func (s Spec) batchesBack() int {
	if s.Bucket == "day" {
		return cmp.Or(s.OverlapDays, 1)
	}
	return 1
}
