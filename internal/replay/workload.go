// Package replay says what a plan does to waiting, finish times and the bill. It is pure.
//
// It only moves and shortens the statements of a log. It claims nothing of how one would run on more
// RPUs, or beside more of the others.
package replay

import (
	"cmp"
	"iter"
	"strings"

	"github.com/matadvisor/matadvisor/internal/billing"
	"github.com/matadvisor/matadvisor/internal/period"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

// Input is the evidence.
type Input struct {
	Graph   *lineage.Graph
	Usage   *lineage.Usage
	Billing []source.BillingPeriod
	// Gauge says where that bill and the log disagree.
	Gauge billing.Gauge
	// RPUPrice and ClusterPrice are in USD an hour, or 0.
	RPUPrice, ClusterPrice float64
	// Stop, if it is set, is asked during each pass over the log. Once it says true, the results are incomplete.
	Stop func() bool
}

// Workload is what a log shows of capacity before any plan.
type Workload struct {
	in     Input
	config capacity.Config
	days   float64
	runs   []run
	jobs   []job
	// rpus is what a billed second is billed on, or 0.
	rpus     float64
	observed capacity.Report
}

func running(s *lineage.Span) period.Stretch {
	return period.Stretch{Start: period.At(s.Start), End: period.At(s.End)}
}

// Observe reads the log's timeline.
func Observe(in Input, c capacity.Config) *Workload {
	in.Graph, in.Usage = cmp.Or(in.Graph, &lineage.Graph{}), cmp.Or(in.Usage, &lineage.Usage{})
	w := &Workload{in: in, config: c, days: max(in.Usage.ViewDays, in.Usage.TableDays, 1)}
	statements, queues, spills := dbtStatements{}, queueLog{}, spillLog{}
	var locks lockLog
	var scaling scalingLog
	hasWLM := false
	for s := range w.spans() {
		statements.add(s)
		queues.add(s)
		locks.add(s)
		spills.add(s)
		scaling.add(s)
		hasWLM = hasWLM || s.Queue != "" || s.OnScalingCluster
	}
	w.runs = statements.runs()
	w.jobs = w.recurring()
	w.observed = capacity.Report{
		Deployment: in.deployment(hasWLM), Queues: queues.rows(w), LockWaits: locks.rows(w), Spills: spills.rows(w.days),
		Scaling: scaling.sum(w.days), Wakeups: []capacity.Wakeup{},
	}
	if w.observed.Deployment == capacity.Serverless {
		w.observed.Wakeups = w.wakeups()
	}
	w.observed.Missing = missing(len(queues) > 0, locks.isSeen, len(spills) > 0)
	return w
}

// Replayed is a workload under a plan.
type Replayed struct {
	capacity.Report
	byAction []float64
}

// Under returns the report with the effects of some actions, which may be none.
func (w *Workload) Under(actions []plan.Action) Replayed {
	r := Replayed{Report: w.observed}
	changes := w.changesOf(actions)
	r.CriticalPath = []capacity.Job{}
	for _, j := range w.jobs {
		r.CriticalPath = append(r.CriticalPath, w.describe(j, changes))
	}
	if r.Deployment == capacity.Serverless {
		r.Cash, r.byAction = w.cash(changes)
	}
	return r
}

func (in *Input) deployment(hasWLM bool) capacity.Deployment {
	switch {
	case in.RPUPrice > 0 || len(in.Billing) > 0 && in.ClusterPrice == 0:
		return capacity.Serverless
	case in.ClusterPrice > 0 || hasWLM:
		return capacity.Provisioned
	}
	return capacity.Unknown
}

func (w *Workload) isStopped() bool { return w.in.Stop != nil && w.in.Stop() }

// spans yields the log in no order, and timeline in order of start. Each span is valid until the next.
func (w *Workload) spans() iter.Seq[*lineage.Span] { return w.untilStopped(w.in.Usage.Spans()) }

func (w *Workload) timeline() iter.Seq[*lineage.Span] { return w.untilStopped(w.in.Usage.Timeline()) }

func (w *Workload) untilStopped(all iter.Seq[lineage.Span]) iter.Seq[*lineage.Span] {
	const askEvery = 1024
	return func(yield func(*lineage.Span) bool) {
		var current lineage.Span
		count := 0
		for s := range all {
			current = s
			mustStop := count%askEvery == 0 && w.isStopped()
			if mustStop || !yield(&current) {
				return
			}
			count++
		}
	}
}

// missing cannot tell a column that is absent from one that is 0 throughout.
func missing(hasQueueing, hasLockWaits, hasSpills bool) *string {
	var columns []string
	if !hasQueueing {
		columns = append(columns, "queue_time")
	}
	if !hasLockWaits {
		columns = append(columns, "lock_wait_time")
	}
	if !hasSpills {
		columns = append(columns, "spilled_block_local_disk")
	}
	if columns == nil {
		return nil
	}
	return new("The log has no value in " + strings.Join(columns, " or ") + ". Either there was none, or the export left it out.")
}
