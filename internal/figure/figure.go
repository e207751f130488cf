// Package figure writes numbers as people read them. It imports no other package of this module.
package figure

import (
	"math"
	"strconv"
	"strings"
)

// Lasting writes a number of seconds in the unit that a person would use: 0.4 s, 42 s, 3.5 min, 39 min, 2.4 h.
func Lasting(seconds float64) string {
	amount, unit := seconds, "s"
	switch size := math.Abs(seconds); {
	case size >= 100*60:
		amount, unit = seconds/3600, "h"
	case size >= 100:
		amount, unit = seconds/60, "min"
	}
	decimals := 0
	if math.Abs(amount) < 10 || unit == "h" && math.Abs(amount) < 100 {
		decimals = 1
	}
	text := strings.TrimSuffix(strconv.FormatFloat(amount, 'f', decimals, 64), ".0")
	if text == "-0" {
		text = "0"
	}
	return text + " " + unit
}

// Grouped writes a count, rounded, with commas: 1,250,000.
func Grouped[T int | int64 | float64](count T) string {
	digits := strconv.FormatFloat(math.Abs(float64(count)), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if float64(count) <= -0.5 {
		return "-" + digits
	}
	return digits
}

// Often writes a count a day: once a day, 1.5 times a day, 1,200 times a day.
func Often(aDay float64) string {
	digits := strings.TrimSuffix(strconv.FormatFloat(aDay, 'f', 1, 64), ".0")
	switch {
	case digits == "1":
		return "once a day"
	case aDay >= 10:
		digits = Grouped(aDay)
	}
	return digits + " times a day"
}
