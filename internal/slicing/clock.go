package slicing

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Date is a value of the clock that a result depends on, and that changes once a day at most.
type Date struct {
	SQL       string
	IsMonthly bool
	// ChangesAtMidnight says that the clock is not moved, as to another zone, before its date is taken.
	ChangesAtMidnight bool
}

var today = Date{SQL: "current_date", ChangesAtMidnight: true}

// Outside returns what a result depends on besides the rows of its inputs: the dates that a run can
// compare with the last run's, and the obstacles that it cannot. The audit columns are left out.
func Outside(q *rel.Query, audit []string) (dates []Date, obstacles []Obstacle) {
	var values []*rel.Expr
	for _, column := range q.Columns {
		if !slices.Contains(audit, column.Name) {
			values = append(values, rel.Reference(column))
		}
	}
	rel.Walk(q.Root, func(op rel.Operator) {
		// The time of the statement is the same in every row, so it tells none apart.
		values = append(values, slices.DeleteFunc(slices.Clone(rel.Decides(op)), IsTimeOfRun)...)
	})
	var found outside
	rel.Inspect(values, found.visit)
	slices.SortStableFunc(found.obstacles, func(a, b Obstacle) int { return int(a.Pos - b.Pos) })
	return found.dates, found.obstacles
}

type outside struct {
	dates     []Date
	obstacles []Obstacle
}

func (o *outside) visit(e *rel.Expr) []*rel.Expr {
	if e.Function() == "current_date" {
		o.addDate(today)
		return nil
	}
	o.judge(e)
	return o.uncut(e)
}

func (o *outside) addDate(date Date) {
	if !slices.Contains(o.dates, date) {
		o.dates = append(o.dates, date)
	}
}

var causes = map[sqlast.Behavior]Cause{sqlast.Clock: Clock, sqlast.Random: Random, sqlast.Session: Session, sqlast.Unknown: UnknownFunction}

func (o *outside) judge(e *rel.Expr) {
	call, isCall := e.Syntax.(*sqlast.Call)
	if !isCall {
		return
	}
	if cause := causes[call.Behavior()]; cause != "" && !call.GivesRows() {
		o.obstacles = append(o.obstacles, Obstacle{cause, e.Pos, call.Name})
	}
}

// uncut returns the operands of a value, but for the clocks of which it only takes the date. It notes those.
func (o *outside) uncut(e *rel.Expr) (rest []*rel.Expr) {
	unit, times := cutOf(e)
	for _, operand := range e.Operands() {
		switch {
		case slices.Contains(times, operand) && clockValue(operand) != nil:
			date := dateOf(clockValue(operand), unit)
			date.ChangesAtMidnight = len(clockValue(operand).Args) == 0
			o.addDate(date)
		case operand.Literal() != nil && operand.Literal().ReadsClock():
			o.addWord(e, operand)
		default:
			rest = append(rest, operand)
		}
	}
	return rest
}

// addWord judges a string such as 'now', which Redshift reads as a time wherever one is expected.
func (o *outside) addWord(user, word *rel.Expr) {
	_, isResultOfCase := user.Syntax.(*sqlast.Case)
	isBesideText := slices.ContainsFunc(user.Args, func(arg *rel.Expr) bool { return arg.Class() == source.Text })
	isText := user.Class() == source.Text || isBesideText || isResultOfCase && !hasTime(user.Args)
	switch {
	case isText:
	case strings.Contains(strings.ToLower(word.Literal().Text), "now"):
		o.obstacles = append(o.obstacles, Obstacle{Clock, word.Pos, word.Literal().Text})
	default:
		o.addDate(today)
	}
}

func hasTime(values []*rel.Expr) bool {
	return slices.ContainsFunc(values, func(e *rel.Expr) bool { return e.Class().IsTime() })
}

type unit int

const (
	finer unit = iota
	day
	month
)

var (
	dailyUnit   = regexp.MustCompile(`^(d|days?|w|weeks?|dow|dw|dayofweek|weekday|doy|dy|dayofyear|yearday|isodow|isoyear)$`)
	monthlyUnit = regexp.MustCompile(`^(mons?|months?|qtrs?|quarters?|y|yrs?|years?)$`)
	dateFormat  = regexp.MustCompile(`^(yyyy|yy|month|mon|mm|ddd|dd|day|dy|iw|ww|q|[-/ .])+$`)
)

