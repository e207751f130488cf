package pgtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// DataAPI speaks the protocol of the Redshift Data API, and runs the SQL on the test's server.
type DataAPI struct {
	URL string
	// PageRows is how many rows a page of a result holds. Set it before the first call.
	PageRows int

	db      *DB
	running sync.WaitGroup
	mu      sync.Mutex
	batches map[string]*batch
	fault   Fault
}

// Fault sees each call first, by its name, and reports whether it has answered it.
type Fault func(call string, w http.ResponseWriter) bool

// request holds the members of all the calls.
type request struct {
	ID                               string `json:"Id"`
	NextToken, ClientToken, Database string
	WorkgroupName, ClusterIdentifier string
	Sqls                             []string
	Parameters                       []struct{ Name, Value string }
}

type batch struct {
	cancel  context.CancelFunc
	done    chan struct{}
	results []*pgconn.Result
	err     error
}

// DataAPI starts a server that lasts as long as the test.
func (db *DB) DataAPI() *DataAPI {
	api := &DataAPI{PageRows: 1000, db: db, batches: map[string]*batch{}}
	server := httptest.NewServer(api)
	db.t.Cleanup(func() {
		server.Close()
		api.running.Wait()
	})
	api.URL = server.URL
	return api
}

// Inject sets the fault of the calls that follow.
func (api *DataAPI) Inject(fault Fault) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.fault = fault
}

// Raise answers with one of the API's exceptions.
func Raise(w http.ResponseWriter, status int, exception, message string) {
	w.Header().Set("X-Amzn-Errortype", exception)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"__type": exception, "Message": message})
}

func (api *DataAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	call := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "RedshiftData.")
	var in request
	if json.NewDecoder(r.Body).Decode(&in) != nil || !strings.Contains(r.Header.Get("Authorization"), "/redshift-data/aws4_request") {
		Raise(w, http.StatusBadRequest, "ValidationException", "the request is not signed JSON")
		return
	}
	api.mu.Lock()
	fault := api.fault
	id, place, _ := strings.Cut(in.ID, ":")
	b := api.batches[id]
	api.mu.Unlock()
	if fault != nil && fault(call, w) {
		return
	}
	var err error
	switch {
	case call == "BatchExecuteStatement":
		err = api.submit(w, in)
	case b == nil:
		Raise(w, http.StatusBadRequest, "ResourceNotFoundException", "Query does not exist.")
	case call == "DescribeStatement":
		err = b.describe(w, id)
	case call == "GetStatementResult":
		err = b.page(w, place, in.NextToken, api.PageRows)
	case call == "CancelStatement":
		b.cancel()
		_, err = w.Write([]byte(`{"Status": true}`))
	}
	if err != nil {
		Raise(w, http.StatusBadRequest, "ValidationException", err.Error())
	}
}

func (api *DataAPI) submit(w http.ResponseWriter, in request) error {
	if (in.WorkgroupName == "") == (in.ClusterIdentifier == "") || in.Database == "" || len(in.Sqls) > 40 {
		return errors.New("name a database, one of a workgroup and a cluster, and at most 40 statements")
	}
	for _, p := range in.Parameters {
		if p.Value == "" || !strings.Contains(strings.Join(in.Sqls, " "), ":"+p.Name) {
			return fmt.Errorf("parameter %s is empty or unused", p.Name)
		}
	}
	api.mu.Lock()
	defer api.mu.Unlock()
	id := in.ClientToken // so a call that is repeated starts nothing new
	if api.batches[id] == nil {
		ctx, cancel := context.WithCancel(api.db.Context())
		b := &batch{cancel: cancel, done: make(chan struct{})}
		api.batches[id] = b
		api.running.Go(func() {
			defer close(b.done)
			b.err = b.run(ctx, api.db.DSN, in)
		})
	}
	return json.NewEncoder(w).Encode(map[string]string{"Id": id})
}

func (b *batch) run(ctx context.Context, dsn string, in request) error {
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		return err
	}
	config.Database = in.Database
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		_ = conn.Close(ctx)
		<-conn.CleanupDone()
	}()
	if err := conn.Exec(ctx, "begin").Close(); err != nil {
		return err
	}
	for _, sql := range in.Sqls {
		var values [][]byte
		for _, p := range in.Parameters {
			if mention := regexp.MustCompile(`([^:]):` + p.Name + `\b`); mention.MatchString(sql) {
				values = append(values, []byte(p.Value))
				sql = mention.ReplaceAllString(sql, "${1}$$"+strconv.Itoa(len(values)))
			}
		}
		result := conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		b.results = append(b.results, result)
	}
	return conn.Exec(ctx, "commit").Close()
}

func (b *batch) describe(w http.ResponseWriter, id string) error {
	description := map[string]string{"Id": id, "Status": "STARTED"}
	select {
	case <-b.done:
		description["Status"] = "FINISHED"
		if refusal, ok := errors.AsType[*pgconn.PgError](b.err); ok {
			description["Status"] = "FAILED"
			description["Error"] = fmt.Sprintf("Query #%d failed with ERROR: %s", len(b.results)+1, refusal.Message)
		} else if b.err != nil {
			description["Status"] = "ABORTED"
		}
	default:
	}
	return json.NewEncoder(w).Encode(description)
}

func (b *batch) page(w http.ResponseWriter, place, token string, size int) error {
	<-b.done
	n, _ := strconv.Atoi(place)
	if n < 1 || n > len(b.results) {
		return errors.New("a batch has a result only for each of its statements")
	}
	result := b.results[n-1]
	from, _ := strconv.Atoi(token)
	to := min(from+size, len(result.Rows))
	page := struct {
		Records      [][]json.RawMessage
		TotalNumRows int
		NextToken    string `json:",omitempty"`
	}{Records: [][]json.RawMessage{}, TotalNumRows: len(result.Rows)}
	if to < len(result.Rows) {
		page.NextToken = strconv.Itoa(to)
	}
	for _, row := range result.Rows[from:to] {
		var record []json.RawMessage
		for i, value := range row {
			record = append(record, field(result.FieldDescriptions[i].DataTypeOID, value))
		}
		page.Records = append(page.Records, record)
	}
	return json.NewEncoder(w).Encode(page)
}

func field(oid uint32, value []byte) json.RawMessage {
	switch {
	case value == nil:
		return json.RawMessage(`{"isNull":true}`)
	case oid == pgtype.BoolOID:
		return fmt.Appendf(nil, `{"booleanValue":%t}`, value[0] == 't')
	case oid == pgtype.Int2OID || oid == pgtype.Int4OID || oid == pgtype.Int8OID:
		return fmt.Appendf(nil, `{"longValue":%s}`, value)
	case oid == pgtype.Float4OID || oid == pgtype.Float8OID:
		return fmt.Appendf(nil, `{"doubleValue":%s}`, value)
	}
	text, _ := json.Marshal(string(value))
	return fmt.Appendf(nil, `{"stringValue":%s}`, text)
}
