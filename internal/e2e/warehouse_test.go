package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/source"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// redshift gives PostgreSQL a clock that we set, and Redshift's hashes. Its fnv_hash is a real FNV-1a over the
// value's bytes, lowest first, so it is as weak as Redshift's, and tells an int from a bigint.
const redshift = `
create schema raw; create schema marts;
create table clock as select timestamp '2026-03-02 06:00' as now;
create function getdate() returns timestamp stable language sql as 'select now from public.clock';
create function fnv(bytes bytea, first int, step int, seed bigint) returns bigint immutable strict language plpgsql as $$
declare high bigint := seed >> 32 & 4294967295; low bigint := seed & 4294967295;
begin
    for i in 0..length(bytes) - 1 loop
        low := low # get_byte(bytes, first + i * step);
        high := high * 435 + (low * 435 >> 32) + (low << 8) & 4294967295;
        low := low * 435 & 4294967295;
    end loop;
    return high << 32 | low;
end $$;
do $$ declare kind text; bytes text; begin
    for kind, bytes in values ('int', 'int4send($1), 3, -1'), ('bigint', 'int8send($1), 7, -1'), ('float8', 'float8send($1), 7, -1'),
        ('boolean', 'boolsend($1), 0, 1'), ('text', 'textsend($1), 0, 1'), ('numeric', 'numeric_send($1), 0, 1'), ('date', 'date_send($1), 3, -1'),
        ('timestamp', 'timestamp_send($1), 7, -1'), ('timestamptz', 'timestamptz_send($1), 7, -1') loop
        execute format('create function fnv_hash(%s, bigint default -3750763034362895579) returns bigint language sql as %L', kind, 'select fnv(' || bytes || ', $2)');
    end loop;
end $$;
create function farmfingerprint64(text) returns bigint language sql as $$select ('x' || left(md5($1), 16))::bit(64)::bigint$$`

// warehouse is a database with a dbt project. Its Memory is what the advisor gets to see.
type warehouse struct {
	source.Memory
	t   *testing.T
	db  *pgtest.DB
	day int
	// configs holds the config of each model at its last run, and tests dbt's record of each test.
	configs map[source.NodeID]object
	tests   object
}

func newWarehouse(t *testing.T) *warehouse {
	w := &warehouse{t: t, db: pgtest.New(t, ""), configs: map[source.NodeID]object{}, tests: object{}}
	w.DBT.Name = "shop"
	w.db.Exec(redshift)
	return w
}

func TestTheHashIsRedshifts(t *testing.T) {
	w := newWarehouse(t)
	const documented = -5968735742475085980
	if got := w.db.Int("select fnv_hash(1)"); got != documented {
		t.Errorf("fnv_hash(1) is %d", got)
	}
}

func (w *warehouse) now() time.Time { return time.Date(2026, 3, 2+w.day, 6, 0, 0, 0, time.UTC) }

func (w *warehouse) nextDay() {
	w.day++
	w.db.Exec("update clock set now = '" + w.now().Format(time.DateTime) + "'")
}

func (w *warehouse) query(sql string) (rows []any) {
	found, err := w.db.Conn.Query(w.t.Context(), sql, pgx.QueryExecModeSimpleProtocol)
	if err == nil {
		rows, err = pgx.CollectRows(found, func(row pgx.CollectableRow) (any, error) { return row.Values() })
	}
	if err != nil {
		w.t.Fatalf("%v\n%s", err, sql)
	}
	return rows
}

// load sends a loader's statement, and logs it.
func (w *warehouse) load(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.db.Exec(text)
	types := map[string]source.StatementType{"insert": source.Insert, "update": source.Update, "delete": source.Delete, "truncate": source.DDL}
	id := int64(len(w.Log) + 1)
	w.Log = append(w.Log, source.Statement{
		QueryID: id, Session: id, User: "loader", Database: "dw", Type: types[strings.Fields(text)[0]], Status: source.Success,
		Start: w.now().Add(time.Duration(id) * time.Millisecond), Text: text,
	})
}

func (w *warehouse) node(name string) *source.Node {
	return &w.DBT.Nodes[slices.IndexFunc(w.DBT.Nodes, func(n source.Node) bool { return n.Name == name })]
}

