package sqlbind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/source"
)

var tables = map[string]string{"a": "id x doc", "b": "id y"}

func catalog(name source.Relation) *source.Table {
	table := &source.Table{Relation: name}
	for column := range strings.FieldsSeq(tables[name.Name]) {
		table.Columns = append(table.Columns, source.Column{Name: column})
	}
	return table
}

func everyModel(*source.Node) bool { return true }

// trace writes each column with its origins. A * marks one that is computed, and a ? one that is guessed.
func trace(sql string) string {
	rows, err := NewModel(&source.Node{SQL: sql}, nil, catalog).Rows()
	if err != nil {
		return err.Error()
	}
	var columns []string
	for _, column := range rows.Columns {
		var origins []string
		for _, o := range Origins(column, everyModel) {
			text := o.Rows.Table.Relation.Name + "." + o.Name
			if o.Computed {
				text += "*"
			}
			if o.Guessed {
				text += "?"
			}
			origins = append(origins, text)
		}
		columns = append(columns, column.Name+"="+strings.Join(origins, "+"))
	}
	return strings.Join(columns, " ")
}

var traces = map[string]string{
	"select * from a":                                                                 "id=a.id x=a.x doc=a.doc",
	"select * exclude (doc, x) from a":                                                "id=a.id",
	"select x as id, id as x from a":                                                  "id=a.x x=a.id",
	"select x + 1 as n, n * 2 as m from a":                                            "n=a.x* m=a.x*",
	"select id as x, x as z from a":                                                   "x=a.id z=a.x",
	"select s.a.id, b.* from s.a, b":                                                  "id=a.id id=b.id y=b.y",
	"select * from a join b using (id)":                                               "id=a.id x=a.x doc=a.doc y=b.y",
	"select id from a natural right join b":                                           "id=b.id",
	"select id from a full join b using (id)":                                         "id=a.id*+b.id*",
	"with a (n) as (select x, id from a) select * from a":                             "n=a.x id=a.id",
	"select x from a union all select y from b":                                       "x=a.x+b.y",
	"select (select max(y) from b where b.id = a.id) as m, 1 as one from a":           "m=b.y* one=",
	"select sum(x) over w as s from a window w as (partition by id)":                  "s=a.id*+a.x*",
	"select t.doc.name, i.sku, n from a t, t.doc.items i at n":                        "name=a.doc* sku=a.doc* n=a.doc*",
	"select * from a pivot (sum(x) for doc in ('P', 'q' as r))":                       "id=a.id p=a.doc*+a.x* r=a.doc*+a.x*",
	"select * from a unpivot (v for k in (x, doc))":                                   "id=a.id k= v=a.doc*+a.x*",
	"select level, id from a connect by prior id = x":                                 "level= id=a.id",
	"select z, y from (select * from unknown) u, b":                                   "z=unknown.z y=b.y",
	"select z from unknown, other":                                                    "z=other.z?+unknown.z?",
	"with recursive r (n) as (select x from a union select n from r) select * from r": "n=a.x",

	"select id,\nnope from a":                   "line 2: no input has the column nope",
	"select c.id from a":                        "line 1: no input has the column c.id",
	"select c.* from a":                         "line 1: no input is named c",
	"select id from a group by 2":               "line 1: the select list has no position 2",
	"select * from a union select * from b":     "line 1: one side of a set operation has 3 columns, and another 2",
	"select * from a join b using (x)":          "line 1: one side of the join lacks the column x",
	"select 1 from a, b where a.x(+) = b.y(+)":  "line 1: (+) must mark the columns of one table of this FROM clause",
	"select rank() from a":                      "line 1: rank needs an OVER clause",
	"select 1 from a, (select x from b) as sub": "line 1: no input has the column x",
}

func TestOrigins(t *testing.T) {
	for sql, want := range traces {
		if got := trace(sql); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
		}
	}
}

func TestGrain(t *testing.T) {
	for sql, want := range map[string]string{
		"select x::date as day, id, count(*) from a group by 1, id":                           "day id",
		"select sum(id), x + 1 as n, 'k' as kind from a group by all":                         "n",
		"with g as (select x, count(*) from a group by x) select x as key, y from g, b":       "key",
		"select date_trunc('day', a.x) as day, count(*) from a group by date_trunc('day', x)": "day",
		"select x, count(*) from a group by x, id":                                            "",
		"select id from a": "",
	} {
		rows, err := NewModel(&source.Node{SQL: sql}, nil, catalog).Rows()
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, column := range rows.Grain() {
			names = append(names, column.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	sql := "with c0 as (select * from a)"
	for i := range 40 {
		sql += fmt.Sprintf(", c%d as (select * from c%d l, c%[2]d r)", i+1, i)
	}
	if got := trace(sql + " select 1 from c40"); !strings.Contains(got, "too many columns") {
		t.Errorf("a star that doubles 40 times gave %.80s", got)
	}
}

func FuzzBind(f *testing.F) {
	for sql := range traces {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		rows, err := NewModel(&source.Node{SQL: sql}, nil, catalog).Rows()
		if err != nil {
			return
		}
		for _, column := range append(rows.Grain(), rows.Columns...) {
			for _, o := range Origins(column, everyModel) {
				if o.Rows.Lookup(o.Name) == nil {
					t.Errorf("%s comes from %s, which its table lacks", column.Name, o.Name)
				}
			}
		}
	})
}

// BenchmarkModelOf2KB parses and binds a model in the usual style of dbt.
func BenchmarkModelOf2KB(b *testing.B) {
	sql := "with c0 as (select id, x from a)"
	last := 0
	for ; len(sql) < 2048; last++ {
		sql += fmt.Sprintf(`,
c%d as (
    select l.id, sum(case when r.y > 0 then coalesce(l.x, 0) * 2 else 1 end)::decimal(10, 2) as x,
        row_number() over (partition by l.id order by max(r.y) desc) as n
    from c%d as l
    left join b as r on r.id = l.id
    where l.x between 1 and 9 and r.y is not null
    group by 1
)`, last+1, last)
	}
	sql += fmt.Sprintf("\nselect * from c%d", last)
	b.SetBytes(int64(len(sql)))
	for b.Loop() {
		if _, err := NewModel(&source.Node{SQL: sql}, nil, catalog).Rows(); err != nil {
			b.Fatal(err)
		}
	}
}
