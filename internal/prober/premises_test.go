package prober

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/redshift"
)

const orders = `create table orders as select 'n' || n as order_number, 'c' || n as voucher, n % 3 as status, n % 7 as shop_id,
	timestamp '2026-01-01' + n * interval '10 minutes' as updated_at, timestamp '2026-01-01' + n * interval '11 minutes' as loaded_at
	from generate_series(1, 1000) as n;`

// build creates a model over orders, and gathers the evidence on it as an analysis would.
func build(t *testing.T, db *pgtest.DB, sql string) prover.Table {
	t.Helper()
	db.Exec("drop table if exists model; create table model as " + sql)
	stored, model := source.ParseRelation("public.orders"), source.ParseRelation("public.model")
	var inventory source.Inventory
	for _, name := range []source.Relation{stored, model} {
		opened, err := open(t.Context(), live(db), name)
		if err != nil {
			t.Fatal(err)
		}
		inventory.Tables = append(inventory.Tables, source.Table{Relation: name, Kind: source.BaseTable, Columns: opened.columns})
	}
	g, err := lineage.NewGraph(&source.Project{Nodes: []source.Node{
		{ID: "orders", Kind: source.Source, Relation: stored},
		{ID: "model", Name: "model", Materialized: source.AsTable, Relation: model, Parents: []source.NodeID{"orders"}, SQL: sql},
	}}, &inventory)
	if err != nil {
		t.Fatal(err)
	}
	return prover.Tables(g, &lineage.Usage{})[0]
}

func live(db *pgtest.DB) source.Warehouse { return redshift.FromConn(db.Conn, redshift.Options{}) }

func TestAKeyIsTheGrainOrElseMinimal(t *testing.T) {
	db := pgtest.New(t, "")
	db.Exec(orders)
	for sql, want := range map[string]string{
		"select status, order_number from orders":                                                              "order_number",
		"select shop_id, voucher from orders":                                                                  "voucher",
		"select md5(order_number || status) as order_sk, order_number from orders":                             "order_sk",
		"select date_trunc('hour', loaded_at) as hour, shop_id % 2 as odd, count(*) from orders group by 1, 2": "hour,odd",
		"select shop_id, shop_id + 1 as next, count(*) from orders group by 1, 2":                              "shop_id",
	} {
		got, err := FindKey(t.Context(), live(db), build(t, db, sql), incremental.DefaultConfig(), probe.DefaultConfig())
		if err != nil || strings.Join(got.Key.Columns, ",") != want {
			t.Errorf("%s: %+v, %v", sql, got.Key, err)
		}
	}
}

func TestCursorsAreCountedWhereTheyAreStored(t *testing.T) {
	db := pgtest.New(t, "")
	db.Exec(orders + `update orders set updated_at = null where shop_id = 0 and status = 0;
		update orders set updated_at = '9999-12-31' where order_number = 'n1';
		update orders set loaded_at = updated_at + interval '9 days' where order_number = 'n2'`)
	table := build(t, db, "select order_number, updated_at as loaded_at from orders")
	table.Key.Columns = []string{"order_number"}
	table.Node.Template = "{{ hides_its_input() }}" // so the filter goes on the result, which lacks the load time
	table, err := CountCursors(t.Context(), live(db), table, incremental.DefaultConfig(), probe.DefaultConfig())
	if err != nil || len(table.Cursors) != 1 {
		t.Fatalf("%+v, %v", table.Cursors, err)
	}
	c := table.Cursors[0]
	if got, want := fmt.Sprint(c.Cursor, c.Rows, c.Nulls, c.Future, *c.LateSeconds), "{public.orders updated_at loaded_at} 1000 47 1 777600"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if r := prover.Recommend(table, incremental.DefaultConfig()); *r.Method != incremental.ByFingerprint || r.Fallback != nil && r.Fallback.Readiness == incremental.Ready {
		t.Errorf("a time that is late and in the future is trusted: %s", r.Notes)
	}
}

// strict claims to be Redshift, and refuses what Redshift is known to. PostgreSQL gets functions that stand in for Redshift's.
type strict struct{ source.Warehouse }

const redshiftFunctions = `create domain super as text;
	create function getdate() returns timestamp language sql as 'select localtimestamp';
	create function datediff(unit text, a timestamp, b timestamp) returns bigint language sql as 'select extract(epoch from b - a)';
	create function json_size(value super) returns int language sql as 'select length(value)';
	create function json_serialize(value super) returns text language plpgsql as $$ begin
		if length(value) > 65535 then raise 'the result is too long for a string'; end if;
		return value;
	end $$;`

func (strict) Dialect(context.Context) (redshiftquirks.Dialect, error) {
	return redshiftquirks.Redshift, nil
}

func (s strict) Query(ctx context.Context, database, sql string, args ...string) ([][]string, error) {
	for _, refused := range []string{"epoch", `cast(src."label"`, `cast(src."nothing"`} {
		if strings.Contains(sql, refused) {
			return nil, fmt.Errorf("refused for %s", refused)
		}
	}
	standIns := strings.NewReplacer("datediff(second", "datediff('second'", "data_type::", "coalesce(domain_name, data_type)::")
	return s.Warehouse.Query(ctx, database, standIns.Replace(sql), args...)
}

func TestARehearsalAvoidsWhatRedshiftRefuses(t *testing.T) {
	db := pgtest.New(t, "")
	db.Exec(orders + redshiftFunctions)
	table := build(t, db, `with o as (select *, 'web' as label from orders)
		select order_number, label, null as nothing, repeat('x', 65530 + shop_id)::super as doc, loaded_at from o`)
	table.Key.Columns = []string{"order_number"}
	db.Exec("update orders set shop_id = 9, loaded_at = '9999-12-31' where order_number = 'n6'")
	r, err := Rehearse(t.Context(), strict{live(db)}, table, incremental.DefaultConfig(), probe.DefaultConfig())
	if err != nil || r.Verdict != incremental.Same {
		t.Errorf("%+v, %v", r, err)
	}
}
