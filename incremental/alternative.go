package incremental

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// Alternative is another way to make a model incremental. A patch never applies it.
type Alternative struct {
	Spec     Spec   `json:"config"`
	Template string `json:"dbt_config_template"`
	Notes    string `json:"notes"`
}

// alternativeOf shows the form that was passed over, which may be nil.
func (t *Table) alternativeOf(f *form, c Config) *Alternative {
	if f == nil {
		return nil
	}
	notes := "The sliced materialization assumes nothing of how the input is loaded, and takes a scan of it at each run."
	if f.spec.Method == ByCursor {
		_, hazards := t.judge(*f, c)
		notes = "dbt's own incremental would spare the fingerprints, but it is not proven. " + hazards[0].Message + " " + hazards[0].Remedy
	}
	return &Alternative{*f.spec, f.spec.Template(), notes}
}

// eventTime returns the column of the result by which every input's own event_time slices the model, and its unit.
func (t *Table) eventTime() (column, bucket string) {
	isUndeclared := func(scan *rel.Scan) bool { return scan.Node == nil || scan.Node.Config.EventTime == "" }
	r, unread := t.read()
	if unread != nil || len(r.query.Scans) == 0 || slices.ContainsFunc(r.query.Scans, isUndeclared) || len(r.dates) > 0 {
		return "", ""
	}
	isOtherTime := func(use *slicing.Use) bool {
		if use.Role != slicing.Keyed {
			return true
		}
		time := slicing.NullWith(use.Key[0])
		return time == nil || time.Name != evidence.DeclaredColumn(use.Scan.Node.Config.EventTime)
	}
	for _, plan := range slicing.Rank(r.query, slicing.Hints{}) {
		if !slices.ContainsFunc(plan.Uses, isOtherTime) {
			return plan.Key[0].Name, slicing.BucketOf(plan.Uses[0].Key[0])
		}
	}
	return "", ""
}

// byMicrobatch lets dbt filter the inputs, where each declares the event_time that slices the model.
func byMicrobatch(t Table, c Config) *Alternative {
	column, bucket := t.eventTime()
	// A batch must hold whole buckets, and is a day or a month or a year.
	if slices.Contains([]string{"", "second", "minute", "hour"}, bucket) {
		bucket = "day"
	}
	if column == "" || !slices.Contains([]string{"day", "month", "year"}, bucket) {
		return nil
	}
	s := Spec{Strategy: Microbatch, Filter: column, Bucket: bucket, OverlapDays: c.OverlapDays}
	t.addLayout(&s)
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
