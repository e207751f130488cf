package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// A draft is a query that gives these columns, so that any operator can be put over any other.
var draftColumns = strings.Fields("id ref kind amount event_at loaded_at")

// list writes each column as a function says.
func list(value func(column string) string) string {
	var items []string
	for _, column := range draftColumns {
		items = append(items, value(column)+" as "+column)
	}
	return strings.Join(items, ", ")
}

// but writes the columns of s, with another value for one.
func but(changed, value string) string {
	return list(func(column string) string {
		if column == changed {
			return value
		}
		return "s." + column
	})
}

const everyColumn = "s.id, s.ref, s.kind, s.amount, s.event_at, s.loaded_at"

func (w *world) table() string { return "[" + pick(w.random, w.loaders...).table + "]" }

func (w *world) number() string { return pick(w.random, "id", "ref") }

func (w *world) groupKey() string { return pick(w.random, "id", "ref", "ref", "kind") }

// input writes what follows FROM: a table, a subquery or a view of some depth.
func (w *world) input(depth int) string {
	switch {
	case depth == 0:
		return w.table()
	case w.random.IntN(6) == 0:
		sql := w.draft(depth)
		return "[" + w.model(fmt.Sprint("view", len(w.DBT.Nodes)), source.AsView, sql).Name + "]"
	}
	return "(" + w.draft(depth) + ")"
}

// draft writes one operator over inputs of a lesser depth.
func (w *world) draft(depth int) string {
	operators := []func(string) string{w.rowWise, w.aggregate, w.window, w.join, w.join, w.join, w.subquery, w.subquery, w.setOperation, w.twice, w.opaque}
	return pick(w.random, operators...)(w.input(depth - 1))
}

func (w *world) rowWise(from string) string {
	return pick(w.random,
		"select * from "+from+" as s where s.amount > 2",
		"select "+but("id", "s.ref")+" from "+from+" as s",
		"select "+but("ref", "coalesce(s.ref, 7)")+" from "+from+" as s",
		"select distinct "+but("id", "s.id / 100")+" from "+from+" as s",
	)
}

func (w *world) aggregate(from string) string {
	key := w.groupKey()
	items := list(func(column string) string {
		switch column {
		case key:
			return "s." + column
		case "amount":
			return "sum(s.amount)"
		}
		return "max(s." + column + ")"
	})
	return fmt.Sprintf("select %s from %s as s group by s.%s%s", items, from, key, pick(w.random, "", "", " having count(*) < 2"))
}

func (w *world) window(from string) string {
	if w.random.IntN(2) == 0 {
		return fmt.Sprintf("select %s from %s as s", but("amount", "sum(s.amount) over (partition by s."+w.groupKey()+")"), from)
	}
	return fmt.Sprintf("select %s from (select *, row_number() over (partition by s.%s order by s.loaded_at desc, %[1]s) as place from %[3]s as s) as s where s.place = 1",
		everyColumn, w.groupKey(), from)
}

func (w *world) join(from string) string {
	kind, left, right := pick(w.random, "inner", "inner", "left", "left", "right", "full"), w.number(), w.number()
	on := fmt.Sprintf("s.%s = o.%s", left, right)
	if kind == "inner" && w.random.IntN(4) == 0 {
		on = pick(w.random, fmt.Sprintf("s.%s < o.%s and s.%[1]s > o.%[2]s - 3", left, right), on+" or s.id = o.id + 1")
	}
	items := list(func(column string) string {
		switch {
		case column == "amount":
			return "coalesce(s.amount, 0) + 10 * coalesce(o.amount, 1)"
		case column == left && w.random.IntN(3) == 0:
			return fmt.Sprintf("coalesce(s.%s, o.%s)", left, pick(w.random, right, right, w.number()))
		}
		return pick(w.random, "s.", "s.", "o.") + column
	})
	return fmt.Sprintf("select %s from %s as s %s join %s as o on %s", items, from, kind, w.input(w.random.IntN(2)), on)
}

func (w *world) subquery(from string) string {
	other, outer, inner := w.table(), w.number(), w.number()
	matches := fmt.Sprintf("from %s as o where o.%s = s.%s", other, inner, outer)
	condition := pick(w.random, "exists (select 1 "+matches+")", "not exists (select 1 "+matches+")",
		fmt.Sprintf("s.%s in (select o.%s from %s as o where o.amount > 1)", outer, inner, other),
		fmt.Sprintf("s.%s not in (select o.ref from %s as o)", outer, other), "true")
	amount := pick(w.random, "s.amount", "(select sum(o.amount) "+matches+")", "(select sum(o.amount) from "+other+" as o)")
	return fmt.Sprintf("select %s from %s as s where %s", but("amount", amount), from, condition)
}

func (w *world) setOperation(from string) string {
	other := pick(w.random, everyColumn, but("id", "s.ref"), but("ref", "null::int"))
	return fmt.Sprintf("select %s from %s as s %s select %s from %s as s", everyColumn, from, pick(w.random, "union all", "union", "except"), other, w.table())
}

// twice reads one CTE in two roles.
func (w *world) twice(from string) string {
	return fmt.Sprintf("with both_ways as (select * from %s as s) select %s from both_ways as s left join both_ways as o on o.%s = s.%s",
		from, but("amount", "o.amount"), w.number(), w.number())
}

func (w *world) opaque(from string) string {
	return fmt.Sprintf("select * from %s as s order by s.amount, %s limit 30", from, everyColumn)
}

// narrowed leaves a draft one column that can be a key. The others are still compared.
func (w *world) narrowed(draft string) string {
	key := pick(w.random, "id", "id", "ref", "ref", "kind", "event_at::date")
	others := slices.DeleteFunc(slices.Clone(draftColumns[:4]), func(column string) bool { return column == key })
	return fmt.Sprintf("select s.%s as slice_id, format('%%s %%s %%s', s.%s) as rest from (%s) as s", key, strings.Join(others, ", s."), draft)
}
