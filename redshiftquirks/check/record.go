package check

import (
	"fmt"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// recordRules judge how models have been doing.
func recordRules() []Rule {
	return []Rule{
		modelRule(codes.IncrementalDrifts, Error, "An incremental model is shown to differ from a full refresh.", audited(incremental.Drifts)),
		modelRule(codes.IncrementalMayDrift, Warning, "An incremental model is not proven to hold what a full refresh would.", audited(incremental.MayDrift)),
		modelRule(codes.IncrementalScansEverything, Warning, "Each run of an incremental model scans most of its inputs to write a few rows.", scansEverything),
		{codes.Regression, Warning, "A model's builds or reads take much longer than they did, and still do.", regressions},
		{codes.ChangeLost, Warning, "A change of materialization costs more time than it saves.", lostChanges},
	}
}

func audited(soundness incremental.Soundness) func(*Input, *source.Node) verdict {
	return func(in *Input, n *source.Node) verdict {
		if a := in.Audits[n.ID]; a.Verdict == soundness {
			return verdict{a.Hazards[0].Message, a.Hazards[0].Remedy}
		}
		return verdict{}
	}
}

func scansEverything(in *Input, n *source.Node) verdict {
	a := in.Audits[n.ID]
	if n.Is(source.AsSliced) || a.WastedSeconds == nil || *a.WastedSeconds < in.Config.MinWastedSeconds || *a.WastedSeconds == 0 {
		return verdict{}
	}
	scanned := plural.Agree(figure.Grouped(*a.RowsScanned), "row", "rows")
	return found(in.scanFix(n, a), "Each run scans %s to write %s. It spends about %s a day on rows that did not change.",
		scanned, figure.Grouped(*a.RowsWritten), lasting(*a.WastedSeconds))
}

func (in *Input) scanFix(n *source.Node, a incremental.Audit) string {
	if a.ComputesAll {
		return "Put the filter where the model names its input, before any aggregate or window."
	}
	for _, above := range in.Graph.InlinedAncestors(n.ID) {
		if in.Graph.Folds(above.Node.ID) {
			return fmt.Sprintf("No filter reaches past the aggregate or window in the view %s. Make that view incremental.", above.Node.Name)
		}
	}
	for _, input := range a.Spec.Inputs {
		if len(input.Cursor) > 0 {
			stored := input.Cursor[len(input.Cursor)-1]
			return fmt.Sprintf("Sort %s by %s, so that a run can skip its old rows.", in.Graph.Node(stored.Node).Name, stored.Column)
		}
	}
	return "Filter on a column by which the input is sorted."
}

var causes = map[cost.Cause]verdict{
	cost.SQLChanged:      {"Its SQL changed then.", "Look at the commits that were deployed that day."},
	cost.DataGrew:        {"Its SQL and schedule are the same, and it handles more rows.", "Find out whether the new rows are meant to be there. If so, make it incremental or narrow its filter."},
	cost.ScheduleChanged: {"Its schedule changed then: it runs, or is fully refreshed, more often.", "Check that it needs the runs that were added."},
	cost.TrafficGrew:     {"It is read more often.", "Look at its readers for a new dashboard or schedule."},
	cost.OtherCause:      {"The log shows no change of its own SQL, rows or schedule.", "Look for a change in a view above it, or for other load at the same time."},
}

func regressions(in *Input) (findings []Finding) {
	for _, r := range in.Regressions {
		work := "builds"
		if r.OfReads {
			work = "reads"
		}
		cause := causes[r.Cause]
		findings = append(findings, Finding{Relation: r.Relation, Model: r.ID, Subject: work, Fix: cause.fix, Message: fmt.Sprintf(
			"Since %s its %s take %s a day, up from %s. %s", r.Began.Format(time.DateOnly), work, lasting(r.After), lasting(r.Before), cause.message)})
	}
	return findings
}

func lostChanges(in *Input) (findings []Finding) {
	for _, c := range in.Outcomes.Changes {
		if n := in.Graph.Node(c.ID); !c.Lost() || n == nil || n.Materialized != c.To {
			continue
		}
		findings = append(findings, Finding{
			Relation: c.Relation, Model: c.ID,
			Message: fmt.Sprintf("Since it went from %s to %s on %s, it costs %s a day more (%s to %s).",
				c.From, c.To, c.ChangedAt.Format(time.DateOnly), lasting(-*c.Seconds), lasting(-*c.High), lasting(-*c.Low)),
			Fix: fmt.Sprintf("Set materialized='%s' again, unless the change was made for something other than cost.", c.From),
		})
	}
	return findings
}
