package proof

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Watermark is the column of the model whose newest value shows how far an input has been read. Any time
// will do that is not ahead of the input's cursor: an earlier one only makes a run read more.
type Watermark struct {
	Newest string
	// Label and LabelValue pick the rows of the input's own branch of a UNION, or are empty.
	Label, LabelValue string
}

// maxCursors is how many of an input's times are tried as its cursor.
const maxCursors = 3

// findCursor gives a changing input its cursor and its watermark, and reports whether it has both.
func (pl *planner) findCursor(l *leaf, in *Input) bool {
	var best *argument
	for _, column := range pl.timesOf(l) {
		tried := &argument{Claim: pl.Claim, prover: pl.prover, rows: *pl.facts[l.rows], filter: *column.valueFacts}
		tried.Filter = column.column.Name
		tried.allowForLateness()
		if tried.tracksAll() {
			best = tried
			break
		}
		best = cmp.Or(best, tried)
	}
	if best == nil || !pl.findWatermark(l, best, in) {
		return false
	}
	described := best.describe()
	in.Cursor, in.NotNull = best.Filter, best.hasNoNullTime()
	in.Path = pathOf(l.rows.Lookup(in.Cursor), nil)
	pl.LookbackDays = max(pl.LookbackDays, best.LookbackDays)
	pl.plan.Cursors = merge(pl.plan.Cursors, described.Cursors)
	pl.plan.Checks = merge(pl.plan.Checks, described.Checks)
	for _, s := range best.filter.stamps {
		if in.NotNull && !best.isNeverNull(s.column) {
			pl.plan.Checks = merge(pl.plan.Checks, checkOf(s.column, ""))
		}
	}
	pl.plan.Newest = cmp.Or(pl.plan.Newest, in.Newest)
	pl.cursors = append(pl.cursors, best)
	return true
}

// timesOf ranks the columns of an input that come from stored times. If the user named a filter column, only its origin counts.
func (pl *planner) timesOf(l *leaf) []output {
	times := slices.DeleteFunc(slices.Clone(pl.columns[l.rows]), func(o output) bool {
		isNamed := slices.ContainsFunc(o.stamps, func(s stamp) bool { return pl.filter.hasStamp(s.column) })
		return !o.isTime() || pl.UserFilter && !isNamed
	})
	slices.SortStableFunc(times, func(a, b output) int {
		return cmp.Or(cmp.Compare(pl.bestRole(a.stamps), pl.bestRole(b.stamps)), cmp.Compare(len(a.bucket), len(b.bucket)))
	})
	return times[:min(len(times), maxCursors)]
}

func (a *argument) bestRole(stamps []stamp) Role {
	best := OtherTime
	for _, s := range stamps {
		best = min(best, a.role(s.column))
	}
	return best
}

func (a *argument) tracksAll() bool {
	for i := range a.rows.feeds {
		stamps := a.stampsOf(i)
		if len(stamps) == 0 || !a.best(stamps, a.seesNewRows).holds() || !a.best(stamps, a.seesUpdates).holds() {
			return false
		}
	}
	return true
}

// hasNoNullTime reports whether a filter can leave out the rows whose time is NULL. An update time is often NULL
// until the first edit, so a count of the past only speaks for a load time.
func (a *argument) hasNoNullTime() bool {
	return !a.filter.nullable && !slices.ContainsFunc(a.filter.stamps, func(s stamp) bool {
		count, isCounted := a.countOf(s.column)
		isAlwaysLoaded := isCounted && count.Rows > 0 && a.role(s.column) <= DeclaredTime
		return count.Nulls > 0 || !isAlwaysLoaded && !a.isNeverNull(s.column)
	})
}

// candidate is a Watermark with the stored times that it can hold.
type candidate struct {
	Watermark
	stamps []stamp
	// flaws ranks it: a time that may run ahead is worst, then one of another input, then one that is not the cursor.
	flaws [3]bool
}

func (c candidate) compare(other candidate) int {
	for i, flawed := range c.flaws {
		switch {
		case flawed && !other.flaws[i]:
			return 1
		case !flawed && other.flaws[i]:
			return -1
		}
	}
	return 0
}

func (pl *planner) findWatermark(l *leaf, cursor *argument, in *Input) bool {
	var candidates []candidate
	label, value, others := pl.labelOf(l)
	for _, o := range pl.outputs {
		stamps := slices.DeleteFunc(slices.Clone(o.stamps), func(s stamp) bool { return slices.Contains(others, s.feed) })
		if !o.isTime() || len(stamps) == 0 {
			continue
		}
		isOtherTime := func(s stamp) bool { return !cursor.filter.hasStamp(s.column) }
		candidates = append(candidates, candidate{Watermark{o.column.Name, label, value}, stamps, [...]bool{
			slices.ContainsFunc(stamps, func(s stamp) bool { return isOtherTime(s) && !pl.isPast(s.column).holds() }),
			slices.ContainsFunc(stamps, func(s stamp) bool { return !slices.Contains(l.feeds, s.feed) }),
			slices.ContainsFunc(stamps, isOtherTime),
		}})
	}
	if len(candidates) == 0 {
		return false
	}
	best := slices.MinFunc(candidates, candidate.compare)
	in.Watermark = best.Watermark
	in.IsSteady = cursor.isSteady() && !slices.ContainsFunc(best.stamps, func(s stamp) bool { return !pl.isPresent(s.column) })
	pl.trustWatermark(l, cursor, best)
	return true
}

