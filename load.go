package matadvisor

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/billing"
	"github.com/matadvisor/matadvisor/internal/gaps"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Evidence is all that was read, with the log reduced to sums. Advise does not change it.
type Evidence struct {
	AsOf      time.Time
	Graph     *lineage.Graph
	Usage     *lineage.Usage
	Billing   []source.BillingPeriod
	KeyCounts []source.KeyCount
	Warnings  []source.Warning

	inventory *source.Inventory
	gauge     billing.Gauge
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
	windows := lineage.Windows{Views: gaps.WindowOf(e.AsOf, c.Views.LookbackDays), Tables: gaps.WindowOf(e.AsOf, c.Incremental.LookbackDays), Coverage: coverage}
	whole := gaps.WindowOf(e.AsOf, max(c.Views.LookbackDays, c.Incremental.LookbackDays))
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
	e.Billing, e.KeyCounts = bill.Periods, counts.Keys
	e.Warnings = slices.Concat(e.Warnings, project.Warnings, coverage.Warnings, inventory.Warnings, counts.Warnings, bill.Warnings, e.Usage.Warnings)
	if s.QueryLog != source.QueryLog(none) {
		e.Warnings = append(e.Warnings, gaps.InLog(e.Usage)...)
	}
	gauge, ofBill := gaps.InBill(e.Usage, e.Billing)
	e.gauge, e.Warnings = gauge, slices.Concat(e.Warnings, ofBill, gaps.InCatalog(e.Graph, e.Usage, inventory))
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
