package prober

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/redshift"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// hyperLogLog claims to be Redshift, and has PostgreSQL overshoot each approximate count as Redshift may.
type hyperLogLog struct {
	source.Warehouse
	scans int
}

func (*hyperLogLog) Dialect(context.Context) (redshiftquirks.Dialect, error) {
	return redshiftquirks.Redshift, nil
}

func (h *hyperLogLog) Query(ctx context.Context, database, sql string, args ...string) ([][]string, error) {
	h.scans++
	return h.Warehouse.Query(ctx, database, strings.ReplaceAll(sql, "approximate count(", "1 + count("), args...)
}

func TestFindKey(t *testing.T) {
	db := pgtest.New(t, "")
	for _, c := range []struct{ name, query, key, evidence string }{
		{"one", "select n % 7 as shop_id, n as order_id from generate_series(1, 1000) n", "order_id", "exact count"},
		{"duplicate", "select greatest(n, 2) as id from generate_series(1, 1000000) n", "", "999,999 distinct values"},
		{"null", "select nullif(n, 500) as id, n % 2 as kind from generate_series(1, 1000) n", "", "free of NULLs"},
		{"two", "select n * 1.5 as amount, n % 4 as line_number, n / 4 as order_id from generate_series(0, 999) n", "line_number,order_id", "exact count"},
		{"three", "select n % 10 as a_id, n / 10 % 10 as b_id, date '2026-01-01' + n / 100 as day, true as flag from generate_series(0, 999) n", "a_id,b_id,day", "exact count"},
		{"none", "select n / 2 as id, n / 2 as other_id, '{}'::json as doc from generate_series(0, 999) n", "", "is no key"},
		{"one row", "select 1 as id", "id", "no NULL in 1 row"},
		{"one row of NULL", "select null::int as id", "", "free of NULLs in 1 row"},
		{"empty", "select 1 as id where false", "", "empty"},
		{`My "odd"; table`, `select n % 10 as "select", n / 10 as "it's ""x"" y" from generate_series(0, 99) n`, `select,it's "x" y`, "exact count"},
	} {
		db.Exec("create table " + redshiftquirks.QuoteName(c.name) + " as " + c.query)
		subject := prover.Table{Node: source.Node{Relation: source.NewRelation("", "public", c.name)}}
		got, err := FindKey(t.Context(), redshift.FromConn(db.Conn, redshift.Options{}), subject, incremental.DefaultConfig(), probe.DefaultConfig())
		if err != nil || strings.Join(got.Key.Columns, ",") != c.key || !strings.Contains(got.Key.Evidence, c.evidence) {
			t.Errorf("%s: %+v, %v", c.name, got.Key, err)
		}
		if strings.Contains(got.Key.Evidence, " 1 rows") {
			t.Errorf("%s: one row takes the plural: %s", c.name, got.Key.Evidence)
		}
	}
	w, limits := &hyperLogLog{Warehouse: redshift.FromConn(db.Conn, redshift.Options{})}, probe.DefaultConfig()
	db.Exec("create table near as select greatest(n, 2) as id, greatest(n, 2) as a_id, greatest(n, 2) as b_id from generate_series(1, 100) n")
	limits.MaxStatements = 3
	got, err := FindKey(t.Context(), w, prover.Table{Node: source.Node{Relation: source.ParseRelation("public.near")}}, incremental.DefaultConfig(), limits)
	if err != nil || got.Key.Columns != nil || w.scans != 1+3 || !strings.Contains(got.Key.Evidence, "cap") {
		t.Errorf("an overshooting count: %+v after %d statements, %v", got.Key, w.scans, err)
	}
}

