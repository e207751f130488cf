package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
)

const day = 24 * time.Hour

// cutoff is the time from which a run reads.
type cutoff struct {
	// newest is the column of the model's own table whose max() it starts from. It is empty if it goes by the clock, or if Jinja asks for it.
	newest  string
	isAsked bool
	// labels holds the literal that each of some columns has in the rows which that max() is taken over.
	labels      map[string]string
	skipsFuture bool
	lookback    time.Duration
	// unit is that to which it was last cut, and sinceCut how far it was moved after that.
	unit     string
	sinceCut time.Duration
}

func (c cutoff) isByClock() bool { return c.newest == "" && !c.isAsked }

var unitLengths = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 28 * day, "quarter": 89 * day, "year": 365 * day,
}

var shortUnits = map[string]string{"s": "second", "sec": "second", "m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "mon": "month", "y": "year"}

func unitNamed(word string) string {
	if singular := strings.TrimSuffix(word, "s"); singular != "" {
		word = singular
	}
	return cmp.Or(shortUnits[word], word)
}

// startsBucket reports whether the cutoff is always the start of a unit of time.
func (c cutoff) startsBucket(unit string) bool {
	length, cut := unitLengths[unit], unitLengths[c.unit]
	if length > day {
		isNested := c.unit == unit || unit != "week" && c.unit != "week" && cut > length
		return isNested && c.sinceCut%length == 0
	}
	return length > 0 && cut >= length && c.sinceCut%length == 0
}

// readCutoff reports false for a value that is neither the clock nor the table's newest time, moved or cut.
func (a *auditor) readCutoff(e *rel.Expr) (c cutoff, ok bool) {
	e = e.Resolved()
	if operand, back, isShift := shiftOf(e); isShift {
		c, ok = a.readCutoff(operand)
		c.lookback, c.sinceCut = c.lookback+back, c.sinceCut+back
		return c, ok
	}
	_, isCast := e.Syntax.(*sqlast.Cast)
	switch name := e.Function(); {
	case slicing.BucketOf(e) != "":
		c, ok = a.readCutoff(e.Args[len(e.Args)-1])
		c.unit, c.sinceCut = unitNamed(slicing.BucketOf(e)), 0
		return c, ok
	case isCast, name == "coalesce", name == "nvl", name == "least":
		return a.readCutoff(e.Args[0])
	case e.Subquery != nil && len(e.Subquery.Columns) == 1:
		return a.readCutoff(rel.Reference(e.Subquery.Columns[0]))
	case name == "max" && len(e.Args) == 1:
		return a.readNewest(e.Args[0])
	case name == "current_date":
		return cutoff{unit: "day"}, true
	case e.Literal() != nil:
		return a.readLiteral(e.Literal().Text)
	}
	return c, slicing.IsTimeOfRun(e) && len(e.Args) == 0
}

func (a *auditor) readLiteral(text string) (cutoff, bool) {
	if !a.isMicrobatch() {
		return cutoff{isAsked: a.code.Query != ""}, a.asksForDate(text)
	}
	config := a.Run.Node.Config
	unit := cmp.Or(strings.ToLower(config.BatchSize), "day")
	return cutoff{unit: unit, lookback: time.Duration(*cmp.Or(config.BatchLookback, new(1))) * unitLengths[unit]}, true
}

// readNewest reads the operand of a max(). Any condition on the table's rows only makes that earlier.
func (a *auditor) readNewest(operand *rel.Expr) (c cutoff, ok bool) {
	column := slicing.NullWith(operand)
	if column == nil || !a.isOwn(column.Of.(*rel.Scan)) {
		return c, false
	}
	c = cutoff{newest: column.Name, unit: slicing.BucketOf(operand.Resolved()), labels: map[string]string{}}
	if held := a.query.Column(c.newest); held != nil && c.unit == "" {
		c.unit = slicing.BucketOf(rel.Reference(held).Resolved())
	}
	for _, condition := range a.conditionsOn[column.Of] {
		left := slicing.Passed(condition.Args[0])
		end := condition.Args[len(condition.Args)-1]
		isUpperBound := slices.Contains([]sqlast.Operator{"<", "<=", sqlast.Between}, condition.Operator())
		switch {
		case left == nil:
		case condition.Operator() == sqlast.Equal && end.Literal() != nil:
			c.labels[left.Name] = wordOf(end)
		case isUpperBound && left.Name == c.newest:
			if inner, isCutoff := a.readCutoff(end); isCutoff {
				c.skipsFuture, c.lookback = inner.isByClock() || inner.skipsFuture, max(inner.lookback, 0)
			}
		}
	}
	return c, true
}

// shiftOf reads a time that is moved by a fixed amount, and says how far back.
func shiftOf(e *rel.Expr) (operand *rel.Expr, back time.Duration, ok bool) {
	switch {
	case e.Function() == "dateadd" && len(e.Args) == 3:
		count, isNumber := numberOf(e.Args[1])
		length := unitLengths[unitNamed(wordOf(e.Args[0]))]
		return e.Args[2], -time.Duration(count) * length, isNumber && length > 0
	case len(e.Args) != 2:
	case e.Operator() == "-":
		back, ok = lengthOf(e.Args[1])
		return e.Args[0], back, ok
	case e.Operator() == "+":
		back, ok = lengthOf(e.Args[1])
		return e.Args[0], -back, ok
	}
	return nil, 0, false
}

func numberOf(e *rel.Expr) (int, bool) {
	e = e.Resolved()
	isNegated := e.Operator() == "-" && len(e.Args) == 1
	if isNegated {
		number, ok := numberOf(e.Args[0])
		return -number, ok
	}
	number, err := strconv.Atoi(wordOf(e))
	return number, err == nil
}

var intervalText = regexp.MustCompile(`^\s*([-+]?\d+)\s*([a-z]+)\s*$`)

// lengthOf reads an interval, a multiple of one, or a number of days.
func lengthOf(e *rel.Expr) (time.Duration, bool) {
	e = e.Resolved()
	if days, ok := numberOf(e); ok {
		return time.Duration(days) * day, true
	}
	if e.Operator() == "*" {
		for i, factor := range e.Args {
			if count, ok := numberOf(factor); ok {
				length, isLength := lengthOf(e.Args[1-i])
				return time.Duration(count) * length, isLength
			}
		}
	}
	text := wordOf(e)
	if cast, ok := e.Syntax.(*sqlast.Cast); ok {
		text = wordOf(e.Args[0]) + strings.TrimPrefix(cast.Type, "interval")
	}
	parts := intervalText.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	count, err := strconv.Atoi(parts[1])
	length := unitLengths[unitNamed(parts[2])]
	return time.Duration(count) * length, err == nil && length > 0
}
