package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/matadvisor/matadvisor/source"
)

// world is a warehouse in which loaders, each with habits of its own, fill some tables day by day.
type world struct {
	*warehouse
	random  *rand.Rand
	loaders []loader
}

// loader fills a table that has the columns of a draft.
type loader struct {
	table string
	// refType is the type of ref, and updates the column that its updates change, if any.
	refType, updates string
	// careless updates leave loaded_at as it was, and a wild loader also deletes rows, doubles them and reloads the table.
	careless, wild bool
	// nulls lets ref be NULL.
	nulls bool
}

var (
	wildLoaders = []loader{
		{table: "wild0", refType: "int", updates: "ref", careless: true, wild: true, nulls: true},
		{table: "wild1", refType: "bigint", updates: "kind", careless: true, wild: true, nulls: true},
		{table: "wild2", refType: "numeric(10, 2)", updates: "amount", careless: true, wild: true},
	}
	tameLoaders = []loader{
		{table: "appended", refType: "int"},
		{table: "unowned", refType: "int", nulls: true},
		{table: "repriced", refType: "int", updates: "amount"},
		{table: "moved", refType: "int", updates: "ref"},
		{table: "careless", refType: "int", updates: "amount", careless: true},
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// daysBefore is the age of a new world.
const daysBefore = 24

func newWorld(t *testing.T, seed uint64, loaders []loader) *world {
	w := &world{warehouse: newWarehouse(t), random: rand.New(rand.NewPCG(seed, 26)), loaders: loaders}
	for _, l := range loaders {
		ref := l.refType + " not null"
		if l.nulls {
			ref = l.refType
		}
		n := w.source(l.table, "id int not null, ref "+ref+", kind text, amount int, event_at timestamp not null, loaded_at timestamp not null")
		if !l.wild {
			n.Keys = []source.DeclaredKey{{Columns: []string{"id"}, Tested: true, Proven: true}}
		}
	}
	w.pass(daysBefore)
	return w
}

// pass lets some days go by, on each of which every loader runs.
func (w *world) pass(days int) {
	for range days {
		w.nextDay()
		for _, l := range w.loaders {
			w.insert(l, 0)
			w.insert(l, 1)
			w.change(l)
		}
	}
}

// insert adds a row, whose event may lie well before its load.
func (w *world) insert(l loader, n int) {
	ref := fmt.Sprint(w.random.IntN(2*daysBefore) + 1)
	if l.nulls && w.random.IntN(12) == 0 {
		ref = "null"
	}
	w.load("insert into raw.%s values (%d, %s, 'kind %d', %d, getdate() - interval '%d hours', getdate() - interval '%d hours')",
		l.table, 2*w.day-n, ref, w.random.IntN(30), w.random.IntN(9), pick(w.random, 5, 9, 30, 300), 1+n)
}

// someRow picks a row that is days old.
func (w *world) someRow() string { return fmt.Sprint("id = ", 1+w.random.IntN(max(2*w.day-10, 1))) }

func (w *world) change(l loader) {
	stamp := ", loaded_at = getdate()"
	if l.careless {
		stamp = ""
	}
	values := map[string]string{"ref": fmt.Sprint(1 + w.random.IntN(2*daysBefore)), "kind": fmt.Sprintf("'kind %d'", w.random.IntN(30)), "amount": "(amount + 4) % 9"}
	if l.updates != "" {
		w.load("update raw.%s set %s = %s%s where %s", l.table, l.updates, values[l.updates], stamp, w.someRow())
	}
	if l.wild && w.day%4 == 0 {
		w.load("delete from raw.%s where %s", l.table, w.someRow())
	}
}

// upset makes one small change of any kind to one table, so that most slices stay as they are.
func (w *world) upset() {
	l := pick(w.random, w.loaders...)
	switch w.random.IntN(8) {
	case 0:
		w.load("delete from raw.%s where %s", l.table, w.someRow())
	case 1:
		w.load("insert into raw.%s select * from raw.%[1]s where %s", l.table, w.someRow())
	case 2:
		w.db.Exec(fmt.Sprintf("create temporary table staged as select * from raw.%s where not (%s)", l.table, w.someRow()))
		w.load("truncate raw.%s", l.table)
		w.load("insert into raw.%s select * from staged", l.table)
		w.db.Exec("drop table staged")
	case 3:
		if l.nulls {
			w.load("update raw.%s set ref = case when ref is null then id end where %s or ref is null", l.table, w.someRow())
		}
	case 4:
		w.load("update raw.%s set id = %d where %s", l.table, 1+w.random.IntN(2*daysBefore), w.someRow())
	default:
		l.updates = pick(w.random, "ref", "kind", "amount")
		w.change(l)
	}
}

// dateOneRowAhead adds to each table a row from a machine whose clock is some days ahead.
func (w *world) dateOneRowAhead(days int) {
	for _, l := range w.loaders {
		w.load("insert into raw.%s values (%d, 1, 'kind 0', 8, getdate(), getdate() + interval '%d days')", l.table, -days, days)
	}
}
