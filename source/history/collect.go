package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// staleAfter is the age at which a log's newest statement draws a warning.
const staleAfter = 48 * time.Hour

// Options adjusts a collection. The zero value masks text and keeps every day.
type Options struct {
	// KeepText stores statements as they are, with their literals and comments.
	KeepText bool
	// KeepDays prunes the statements and billing of days that are more than this before the newest statement's.
	KeepDays int
	// Reread reads all that the source holds, not only what is new and an overlap.
	Reread bool
	// Now is the time against which a log is stale, and beyond which no date counts for KeepDays. Zero skips both.
	Now      time.Time
	Progress func(source.Progress)
	// Waiting is called once if another writer holds the history, before the wait for it.
	Waiting func()
}

// Result says what a collection did.
type Result struct {
	// Added counts new statements, and Replaced those that were stored while running or without their steps.
	Added, Replaced int64
	Coverage        source.Coverage
	Warnings        []source.Warning
}

// Collect adds a source's statements, billing, key counts and catalog. It can be repeated at any
// time; a second collector waits for the first.
func (h *History) Collect(ctx context.Context, from source.Sources, options Options) (result Result, err error) {
	if from.QueryLog == nil {
		return result, errors.New("there is no query log to collect from")
	}
	if options.KeepDays < 0 {
		return result, errors.New("the days to keep must not be negative")
	}
	release, err := h.lock(ctx, options.Waiting)
	if err != nil {
		return result, err
	}
	defer release()
	warn := func(code source.Code, format string, args ...any) {
		result.Warnings = append(result.Warnings, source.Warnf(code, format, args...))
	}
	log, err := from.QueryLog.Coverage(ctx)
	if err != nil {
		return result, err
	}
	st, err := h.state()
	if _, statErr := os.Stat(h.path(stateFile)); errors.Is(statErr, fs.ErrNotExist) {
		warn(source.NewHistory, "%s held no history, so a new one was started. If a job keeps one in object storage, copy it here before collecting.", h.dir)
		st, err = h.begin()
	}
	if err != nil {
		return result, err
	}
	if st.Warehouse != "" && log.Warehouse != "" && st.Warehouse != log.Warehouse {
		return result, fmt.Errorf("%s is the history of warehouse %s, and these rows are of another warehouse, %s: give each its own folder", h.dir, st.Warehouse, log.Warehouse)
	}
	lostBefore := st.Lost
	if err := h.mend(ctx, st, log); err != nil {
		return result, err
	}
	if err := h.leaveOutStrays(ctx, st); err != nil {
		return result, err
	}
	before, window := st.coverage(), st.unread(log, options)
	current := !log.Last.Before(before.Last)
	if err := h.addStatements(ctx, from.QueryLog, log, window, st, options, &result); err != nil {
		return result, err
	}
	result.Warnings = slices.Concat(result.Warnings, log.Warnings, st.lostWarnings(lostBefore))
	if current { // an older export must not replace a newer catalog
		st.Warnings, st.Missing = log.Warnings, log.Missing
	}
	if err := h.addRest(ctx, from, current, &result); err != nil {
		return result, err
	}
	if err := h.leaveOutStrays(ctx, st); err != nil {
		return result, err
	}
	if err := h.commit(st, options); err != nil {
		return result, err
	}
	result.Coverage = st.coverage()
	if !before.Last.IsZero() && log.First.After(before.Last) && !st.covers(log.First.Add(-time.Microsecond)) {
		warn(source.LogGap, "the history ended at %s and the log starts at %s: any rows between have aged out. Collect at least every six days.", before.Last.Format(time.DateTime), log.First.Format(time.DateTime))
	}
	if log.Last.IsZero() {
		warn(source.EmptyLog, "the log holds no statement.")
	} else if options.Now.Sub(log.Last) > staleAfter {
		warn(source.StaleLog, "the log's newest statement is from %s. Check that the source is the right one, and current.", log.Last.Format(time.DateTime))
	}
	return result, nil
}

