package prover

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
)

// alternativeOf shows the form that was passed over, which may be nil.
func (t *Table) alternativeOf(f *form, c incremental.Config) *incremental.Alternative {
	if f == nil {
		return nil
	}
	notes := "The sliced materialization assumes nothing of how the input is loaded, and takes a scan of it at each run."
	if f.spec.Method == incremental.ByCursor {
		_, hazards := t.judge(*f, c)
		notes = "dbt's own incremental would spare the fingerprints, but it is not proven. " + hazards[0].Message + " " + hazards[0].Remedy
	}
	return &incremental.Alternative{Spec: *f.spec, Template: f.spec.Template(), Notes: notes}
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
func byMicrobatch(t Table, c incremental.Config) *incremental.Alternative {
	column, bucket := t.eventTime()
	// A batch must hold whole buckets, and is a day or a month or a year.
	if slices.Contains([]string{"", "second", "minute", "hour"}, bucket) {
		bucket = "day"
	}
	if column == "" || !slices.Contains([]string{"day", "month", "year"}, bucket) {
		return nil
	}
	s := incremental.Spec{Strategy: incremental.Microbatch, Filter: column, Bucket: bucket, OverlapDays: c.OverlapDays}
	t.addLayout(&s)
	return &incremental.Alternative{Spec: s, Template: s.Template(), Notes: fmt.Sprintf(
		"dbt 1.9 or later filters each input by its event_time, and replaces one %s of %s at a time. Set begin to the date of the oldest row. "+
			"A run redoes the last %d %[1]ss by the clock, so it misses a row that comes or changes later than that, and a longer outage leaves a gap.",
		bucket, column, s.BatchesBack())}
}
