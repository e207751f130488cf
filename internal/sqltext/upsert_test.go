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
		"insert into raw.t values (1)":                               "",
	} {
		if got := InsertedTable(sql).Name; got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}
