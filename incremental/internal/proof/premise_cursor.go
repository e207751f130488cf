package proof

import (
	"fmt"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

const day = 24 * time.Hour

func (a *argument) stampsOf(feed int) (columns []storedColumn) {
	for _, s := range a.filter.stamps {
		if s.feed == feed && !s.fallback {
			columns = merge(columns, []storedColumn{s.column})
		}
	}
	return columns
}

// cursorPremises says of each feed that the filter column sees all of its changes.
func (a *argument) cursorPremises() (premises []Premise) {
	if len(a.rows.feeds) == 0 && a.Filter != "" {
		premise := Premise{Statement: a.Filter + " moves forward whenever a row is added or changed."}
		premise.fail("event_time_filter", site{a.Model, nowhere}, "It comes from no table that the log shows being written.")
		return []Premise{premise}
	}
	for i, f := range a.rows.feeds {
		if !f.table.opaque {
			premises = append(premises, a.tracks(f, a.stampsOf(i)))
		}
	}
	if a.Filter == "" {
		return premises
	}
	if len(a.rows.feeds) > 1 {
		premises = append(premises, a.keepPace())
	}
	return append(premises, a.noOddTime())
}

func (a *argument) tracks(f feed, stamps []storedColumn) Premise {
	premise := Premise{Statement: fmt.Sprintf("Each row that is added or changed in %s gets a new value in the filter column, at most %s behind the newest.",
		f.table, plural.Count(a.LookbackDays, "day"))}
	if len(stamps) == 0 {
		premise.Failures = []Failure{a.untracked(f).public()}
		return premise
	}
	added, changed := a.best(stamps, a.seesNewRows), a.best(stamps, a.seesUpdates)
	premise.Evidence = added.reason + " " + changed.reason
	at := site{a.Model, nowhere}
	premise.failOn(added, at)
	premise.failOn(changed, at)
	if isCoarse := longerUnit(a.filter.bucket, "day") != "day"; isCoarse {
		premise.fail("event_time_filter", at, "It is cut to the %s, so a row that is a little late falls before the lookback.", a.filter.bucket)
	}
	if premise.Failures != nil && f.grouped != nil {
		premise.Failures = append(premise.Failures, failure{code: "bucketed_aggregate", site: *f.grouped}.public())
	}
	return premise
}

// untracked explains a feed that the filter column does not come from.
func (a *argument) untracked(f feed) failure {
	switch {
	case f.grouped != nil:
		return failure{code: "aggregate", site: *f.grouped}
	case f.joined != nil:
		return failure{code: "join", site: *f.joined, detail: a.prover.whyNotStatic(f.table)}
	case len(a.rows.feeds) > 1 && len(a.filter.stamps) > 0:
		return failure{code: "join", site: f.site, detail: a.prover.whyNotStatic(f.table)}
	}
	return failure{code: "event_time_filter", site: site{a.Model, nowhere}, detail: fmt.Sprintf("It is not a time that is stored in %s.", f.table)}
}

// best returns the verdict of the first column for which something holds, or else that of the first.
func (a *argument) best(columns []storedColumn, judge func(storedColumn) verdict) verdict {
	for _, column := range columns {
		if v := judge(column); v.holds() {
			return v
		}
	}
	return judge(columns[0])
}

func (a *argument) role(c storedColumn) Role {
	if a.isDeclaredCursor(c) {
		return LoaderStamp
	}
	role := a.Names.RoleOf(c.table.Relation.Name, c.name)
	if _, isSegment := source.FindColumn(c.table.Columns, "uuid_ts"); isSegment && c.name == "received_at" {
		return LoadTime
	}
	isDeclared := c.table.node != nil && declaredColumn(c.table.node.LoadedAtField) == c.name
	if isDeclared && role > UpdateTime {
		return DeclaredTime
	}
	return role
}

func (a *argument) isDeclaredCursor(c storedColumn) bool {
	return strings.EqualFold(a.Declared[c.table.Relation].Cursor, c.name)
}

// declaredColumn returns the column of a loaded_at_field, which may be cast.
func declaredColumn(field string) string {
	name, _, _ := strings.Cut(field, "::")
	return redshiftquirks.FoldName(strings.TrimSpace(name))
}

// betterStamp returns a column of the same table that is nearer to the time of the load, or "".
func (a *argument) betterStamp(c storedColumn) string {
	best, bestRole := "", min(a.role(c), UpdateTime)
	for _, column := range c.table.Columns {
		other := storedColumn{c.table, strings.ToLower(column.Name)}
		if role := a.role(other); role < bestRole {
			best, bestRole = other.name, role
		}
	}
	return best
}

// seesNewRows judges whether a new row has a recent time in a column. Evidence against comes first.
func (a *argument) seesNewRows(c storedColumn) verdict {
	role, better := a.role(c), a.betterStamp(c)
	count, _ := a.countOf(c)
	lateDays, isMeasured := count.lateDays()
	switch {
	case count.runsAhead() && (role > LoadTime || a.isDeclaredCursor(c)):
		return refused("event_time_filter", "A probe found %s in the future in %d of %s.", c, count.Future, plural.Count(count.Rows, "row"))
	case lateDays > float64(a.LookbackDays):
		return disproved("late_rows", "A probe found rows that were loaded %.1f days after their %s.", lateDays, c)
	case a.isDeclaredCursor(c):
		return shown("It comes from %s, which you declared as that table's cursor.", c)
	case a.UserFilter:
		return shown("You named it as the filter column, and it comes from %s.", c)
	case isMeasured && lateMargin*lateDays > float64(a.LookbackDays):
		return refused("late_rows", "A probe found rows that were loaded %.1f days after their %s, which leaves the lookback too little margin.", lateDays, c)
	case isMeasured:
		return shown("It comes from %s. In %s, a probe found none whose %s came more than %.1f days after it.",
			c, plural.Count(count.Rows, "row"), better, lateDays)
	case better != "":
		return refused("event_time_filter", "It comes from %s, and that table has its load time in %s.", c, better)
	case role == LoaderStamp:
		return shown("It comes from %s, which %s sets whenever it writes a row.", c, loaders[c.name])
	case role == LoadTime:
		return shown("It comes from %s, which is named as a load time.", c)
	case role == DeclaredTime:
		return shown("It comes from %s, the source's loaded_at_field.", c)
	case role != UpdateTime:
		return refused("event_time_filter", "It comes from %s.", c)
	case len(c.table.Columns) == 0 && !a.prover.alone:
		return refused("event_time_filter", "It comes from %s, and the catalog does not say whether that table has a load time too.", c)
	}
	return shown("It comes from %s, which is named as an update time, and the table has no load time.", c)
}

// seesUpdates judges whether an updated row has a recent time in a column.
func (a *argument) seesUpdates(c storedColumn) verdict {
	o, role := a.overwrites(c.table), a.role(c)
	read := o.Updates - o.UnreadUpdates
	// A loader that copies whole rows sets a creation time too, to the value that it had.
	namesAWrite := role != DeclaredTime || writeName.MatchString(c.name)
	isVouchedFor := a.UserFilter || a.isDeclaredCursor(c)
	isSetOnce := !isVouchedFor && (role > UpdateTime || !namesAWrite || firstWriteName.MatchString(c.name))
	promisesToMove := a.UserFilter || role == LoaderStamp || role == UpdateTime
	switch {
	case a.idleUpdates[c.table]:
		return shown("The log's %s of %s set no column that the model uses.", plural.Count(o.Updates, "update"), c.table)
	case o.Sets[c.name] < read:
		return disproved("upstream_updates", "%d of the log's %s of %s did not set %s.",
			read-o.Sets[c.name], plural.Count(o.Updates, "update"), c.table, c.name)
	case o.Updates > 0 && isSetOnce && firstWriteName.MatchString(c.name):
		return disproved("upstream_updates", "The log has %s of %s, and %s is named as the time at which a row was first written.",
			plural.Count(o.Updates, "update"), c.table, c.name)
	case o.Updates > 0 && isSetOnce:
		return refused("upstream_updates", "The log has %s of %s, and %s is not named as a time that an update moves.",
			plural.Count(o.Updates, "update"), c.table, c.name)
	case o.UnreadUpdates > 0 && !promisesToMove:
		return refused("upstream_updates", "The text of %s of %s does not say whether %s is set.", plural.Count(o.UnreadUpdates, "update"), c.table, c.name)
	case o.UnreadUpdates > 0:
		return shown("By its name, the log's %s moved it too.", plural.Count(o.Updates, "update"))
	case o.Updates > 0:
		return shown("The log's %s set it.", plural.Count(o.Updates, "update"))
	case a.Declared[c.table.Relation].AppendOnly:
		return shown("You declared the table append-only, and the log shows no update.")
	case c.table.isSeenLoaded():
		return shown("The log's %s to the table only added rows.", plural.Count(len(c.table.usage.Writes), "write"))
	}
	if updateTime := a.Names.HasRole(c.table.Table, UpdateTime); updateTime != "" && isSetOnce {
		return refused("upstream_updates", "%s has %s, so its rows change, and %s is not named as a time that moves then.", c.table, updateTime, c.name)
	}
	return shown("The log shows no update of the table, and none of its loads either.")
}

// keepPace is the premise that lets several feeds share one watermark.
func (a *argument) keepPace() Premise {
	premise := Premise{
		Statement: fmt.Sprintf("No input falls more than %s behind the others, as one filter serves them all.", plural.Count(a.LookbackDays, "day")),
	}
	var longest time.Duration
	for i, f := range a.rows.feeds {
		pause := min(a.prover.longestPause(f.table.usage)+f.delay, forever)
		longest = max(longest, pause)
		// Half of the lookback is left for rows that are late in themselves.
		isSlow := pause.Hours()/day.Hours() > float64(a.LookbackDays)/2
		switch {
		case !isSlow || len(a.stampsOf(i)) == 0 || premise.Failures != nil:
		case a.LookbackDays == 0:
			premise.fail("uneven_inputs", site{a.Model, nowhere}, "With less than a day of lookback, the rows of one input can be skipped once another has newer ones.")
		default:
			premise.fail("uneven_inputs", f.site, "The log does not show %s arriving at least every %.1f days.", f.table, float64(a.LookbackDays)/2)
		}
	}
	premise.Evidence = fmt.Sprintf("In the log, none went more than %s without a write.", plural.Count(longest.Hours(), "hour"))
	if longest == forever && premise.Failures == nil {
		premise.Evidence = "The log shows regular writes to each input that the filter column comes from."
	}
	return premise
}

// noOddTime is the premise that a NULL or a time in the future loses no row.
func (a *argument) noOddTime() Premise {
	premise := Premise{Statement: fmt.Sprintf("No row is lost because its %s is NULL or in the future.", a.Filter)}
	evidence := []string{"A run starts from the newest time that is not in the future. Where that time can be NULL, each run also reads those rows."}
	at := site{a.Model, nowhere}
	for _, s := range a.filter.stamps {
		count, counted := a.countOf(s.column)
		if counted {
			evidence = merge(evidence, []string{fmt.Sprintf("A probe of %s found %s and %s in %s.",
				s.column, plural.Count(count.Nulls, "NULL"), plural.Count(count.Future, "future time"), plural.Count(count.Rows, "row"))})
		}
		switch {
		case s.column.table.opaque || !s.hidesNull:
		case a.role(s.column) == OtherTime && !a.UserFilter && len(a.filter.stamps) > 1:
			premise.fail("event_time_filter", at, "It can also be %s, which may run ahead of the loads.", s.column)
		case s.fallback:
		case count.Nulls > 0:
			premise.fail("null_filter", at, "%s is NULL in %s, and max(), greatest() or coalesce() hides that.", s.column, plural.Count(count.Nulls, "row"))
		case !counted && !a.isNeverNull(s.column):
			premise.fail("hidden_null", at, "It comes from %s.", s.column)
		}
	}
	premise.Evidence = strings.Join(evidence, " ")
	return premise
}

func (a *argument) isNeverNull(c storedColumn) bool {
	var tested source.Column
	if c.table.node != nil {
		tested, _ = source.FindColumn(c.table.node.Columns, c.name)
	}
	return c.described().NotNull || tested.NotNull || loaders[c.name] != ""
}
