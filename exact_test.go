package matadvisor_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/redshift"
)

// subject is a generated model with the config that was made for it.
type subject struct {
	node *source.Node
	spec incremental.Spec
	// verdict is its readiness with the codes of its hazards.
	verdict string
	drifted bool
}

// rebuild refreshes the table models whose names have a prefix, and logs that as dbt's builds.
func (w *world) rebuild(prefix string) {
	for _, n := range w.DBT.Nodes {
		if !n.Is(source.AsTable) || !strings.HasPrefix(n.Name, prefix) {
			continue
		}
		rows := w.db.Int(fmt.Sprintf("with gone as (delete from marts.%s), added as (insert into marts.%[1]s (%s) returning 1) select count(*) from added", n.Name, n.SQL))
		text := fmt.Sprintf("%s create table marts.%s__dbt_tmp as (%s)", redshiftquirks.Comment{NodeID: string(n.ID)}, n.Name, n.SQL)
		w.run(w.now(), "dbt", text, fmt.Sprintf("1 scan %d, insert marts.%s__dbt_tmp", rows, n.Name)).Type = source.CTAS
	}
}

// advise finds each generated model's key in the database, and makes its config.
func (w *world) advise(t *testing.T) (subjects []*subject) {
	c := matadvisor.DefaultConfig()
	e := must(matadvisor.Load(t.Context(), w.Sources(), c))
	live := redshift.FromConn(w.db.Conn, redshift.Options{})
	for _, table := range incremental.Tables(e.Graph, e.Usage) {
		if !strings.HasPrefix(table.Node.Name, "model") {
			continue
		}
		table = must(probe.FindKey(t.Context(), live, table, c.Incremental, c.Probes))
		if w.random.IntN(2) == 0 {
			table = must(probe.CountCursors(t.Context(), live, table, c.Incremental, c.Probes))
		}
		r := incremental.Recommend(table, c.Incremental)
		checkPremises(t, r.Name, r.Readiness, r.Premises)
		subjects = append(subjects, &subject{node: &table.Node, spec: incremental.Specs(table, c.Incremental)[0], verdict: verdictOf(r)})
	}
	return subjects
}

var jinjaTags = regexp.MustCompile(`(?s)\{\{ config\(.*?\) \}\}|\{% .*? %\}`)

// runIncrementally sends what dbt would for the config's template, and notes whether the table then differs from a full refresh.
func (w *world) runIncrementally(s *subject) {
	table := "marts." + s.node.Name
	batch := strings.NewReplacer(incremental.ModelPlaceholder, s.node.SQL, "{{ this }}", table).Replace(jinjaTags.ReplaceAllString(s.spec.Template(), ""))
	statements := []string{"create temporary table batch as (" + batch + ")"}
	if key := strings.Join(s.spec.Key, ", "); key != "" {
		statements = append(statements, fmt.Sprintf("delete from %s where (%s) in (select %[2]s from batch)", table, key))
	}
	w.db.Exec(strings.Join(append(statements, "insert into "+table+" select * from batch", "drop table batch"), ";\n"))
	wrong := w.db.Int(fmt.Sprintf("with truth as (%s) select count(*) from ((table truth except all table %s) union all (table %[2]s except all table truth)) as x", s.node.SQL, table))
	s.drifted = s.drifted || wrong > 0
}

// simulate makes models in a new world, asks for advice, and runs every config through more days of business.
func simulate(t *testing.T, seed uint64, models int) []*subject {
	w := newWorld(pgtest.New(t, "dw"), rand.New(rand.NewPCG(seed, 12)))
	w.pass(8)
	for range models {
		w.generate()
	}
	for range 3 {
		w.pass(1)
		w.rebuild("")
	}
	subjects := w.advise(t)
	// One pause is longer than the lookback.
	for round, days := range []int{1, 1, 5, 2, 1} {
		w.pass(days)
		if round == 2 {
			w.dateOneRowAhead()
		}
		w.rebuild("parent")
		for _, s := range subjects {
			w.runIncrementally(s)
		}
	}
	return subjects
}

// A model that only one check holds back would be ready if that check were taken out. For each check that is
// listed here some such model drifts, so this test would fail without it.
var neededChecks = []string{
	"blocked aggregate", "blocked clock", "blocked window", "review changing_key", "review event_time_filter", "review join",
	"review mutable_filter", "review upstream_deletes", "review upstream_updates", "review uneven_inputs", "review hidden_null",
}

func TestWhatIsReadyEqualsAFullRefresh(t *testing.T) {
	seeds, models := uint64(4), 150
	if testing.Short() {
		seeds, models = 1, 40
	}
	total, drifted := map[string]int{}, map[string]int{}
	for seed := range seeds {
		for _, s := range simulate(t, seed, models) {
			total[s.verdict]++
			if !s.drifted {
				continue
			}
			drifted[s.verdict]++
			if s.verdict == "ready" {
				t.Errorf("seed %d: %s is ready, and drifted under %+v:\n%s", seed, s.node.Name, s.spec, s.node.SQL)
			}
		}
	}
	t.Logf("%d of %d models are ready", total["ready"], int(seeds)*models)
	if total["ready"] < int(seeds)*models/10 {
		t.Error("too few are ready for the test to mean much")
	}
	for _, verdict := range slices.Sorted(slices.Values(neededChecks)) {
		t.Logf("%s: %d of %d drift", verdict, drifted[verdict], total[verdict])
		if drifted[verdict] == 0 && !testing.Short() {
			t.Errorf("no model that is only %s drifts, so the test would not notice if that check were lost", verdict)
		}
	}
}
