package acceptance_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
)

// garble drops, repeats, swaps or inserts a few words. Fuzzing by bytes seldom gets past the lexer.
func garble(random *rand.Rand, words []string) string {
	strays := strings.Fields("select from where join on as , ( ) group by order union with case end and not 1 'x' . * ; over is")
	words = slices.Clone(words)
	for range 1 + random.IntN(3) {
		i, j := random.IntN(len(words)), random.IntN(len(words))
		switch random.IntN(4) {
		case 0:
			words = slices.Delete(words, i, i+1)
		case 1:
			words = slices.Insert(words, i, words[i])
		case 2:
			words[i], words[j] = words[j], words[i]
		default:
			words = slices.Insert(words, i, strays[random.IntN(len(strays))])
		}
	}
	return strings.Join(words, " ")
}

// PostgreSQL says which texts are garbled: those that it refuses for their syntax, or for a name that means nothing.
func TestGarbledSQLIsSurvivedAndNeverReady(t *testing.T) {
	const sound = `with recent as ( select e . id , e . parent_id , e . loaded_at , case when e . amount > 5 then 'x' else 'y' end as size
		from raw.events as e where e . amount is not null and e . amount between 1 and 9 )
		select r . id , coalesce ( g . region , 0 ) :: int as region , r . loaded_at
		from recent as r left join raw.regions as g on g . parent_id = r . parent_id order by 1`
	refusals := []string{"42601", "42703"}
	db := pgtest.New(t, "")
	db.Exec(`create schema raw; create table raw.regions (parent_id int, region int);
		create table raw.events (id int, parent_id int, status int, amount int, created_at timestamp, loaded_at timestamp)`)
	s := candidate{sql: "select * from [raw.events], [raw.regions]", columns: "id region loaded_at"}.scene()
	readiness := func(sql string) incremental.Readiness {
		s.node("marts.fct").SQL = sql
		return fctConfig(must(matadvisor.Analyze(t.Context(), s.Sources(), matadvisor.DefaultConfig()))).Readiness
	}
	same(t, "before garbling", incremental.Ready, readiness(sound))

	random, garbled, tries := rand.New(rand.NewPCG(1, 1)), 0, 1500
	if testing.Short() {
		tries = 100
	}
	for range tries {
		sql := garble(random, strings.Fields(sound))
		_, err := db.Conn.PgConn().Prepare(t.Context(), "", sql, nil)
		refusal, _ := errors.AsType[*pgconn.PgError](err)
		isReady := readiness(sql) == incremental.Ready
		if refusal == nil || !slices.Contains(refusals, refusal.Code) {
			continue
		}
		garbled++
		if isReady {
			t.Errorf("ready, though PostgreSQL says %q:\n%s", refusal.Message, sql)
		}
	}
	if garbled < tries/2 {
		t.Errorf("only %d of %d texts were garbled", garbled, tries)
	}
}
