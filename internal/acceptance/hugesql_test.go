package acceptance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// sqlShape is a way for one model to be large. part is repeated between head and tail, with its number
// for # and the one before for @. open and shut stand 190 times around that, and lead and end once.
type sqlShape struct{ lead, open, head, part, tail, shut, end string }

func (s sqlShape) sql(size int) string {
	var b strings.Builder
	b.WriteString(s.lead + strings.Repeat(s.open, 190) + s.head)
	for i := 1; b.Len() < size; i++ {
		b.WriteString(strings.ReplaceAll(strings.ReplaceAll(s.part, "#", fmt.Sprint(i)), "@", fmt.Sprint(i-1)))
	}
	return b.String() + s.tail + strings.Repeat(s.shut, 190) + s.end
}

// widest repeats a value, with its number for #, for nearly as many columns as a table can have.
func widest(value string) string {
	var b strings.Builder
	for i := range 1500 {
		b.WriteString(strings.ReplaceAll(", "+value+" as c#", "#", fmt.Sprint(i)))
	}
	return b.String()
}

var hugeSQL = []sqlShape{
	{head: "select loaded_at", part: ", coalesce(a#, 'x' || b) as c#", tail: " from s.events"},
	{head: "select loaded_at, case", part: " when a = # then 'x' || b", tail: " end as c from s.events"},
	{head: "select * from s.events where a in (0", part: ", #", tail: ")"},
	{head: "select * from s.events where true", part: " or status = a# and getdate() > b"},
	{head: "select loaded_at", part: ", count(distinct a) over (partition by b#) as c#", tail: " from s.events"},
	{head: "select 1", part: " union all select loaded_at, 'a' || b from s.events join t on a = #"},
	{head: "with c0 as (select * from s.events)", part: ", c# as (select * from c@)", tail: " select * from c1000 join c0 on true"},
	{head: "with c0 as (select 1)", part: ", c# as (with d as (select 1) select * from s.events)", tail: " select * from c1"},
	{head: "select * from s.events as t0", part: " left join s.t# as t# on t#.a = t@.a", tail: " where t1.a is null"},
	{head: "select * from s.events" + strings.Repeat(" left join t on true", 5000) + " where true", part: " and a = #"},
	{head: "select loaded_at", part: ", (select max(a) from t#)", tail: " from s.events"},
	{head: "select " + strings.Repeat("loaded_at + ", 5000) + "loaded_at as loaded_at, sum(a) over (partition by a", part: ", a#", tail: ") from s.events"},
	{open: "select * from (", head: "select loaded_at", part: ", a#", tail: " from s.events join t on true", shut: ") as q"},
	{open: "(", head: "select loaded_at", part: ", a#", tail: " from s.events", shut: ") union select 1"},
	{lead: "select * from ", open: "(", head: "a join b on a in (0", part: ", #", tail: ")", shut: ") join c on true"},
	{lead: "select ", open: "sum(", head: "0", part: " + a#", shut: ") over ()", end: " as loaded_at from s.events"},
	{lead: "select ", open: "cast(", head: "0", part: " + a#", shut: " as int)", end: " as loaded_at from s.events"},
	{lead: "select ", open: "f() over (partition by ", head: "0", part: ", a#", shut: ")", end: " as loaded_at from s.events"},
	{head: "select ", part: "sum(a) over (partition by a#, "},
	{head: "with c0 as (select a" + strings.Repeat(", a", 10) + " from s.events)", part: ", c# as (select *, a as a# from c@)", tail: " select * from c20000"},
	{head: "select loaded_at, a as c0", part: ", row_number() over (partition by c@, c@ order by c@) as c#", tail: " from s.events"},
	{open: "select * from (select *, row_number() over (partition by id order by loaded_at desc) as rn from (", head: "select id, loaded_at", part: ", a#", tail: " from s.events", shut: ") as q) as z where rn = 1"},
	{open: "select date_trunc('day', loaded_at) as loaded_at, sum(a) as a from (", head: "select loaded_at, a", part: ", a#", tail: " from s.events", shut: ") as q group by 1"},
	{head: "with c0 as (select * from s.events)", part: ", c# as (select * from c@ union all select * from c@)", tail: " select * from c90"},
	{head: "with c0 as (select id, loaded_at from s.events)", part: ", c# as (select x.id, x.loaded_at from c@ x join c@ y on x.id = y.id)", tail: " select * from c90"},
	{head: "with c0 as (select id, loaded_at from s.events)", part: ", c# as (select id, max(loaded_at) as loaded_at from c@ where id in (select id from c@) group by id, id)", tail: " select * from c90"},
	{head: "select loaded_at, a as c0", part: ", c@ + c@ as c#", tail: " from s.events where c90 > 0 group by c90, loaded_at"},
	{lead: "select loaded_at from s.events where ", open: "(select max(a) from s.events where a < ", head: "0", part: " + #", shut: ")", end: " > 0"},
	{head: "select loaded_at" + widest("t0.a#") + " from s.events as t0", part: " join s.t# as t# on t#.a = t@.a"},
	{head: "select loaded_at" + widest("a#") + " from s.events where true", part: " and a# = a@"},
	{head: "select loaded_at" + widest("sum(a) over (partition by a#, b)") + " from s.events where a in (0", part: ", #", tail: ")"},
	{head: "select loaded_at" + widest("a#") + " from s.events group by loaded_at", part: ", a#"},
}

// hugeModels makes a table of each, just within the 2 MB that are read, and one of the 16 MB that Redshift takes.
func hugeModels(*testing.B) source.Sources { return awkwardModels(2e6) }

// A rule that visits a nested expression twice takes time by 2 to the power of its depth, and would never end here.
func TestDeeplyNestedModelsAreAllJudged(t *testing.T) {
	e := must(matadvisor.Load(t.Context(), awkwardModels(10_000), priced()))
	var all []source.NodeID
	for _, n := range e.Graph.Nodes() {
		if n.Is(source.AsTable) {
			all = append(all, n.ID)
		}
	}
	p := must(matadvisor.Price(e, priced(), all...))
	same(t, "models", len(hugeSQL)+1, len(p.Actions)+len(p.Rejected))
}

func awkwardModels(size int) source.Sources {
	models := []sourcetest.Model{{Name: "events", Rows: 1e9, NewRowsPerDay: 1e6}}
	add := func(shape sqlShape, size int) {
		models = append(models, sourcetest.Model{
			Name: fmt.Sprint("m", len(models)), Parents: []string{"events"}, Materialized: source.AsTable, BuildsPerDay: 1, Work: time.Minute, SQL: shape.sql(size),
		})
	}
	for _, shape := range hugeSQL {
		add(shape, size)
	}
	add(hugeSQL[0], 8*size)
	return must(sourcetest.Warehouse{Days: 3, Models: models}.Sources())
}
