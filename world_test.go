package matadvisor_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/source"
)

// world is a database in which loaders, each with habits of its own, fill some raw tables day by day.
// Its scene holds what the advisor gets to see of that.
type world struct {
	*scene
	db      *pgtest.DB
	random  *rand.Rand
	loaders []loader
	day     int
}

// loader fills one table, which has the columns id, ref, kind, level, amount and event_at, and its own times.
type loader struct {
	table string
	// stamp is set at each insert and, unless the loader is careless, at each update. business is an update
	// time that can be weeks older than the load. Either may be empty.
	stamp, business string
	// updates names the column that updates change, or is empty.
	updates string
	// careless updates leave the stamp. A nullable stamp is NULL until the first update.
	careless, deletes, nullable bool
	// versions makes it add a changed row beside the old one, and upserts replace the row by DELETE and INSERT.
	versions, upserts bool
	// every is the number of days between loads.
	every int
}

func (l loader) times() []string {
	return slices.DeleteFunc([]string{"event_at", l.stamp, l.business}, func(name string) bool { return name == "" })
}

// upserted is the table whose loader upserts.
const upserted = "raw.t10"

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newWorld(db *pgtest.DB, random *rand.Rand) *world {
	w := &world{scene: &scene{}, db: db, random: random}
	db.Exec(`create schema raw; create schema marts;
		create table clock as select timestamp '2026-03-02' as now;
		create function getdate() returns timestamp stable language sql as 'select now from public.clock';
		create table raw.kinds as select n as kind, 'kind ' || n as label from generate_series(0, 2) as n`)
	w.declare("raw.kinds")
	habits := []loader{
		{stamp: "loaded_at"},
		{stamp: "loaded_at"},
		{stamp: "loaded_at", every: 7},
		{stamp: "updated_at", updates: "level"},
		{stamp: "updated_at", updates: pick(random, "kind", "ref")},
		{stamp: "updated_at", updates: "amount", careless: true},
		{stamp: "updated_at", updates: "level", nullable: true},
		{stamp: "updated_at", updates: "amount", deletes: true},
		{stamp: "_fivetran_synced", business: "updated_at", updates: pick(random, "level", "amount")},
		{stamp: "_loaded_at", business: "modified_at"},
		{stamp: "loaded_at", updates: "level", upserts: true},
		{stamp: "loaded_at", updates: "amount", versions: true},
		{stamp: "loaded_at", business: "updated_at", updates: "kind", versions: true},
	}
	for i, l := range habits {
		l.table, l.every = fmt.Sprint("raw.t", i), max(l.every, 1)
		columns := "id int not null, ref int not null, kind int not null, level int not null, amount int not null"
		for _, name := range l.times() {
			columns += ", " + name + " timestamp"
			if !l.nullable {
				columns += " not null"
			}
		}
		db.Exec(fmt.Sprintf("create table %s (%s)", l.table, columns))
		w.declare(l.table)
		w.loaders = append(w.loaders, l)
	}
	return w
}

func (w *world) declare(name string) {
	w.source(name, 0, "")
	w.describe(name)
}

// describe puts the real columns of a relation in the catalog.
func (w *world) describe(name string) {
	table := &w.Catalog.Tables[slices.IndexFunc(w.Catalog.Tables, func(t source.Table) bool { return t.Relation == relation(name) })]
	rows := must(w.db.Conn.Query(w.db.Context(), `select attname::text, format_type(atttypid, null), attnotnull
		from pg_attribute where attrelid = $1::regclass and attnum > 0 order by attnum`, name))
	for rows.Next() {
		var c source.Column
		must(0, rows.Scan(&c.Name, &c.Type, &c.NotNull))
		table.Columns = append(table.Columns, c)
	}
}

func (w *world) now() time.Time { return sceneStart.AddDate(0, 0, w.day) }

func (w *world) send(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.db.Exec(text)
	w.run(w.now(), "loader", text, "")
}

// pass lets some days of business go by.
func (w *world) pass(days int) {
	for range days {
		w.day++
		w.db.Exec("update clock set now = '" + w.now().Format(time.DateTime) + "'")
		for _, l := range w.loaders {
			if w.day%l.every == 0 {
				w.load(l)
			}
		}
	}
}

// load adds eight rows. Their stamps are spread over the time since the last load and the day before, and a few of their other times are two weeks late.
func (w *world) load(l loader) {
	seed := w.random.IntN(1000)
	stamp := fmt.Sprintf("getdate() - (n + %d) %% 8 * interval '%d hours'", seed, 3*(l.every+1))
	late := fmt.Sprintf("getdate() - (n * %d) %% 23 / 21 * interval '15 days' - n * interval '5 hours'", seed)
	times := []string{late, stamp}
	if l.nullable {
		times[1] = "null"
	}
	if l.business != "" {
		times = append(times, late)
	}
	w.send("insert into %s select %d + n, 10 + (n * %d) %% %d, (n + %[3]d) %% 4, n %% 3, (n * %[3]d) %% 9, %[5]s from generate_series(0, 7) as n",
		l.table, w.day*10, seed, w.day*10, strings.Join(times, ", "))
	some := fmt.Sprintf("(id + %d) %% 53 = 0", seed)
	switch {
	case l.updates == "":
	case l.versions || l.upserts:
		w.loadThroughStage(l, some)
	case l.careless && w.day%2 == 0:
		w.send("update %s set %s = (%[2]s + 1) %% 40 where %s", l.table, l.updates, some)
	default:
		w.send("update %s set %s = (%[2]s + 1) %% 40, %s = getdate() - interval '1 hour' where %s", l.table, l.updates, l.stamp, some)
	}
	if l.deletes && w.day%3 == 0 {
		w.send("delete from %s where (id + %d) %% 97 = 0", l.table, seed)
	}
}

// loadThroughStage changes some rows in a copy. A new version's business time is as often older as newer than that of the last.
func (w *world) loadThroughStage(l loader, some string) {
	w.db.Exec(fmt.Sprintf("create temporary table staged as select distinct on (id) * from %s where %s order by id, %s desc", l.table, some, l.stamp))
	w.db.Exec(fmt.Sprintf("update staged set %s = (%[1]s + 1) %% 40, %s = getdate() + interval '1 minute'", l.updates, l.stamp))
	if l.business != "" {
		w.db.Exec(fmt.Sprintf("update staged set %s = %[1]s - interval '%d seconds' * (id %% 2 * 2 - 1)", l.business, w.day*w.day))
	}
	if l.upserts {
		w.send("delete from %s as old using staged where old.id = staged.id", l.table)
	}
	w.send("insert into %s select * from staged", l.table)
	w.db.Exec("drop table staged")
}

// dateOneRowAhead adds to each table a row from a device whose clock is wrong.
func (w *world) dateOneRowAhead() {
	for _, l := range w.loaders {
		w.send("insert into %s values (1, 10, 0, 0, 1%s)", l.table, strings.Repeat(", '2099-01-01'", len(l.times())))
	}
}
