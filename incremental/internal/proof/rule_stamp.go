package proof

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// carryStamps is the rule for the filter column. A value keeps the stamps of its operands only through
// a function that gives a later time for a later time.
func carryStamps(value *valueFacts, e *sqlbind.Expr, operands []*valueFacts) {
	switch syntax := e.Syntax.(type) {
	case *sqlast.Cast:
		if syntax.Type == "date" {
			value.truncate(operands[0], "day")
		} else if syntax.Type == "datetime" || strings.HasPrefix(syntax.Type, "timestamp") {
			value.convert(operands[0], nil)
		}
		value.keepIdentity(syntax, operands[0])
	case *sqlast.Operation:
		if syntax.Operator == sqlast.AtTimeZone {
			value.convert(operands[0], operands[1:])
		}
	case *sqlast.Call:
		if syntax.Over == nil && syntax.Filter == nil && len(operands) > 0 {
			value.carryThroughCall(syntax, operands)
		}
	}
}

func (v *valueFacts) carryThroughCall(call *sqlast.Call, operands []*valueFacts) {
	last := len(operands) - 1
	switch call.Name {
	case "convert_timezone", "timezone":
		v.convert(operands[last], operands[:last])
	case "trunc", "date":
		if call.Name == "date" || operands[0].isTime() {
			v.truncate(operands[0], "day")
		}
	case "date_trunc":
		if unit := timeUnit(call.Args[0]); unit != "" {
			v.truncate(operands[last], unit)
		}
	case "max", "greatest":
		v.takeLatest(operands, nil)
	case "coalesce", "nvl", "isnull":
		v.takeLatest(operands[:1], operands[1:])
	}
}

// convert passes a time on in another type or zone. The zone must be the same for all rows.
func (v *valueFacts) convert(time *valueFacts, zones []*valueFacts) {
	if !slices.ContainsFunc(zones, func(zone *valueFacts) bool { return !zone.constant }) {
		v.stamps, v.bucket = converted(time.stamps), time.bucket
	}
}

func converted(stamps []stamp) []stamp {
	stamps = slices.Clone(stamps)
	for i := range stamps {
		stamps[i].isConverted = true
	}
	return stamps
}

// keepIdentity lets a stored column, or a literal, stay itself through a cast that loses nothing.
func (v *valueFacts) keepIdentity(cast *sqlast.Cast, operand *valueFacts) {
	if strings.HasPrefix(operand.literal, "'") && slices.Contains([]string{"text", "varchar", "character varying"}, cast.Type) {
		v.literal = operand.literal
	}
	if operand.plain == nil {
		return
	}
	from := operand.plain.described().Class()
	if from.IsTime() && strings.HasPrefix(cast.Type, "timestamp") || from == source.Integer && cast.Type == "bigint" {
		v.plain = operand.plain
	}
}

// units is in order of length.
var units = []string{"second", "minute", "hour", "day", "week", "month", "quarter", "year"}

func timeUnit(e sqlast.Expr) string {
	literal, ok := e.(*sqlast.Literal)
	if !ok {
		return ""
	}
	unit := strings.TrimSuffix(strings.ToLower(strings.Trim(literal.Text, "'")), "s")
	if !slices.Contains(units, unit) {
		return ""
	}
	return unit
}

func longerUnit(a, b string) string {
	if slices.Index(units, a) > slices.Index(units, b) {
		return a
	}
	return b
}

func (v *valueFacts) truncate(time *valueFacts, unit string) {
	v.stamps, v.bucket = converted(time.stamps), longerUnit(unit, time.bucket)
}

// takeLatest is the rule for the latest of some times, with others to fall back on when they are NULL.
// An operand that is neither a stored time nor a constant could push the watermark ahead, and spoils the value.
func (v *valueFacts) takeLatest(times, fallbacks []*valueFacts) {
	var stamps []stamp
	bucket := ""
	for i, operand := range slices.Concat(times, fallbacks) {
		if len(operand.stamps) == 0 && !operand.constant {
			return
		}
		bucket = longerUnit(bucket, operand.bucket)
		for _, s := range operand.stamps {
			s.hidesNull = true
			s.fallback = s.fallback || i >= len(times)
			stamps = merge(stamps, []stamp{s})
		}
	}
	v.stamps, v.bucket = stamps, bucket
}
