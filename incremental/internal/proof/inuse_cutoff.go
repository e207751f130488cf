package proof

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// cutoff is the earliest time that a run reads.
type cutoff struct {
	// Watermark is empty when the cutoff goes by the clock.
	Watermark
	lookback time.Duration
	// unit is the longest of which the cutoff is always a start, or "". isCut says that it was cut to that.
	unit  string
	isCut bool
	// skipsFuture says that rows which are dated ahead do not count for the watermark.
	skipsFuture bool
}

func (c cutoff) byClock() bool { return c.Newest == "" }

// unitLengths holds the shortest that each unit can be.
var unitLengths = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 28 * day, "quarter": 90 * day, "year": 365 * day,
}

// nestsIn reports whether each start of the outer unit is a start of the inner one too.
func nestsIn(inner, outer string) bool {
	return inner == outer || inner != "week" && longerUnit(inner, outer) == outer
}

// goBack moves the cutoff by some units.
func (c *cutoff) goBack(count int, unit string) {
	length := time.Duration(min(count, int(forever/unitLengths[unit]))) * unitLengths[unit]
	c.lookback = min(c.lookback+length, forever)
	isWhole := c.unit != "" && unitLengths[c.unit] <= 7*day && unitLengths[unit] <= 7*day && length%unitLengths[c.unit] == 0
	switch {
	case isWhole || nestsIn(c.unit, unit):
	case nestsIn(unit, c.unit):
		c.unit = unit
	default:
		c.unit = "day"
	}
}

func (c *cutoff) cutTo(unit string) {
	c.isCut = c.isCut || !nestsIn(unit, c.unit)
	c.unit = longerUnit(unit, c.unit)
}

// readCutoff accepts a value that is never later than the clock, or than the newest of a column of the model's own table.
func (a *audit) readCutoff(e *sqlbind.Expr) (c cutoff, ok bool) {
	switch {
	case e.Subquery != nil:
		return a.readCutoffIn(e.Subquery)
	case e.Kind == sqlbind.Reference && e.Column.Value != nil:
		return a.readCutoff(e.Column.Value)
	case e.Operator() == "-" && len(e.Args) == 2:
		count, unit := intervalOf(a.textOf(e.Args[1]))
		return a.readEarlier(e.Args[0], count, unit)
	}
	switch syntax := e.Syntax.(type) {
	case *sqlast.Cast:
		if syntax.Type == "date" {
			return a.readCut(e.Args[0], "day")
		}
		return a.readCutoff(e.Args[0])
	case *sqlast.Call:
		return a.readCall(e, syntax)
	}
	return c, false
}

func (a *audit) readCutoffIn(r *sqlbind.Rows) (c cutoff, ok bool) {
	if len(r.Columns) != 1 || r.Kind != sqlbind.Selected || len(r.Inputs) > 1 {
		return c, false
	}
	return a.readCutoff(r.Columns[0].Value)
}

func (a *audit) readEarlier(e *sqlbind.Expr, count int, unit string) (c cutoff, ok bool) {
	c, ok = a.readCutoff(e)
	if !ok || unit == "" || count < 0 {
		return c, false
	}
	c.goBack(count, unit)
	return c, true
}

func (a *audit) readCut(e *sqlbind.Expr, unit string) (c cutoff, ok bool) {
	c, ok = a.readCutoff(e)
	c.cutTo(unit)
	return c, ok && unit != ""
}

