package redshiftquirks

import (
	"slices"
	"strings"
)

// KnownError is a way in which Redshift refuses or misreads SQL, or a connection.
type KnownError struct {
	Code string
	// SQLState is empty when the failure is not the server's.
	SQLState      string
	Cause, Remedy string
	// phrases holds alternatives; a message must contain each part of one, in lower case.
	phrases [][]string
}

// Signature returns the least message by which ExplainError knows the error. It holds none of the user's values.
func (e KnownError) Signature() string {
	if len(e.phrases) == 0 {
		return ""
	}
	return strings.Join(e.phrases[0], " ")
}

// KnownErrors lists the failures that have a remedy.
func KnownErrors() []KnownError { return slices.Clone(knownErrors) }

// ExplainError finds the known error that a message, from the log or from a driver, reports.
func ExplainError(message string) (KnownError, bool) {
	message = strings.ToLower(message)
	lacks := func(part string) bool { return !strings.Contains(message, part) }
	for _, e := range knownErrors {
		for _, parts := range e.phrases {
			if !slices.ContainsFunc(parts, lacks) {
				return e, true
			}
		}
	}
	return KnownError{}, false
}

var knownErrors = []KnownError{
	{
		"view_column_type", "42P16", "CREATE OR REPLACE VIEW cannot change a column's type",
		"Drop the view and create it again, or cast the column to its old type.",
		[][]string{{"cannot change data type of view column"}, {"cannot change number of columns in view"}},
	},
	{
		"uncast_oid", "0A000", "a table cannot store a column of type oid",
		"Cast it, as in oid::bigint.",
		[][]string{{"unsupported type", "oid"}, {`type "oid"`, "not supported"}},
	},
	{
		"distinct_window", "XX000", "a window aggregate cannot take DISTINCT",
		"Aggregate the distinct values in a subquery, and join that back.",
		[][]string{{"window definition is not supported"}, {"distinct", "window", "not "}},
	},
	{
		"super_join", "0A000", "a join cannot be made straight on an unnested SUPER value",
		"Unnest in a subquery, cast the value to a scalar type there, and join on that.",
		[][]string{{"unnest", "not supported"}, {"super", "join", "not supported"}, {"invalid join condition for super unnest join"}},
	},
	{
		"uncast_case", "22001", "CREATE TABLE AS can size a CASE of strings too narrowly",
		"Cast the CASE to a varchar that is wide enough for every branch.",
		[][]string{{"value too long for"}},
	},
	{
		"subplan_hash_table", "XX000", "the planner lost a subquery's hash table",
		"Rewrite IN or EXISTS as a join, or build the subquery as a table model first.",
		[][]string{{"hash table for subplan does not exist"}},
	},
	{
		"leader_only", "0A000", "a leader-only function or catalog was mixed with data on the compute nodes",
		"Read the two in separate statements, or copy one side into a table first.",
		[][]string{{"not supported on redshift tables"}},
	},
	{
		"sha256_password", "", "the user's password is stored as sha256, which the driver cannot answer",
		"Connect as a user with an ordinary (MD5) password, or with a temporary IAM password.",
		[][]string{{"unknown authentication type"}},
	},
	{
		"permission_denied", "42501", "the user lacks a grant",
		"For system views ask a superuser for: GRANT ROLE sys:monitor TO <user>. For a table, USAGE on its schema and SELECT on it.",
		[][]string{{"permission denied"}},
	},
}
