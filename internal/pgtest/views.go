package pgtest

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// systemViews has the documented types of the columns that an export can hold.
const systemViews = `
create table sys_query_history (user_id int, query_id bigint, query_label char(320), transaction_id bigint, session_id int,
  database_name char(128), query_type char(32), status char(10), result_cache_hit boolean, start_time timestamp, end_time timestamp,
  elapsed_time bigint, queue_time bigint, execution_time bigint, error_message char(512), returned_rows bigint, query_text char(4000),
  compile_time bigint, planning_time bigint, lock_wait_time bigint, username char(128),
  service_class_id int, service_class_name char(64), compute_type varchar(32));
create table sys_query_detail (user_id int, query_id bigint, child_query_sequence int, stream_id int, segment_id int, step_id int,
  step_name text, table_id int, table_name char(136), is_rrscan char, start_time timestamp, end_time timestamp, duration bigint,
  input_bytes bigint, input_rows bigint, output_bytes bigint, output_rows bigint, source text, metrics_level char(64),
  plan_node_id int, plan_parent_id int, spilled_block_local_disk bigint, spilled_block_remote_disk bigint);
create table sys_query_text (user_id int, query_id bigint, start_time timestamp, sequence int, text char(4000));
create table svv_interleaved_columns (tbl int, col int, interleaved_skew numeric(19,2));
create table sys_serverless_usage (start_time timestamp, end_time timestamp, compute_seconds float8, compute_capacity float8, charged_seconds int);
create table sys_connection_log (event char(50), record_time timestamp, session_id int, database_name char(50), user_name char(50), application_name char(250));
create table svv_table_info (database text, schema text, table_id oid, "table" text, diststyle text, sortkey1 text, size bigint,
  unsorted numeric(5,2), stats_off numeric(5,2), tbl_rows numeric(38,0), skew_sortkey1 numeric(19,2), skew_rows numeric(19,2),
  estimated_visible_rows numeric(38,0), vacuum_sort_benefit numeric(12,2));
create table svv_rls_applied_policy (datname text, relschema text, relname text);
create table sys_applied_masking_policy_log (database_name text, schema_name text, relation_name text);
create table svv_tables (table_catalog text, table_schema text, table_name text, table_type text);
create table svv_columns (table_catalog text, table_schema text, table_name text, column_name text, ordinal_position int,
  is_nullable text, data_type text, character_maximum_length int);
create table svv_alter_table_recommendations (type char(30), database char(128), table_id int, group_id int, ddl char(1024), auto_eligible char(1));`

// LoadExport makes tables that stand in for Redshift's SYS and SVV views, and fills them from an export folder.
func (db *DB) LoadExport(dir string) {
	db.t.Helper()
	db.Exec(systemViews)
	names, _ := filepath.Glob(filepath.Join(dir, "s[yv][sv]_*"))
	for _, name := range names {
		if err := db.load(name); err != nil {
			db.t.Fatal(name, ": ", err)
		}
	}
	db.Exec("analyze")
}

func (db *DB) load(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	var content io.Reader = f
	if strings.HasSuffix(name, ".gz") {
		if content, err = gzip.NewReader(f); err != nil {
			return err
		}
	}
	rows := bufio.NewReader(content)
	header, err := rows.ReadString('\n')
	if err != nil {
		return err
	}
	view, _, _ := strings.Cut(filepath.Base(name), ".")
	columns := `"` + strings.ReplaceAll(strings.TrimSpace(header), ",", `","`) + `"`
	_, err = db.Conn.PgConn().CopyFrom(db.t.Context(), rows, "copy "+view+" ("+columns+") from stdin csv")
	return err
}
