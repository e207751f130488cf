package matadvisor

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// Evidence is all that was read, with the log reduced to sums. Advise does not change it.
type Evidence struct {
	AsOf      time.Time
	Graph     *lineage.Graph
	Usage     *lineage.Usage
	Advisor   []source.AdvisorRow
	Billing   []source.BillingPeriod
	KeyCounts []source.KeyCount
	// Probes holds what the warehouse answered about each model.
	Probes   map[source.NodeID]Probed
	Warnings []source.Warning

	inventory *source.Inventory
	gauge     cost.Gauge
	// production is set on a branch's evidence: it is the project whose runs the log holds.
	production *lineage.Graph
}

// Probed is the warehouse's answer about one model.
type Probed struct {
	Key       incremental.Key
	Columns   []source.Column
	Rehearsal *incremental.Rehearsal
	Cursors   []incremental.CursorCount
}

func (e *Evidence) warn(code source.Code, format string, args ...any) {
	e.Warnings = append(e.Warnings, source.Warnf(code, format, args...))
}

// Load reads the sources. Only the Manifest is required.
func Load(ctx context.Context, s source.Sources, c Config) (*Evidence, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if s.Manifest == nil {
		return nil, errors.New("no manifest: set Sources.Manifest")
	}
	e, none := &Evidence{}, &source.Memory{}
	if s.QueryLog == nil {
		s.QueryLog = none
		e.warn(source.MissingInput, "there is no query log (sys_query_history and sys_query_detail), so no read or build can be measured. Supply an export, a DSN or a history.")
	}
	if s.Catalog == nil {
		s.Catalog = none
		e.warn(source.MissingInput, "there is no catalog (svv_table_info and svv_columns), so sizes and columns are known only from catalog.json. Supply an export, a DSN or a history.")
	}
	var project *source.Project
	var inventory *source.Inventory
	var coverage source.Coverage
	var counts source.Counts
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		project, inventory, err = readProject(groupCtx, s)
		if err != nil {
			return err
		}
		e.Graph, err = lineage.NewGraphContext(groupCtx, project, inventory)
		return err
	})
	group.Go(func() (err error) { coverage, err = s.QueryLog.Coverage(groupCtx); return err })
	group.Go(func() (err error) {
		counts, err = cmp.Or[source.KeyCounts](s.KeyCounts, none).Counts(groupCtx)
		return err
	})
	err := group.Wait()
	if err != nil {
		return nil, err
	}
	e.AsOf = c.AsOf.UTC()
	if c.AsOf.IsZero() {
		e.AsOf = coverage.Last.UTC()
	}
	windows := lineage.Windows{Views: e.window(c.Views.LookbackDays), Tables: e.window(c.Incremental.LookbackDays), Coverage: coverage}
	whole := e.window(max(c.Views.LookbackDays, c.Incremental.LookbackDays))
	statements := watch(s.QueryLog.Statements(ctx, whole), &c, coverage.Statements)
	e.Usage, err = lineage.AttributeContext(ctx, e.Graph, statements, windows)
	if err != nil {
		return nil, err
	}
	billed := source.Window{From: whole.From, To: c.AsOf}
	if c.AsOf.IsZero() && !e.AsOf.IsZero() {
		billed.To = e.AsOf.Add(longestStatement)
	}
	bill, err := cmp.Or[source.Billing](s.Billing, none).Bill(ctx, billed)
	if err != nil {
		return nil, err
	}
	e.inventory = inventory
	e.Advisor, e.Billing, e.KeyCounts = inventory.Advisor, bill.Periods, counts.Keys
	e.Warnings = slices.Concat(e.Warnings, project.Warnings, coverage.Warnings, inventory.Warnings, counts.Warnings, bill.Warnings, e.Usage.Warnings)
	if s.QueryLog != source.QueryLog(none) {
		e.judgeLog(whole)
	}
	e.judgeBill()
	e.judgeCatalog(inventory)
	return e, ctx.Err()
}

// longestStatement is how long after their start the last statements can run, and be charged.
const longestStatement = 25 * time.Hour

func readProject(ctx context.Context, s source.Sources) (project *source.Project, inventory *source.Inventory, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { project, err = s.Manifest.Project(ctx); return err })
	group.Go(func() (err error) { inventory, err = s.Catalog.Inventory(ctx); return err })
	err = group.Wait()
	return project, cmp.Or(inventory, &source.Inventory{}), err
}