func wordOf(e *rel.Expr) string {
	if e.Literal() == nil {
		return ""
	}
	return strings.ToLower(strings.Trim(e.Literal().Text, `'"`))
}

func unitOf(e *rel.Expr) unit {
	switch word := wordOf(e); {
	case dailyUnit.MatchString(word):
		return day
	case monthlyUnit.MatchString(word):
		return month
	}
	return finer
}

// cutOf returns the operands of which a value takes only the day or the month.
func cutOf(e *rel.Expr) (unit, []*rel.Expr) {
	if _, isCast := e.Syntax.(*sqlast.Cast); isCast && e.Class() == source.Date {
		return day, e.Args
	}
	switch e.Function() {
	case "date", "trunc", "last_day":
		return day, e.Args
	case "date_trunc", "date_part", "datepart", "pgdate_part", "extract", "datediff", "date_diff":
		if len(e.Args) > 1 && unitOf(e.Args[0]) != finer {
			return unitOf(e.Args[0]), e.Args[1:]
		}
	case "to_char":
		if len(e.Args) == 2 && dateFormat.MatchString(wordOf(e.Args[1])) {
			return day, e.Args[:1]
		}
	}
	return finer, nil
}

func dateOf(clock *rel.Expr, u unit) Date {
	switch {
	case u == month:
		return Date{SQL: "date_trunc('month', " + clock.SQL() + ")", IsMonthly: true}
	case clock.Function() == "current_date":
		return Date{SQL: clock.SQL()}
	}
	return Date{SQL: "cast(" + clock.SQL() + " as date)"}
}

// steadyClocks lists those that give one time for a whole statement.
var steadyClocks = strings.Fields("getdate now sysdate current_timestamp localtimestamp current_date")

// clockValue returns a value that is the clock, perhaps shifted or in another zone, with no column in it. For any other it returns nil.
func clockValue(e *rel.Expr) *rel.Expr {
	e = e.Resolved()
	if slices.Contains(steadyClocks, e.Function()) {
		return e
	}
	if !shiftsTime(e) {
		return nil
	}
	shifted, clocks := *e, 0
	shifted.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		if isPlain(arg) && len(arg.Columns()) == 0 {
			continue
		}
		clocks++
		if clocks > 1 {
			return nil
		}
		shifted.Args[i] = clockValue(arg)
	}
	if clocks == 0 || slices.Contains(shifted.Args, nil) {
		return nil
	}
	return &shifted
}

func shiftsTime(e *rel.Expr) bool {
	cast, isCast := e.Syntax.(*sqlast.Cast)
	return isCast && !cast.Tries && e.Class().IsTime() ||
		slices.Contains([]string{"convert_timezone", "timezone", "dateadd"}, e.Function()) ||
		slices.Contains([]sqlast.Operator{"+", "-", sqlast.AtTimeZone}, e.Operator())
}

// IsTimeOfRun reports whether a value is the time of the statement, in any type or zone. A date is not.
func IsTimeOfRun(e *rel.Expr) bool {
	e = e.Resolved()
	if e.Column != nil {
		return len(e.Column.Branches) > 0 && all(e.Operands(), IsTimeOfRun)
	}
	_, isCast := e.Syntax.(*sqlast.Cast)
	switch {
	case e.Class() == source.Date || e.Function() == "current_date":
		return false
	case isCast || e.Function() == "convert_timezone" || e.Function() == "timezone" || e.Operator() == sqlast.AtTimeZone:
		others := slices.DeleteFunc(slices.Clone(e.Args), func(arg *rel.Expr) bool { return arg.Literal() != nil })
		return len(others) == 1 && IsTimeOfRun(others[0])
	}
	return slices.Contains(steadyClocks, e.Function())
}

// ReadsClock reports whether a value depends on the date or the time.
func ReadsClock(e *rel.Expr) bool {
	var found outside
	rel.Inspect([]*rel.Expr{e}, found.visit)
	return found.dates != nil || slices.ContainsFunc(found.obstacles, func(o Obstacle) bool { return o.Cause == Clock })
}
