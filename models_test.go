package matadvisor_test

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// draft is a query under construction. It has the columns id, ref, kind, level and amount, and some times.
type draft struct {
	sql   string
	times []string
}

const plainColumns = "s.id, s.ref, s.kind, s.level, s.amount"

func (d draft) timeList(format string) string {
	var list string
	for _, name := range d.times {
		list += ", " + strings.ReplaceAll(format, "@", name)
	}
	return list
}

func (w *world) rawDraft() draft {
	l := pick(w.random, w.loaders...)
	d := draft{"select * from [" + l.table + "]", l.times()}
	switch {
	case l.versions && w.random.IntN(4) > 0:
		return w.latest(d)
	case w.random.IntN(10) == 0:
		d.sql = "select * from [marts." + w.addIncremental(d) + "]"
	}
	return d
}

// over writes a SELECT on a draft, which it holds as a subquery, a CTE, a view or a table. In the text, INPUT stands for it.
func (w *world) over(d draft, text string) string {
	switch w.random.IntN(6) {
	case 0:
		return "with earlier as (" + d.sql + ") " + strings.ReplaceAll(text, "INPUT", "earlier as s")
	case 1, 2:
		name := w.addModel("parent", pick(w.random, source.AsView, source.AsView, source.AsTable), d.sql)
		return strings.ReplaceAll(text, "INPUT", "[marts."+name+"] as s")
	}
	return strings.ReplaceAll(text, "INPUT", "("+d.sql+") as s")
}

func (w *world) addModel(prefix string, m source.Materialization, sql string) (name string) {
	name = fmt.Sprint(prefix, len(w.DBT.Nodes))
	n := w.model(name, m, sql, "", 1e9)
	n.Template = parentName.ReplaceAllStringFunc(sql, func(bracketed string) string {
		schema, table, _ := strings.Cut(strings.Trim(bracketed, "[]"), ".")
		if schema == "raw" {
			return "{{ source('raw', '" + table + "') }}"
		}
		return "{{ ref('" + table + "') }}"
	})
	w.db.Exec(fmt.Sprintf("create %s marts.%s as %s", m, name, n.SQL))
	w.describe("marts." + name)
	return name
}

// addIncremental adds a copy of a raw table that filters on any of its times, soundly or not.
func (w *world) addIncremental(d draft) (name string) {
	name = w.addModel("parent_incremental", source.AsTable, d.sql)
	n := w.node("marts." + name)
	n.Materialized, n.Config.UniqueKey = source.AsIncremental, []string{"id"}
	n.SQL += fmt.Sprintf(" where %s >= (select max(%[1]s) - interval '3 days' from dw.marts.%s where %[1]s <= getdate())", pick(w.random, d.times...), name)
	return name
}

// generate adds a table model of up to three constructs, sound ones and traps alike.
func (w *world) generate() {
	d := w.rawDraft()
	for range 1 + w.random.IntN(3) {
		construct := pick(w.random, w.filter, w.filter, w.retime, w.rekey, w.lookUp, w.join, w.join, w.group, w.group, w.bucket, w.latest, w.window, w.union, w.exotic)
		d = construct(d)
	}
	if w.random.IntN(8) == 0 {
		d.sql = "select *, getdate() as dbt_run_at from (" + d.sql + ") as audited"
	}
	w.addModel("model", source.AsTable, d.sql)
}

// latest keeps one row of each key. The order ends with every column, as a tie would leave no one right answer.
func (w *world) latest(d draft) draft {
	order := "s." + pick(w.random, d.times...) + pick(w.random, " desc", " desc", " desc", "") + ", " + plainColumns + d.timeList("s.@")
	ranked := w.over(d, "select s.*, row_number() over (partition by "+pick(w.random, "s.id", "s.id", "s.id", "s.ref")+" order by "+order+") as place from INPUT")
	return draft{"select " + plainColumns + d.timeList("s.@") + " from (" + ranked + ") as s where s.place = 1", d.times}
}

func (w *world) bucket(d draft) draft {
	bucket := strings.ReplaceAll(pick(w.random, "@::date", "date_trunc('hour', @)", "date_trunc('week', @)"), "@", "s."+pick(w.random, d.times...))
	text := "select min(s.id) as id, min(s.ref) as ref, s.kind, count(*) as level, sum(s.amount) as amount, " + bucket + " as event_at from INPUT group by 3, 6"
	return draft{w.over(d, text), []string{"event_at"}}
}

