package live

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Inventory implements source.Catalog.
func (s Warehouse) Inventory(ctx context.Context) (*source.Inventory, error) {
	catalog := sysview.NewCatalog()
	var warnings []source.Warning
	showsPolicies := true
	for _, database := range slices.Compact(slices.Sorted(slices.Values(append([]string{s.Database}, s.Databases...)))) {
		r := s.reader(database)
		for _, v := range sysview.CatalogViews {
			if s.Schema == "" { // an archive's pg_ tables may be of any database
				catalog.Database = strings.ToLower(database)
			}
			// Adding a row twice changes nothing, so a retry needs no reset.
			switch err := r.rows(ctx, v, "", nil, nil, catalog.Add); {
			case err == nil:
			case !canDoWithout(ctx, v, err):
				return nil, err
			case v.ListsPolicies():
				showsPolicies = false
			case !v.Optional:
				warnings = append(warnings, missing(v, err))
			}
		}
	}
	inventory := catalog.Inventory()
	inventory.Warnings = slices.Compact(warnings)
	inventory.ShowsPolicies = showsPolicies
	return inventory, nil
}

// Bill implements source.Billing.
func (s Warehouse) Bill(ctx context.Context, w source.Window) (source.Bill, error) {
	var periods []source.BillingPeriod
	err := s.reader("").rows(ctx, sysview.Usage, "end_time > $1::timestamp and start_time <= $2::timestamp", bounds(w),
		func() { periods = nil }, func(row *sysview.Row) { periods = append(periods, row.Period()) })
	if canDoWithout(ctx, sysview.Usage, err) {
		return source.Bill{Warnings: []source.Warning{missing(sysview.Usage, err)}}, nil
	} else if err != nil {
		return source.Bill{}, err
	}
	periods, err = sysview.DistinctPeriods(periods)
	return source.Bill{Periods: periods}, err
}

// Diagnose tries each system view.
func (s Warehouse) Diagnose(ctx context.Context) (d source.Diagnosis, err error) {
	if d.Dialect, err = s.Server.Dialect(ctx); err != nil {
		return d, err
	}
	user, err := s.Query(ctx, "", "select current_user")
	if err != nil {
		return d, err
	}
	d.User = strings.TrimSpace(user[0][0])
	grant := "GRANT ROLE sys:monitor TO " + redshiftquirks.QuoteName(d.User) + ";"
	r := s.reader("")
	for _, v := range sysview.SystemViews {
		access := source.Access{View: v.Name, Lost: v.Lost}
		if err := r.rows(ctx, v, "1 = 0", nil, nil, nil); State(err) == Denied {
			access.Problem, d.Grant = "permission denied", grant
		} else if canDoWithout(ctx, v, err) {
			access.Problem = errors.Unwrap(err).Error()
		} else if err != nil {
			return d, err
		}
		d.Views = append(d.Views, access)
	}
	coverage, err := s.Coverage(ctx)
	if err != nil && !unreadable(err) {
		return d, err
	}
	d.OwnQueriesOnly = slices.Contains(coverage.Warnings, sysview.OwnQueriesWarning())
	if d.OwnQueriesOnly {
		d.Grant = grant
	}
	return d, nil
}
