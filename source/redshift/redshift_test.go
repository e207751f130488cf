package redshift

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/source"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const statements = 45_000 // over two slices

func warehouse(t testing.TB) *pgtest.DB {
	db := pgtest.New(t, "")
	db.LoadExport(t.TempDir())
	db.Exec(`alter table sys_query_history alter query_text type text, drop username;
		insert into sys_query_history (user_id, query_id, start_time, status, query_type, elapsed_time, query_text)
		select 100, n, timestamp '2026-01-01' + n * interval '1 second', 'success', 'SELECT', 1000, 'select 1' from generate_series(1, 45000) n
		union all values (1, 0, timestamp '2026-02-01', 'success', 'SELECT', 1, 'internal'), (100, 0, '2026-02-02', 'success', 'SELECT', 1, '/* matadvisor */ select 1');
		insert into sys_query_detail (query_id, step_id, step_name, table_name, duration, output_rows, start_time)
		select query_id, 0, 'scan', 'dw.s.t', 10, 5, start_time from sys_query_history; analyze`)
	return db
}

func open(t testing.TB, dsn string, options Options) *Source {
	s, err := Open(dsn, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// cutting relays to the test's server. Each connection gets as many bytes as limit says, and is cut when pause returns.
func cutting(t testing.TB, dsn string, limit func(connection int64) int64, pause func()) (string, *atomic.Int64) {
	u, _ := url.Parse(dsn)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	server, connections := u.Host, new(atomic.Int64)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", server); err == nil {
				go func() { _, _ = io.Copy(upstream, client) }()
				go func() {
					_, _ = io.CopyN(client, upstream, limit(connections.Add(1)))
					pause()
					_, _ = client.Close(), upstream.Close()
				}()
			}
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), connections
}

func TestACutConnectionNeitherRepeatsNorDropsARow(t *testing.T) {
	db := warehouse(t)
	dsn, connections := cutting(t, db.DSN, func(n int64) int64 { return n * 1_300_000 }, func() {})
	seen := map[int64]bool{}
	for s, err := range open(t, dsn, Options{}).Statements(t.Context(), source.Window{}) {
		if err != nil || seen[s.QueryID] || len(s.Segments) != 1 || len(s.Segments[0].Steps) != 1 {
			t.Fatalf("%v: %+v", err, s)
		}
		seen[s.QueryID] = true
	}
	if len(seen) != statements || connections.Load() < 3 {
		t.Errorf("%d statements over %d connections", len(seen), connections.Load())
	}
	dsn, _ = cutting(t, db.DSN, func(int64) int64 { return 100_000 }, func() {})
	for s, err := range open(t, dsn, Options{}).Statements(t.Context(), source.Window{}) {
		if err == nil || !strings.Contains(err.Error(), "connection to the warehouse was lost") || strings.Contains(err.Error(), "EOF") {
			t.Fatalf("a slice that never arrives whole gave %+v, %v", s, err)
		}
	}
}

func TestAPlainUserIsToldWhatToAskFor(t *testing.T) {
	db := warehouse(t)
	db.Exec(`drop role if exists plain; create role plain login; grant select on sys_query_history, sys_query_detail to plain`)
	s := open(t, strings.Replace(db.DSN, "postgres@", "plain@", 1), Options{})
	d, err := s.Diagnosis(t.Context())
	if err != nil || !d.OwnQueriesOnly || d.Grant != `GRANT ROLE sys:monitor TO "plain";` || d.Views[0].Problem != "" || d.Views[2].Problem == "" {
		t.Errorf("%+v, %v", d, err)
	}
	if inv, err := s.Inventory(t.Context()); err != nil || !strings.Contains(inv.Warnings[0].Message, "sys:monitor") {
		t.Errorf("%+v, %v", inv, err)
	}
	c, err := FromConn(db.Conn, Options{}).Coverage(t.Context())
	if err != nil || len(c.Warnings) > 0 || c.Statements != statements || c.Last.Month() != time.January || c.Warehouse == "" {
		t.Errorf("a superuser: %+v, %v", c, err)
	}
	if db.Int("select setting::int from pg_settings where name = 'statement_timeout'") != 0 {
		t.Error("the borrowed session was changed")
	}
}

func TestStrayDatesAreLeftOut(t *testing.T) {
	db := warehouse(t)
	db.Exec(`delete from sys_query_history where query_id > 100;
		update sys_query_history set start_time = case query_id when 1 then timestamp '1970-01-01' else '2062-01-01' end where query_id in (1, 2)`)
	s, read := open(t, db.DSN, Options{}), int64(0)
	for _, err := range s.Statements(t.Context(), source.Window{}) {
		if err == nil {
			read++
		}
	}
	c, err := s.Coverage(t.Context())
	if err != nil || read != 98 || c.Statements != 98 || c.First.Year() != 2026 || c.Last.Year() != 2026 || c.Warnings[0].Code != source.StrayRows {
		t.Errorf("%d were read of %+v, %v", read, c, err)
	}
}