// steadyPause is the longest that a steady input goes without a load.
const steadyPause = 7 * day

func (a *argument) isSteady() bool {
	return !slices.ContainsFunc(a.rows.feeds, func(f feed) bool { return a.prover.longestPause(f.table.usage)+f.delay > steadyPause })
}

// isPresent reports whether a new row's time is about that of its load.
func (a *argument) isPresent(c storedColumn) bool {
	count, _ := a.countOf(c)
	late, isMeasured := count.lateDays()
	isOnlyWriteTime := a.role(c) <= UpdateTime && a.betterStamp(c) == ""
	return a.role(c) <= DeclaredTime || isOnlyWriteTime || isMeasured && late <= steadyPause.Hours()/day.Hours()
}

// labelOf finds a column that holds one literal in the input's branch of a UNION, and others in the rest.
// It returns the feeds of those other branches too.
func (pl *planner) labelOf(l *leaf) (column, value string, others []int) {
	for _, o := range pl.outputs {
		at := slices.IndexFunc(o.labels, func(one label) bool { return one.feed == l.feeds[0] })
		if at < 0 {
			continue
		}
		var apart []int
		for _, other := range o.labels {
			if other.literal != o.labels[at].literal {
				apart = append(apart, other.feed)
			}
		}
		splitsLeaf := slices.ContainsFunc(l.feeds, func(feed int) bool { return slices.Contains(apart, feed) })
		if len(apart) > len(others) && !splitsLeaf {
			column, value, others = o.column.Name, o.labels[at].literal, apart
		}
	}
	return column, value, others
}

// trustWatermark adds the premises of a watermark that is not simply the input's own cursor.
func (pl *planner) trustWatermark(l *leaf, cursor *argument, c candidate) {
	isShared := false
	for _, s := range c.stamps {
		isShared = isShared || !slices.Contains(l.feeds, s.feed)
		if cursor.filter.hasStamp(s.column) {
			continue
		}
		if pl.role(s.column) > DeclaredTime {
			pl.plan.Cursors = merge(pl.plan.Cursors, []Cursor{pl.cursorOf(s.column)})
		}
		pl.assume(pl.isPast(s.column).premise(site{pl.Model, nowhere}, "%s is not ahead of its row's load, so the newest %s shows how far a run got.", s.column, c.Newest))
	}
	// The cursor's own premises cover an input that has several feeds.
	if isShared && len(cursor.rows.feeds) == 1 {
		pl.assume(cursor.keepPace())
	}
}

// assume adds a premise. One that several inputs share stands once, and fails if it does for any of them.
func (pl *planner) assume(premise Premise) {
	known := slices.IndexFunc(pl.premises, func(other Premise) bool { return other.Statement == premise.Statement })
	if known < 0 {
		pl.premises = append(pl.premises, premise)
		return
	}
	pl.premises[known].Failures = append(pl.premises[known].Failures, premise.Failures...)
}

// isPast judges whether a stored time is one of something that has already happened.
func (a *argument) isPast(c storedColumn) verdict {
	const code = "future_watermark"
	count, isCounted := a.countOf(c)
	mayBeAppointment := strings.Contains(c.name, "event") && c.described().Class() == source.Date
	switch {
	case count.runsAhead():
		return refused(code, "A probe found %s in the future in %d of %s.", c, count.Future, plural.Count(count.Rows, "row"))
	case a.LookbackDays < 1:
		return refused(code, "With no lookback, %s could be ahead by a time zone.", c)
	case futureName.MatchString(c.name):
		return refused(code, "%s is named as a time to come.", c)
	case (a.role(c) <= EventTime || pastName.MatchString(c.name)) && !mayBeAppointment:
		return shown("It is named as the time of something that has happened.")
	case isCounted && count.Rows > 0 && c.described().Class().IsTime():
		return shown("A probe of %s found %d in the future.", plural.Count(count.Rows, "row"), count.Future)
	}
	return refused(code, "Neither its name nor a probe shows that %s lies in the past.", c)
}

// pathOf follows a column of a named input up through views, for as long as it is passed on unchanged.
func pathOf(column *sqlbind.Column, path []Step) []Step {
	parent := column.Of.Parent
	if parent == nil || slices.Contains(path, Step{parent.Node.ID, column.Name}) {
		return path
	}
	path = append(path, Step{parent.Node.ID, column.Name})
	behind := column.Behind()
	if behind == nil || !parent.Node.Inlined() {
		return path
	}
	for _, origin := range sqlbind.Origins(behind, func(*source.Node) bool { return false }) {
		if !origin.Computed && !origin.Guessed {
			path = pathOf(origin.Rows.Lookup(origin.Name), path)
		}
	}
	return path
}
