// Package dataapi reads a warehouse through the Redshift Data API, which needs no password and no open port.
// It has run only against a local server that speaks the API's protocol over PostgreSQL.
//
// It sends the same SQL as package redshift. Each query is one batch, which is labelled, read-only, bounded by
// a timeout and rolled back. This is the only package of the library that links the AWS SDK.
package dataapi

import (
	"cmp"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Options names the warehouse. Set Database, and one of Workgroup and Cluster.
type Options struct {
	// Workgroup is the name or ARN of a Serverless workgroup, and Cluster the identifier of a provisioned cluster.
	Workgroup, Cluster string
	// Database is the one to connect to.
	Database string
	// SecretARN names a login in Secrets Manager, and User a cluster's database user. With neither, the login is the caller's IAM identity.
	SecretARN, User string
	// Schema holds archived copies of the system views. A view that it lacks is read from the warehouse itself.
	Schema string
	// Databases lists those whose catalog is read besides Database, as the SVV views cover only one.
	Databases []string
	// Timeout bounds each statement, with its time in a queue and the reading of its rows. Zero means 30 minutes.
	Timeout time.Duration
	// Logger gets each statement at level Debug.
	Logger *slog.Logger
}

func (o Options) validate() error {
	switch {
	case (o.Workgroup == "") == (o.Cluster == ""):
		return errors.New("the Data API needs either a workgroup or a cluster")
	case o.Database == "":
		return errors.New("the Data API needs a database to connect to")
	case o.User != "" && o.Workgroup != "":
		return errors.New("a workgroup takes no database user: it logs in as the IAM identity, or with a secret")
	case o.User != "" && o.SecretARN != "":
		return errors.New("name a database user or a secret, not both")
	}
	return nil
}

// Source is a warehouse behind the Data API. It holds no connection, and is safe for concurrent use.
type Source struct {
	client  *redshiftdata.Client
	options Options
	dialect atomic.Pointer[redshiftquirks.Dialect]
}

// New reads with the credentials and region of an SDK config, such as config.LoadDefaultConfig returns.
// A config with a Retryer of its own keeps it.
func New(config aws.Config, options Options) (*Source, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if config.Region == "" {
		return nil, errors.New("the Data API needs a region: set AWS_REGION, or one in the AWS profile")
	}
	if config.Retryer == nil {
		config.Retryer = patientRetryer
	}
	options.Timeout = cmp.Or(options.Timeout, live.DefaultTimeout)
	return &Source{client: redshiftdata.NewFromConfig(config), options: options}, nil
}

// patientRetryer waits out throttling and the quotas on active statements, which a whole account shares.
func patientRetryer() aws.Retryer {
	standard := retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 8
		o.MaxBackoff = 5 * time.Second
		o.RateLimiter = ratelimit.None
	})
	return retry.AddWithErrorCodes(standard, "ActiveStatementsExceededException", "ActiveSessionsExceededException")
}

// Sources offers the warehouse for all that it holds. The caller adds the Manifest.
func (s *Source) Sources() source.Sources {
	return source.Sources{Catalog: s, QueryLog: s, Billing: s, Warehouse: s}
}