func (w *warehouse) addNode(n source.Node, schema string) *source.Node {
	n.Package, n.Relation, n.RelationSQL = "shop", source.NewRelation("dw", schema, n.Name), `"`+schema+`"."`+n.Name+`"`
	w.DBT.Nodes = append(w.DBT.Nodes, n)
	return w.node(n.Name)
}

// source creates raw.NAME.
func (w *warehouse) source(name, columns string) *source.Node {
	w.db.Exec(fmt.Sprintf("create table raw.%s (%s)", name, columns))
	n := w.addNode(source.Node{ID: source.NodeID("source.shop.raw." + name), Kind: source.Source, Name: name}, "raw")
	w.describe(n, source.BaseTable)
	return n
}

func (w *warehouse) describe(n *source.Node, kind source.TableKind) {
	table := source.Table{Relation: n.Relation, Kind: kind}
	const columns = "select attname::text, format_type(atttypid, null), attnotnull from pg_attribute where attrelid = '%s'::regclass and attnum > 0 order by attnum"
	for _, row := range w.query(fmt.Sprintf(columns, n.RelationSQL)) {
		cells := row.([]any)
		table.Columns = append(table.Columns, source.Column{Name: cells[0].(string), Type: cells[1].(string), NotNull: cells[2].(bool)})
	}
	w.Catalog.Tables = append(w.Catalog.Tables, table)
}

var bracketed = regexp.MustCompile(`\[([a-z]\w*)\]`)

// code writes a model's file from SQL that names each parent in brackets.
func (w *warehouse) code(sql string) string {
	return bracketed.ReplaceAllStringFunc(sql, func(match string) string {
		n := w.node(strings.Trim(match, "[]"))
		if n.Kind == source.Source {
			return "{{ source('raw', '" + n.Name + "') }}"
		}
		return "{{ ref('" + n.Name + "') }}"
	})
}

// model adds one in the schema marts, and builds it.
func (w *warehouse) model(name string, as source.Materialization, sql string) *source.Node {
	n := w.addNode(source.Node{ID: source.NodeID("model.shop." + name), Name: name, Materialized: as, Template: w.code(sql)}, "marts")
	for _, match := range bracketed.FindAllStringSubmatch(sql, -1) {
		n.Parents = append(n.Parents, w.node(match[1]).ID)
	}
	r := &run{warehouse: w, model: n, code: n.Template}
	n.SQL = r.compile(false)
	if hook, ok := r.config["post_hook"].(string); ok {
		n.Config.Hooks, n.Config.HookCode = true, []string{hook}
	}
	kind, word := source.BaseTable, "table"
	if as == source.AsView {
		kind, word = source.View, "view"
	}
	w.query(fmt.Sprintf("create %s %s as (%s\n)", word, n.RelationSQL, n.SQL))
	w.describe(n, kind)
	return n
}

func (w *warehouse) report() *matadvisor.Report {
	return must(matadvisor.Analyze(w.t.Context(), w.Sources(), matadvisor.DefaultConfig()))
}

// advice returns the config of each table, by name.
func (w *warehouse) advice() map[string]incremental.Recommendation {
	r, all := w.report(), map[string]incremental.Recommendation{}
	for _, config := range slices.Concat(r.Configs, r.OtherConfigs) {
		all[config.Name] = config
	}
	return all
}

// patched returns a model's file with a config.
func patched(n *source.Node, s *incremental.Spec) string {
	return must(s.Apply(must(incremental.Configure(n.Template, s.Settings()))))
}

// wrongRows counts the rows by which a model's table differs from a full refresh of some code, but for its audit column.
func (w *warehouse) wrongRows(n *source.Node, code string) int64 {
	sql := (&run{warehouse: w, model: n, code: code}).compile(false)
	return w.db.Int(fmt.Sprintf(`with truth as (select to_jsonb(t) - 'dbt_run_at' from (%s
		) as t), held as (select to_jsonb(t) - 'dbt_run_at' from %s as t)
		select count(*) from ((table truth except all table held) union all (table held except all table truth)) as x`, sql, n.RelationSQL))
}
