package sqltext

import (
	"strings"
	"testing"
)

func TestDeletedKeys(t *testing.T) {
	for sql, want := range map[string]string{
		"delete from raw.t using stg where t.id = stg.id":                                "stg id",
		"DELETE FROM raw.t AS a USING x.stg AS b WHERE (a.id = b.id) AND b.n = a.n;":     "stg id n",
		"delete from raw.t where id in (select distinct id from stg)":                    "stg id",
		"delete from raw.t where (id, n) in (select s.id, s.n from stg s)":               "stg id n",
		"delete from raw.t where exists (select 1 from stg as s where s.id = t.id)":      "stg id",
		"delete from raw.t using stg where t.id = stg.id and stg.op = 'D'":               "",
		"delete from raw.t using stg where t.id = stg.id or t.n = stg.n":                 "",
		"delete from raw.t using stg where t.id = stg.parent_id":                         "",
		"delete from raw.t using stg, other where t.id = other.id":                       "",
		"delete from raw.t where id not in (select id from stg)":                         "",
		"delete from raw.t where not exists (select 1 from stg where stg.id = t.id)":     "",
		"delete from raw.t where id in (select id from stg where gone)":                  "",
		"delete from raw.t where id in (select id from stg) or n < 0":                    "",
		"delete from raw.t where id in (select id from stg union select id from others)": "",
		"delete from raw.t": "",
		"delete":            "",
	} {
		got := ""
		if staging, keys := DeletedKeys(sql); keys != nil {
			got = staging.Name + " " + strings.Join(keys, " ")
		}
		if got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}

func TestInsertedTable(t *testing.T) {
	for sql, want := range map[string]string{
		"insert into raw.t select * from stg;":                       "stg",
		"insert into raw.t (id, n) (select id, n from x.stg as s)":   "stg",
		"insert into raw.t select * from stg where op <> 'D'":        "",
		"insert into raw.t select * from stg join kept using (id)":   "",
		"insert into raw.t select top 5 * from stg":                  "",
		"insert into raw.t select * from (select * from stg) as sub": "",
		"insert into raw.t select id from (select row_number() over (partition by id order by (select null)) as n, id from stg) as s where n = 1 and (1 = 1)": "stg id",
		"insert into raw.t (select id from (select id, row_number() over (partition by id) n from stg) s where s.n = 1)":                                      "stg id",
		"insert into raw.t select id from (select id, row_number() over (partition by id) as n from stg) as s where n = 1 and op <> 'D'":                      "",
		"insert into raw.t select id from (select id, row_number() over (partition by id) as n from stg where op <> 'D') as s where n = 1":                    "",
		"insert into raw.t values (1)": "",
	} {
		staging, keys := InsertedTable(sql)
		if got := strings.Join(append([]string{staging.Name}, keys...), " "); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}

func TestDedupedKeys(t *testing.T) {
	const ranked = "(select row_id from (select row_id, row_number() over (partition by id, n order by at desc) as place from raw.t) as r where "
	for sql, want := range map[string]string{
		"delete from raw.t where row_id in " + ranked + "place <> 1)":        "t id n",
		"delete from raw.t where row_id in " + ranked + "r.place > 1);":      "t id n",
		"delete from raw.t where row_id in " + ranked + "place = 1)":         "",
		"delete from raw.t where row_id not in " + ranked + "place > 1)":     "",
		"delete from raw.t where gone or row_id in " + ranked + "place > 1)": "",
		"delete from raw.t where row_id in " + ranked + "place > 1 or gone)": "",
		"delete from raw.t where row_id in (select":                          "",
	} {
		table, keys := DedupedKeys(sql)
		if got := strings.Join(append([]string{table.Name}, keys...), " "); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}
