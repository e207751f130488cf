package dataapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/source"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func open(t *testing.T, db *pgtest.DB, api *pgtest.DataAPI, timeout time.Duration) *Source {
	config := aws.Config{
		Region: "us-east-1", BaseEndpoint: &api.URL, Credentials: credentials.NewStaticCredentialsProvider("id", "key", ""),
		Retryer: func() aws.Retryer { return retry.AddWithMaxBackoffDelay(patientRetryer(), time.Millisecond) },
	}
	s, err := New(config, Options{Cluster: "c", User: "u", Database: db.Conn.Config().Database, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func start(t *testing.T, timeout time.Duration) (*pgtest.DB, *pgtest.DataAPI, *Source) {
	db := pgtest.New(t, "")
	api := db.DataAPI()
	return db, api, open(t, db, api, timeout)
}

func TestValuesAndArgumentsAreTextAsOverADirectConnection(t *testing.T) {
	_, _, s := start(t, 0)
	rows, err := s.Query(t.Context(), "", `select $1::text, $2::text, $1::text, '$1', true, 9007199254740993, 0.5::float8, 1.50, null, timestamp '2026-01-02 03:04:05.25'`, `it's \ :p2`, "", "unused")
	if want := `[["it's \\ :p2" "" "it's \\ :p2" "$1" "t" "9007199254740993" "0.5" "1.50" "" "2026-01-02 03:04:05.25"]]`; err != nil || fmt.Sprintf("%q", rows) != want {
		t.Errorf("%q, %v", rows, err)
	}
}

func TestPagesOutlastThrottlingAndOutages(t *testing.T) {
	db, api, s := start(t, 0)
	db.LoadExport(t.TempDir())
	db.Exec(`alter table sys_query_history drop username; drop table sys_connection_log;
		insert into sys_query_history (user_id, query_id, start_time, status, query_type, elapsed_time, query_text)
		select 100, n, timestamp '2026-01-01' + n * interval '1 second', 'success', 'SELECT', 1000, 'select 1' from generate_series(1, 2500) n`)
	var calls atomic.Int64
	api.Inject(func(_ string, w http.ResponseWriter) bool {
		switch calls.Add(1) % 5 {
		case 1:
			pgtest.Raise(w, http.StatusBadRequest, "ThrottlingException", "Rate exceeded")
		case 2:
			pgtest.Raise(w, http.StatusBadRequest, "ActiveStatementsExceededException", "Active statements exceeded the allowed quota")
		case 3:
			pgtest.Raise(w, http.StatusInternalServerError, "InternalServerException", "")
		case 4:
			panic(http.ErrAbortHandler) // drops the connection
		default:
			return false
		}
		return true
	})
	seen := map[int64]bool{}
	for st, err := range s.Statements(t.Context(), source.Window{}) {
		if err != nil || seen[st.QueryID] {
			t.Fatalf("%v: %+v", err, st)
		}
		seen[st.QueryID] = true
	}
	d, err := s.Diagnosis(t.Context())
	if len(seen) != 2500 || err != nil || d.Views[0].Problem != "" || !strings.Contains(d.Views[4].Problem, "does not exist") {
		t.Errorf("%d statements, %v, %+v", len(seen), err, d)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	db, api, s := start(t, 300*time.Millisecond)
	answer := func(to, body string) pgtest.Fault {
		return func(call string, w http.ResponseWriter) bool {
			if call == to {
				_, _ = w.Write([]byte(body))
			}
			return call == to
		}
	}
	denied := func(_ string, w http.ResponseWriter) bool {
		pgtest.Raise(w, http.StatusBadRequest, "AccessDeniedException", "not authorized to perform: redshift-data:BatchExecuteStatement")
		return true
	}
	for _, c := range []struct {
		sql, want string
		fault     pgtest.Fault
	}{
		{"create table t (n int)", "read-only", nil},
		{"select pg_sleep(60)", "timeout of 300ms", nil},
		{"select '" + strings.Repeat("x", maxSQL) + "'", "the Data API takes 200", nil},
		{"select 1", "not authorized", denied},
		{"select 1", "did not finish answering within the timeout", answer("DescribeStatement", `{"Id": "x", "Status": "PICKED"}`)},
		{"select 1", "cancelled on the server", answer("DescribeStatement", `{"Id": "x", "Status": "ABORTED"}`)},
		{"select 1", "at most 500 MB", answer("DescribeStatement", `{"Id": "x", "Status": "FAILED", "SubStatements": [{"Status": "FAILED", "Error": "Query result size exceeds the limit"}]}`)},
		{"select 1", "sent 1 row of a result that has 2", answer("GetStatementResult", `{"Records": [[{"longValue": 1}]], "TotalNumRows": 2}`)},
	} {
		api.Inject(c.fault)
		if _, err := s.Query(t.Context(), "", c.sql); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
	if db.Int("select count(*) from pg_tables where tablename = 't'") != 0 {
		t.Error("a table was created")
	}
}

// Serverless bills a statement for as long as it runs.
func TestCancellingStopsTheStatementOnTheServer(t *testing.T) {
	db, _, s := start(t, 0)
	await := func(sleepers int64) {
		for db.Int("select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()") != sleepers {
			time.Sleep(time.Millisecond)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := s.Query(ctx, "", "select pg_sleep(3600)")
		done <- err
	}()
	await(1)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	await(0)
}

func TestOptionsThatNameNoWarehouseAreRefused(t *testing.T) {
	for want, options := range map[string]Options{
		"either a workgroup or a cluster": {Workgroup: "w", Cluster: "c", Database: "d"},
		"a database":                      {Workgroup: "w"},
		"takes no database user":          {Workgroup: "w", Database: "d", User: "u"},
		"not both":                        {Cluster: "c", Database: "d", User: "u", SecretARN: "s"},
		"a region":                        {Workgroup: "w", Database: "d"},
	} {
		if _, err := New(aws.Config{}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
