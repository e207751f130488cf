// Package plural writes a count with words that agree with it.
package plural

import (
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/figure"
)

// number is a count. One with a fraction is rounded.
type number interface{ int | int64 | float64 }

// Count writes 1 day, or 1,250 days.
func Count[N number](n N, noun string) string { return Phrase(n, noun, noun+"s") }

// Phrase writes 1 query has, or 2 queries have.
func Phrase[N number](n N, one, many string) string {
	return Agree(figure.Grouped(n), one, many)
}

// Measure is Count that keeps a fraction: 1 hour, or 1.5 hours.
func Measure(n float64, unit string) string {
	return Agree(strconv.FormatFloat(n, 'f', -1, 64), unit, unit+"s")
}

// Agree is Phrase for a count that is already written, such as 1,250.
func Agree(digits, one, many string) string {
	if digits == "1" {
		return digits + " " + one
	}
	return digits + " " + many
}

// List writes a, b and c.
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