func (h *History) begin() (*state, error) {
	if days, err := h.days(statementsDir, daySuffix); err != nil || len(days) > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s has day files but no %s, so copy all of its folder again", h.dir, stateFile))
	}
	st := &state{Version: formatVersion, Days: map[string]int64{}}
	return st, replaceLines(h, stateFile, st)
}

func (h *History) addRest(ctx context.Context, from source.Sources, current bool, result *Result) error {
	if from.Billing != nil {
		// The bill is small, and may have been closed to an earlier collection.
		bill, err := from.Billing.Bill(ctx, source.Window{})
		if err != nil {
			return err
		}
		result.Warnings = append(result.Warnings, bill.Warnings...)
		if err := h.addBilling(ctx, bill.Periods); err != nil {
			return err
		}
	}
	if from.KeyCounts != nil && current {
		counts, err := from.KeyCounts.Counts(ctx)
		if err == nil {
			err = h.addCounts(ctx, counts.Keys)
		}
		if err != nil {
			return err
		}
	}
	if from.Catalog == nil {
		return nil
	}
	inventory, err := from.Catalog.Inventory(ctx)
	if err != nil {
		return err
	}
	result.Warnings = append(result.Warnings, inventory.Warnings...)
	if _, err := os.Stat(h.path(catalogFile)); err == nil && (!current || len(inventory.Tables) == 0) {
		return nil
	}
	return replaceLines(h, catalogFile, inventory)
}

func (h *History) addBilling(ctx context.Context, periods []source.BillingPeriod) error {
	byDay := map[string][]source.BillingPeriod{}
	for _, p := range periods {
		p.Start, p.End = p.Start.UTC(), p.End.UTC()
		byDay[dayOf(p.Start)] = append(byDay[dayOf(p.Start)], p)
	}
	for day, fresh := range byDay {
		stored, err := readLines[source.BillingPeriod](ctx, h, dayFile(billingDir, day))
		if err != nil {
			return err
		}
		byDay[day], err = sysview.DistinctPeriods(append(stored, fresh...))
		if err != nil {
			return fmt.Errorf("with what %s holds, %w", h.dir, err)
		}
	}
	for day, merged := range byDay {
		if err := replaceLines(h, dayFile(billingDir, day), merged...); err != nil {
			return err
		}
	}
	return nil
}

// addCounts replaces the counts of each table that was counted again.
func (h *History) addCounts(ctx context.Context, fresh []source.KeyCount) error {
	stored, err := readLines[source.KeyCount](ctx, h, keysFile)
	if err != nil || len(fresh) == 0 {
		return err
	}
	counted := map[source.Relation]bool{}
	for _, k := range fresh {
		counted[k.Relation] = true
	}
	return replaceLines(h, keysFile, append(slices.DeleteFunc(stored, func(k source.KeyCount) bool { return counted[k.Relation] }), fresh...)...)
}

// commit writes the state, and only then removes the files that it no longer lists.
func (h *History) commit(st *state, options Options) error {
	oldest := ""
	if last := st.coverage().Last; options.KeepDays > 0 && !last.IsZero() {
		from := earliest(last, options.Now).UTC().Truncate(24*time.Hour).AddDate(0, 0, -options.KeepDays)
		oldest = dayOf(from)
		maps.DeleteFunc(st.Days, func(day string, _ int64) bool { return day < oldest })
		maps.DeleteFunc(st.Sizes, func(day string, _ int64) bool { return day < oldest })
		maps.DeleteFunc(st.Lost, func(day string, _ lostDay) bool { return day < oldest })
		st.Covered = slices.DeleteFunc(st.Covered, func(w source.Window) bool { return w.To.Before(from) })
		st.Covered[0].From = latest(st.Covered[0].From, from)
	}
	if err := replaceLines(h, stateFile, st); err != nil {
		return err
	}
	for _, dir := range []string{statementsDir, billingDir} {
		days, err := h.days(dir, daySuffix)
		for _, day := range days {
			if day < oldest {
				err = errors.Join(err, os.Remove(h.path(dayFile(dir, day))))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
