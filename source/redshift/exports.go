package redshift

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// ExportQuery yields one file of an export.
type ExportQuery struct{ File, SQL string }

// ExportQueries returns the queries whose results, saved as CSV with a header, make an export folder.
// The schema is that of archived copies, or empty.
func ExportQueries(schema string) (queries []ExportQuery) {
	for _, v := range sysview.SystemViews {
		queries = append(queries, ExportQuery{v.Name + ".csv", redshiftquirks.LabelComment + " " + live.ExportSQL(v, schema) + ";"})
	}
	return queries
}

// Unload says where UNLOAD statements write.
type Unload struct {
	// To is the S3 folder, as s3://bucket/path.
	To string
	// Role is the ARN of the IAM role that writes there. Empty means the warehouse's default role.
	Role string
	// Schema is that of archived copies of the system views, or empty.
	Schema string
}

var (
	s3Folder = regexp.MustCompile(`^s3://[^/'\\\pC]+(/[^'\\\pC]*)?$`)
	roleARN  = regexp.MustCompile(`^arn:[\w:/+=,.@-]+$`)
)

// UnloadQueries is ExportQueries with an UNLOAD to Parquet for each view of the log, whose File is a folder.
// The catalog's views stay plain queries: they are small, and UNLOAD cannot read those that only the leader node has.
func UnloadQueries(u Unload) ([]ExportQuery, error) {
	if !s3Folder.MatchString(u.To) {
		return nil, errors.New("the folder to unload to must be s3://bucket/path, with no quote or backslash")
	}
	role := "default"
	if u.Role != "" {
		if !roleARN.MatchString(u.Role) {
			return nil, errors.New("the IAM role must be an ARN, such as arn:aws:iam::123456789012:role/name")
		}
		role = "'" + u.Role + "'"
	}
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`)
	queries := ExportQueries(u.Schema)
	for i, v := range sysview.SystemViews {
		if slices.Contains(sysview.CatalogViews, v) {
			continue
		}
		folder := v.Name + "/"
		// One writer keeps the rows in order.
		sql := fmt.Sprintf("%s unload ('%s')\nto '%s/%s'\niam_role %s parquet parallel off manifest verbose allowoverwrite;",
			redshiftquirks.LabelComment, quote.Replace(live.ExportSQL(v, u.Schema)), strings.TrimRight(u.To, "/"), folder, role)
		queries[i] = ExportQuery{folder, sql}
	}
	return queries, nil
}