func TestProve(t *testing.T) {
	name := source.ParseRelation("d.s.t")
	count := func(columns string, rows, distinct, nulls int64) source.KeyCount {
		return source.KeyCount{Relation: name, Columns: strings.Split(columns, ","), Rows: rows, Distinct: distinct, Nulls: nulls}
	}
	tested := []source.DeclaredKey{{Columns: []string{"b_id"}, Proven: true}}
	for i, c := range []struct {
		keys   []source.DeclaredKey
		counts []source.KeyCount
		want   string
	}{
		{nil, []source.KeyCount{count("a_id", 100, 99, 0)}, ""},
		{nil, []source.KeyCount{count("a_id", 100, 100, 1)}, ""},
		{nil, []source.KeyCount{count("a_id", 0, 0, 0)}, ""},
		{nil, []source.KeyCount{count("gone_id", 9, 9, 0)}, ""},
		{nil, []source.KeyCount{count("a_id,at", 9, 9, 0)}, ""},
		{nil, []source.KeyCount{count("b_id,amount", 9, 9, 0), count("b_id,line", 9, 9, 0)}, "line,b_id"},
		{nil, []source.KeyCount{count("a_id,b_id", 9, 9, 0), count("B_ID", 9, 9, 0)}, "b_id"},
		{tested, []source.KeyCount{count("a_id", 9, 9, 0)}, "b_id"},
		{tested, []source.KeyCount{count("b_id", 9, 8, 0)}, ""},
	} {
		table := prover.Table{Node: source.Node{Relation: name, Keys: c.keys}, Columns: []source.Column{
			{Name: "amount", Type: "numeric"}, {Name: "line", Type: "int"}, {Name: "a_id", Type: "int"}, {Name: "b_id", Type: "int"}, {Name: "at", Type: "timestamp"},
		}}
		if got := Prove(table, c.counts, incremental.DefaultConfig()); strings.Join(got.Columns, ",") != c.want || got.Evidence == "" {
			t.Errorf("case %d: %+v, want %q", i, got, c.want)
		}
	}
}

const sources = `create or replace function getdate() returns timestamp language sql as 'select localtimestamp';
drop table if exists src, dim, target;
create table dim as select n as dim_id, 'name ' || n as name from generate_series(0, 4) n;
create table src as select n as id, n % 5 as dim_id, n as value, n % 2 = 0 as flag,
  timestamp '2026-01-01' + n * interval '1 day' as updated_at, timestamptz '2026-01-01' + n * interval '1 day' as loaded_at from generate_series(1, 100) n;`

// newest is the latest time in src.
const newest = "timestamp '2026-04-11'"

func insert(id int, at string) string {
	return fmt.Sprintf("insert into src values (%d, 1, 1, null, %s, %[2]s);", id, at)
}

var jinja = regexp.MustCompile(`(?s)\{\{ config\(.*?\) \}\}|\{% .*? %\}`)

func byCursor() incremental.Config {
	c := incremental.DefaultConfig()
	c.BuiltInOnly, c.Models = true, map[string]incremental.Override{"target": {Key: []string{"id"}}}
	return c
}

// closedLoop builds a table, changes its sources, rehearses, and then runs the template as dbt would.
func closedLoop(t *testing.T, db *pgtest.DB, model, change string) incremental.Rehearsal {
	t.Helper()
	db.Exec("set timezone to 'UTC';" + sources + "create table target as " + model + ";" + change)
	table := prover.Table{Node: source.Node{Name: "target", Relation: source.ParseRelation("public.target"), SQL: model + "; -- done"}}
	table.Rows, table.Node.Config.Sort = new(int64(1e9)), []string{"id"}
	r, err := Rehearse(t.Context(), redshift.FromConn(db.Conn, redshift.Options{}), table, byCursor(), probe.DefaultConfig())
	if err != nil || r.Spec == nil {
		t.Fatalf("%+v, %v", r, err)
	}
	db.Exec("create temporary table batch as (" + strings.NewReplacer(incremental.ModelPlaceholder, model, "; -- done", "", "{{ this }}", "target").Replace(jinja.ReplaceAllString(r.Spec.Template(), "")) + ")")
	db.Exec("delete from target where (id) in (select distinct id from batch)")
	db.Exec("insert into target select * from batch; drop table batch")
	lack, surplus := db.Int("select count(*) from (("+model+") except all table target) x"), db.Int("select count(*) from (table target except all ("+model+")) x")
	if (lack+surplus > 0) != (r.Verdict == incremental.Differs) || lack != *r.MissingRows+*r.StaleRows || surplus != *r.ExtraRows+*r.StaleRows {
		t.Errorf("%s\nleft %d rows lacking and %d in surplus, but the rehearsal said %s: %s", change, lack, surplus, r.Verdict, r.Reason)
	}
	return r
}