func TestAnArchiveIsReadFromItsSchema(t *testing.T) {
	db := warehouse(t)
	db.Exec(`create schema "my archive"; create table "my archive".sys_query_history as select *, 'arn:x:namespace/abc' as warehouse_namespace_arn from sys_query_history limit 7`)
	if c, err := open(t, db.DSN, Options{Schema: "my archive"}).Coverage(t.Context()); err != nil || c.Statements != 7 || c.Warehouse != "abc" {
		t.Errorf("%+v, %v", c, err)
	}
	if _, err := open(t, db.DSN, Options{Schema: "typo"}).Coverage(t.Context()); err == nil {
		t.Error("a mistyped schema gave the live log")
	}
}

func TestReadsAreReadOnlyBoundedAndDiscreet(t *testing.T) {
	db := pgtest.New(t, "")
	s := open(t, db.DSN, Options{Timeout: 200 * time.Millisecond})
	for sql, want := range map[string]string{"create table t (n int)": "read-only", "select pg_sleep(60)": "timeout of 200ms", "select 1; select 2": "multiple commands"} {
		if _, err := s.Query(t.Context(), "", sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", sql, err)
		}
	}
	_, malformed := Open("postgres://u:hunter2%zz@127.0.0.1/x", Options{})
	_, refused := open(t, strings.Replace(db.DSN, "postgres@", "nobody:hunter2@", 1), Options{}).Coverage(t.Context())
	if malformed == nil || refused == nil || strings.Contains(malformed.Error()+refused.Error(), "hunter2") {
		t.Errorf("%v; %v", malformed, refused)
	}
}

func TestAQueryThatRedshiftRefusesReadOnlyIsTriedAgainAndRolledBack(t *testing.T) {
	db := pgtest.New(t, "")
	db.Exec(`create table trace (n int);
		create function external() returns int language plpgsql as $$ begin
			if current_setting('transaction_read_only')::bool then raise 'transaction is read-only'; end if;
			insert into trace values (1);
			return 7;
		end $$`)
	s := open(t, db.DSN, Options{})
	rows, err := s.Query(t.Context(), "", "select external()")
	if err != nil || rows[0][0] != "7" || db.Int("select count(*) from trace") != 0 {
		t.Errorf("%v, %v", rows, err)
	}
	if _, err := s.Query(t.Context(), "", "do $$ begin perform external(); end $$"); err == nil {
		t.Error("a statement that is no SELECT ran outside a read-only transaction")
	}
}

func TestOptionalColumnsAndWholeTextsAreReadWithinTheirTime(t *testing.T) {
	db := pgtest.New(t, "")
	db.LoadExport(t.TempDir())
	db.Exec(`insert into sys_query_history (user_id, query_id, start_time, status, query_type, elapsed_time, lock_wait_time, service_class_id, service_class_name, compute_type, query_text)
			values (100, 7, '2026-01-02', 'success', 'SELECT', 7200000000, 4, 100, 'BI', 'primary', 'select ' || repeat('a', 3990));
		insert into sys_query_text values (100, 7, '2026-01-02', 0, 'select ' || repeat('a', 3990)), (100, 7, '2026-01-02', 1, 'from t');
		insert into sys_query_detail (query_id, child_query_sequence, stream_id, segment_id, step_id, step_name, duration, plan_node_id, plan_parent_id, start_time)
			values (7, 2, 3, 0, 0, 'scan', 1, 4, 2, '2026-01-02 01:59'), (7, 1, 0, 0, 0, 'of an earlier statement', 1, 0, 0, '2026-01-01 22:00');
		insert into sys_query_detail (query_id, child_query_sequence, stream_id, segment_id, step_id, duration, spilled_block_remote_disk, start_time)
			values (7, 2, 3, 0, -1, 1, 2, '2026-01-02 01:59')`)
	var got []string
	for st, err := range open(t, db.DSN, Options{}).Statements(t.Context(), source.Window{}) {
		if err != nil {
			t.Fatal(err)
		}
		last := st.Segments[len(st.Segments)-1]
		got = append(got, fmt.Sprintln(st.LockWait, st.ServiceClassID, st.ServiceClass, st.ComputeType, st.Text[3995:], st.TextCut,
			len(st.Segments), last.Child, last.Stream, last.Steps[0].PlanNode, last.Steps[0].PlanParent, last.SpilledBytes))
	}
	if want := "4µs 100 BI primary aa   from t false 1 2 3 4 2 2097152\n"; len(got) != 1 || got[0] != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