func (e *Evidence) window(days float64) source.Window {
	if e.AsOf.IsZero() {
		return source.Window{}
	}
	return source.Window{From: e.AsOf.Add(-time.Duration(days * 24 * float64(time.Hour))), To: e.AsOf}
}

// watch reports progress.
func watch(log iter.Seq2[source.Statement, error], c *Config, total int64) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		var done int64
		for s, err := range log {
			done++
			if done%1024 == 1 {
				c.progress("reading the log", done, total)
			}
			if !yield(s, err) {
				return
			}
		}
		c.progress("reading the log", done, done)
	}
}

// aWeek is the fewest covered days, with slack, in which every weekday's work can have been seen.
const aWeek = 6

func (e *Evidence) judgeLog(whole source.Window) {
	coverage := e.Usage.Windows.Coverage
	days := coverage.Days(whole)
	if e.Usage.Statements == 0 {
		e.warn(source.EmptyLog, "no statement is in the window, so nothing was measured. Check the as-of time and the period of the log.")
	} else if days < aWeek {
		e.warn(source.ShortLog, "the log covers %.1f days, so weekly work may be missing and trends are rough. Collect a history to see further back.", days)
	}
	if gaps := gapsIn(coverage, whole); len(gaps) > 0 {
		e.warn(source.LogGap, "the log has %s, the first from %s to %s. A gap does not count as covered days.",
			plural.Count(len(gaps), "gap"), gaps[0].From.Format(time.DateTime), gaps[0].To.Format(time.DateTime))
	}
}

func (e *Evidence) judgeBill() {
	if offset := e.Usage.BillOffset(e.Billing); offset != 0 {
		e.warn(source.ClockMismatch, "sys_serverless_usage matches the statements only when it is moved by %.0f minutes, so it and sys_query_history seem to be in different time zones. "+
			"Dollars go to the wrong models until both are exported in UTC.", -offset.Minutes())
		return
	}
	e.gauge = cost.GaugeOf(e.Usage.Timeline(), e.Billing, e.covered())
	if unbilled := e.gauge.Unbilled; unbilled != nil {
		e.warn(source.PartialBill, "sys_serverless_usage has no row for %.1f days in which statements ran, the first from %s to %s. Rates are of the other days.",
			e.gauge.UnbilledDays(), unbilled[0].From.Format(time.DateTime), unbilled[0].To.Format(time.DateTime))
	}
	if e.gauge.Unexplained > 0 {
		e.warn(source.UnexplainedBill, "%.1f hours were billed while no statement in the log ran, which is %.0f%% of such time. That share of a saving stays on the bill. "+
			"Look for transactions that are left open, and for zero-ETL integrations.", e.gauge.Unexplained.Hours(), 100*e.gauge.IdleShare)
	}
}

func gapsIn(c source.Coverage, w source.Window) []source.Window {
	return slices.DeleteFunc(append([]source.Window{}, c.Gaps...), func(gap source.Window) bool { return !gap.To.After(w.From) || gap.From.After(w.To) })
}

func (e *Evidence) judgeCatalog(inventory *source.Inventory) {
	missing := map[string]bool{}
	for _, n := range e.Graph.Nodes() {
		if n.Relation.Database != "" && len(inventory.Tables) > 0 {
			missing[n.Relation.Database] = true
		}
	}
	for _, t := range inventory.Tables {
		delete(missing, t.Relation.Database)
	}
	if len(missing) > 0 {
		e.warn(source.DatabaseNotRead, "the catalog leaves out the manifest's databases %q, so their sizes and columns are unknown. The SVV views cover one database: export or name each.", slices.Sorted(maps.Keys(missing)))
	}
	var unsized []string
	for _, n := range e.Graph.Nodes() {
		builds := e.Usage.Node(n.ID).Builds
		// svv_table_info leaves out empty tables.
		shouldHaveSize := n.Is(source.AsTable) && len(builds) > 0 && !lastBuildWasEmpty(builds)
		if shouldHaveSize && e.Graph.Table(n.Relation).Bytes == nil {
			unsized = append(unsized, n.Name)
		}
	}
	if len(unsized) > 0 {
		e.warn(source.MissingInput, "there is no size in svv_table_info or catalog.json for %s, such as %s. A table without one cannot be scored as an incremental candidate.",
			plural.Count(len(unsized), "built table"), unsized[0])
	}
}

func lastBuildWasEmpty(builds []lineage.Build) bool {
	rows := builds[len(builds)-1].Rows
	return rows != nil && *rows <= 0
}
