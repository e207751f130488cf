package dataapi

import (
	"cmp"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"github.com/matadvisor/matadvisor/internal/live"
)

// failure is what the warehouse said of a statement that failed.
type failure string

func failureOf(batch *redshiftdata.DescribeStatementOutput) failure {
	message := aws.ToString(batch.Error)
	for _, statement := range batch.SubStatements {
		if statement.Status == types.StatementStatusStringFailed {
			message = cmp.Or(aws.ToString(statement.Error), message)
			break
		}
	}
	if resultTooLarge.MatchString(message) {
		message += ": the Data API returns at most 500 MB, so use a direct connection or UNLOAD"
	}
	return failure(cmp.Or(message, "the statement was cancelled on the server"))
}

var resultTooLarge = regexp.MustCompile(`(?i)(result|response) size`)

func (f failure) Error() string { return string(f) }

// The Data API reports no SQLSTATE, so the few that a read works around are told by their wording.
var states = []struct {
	wording *regexp.Regexp
	state   string
}{
	{regexp.MustCompile(`(?i)column \S+ does not exist`), live.UndefinedColumn},
	{regexp.MustCompile(`(?i)relation .* does not exist`), live.UndefinedTable},
	{regexp.MustCompile(`(?i)schema .* does not exist`), live.UndefinedSchema},
	{regexp.MustCompile(`(?i)permission denied`), live.Denied},
	{regexp.MustCompile(`(?i)not supported`), live.Unsupported},
	{regexp.MustCompile(`(?i)statement timeout|cancell?ed on user's request`), live.Cancelled},
}

func (f failure) SQLState() string {
	for _, known := range states {
		if known.wording.MatchString(string(f)) {
			return known.state
		}
	}
	return ""
}