func TestRehearsalsAgreeWithRealRuns(t *testing.T) {
	db := pgtest.New(t, "")
	const plain = "select id, value, flag, updated_at from src"
	fresh := insert(101, newest+" + interval '1 hour'")
	for name, c := range map[string]struct {
		model, change string
		want          string // verdict; missing, stale and extra rows; filter and lookback
	}{
		"nothing":                 {plain, "", "inconclusive 0 0 0 updated_at 3"},
		"appends":                 {plain, fresh, "same 0 0 0 updated_at 3"},
		"updates that move":       {plain, "update src set value = 0, updated_at = " + newest + " where id < 5", "same 0 0 0 updated_at 3"},
		"updates that do not":     {plain, "update src set flag = not flag where id < 5", "differs 0 4 0 updated_at 3"},
		"a late row":              {plain, insert(101, newest+" - interval '10 days'"), "differs 1 0 0 updated_at 3"},
		"a row past the cap":      {plain, insert(101, newest+" - interval '31 days'"), "differs 1 0 0 updated_at 3"},
		"deletes":                 {plain, "delete from src where id in (1, 100)", "differs 0 0 2 updated_at 3"},
		"a NULL filter value":     {plain, insert(101, "null"), "same 0 0 0 updated_at 3"},
		"a row dated 2099":        {plain, fresh + "update target set updated_at = '2099-01-01' where id = 1; update src set updated_at = '2099-01-01' where id = 1", "same 0 0 0 updated_at 3"},
		"a NULL key":              {"select nullif(id, 100) as id, updated_at from src", fresh, "differs 0 0 1 updated_at 3"},
		"a tie with a key":        {plain, insert(101, newest), "same 0 0 0 updated_at 3"},
		"a tie at the lookback":   {plain, insert(101, newest+" - interval '3 days'"), "same 0 0 0 updated_at 3"},
		"an empty target":         {plain, "delete from target", "inconclusive 0 0 0 updated_at 3"},
		"text moves between rows": {"select id, value::text as a, dim_id::text as b, updated_at from src", "update src set value = 1, dim_id = 11 where id = 11", "differs 0 1 0 updated_at 3"},
	} {
		r := closedLoop(t, db, c.model, c.change)
		if got := fmt.Sprint(r.Verdict, " ", *r.MissingRows, *r.StaleRows, *r.ExtraRows, " ", r.Spec.Filter, " ", r.Spec.OverlapDays); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		if name == "a late row" && (*r.ChangedShare != 1.0/101 || !strings.Contains(r.Reason, "30 days it matches")) {
			t.Errorf("%s, with a share of %v", r.Reason, *r.ChangedShare)
		}
	}
	random, verdicts := rand.New(rand.NewPCG(5, 5)), map[incremental.Verdict]int{}
	for range 60 {
		change := ""
		for range 1 + random.IntN(3) {
			id, at := 95+random.IntN(15), fmt.Sprintf("%s + interval '%d days'", newest, 8-random.IntN(16))
			change += []string{
				insert(id, at), fmt.Sprintf("delete from src where id = %d;", id), fmt.Sprintf("update src set value = -1 where id = %d;", id),
				fmt.Sprintf("update src set value = -2, updated_at = %s where id = %d;", at, id),
			}[random.IntN(4)]
		}
		verdicts[closedLoop(t, db, plain, change).Verdict]++
	}
	if verdicts[incremental.Same] < 10 || verdicts[incremental.Differs] < 10 {
		t.Errorf("the random cases are one-sided: %v", verdicts)
	}
}

func TestAMergeThatWouldFailDiffers(t *testing.T) {
	db := pgtest.New(t, "")
	db.Exec(sources + "create table target as select id, updated_at from src;" + insert(100, newest))
	table := prover.Table{Node: source.Node{Name: "target", Relation: source.ParseRelation("public.target"), SQL: "select id, updated_at from src"}}
	r, err := Rehearse(t.Context(), redshift.FromConn(db.Conn, redshift.Options{}), table, byCursor(), probe.DefaultConfig())
	if err != nil || r.Verdict != incremental.Differs || !strings.Contains(r.Reason, "merge would fail") {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestARehearsalOfSlicesMeasuresTheShareThatChanged(t *testing.T) {
	db := pgtest.New(t, "")
	const model = "select id, name, value from src join dim using (dim_id)"
	db.Exec(sources + "create table target as " + model + "; update dim set name = 'x' where dim_id = 1")
	table := prover.Table{Node: source.Node{Relation: source.ParseRelation("public.target"), SQL: "select s.id, d.name, s.value from src as s join dim as d on d.dim_id = s.dim_id"}}
	r, err := Rehearse(t.Context(), redshift.FromConn(db.Conn, redshift.Options{}), table, incremental.DefaultConfig(), probe.DefaultConfig())
	if err != nil || r.Verdict != incremental.Same || *r.BatchShare != 0.2 {
		t.Errorf("%+v, %v", r, err)
	}
}
