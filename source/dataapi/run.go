package dataapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"

	"github.com/matadvisor/matadvisor/internal/live"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

const (
	maxSQL = 200 << 10
	// Polling starts fast, for the many small queries, and slows down for a long one.
	firstPoll, slowestPoll = 5 * time.Millisecond, 2 * time.Second
	// grace is how long a submission, and then its cancelling, may outlast the caller's context.
	grace = 450 * time.Millisecond
)

// server is a Source as a live.Server.
type server struct{ *Source }

// Dialect implements source.Warehouse.
func (s *Source) Dialect(ctx context.Context) (redshiftquirks.Dialect, error) {
	if known := s.dialect.Load(); known != nil {
		return *known, nil
	}
	if s.client == nil {
		return 0, errors.New("no warehouse: use dataapi.New")
	}
	var dialect redshiftquirks.Dialect
	version := live.Request{SQL: "select version()", Row: func(row [][]byte) error {
		dialect = redshiftquirks.DialectOf(string(row[0]))
		return nil
	}}
	if err := (server{s}).batch(ctx, []string{"begin read only"}, version); err != nil {
		return 0, cmp.Or(ctx.Err(), live.Explain(err, s.options.Timeout))
	}
	s.dialect.Store(&dialect)
	return dialect, nil
}

func (s server) Run(ctx context.Context, r live.Request) error {
	dialect, err := s.Dialect(ctx)
	if err != nil {
		return err
	}
	err = live.Transact(dialect, s.options.Timeout, r.SQL, func(setup []string) error { return s.batch(ctx, setup, r) })
	return cmp.Or(ctx.Err(), live.Explain(err, s.options.Timeout))
}

// batch submits a query with its set-up, waits for it, and reads its rows.
func (s server) batch(ctx context.Context, setup []string, r live.Request) error {
	return live.WithDeadline(ctx, s.options.Timeout, func(ctx context.Context) error {
		id, err := s.submit(ctx, setup, r)
		if err != nil {
			return err
		}
		description, err := s.await(ctx, id)
		if err != nil {
			s.cancel(ctx, id)
			return err
		}
		if description.Status != types.StatusStringFinished {
			return failureOf(description)
		}
		if r.Start != nil {
			r.Start()
		}
		if r.Row == nil {
			return nil
		}
		return s.rows(ctx, fmt.Sprintf("%s:%d", id, len(setup)+1), r.Row)
	})
}

func (s server) submit(ctx context.Context, setup []string, r live.Request) (id string, err error) {
	query, parameters := named(r.SQL, r.Args)
	input := &redshiftdata.BatchExecuteStatementInput{
		Database:          new(cmp.Or(r.Database, s.options.Database)),
		WorkgroupName:     ifSet(s.options.Workgroup),
		ClusterIdentifier: ifSet(s.options.Cluster),
		SecretArn:         ifSet(s.options.SecretARN),
		DbUser:            ifSet(s.options.User),
		StatementName:     new(redshiftquirks.Label),
		Parameters:        parameters,
	}
	for _, sql := range slices.Concat(setup, []string{query, "rollback"}) {
		if s.options.Logger != nil {
			s.options.Logger.DebugContext(ctx, "sending", "sql", sql)
		}
		sql = redshiftquirks.LabelComment + " " + sql
		if len(sql) > maxSQL {
			return "", fmt.Errorf("the statement is %d KB long, and the Data API takes %d: use a direct connection for it", len(sql)>>10, maxSQL>>10)
		}
		input.Sqls = append(input.Sqls, sql)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// A batch can be cancelled only by its id, so the answer is worth a short wait.
	patient, release := live.Outlast(ctx, grace)
	defer release()
	output, err := s.client.BatchExecuteStatement(patient, input)
	if err != nil {
		return "", err
	}
	return aws.ToString(output.Id), nil
}

func ifSet(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

// await polls until the batch has ended, well or badly.
func (s server) await(ctx context.Context, id string) (*redshiftdata.DescribeStatementOutput, error) {
	ended := []types.StatusString{types.StatusStringFinished, types.StatusStringFailed, types.StatusStringAborted}
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		description, err := s.client.DescribeStatement(ctx, &redshiftdata.DescribeStatementInput{Id: &id})
		if err != nil || slices.Contains(ended, description.Status) {
			return description, err
		}
	}
}

// cancel stops a batch that we no longer wait for, since Serverless bills it for as long as it runs.
func (s server) cancel(ctx context.Context, id string) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer stop()
	_, _ = s.client.CancelStatement(ctx, &redshiftdata.CancelStatementInput{Id: &id}) // it may have ended, and its timeout stops it in any case
}
