// Package gaps says what a log, a bill and a catalog lack, and how much of the time they cover.
package gaps

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/billing"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// judge collects warnings.
type judge struct {
	graph    *lineage.Graph
	usage    *lineage.Usage
	warnings []source.Warning
}

func (j *judge) warn(code source.Code, format string, args ...any) {
	j.warnings = append(j.warnings, source.Warnf(code, format, args...))
}

// wholeWindow spans both of a usage's windows.
func wholeWindow(u *lineage.Usage) source.Window {
	return slices.MinFunc([]source.Window{u.Windows.Views, u.Windows.Tables}, func(a, b source.Window) int { return a.From.Compare(b.From) })
}

// aWeek is the fewest covered days, with slack, in which every weekday's work can have been seen.
const aWeek = 6

// InLog warns of a log that is empty, short or broken.
func InLog(u *lineage.Usage) []source.Warning {
	j, whole := &judge{usage: u}, wholeWindow(u)
	coverage := j.usage.Windows.Coverage
	days := coverage.Days(whole)
	if j.usage.Statements == 0 {
		j.warn(source.EmptyLog, "no statement is in the window, so nothing was measured. Check the as-of time and the period of the log.")
	} else if days < aWeek {
		j.warn(source.ShortLog, "the log covers %.1f days, so weekly work may be missing and trends are rough. Collect a history to see further back.", days)
	}
	if gaps := gapsIn(coverage, whole); len(gaps) > 0 {
		j.warn(source.LogGap, "the log has %s, the first from %s to %s. A gap does not count as covered days.",
			plural.Count(len(gaps), "gap"), gaps[0].From.Format(time.DateTime), gaps[0].To.Format(time.DateTime))
	}
	return j.warnings
}

// InBill measures a bill against the log, and warns where the two disagree.
func InBill(u *lineage.Usage, periods []source.BillingPeriod) (gauge billing.Gauge, _ []source.Warning) {
	j := &judge{usage: u}
	if offset := j.usage.BillOffset(periods); offset != 0 {
		j.warn(source.ClockMismatch, "sys_serverless_usage matches the statements only when it is moved by %.0f minutes, so it and sys_query_history seem to be in different time zones. "+
			"Dollars go to the wrong models until both are exported in UTC.", -offset.Minutes())
		return gauge, j.warnings
	}
	gauge = billing.GaugeOf(j.usage.Timeline(), periods, Covered(u))
	if unbilled := gauge.Unbilled; unbilled != nil {
		j.warn(source.PartialBill, "sys_serverless_usage has no row for %.1f days in which statements ran, the first from %s to %s. Rates are of the other days.",
			gauge.UnbilledDays(), unbilled[0].From.Format(time.DateTime), unbilled[0].To.Format(time.DateTime))
	}
	if gauge.Unexplained > 0 {
		j.warn(source.UnexplainedBill, "%.1f hours were billed while no statement in the log ran, which is %.0f%% of such time. That share of a saving stays on the bill. "+
			"Look for transactions that are left open, and for zero-ETL integrations.", gauge.Unexplained.Hours(), 100*gauge.IdleShare)
	}
	return gauge, j.warnings
}

func gapsIn(c source.Coverage, w source.Window) []source.Window {
	return slices.DeleteFunc(append([]source.Window{}, c.Gaps...), func(gap source.Window) bool { return !gap.To.After(w.From) || gap.From.After(w.To) })
}

// InCatalog warns of databases and built tables that a catalog lacks.
func InCatalog(g *lineage.Graph, u *lineage.Usage, inventory *source.Inventory) []source.Warning {
	j := &judge{graph: g, usage: u}
	missing := map[string]bool{}
	for _, n := range j.graph.Nodes() {
		if n.Relation.Database != "" && len(inventory.Tables) > 0 {
			missing[n.Relation.Database] = true
		}
	}
	for _, t := range inventory.Tables {
		delete(missing, t.Relation.Database)
	}
	if len(missing) > 0 {
		j.warn(source.DatabaseNotRead, "the catalog leaves out the manifest's databases %q, so their sizes and columns are unknown. The SVV views cover one database: export or name each.", slices.Sorted(maps.Keys(missing)))
	}
	var unsized []string
	for _, n := range j.graph.Nodes() {
		builds := j.usage.Node(n.ID).Builds
		// svv_table_info leaves out empty tables.
		shouldHaveSize := n.Is(source.AsTable) && len(builds) > 0 && !lastBuildWasEmpty(builds)
		if shouldHaveSize && j.graph.Table(n.Relation).Bytes == nil {
			unsized = append(unsized, n.Name)
		}
	}
	if len(unsized) > 0 {
		j.warn(source.MissingInput, "there is no size in svv_table_info or catalog.json for %s, such as %s. A table without one cannot be scored as an incremental candidate.",
			plural.Count(len(unsized), "built table"), unsized[0])
	}
	return j.warnings
}

func lastBuildWasEmpty(builds []lineage.Build) bool {
	rows := builds[len(builds)-1].Rows
	return rows != nil && *rows <= 0
}

// Covered returns the stretches of time from the first statement read to the last, less the gaps.
func Covered(u *lineage.Usage) (stretches []source.Window) {
	w := source.Window{From: u.First, To: u.Last}
	for _, gap := range gapsIn(u.Windows.Coverage, w) {
		stretches, w.From = append(stretches, source.Window{From: w.From, To: gap.From}), gap.To
	}
	return slices.DeleteFunc(append(stretches, w), func(w source.Window) bool { return !w.To.After(w.From) })
}

// CoverageOf says how much evidence there is.
func CoverageOf(g *lineage.Graph, u *lineage.Usage) lineage.Coverage {
	c := lineage.Coverage{Statements: u.Statements, Gaps: gapsIn(u.Windows.Coverage, wholeWindow(u)), CoveredDays: max(u.ViewDays, u.TableDays)}
	for _, n := range g.Nodes() {
		if n.Kind == source.Model {
			c.Models++
		}
	}
	if u.Statements > 0 {
		c.First, c.Last, c.MatchedShare = new(u.First.UTC()), new(u.Last.UTC()), new(u.Matched.Seconds()/cmp.Or(u.Elapsed.Seconds(), 1))
	}
	return c
}

// WindowOf returns the days up to some time. It is open if that is the zero time.
func WindowOf(asOf time.Time, days float64) source.Window {
	if asOf.IsZero() {
		return source.Window{}
	}
	return source.Window{From: asOf.Add(-time.Duration(days * 24 * float64(time.Hour))), To: asOf}
}

// InWindows warns where a config asks for other windows than were loaded. A zero wanted time is the one that was.
func InWindows(loaded lineage.Windows, asOf, wanted time.Time, viewDays, tableDays float64) []source.Warning {
	const cure = "The report is of the evidence; call Load again with this config."
	j := &judge{}
	if !wanted.IsZero() && !wanted.Equal(asOf) {
		j.warn(source.OtherWindow, "the config is as of %s, but the evidence as of %s. %s", wanted.UTC().Format(time.RFC3339), asOf.Format(time.RFC3339), cure)
	}
	compare := func(subject string, days float64, w source.Window) {
		if !w.From.IsZero() && !w.From.Equal(WindowOf(asOf, days).From) {
			j.warn(source.OtherWindow, "the config looks back %s for %s, but the evidence %g. %s", plural.Measure(days, "day"), subject, w.To.Sub(w.From).Hours()/24, cure)
		}
	}
	compare("views", viewDays, loaded.Views)
	compare("tables", tableDays, loaded.Tables)
	return j.warnings
}
