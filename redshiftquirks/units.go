package redshiftquirks

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Microseconds converts a duration as the SYS views give it.
func Microseconds(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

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

// BlockBytes converts svv_table_info.size, a count of 1 MB blocks, to bytes.
func BlockBytes(blocks int64) int64 { return blocks << 20 }

// GB converts bytes to the gigabytes of every report: 2^30 bytes.
func GB(bytes int64) float64 { return float64(bytes) / (1 << 30) }

// StepBytesColumn is the column of sys_query_detail that gives a step's bytes. On a scan
// input_bytes is always 0, and output_bytes follows the rows that passed the filter.
const StepBytesColumn = "output_bytes"

// IsStepRow reports whether a row of sys_query_detail describes a step. The view repeats its
// figures at four levels (child query, stream, segment, step), so a sum over all rows multiplies
// them. Older clusters have no metrics_level; roll-up rows have a step_id of -1.
func IsStepRow(stepID int64, metricsLevel string) bool {
	level := Unpad(metricsLevel)
	return stepID >= 0 && (level == "" || strings.EqualFold(level, "step"))
}

// IsInternalUser reports whether a user_id is Redshift's own, rdsdb.
func IsInternalUser(userID int64) bool { return userID == 1 }
