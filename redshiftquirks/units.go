package redshiftquirks

import (
	"strings"
	"time"
)

// Microseconds converts a duration as the SYS views give it.
func Microseconds(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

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
