package sysview

import (
	"math"
	"strconv"
	"time"
)

// Typed is a column that a file holds as numbers, so that no text is made of it. One without Values is text.
type Typed struct {
	// Values holds whole numbers or, if IsTime, microseconds since 1970.
	Values []int64
	IsTime bool
}

// Null stands among the Values for NULL.
const Null = math.MinInt64

// typed returns a column's value if the file holds it as a number.
func (r *Row) typed(i int) (n int64, isTime, ok bool) {
	if r.Typed == nil || r.Typed[i].Values == nil {
		return 0, false, false
	}
	return r.Typed[i].Values[r.Index], r.Typed[i].IsTime, true
}

// spelled writes a typed value as a CSV field would have it, for a reader that takes text or must refuse the value.
func spelled(n int64, isTime bool) []byte {
	switch {
	case n == Null:
		return nil
	case isTime:
		return time.UnixMicro(n).UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999")
	default:
		return strconv.AppendInt(nil, n, 10)
	}
}