func (w *world) window(d draft) draft {
	text := "select s.id, s.ref, s.kind, s.level, rank() over (partition by s.ref order by s.amount) as amount" + d.timeList("s.@") + " from INPUT"
	return draft{w.over(d, text), d.times}
}

func (w *world) union(d draft) draft {
	other := pick(w.random, w.loaders...)
	labels := pick(w.random, [2]string{", 'a' as branch", ", 'b'"}, [2]string{", 'a' as branch", ", 'b'"}, [2]string{})
	text := "select " + plainColumns + d.timeList("s.@") + labels[0] + " from INPUT union all select -id, ref, kind, level, amount" +
		d.timeList(other.stamp) + labels[1] + " from [" + other.table + "]"
	return draft{w.over(d, text), d.times}
}

func (w *world) filter(d draft) draft {
	condition := pick(w.random, "s.kind <> 1", "s.level < 2", "s.amount % 2 = 0", "s.id % 3 > 0", "s.kind in (select kind from [raw.kinds])",
		pick(w.random, d.times...)+" >= '2026-03-04'", pick(w.random, d.times...)+" < '2026-03-15'")
	return draft{w.over(d, "select "+pick(w.random, "", "distinct ")+"* from INPUT where "+condition), d.times}
}

// retime keeps one time, under a name that invites filtering on it.
func (w *world) retime(d draft) draft {
	value := pick(w.random, "@", "@", "@::date", "date_trunc('hour', @)", "coalesce(@, '2026-01-01')", "@ - s.amount * interval '1 day'")
	value = strings.ReplaceAll(value, "@", "s."+pick(w.random, d.times...))
	return draft{w.over(d, "select "+plainColumns+", "+value+" as loaded_at from INPUT"), []string{"loaded_at"}}
}

func (w *world) rekey(d draft) draft {
	id := "s.id * 100 + " + pick(w.random, "s.level", "s.kind", "s.amount", "1")
	return draft{w.over(d, "select "+id+" as id, s.ref, s.kind, s.level, s.amount"+d.timeList("s.@")+" from INPUT"), d.times}
}

func (w *world) lookUp(d draft) draft {
	join := pick(w.random, "join", "left join") + " [raw.kinds] as k on k.kind = " + pick(w.random, "s.kind", "s.level")
	return draft{w.over(d, "select s.id, s.ref, s.kind, s.level, s.amount + length(k.label) as amount"+d.timeList("s.@")+" from INPUT "+join), d.times}
}

func (w *world) join(d draft) draft {
	other := pick(w.random, w.loaders...)
	own := "s." + d.times[min(1, len(d.times)-1)]
	time := pick(w.random, own, "greatest("+own+", o."+other.stamp+")", "greatest("+own+", o."+other.stamp+")")
	text := fmt.Sprintf("select s.id, s.ref, s.kind, %s as level, s.amount + o.amount as amount, %s as updated_at from INPUT %s [%s] as o on o.id = %s",
		pick(w.random, "s.level", "o.level"), time, pick(w.random, "join", "left join"), other.table, pick(w.random, "s.ref", "s.id"))
	return draft{w.over(d, text), []string{"updated_at"}}
}

func (w *world) group(d draft) draft {
	key := pick(w.random, "s.ref", "s.ref", "s.id / 20", "s.id / 20 * 100 + s.level")
	text := "select " + key + " as id, min(s.ref) as ref, max(s.kind) as kind, count(*) as level, sum(s.amount) as amount" +
		d.timeList(pick(w.random, "max", "max", "max", "min")+"(s.@) as @") + " from INPUT group by 1"
	return draft{w.over(d, text), d.times}
}

func (w *world) exotic(d draft) draft {
	other := pick(w.random, w.loaders...)
	withAmount := func(amount string) string {
		return "select s.id, s.ref, s.kind, s.level, " + amount + " as amount" + d.timeList("s.@") + " from INPUT"
	}
	return draft{w.over(d, pick(w.random,
		withAmount("rank() over (order by s.amount)"),
		withAmount("getdate()::date - date '2026-01-01'"),
		withAmount("(select count(*) from ["+other.table+"] as o where o.ref = s.id)"),
		withAmount("s.amount")+" where s.id not in (select ref from ["+other.table+"])",
		withAmount("s.amount")+" where s."+d.times[0]+" > getdate() - interval '12 days'",
	)), d.times}
}
