package proof

import (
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

// candidate is a Watermark with the stored times that it can hold.
type candidate struct {
	Watermark
	stamps []stamp
	// flaws ranks it: a time that may run ahead is worst, then one of another input, then one that is not the cursor.
	flaws [3]bool
}

// steadyPause is the longest that a steady input goes without a load.
const steadyPause = 7 * day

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