func (a *audit) readCall(e *sqlbind.Expr, call *sqlast.Call) (c cutoff, ok bool) {
	switch name, args := call.Name, e.Args; {
	case call.Over != nil:
	case name == "current_date":
		return cutoff{unit: "day"}, true
	case call.Behavior() == sqlast.Clock && len(args) == 0:
		return cutoff{}, true
	case name == "max" && len(args) == 1:
		return a.readNewest(args[0])
	case (name == "coalesce" || name == "nvl") && len(args) == 2 && literalOf(args[1]) != nil:
		return a.readCutoff(args[0])
	case (name == "trunc" || name == "date") && len(args) == 1:
		return a.readCut(args[0], "day")
	case name == "date_trunc" && len(args) == 2:
		return a.readCut(args[1], timeUnit(call.Args[0]))
	case name == "dateadd" && len(args) == 3:
		count, err := strconv.Atoi(strings.ReplaceAll(a.textOf(args[1]), " ", ""))
		if err == nil {
			return a.readEarlier(args[2], -count, timeUnit(call.Args[0]))
		}
	}
	return c, false
}

// readNewest reads the argument of max(). A condition on the table's rows can only make the watermark earlier.
func (a *audit) readNewest(e *sqlbind.Expr) (c cutoff, ok bool) {
	cast, isCast := e.Syntax.(*sqlast.Cast)
	if isCast {
		e = e.Args[0]
	}
	e = a.inOwnTable(e)
	if e.Kind != sqlbind.Reference || e.Input == nil || !isOwnTable(e.Column.Of) || len(e.Input.Of.Inputs) != 1 {
		return c, false
	}
	c.Newest = e.Column.Name
	c.unit = unitOf(a.output(c.Newest))
	if isCast && cast.Type == "date" {
		c.cutTo("day")
	}
	for _, condition := range e.Input.Of.Conditions {
		if len(condition.Args) < 2 || a.inOwnTable(condition.Args[0]).Column == nil {
			continue
		}
		column, literal := a.inOwnTable(condition.Args[0]).Column.Name, literalOf(condition.Args[1])
		if condition.Operator() == sqlast.Equal && literal != nil {
			c.Label, c.LabelValue = column, literal.Text
		}
		isUpperBound := slices.Contains([]sqlast.Operator{"<", "<=", sqlast.Between}, condition.Operator())
		c.skipsFuture = c.skipsFuture || isUpperBound && column == c.Newest
	}
	return c, true
}

// inOwnTable settles a name that could be the outer query's, as the catalog lacks the model's own table. That table has the model's columns.
func (a *audit) inOwnTable(e *sqlbind.Expr) *sqlbind.Expr {
	if e.Kind != sqlbind.Guess {
		return e
	}
	for _, candidate := range e.Args {
		if c := candidate.Column; c != nil && isOwnTable(c.Of) && a.result.Lookup(c.Name) != nil {
			return candidate
		}
	}
	return e
}

// unitOf returns the unit to which a time is cut, or "".
func unitOf(value *valueFacts) string {
	if value.plain != nil && value.plain.described().Class() == source.Date {
		return "day"
	}
	return value.bucket
}

var interval = regexp.MustCompile(`(?i)^(?:interval\s*)?'?\s*(\d+)\s*'?\s*(?:([a-z]+?)s?\s*'?)?(?:\s*::\s*interval)?$`)

// intervalOf reads forms such as interval '3 days'. A bare number counts days. The unit is "" for any other text.
func intervalOf(text string) (count int, unit string) {
	match := interval.FindStringSubmatch(text)
	if match == nil {
		return 0, ""
	}
	count, err := strconv.Atoi(match[1])
	unit = strings.ToLower(match[2])
	switch {
	case text == match[1]:
		unit = "day"
	case !slices.Contains(units, unit):
		unit = ""
	}
	if err != nil {
		return 0, ""
	}
	return count, unit
}

func (a *audit) textOf(e *sqlbind.Expr) string {
	if e.Syntax == nil {
		return ""
	}
	span := e.Syntax.Place()
	return a.Model.Node.SQL[span.Pos:span.End]
}

// literalOf returns the literal that a value is, cast or not, or nil.
func literalOf(e *sqlbind.Expr) *sqlast.Literal {
	if _, isCast := e.Syntax.(*sqlast.Cast); isCast {
		return literalOf(e.Args[0])
	}
	literal, _ := e.Syntax.(*sqlast.Literal)
	return literal
}
