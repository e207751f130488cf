package matadvisor_test

import (
	"fmt"
	"maps"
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
	table incremental.Table
	spec  incremental.Spec
	// verdict is its readiness with the codes of its hazards.
	verdict string
	drifted bool
	// written is the share of its rows that the first run wrote.
	written float64
	// run takes the place of the config's SQL, if it is set.
	run string
}

// rebuild runs the stored models whose names have a prefix, and logs that as dbt's builds.
func (w *world) rebuild(prefix string) {
	for _, n := range w.DBT.Nodes {
		switch {
		case !strings.HasPrefix(n.Name, prefix):
		case n.Is(source.AsIncremental):
			w.replace(n.Name, n.SQL, n.Config.UniqueKey)
			w.run(w.now(), "dbt", fmt.Sprintf("%s insert into marts.%s (select * from batch)", redshiftquirks.Comment{NodeID: string(n.ID)}, n.Name), "")
		case n.Is(source.AsTable):
			rows := w.db.Int(fmt.Sprintf("with gone as (delete from marts.%s), added as (insert into marts.%[1]s (%s) returning 1) select count(*) from added", n.Name, n.SQL))
			text := fmt.Sprintf("%s create table marts.%s__dbt_tmp as (%s)", redshiftquirks.Comment{NodeID: string(n.ID)}, n.Name, n.SQL)
			w.run(w.now(), "dbt", text, fmt.Sprintf("1 scan %d, insert marts.%s__dbt_tmp", rows, n.Name)).Type = source.CTAS
		}
	}
}

// replace does what dbt's delete+insert does, and returns the size of the batch.
func (w *world) replace(model, batch string, key []string) (rows int64) {
	w.db.Exec("create temporary table batch as (" + batch + ")")
	rows = w.db.Int("select count(*) from batch")
	if len(key) > 0 {
		w.db.Exec(fmt.Sprintf("delete from marts.%s where (%s) in (select %[2]s from batch)", model, strings.Join(key, ", ")))
	}
	w.db.Exec("insert into marts." + model + " select * from batch; drop table batch")
	return rows
}

// advise finds each generated model's key in the database, probes most of them further, and makes their configs.
func (w *world) advise(t *testing.T) (subjects []*subject) {
	c := matadvisor.DefaultConfig()
	e := must(matadvisor.Load(t.Context(), w.Sources(), c))
	for _, table := range incremental.Tables(e.Graph, e.Usage) {
		if !strings.HasPrefix(table.Node.Name, "model") {
			continue
		}
		if w.random.IntN(6) > 0 {
			table = must(probe.FindKey(t.Context(), w.live(), table, c.Incremental, c.Probes))
		}
		if w.random.IntN(4) > 0 {
			table = must(probe.CountTies(t.Context(), w.live(), table, c.Incremental, c.Probes))
			table = must(probe.CountCursors(t.Context(), w.live(), table, c.Incremental, c.Probes))
		}
		r := incremental.Recommend(table, c.Incremental)
		checkPremises(t, r.Name, r.Readiness, r.Premises)
		if specs := incremental.Specs(table, c.Incremental); len(specs) > 0 {
			subjects = append(subjects, &subject{table: table, spec: specs[0], verdict: verdictOf(r)})
		}
	}
	return subjects
}

func (w *world) live() source.Warehouse { return redshift.FromConn(w.db.Conn, redshift.Options{}) }

var (
	silentTag = regexp.MustCompile(`(?s)\{\{ config\(.*?\) \}\}|\{% .*? %\}`)
	refTag    = regexp.MustCompile(`\{\{ ref\('(\w+)'\) \}\}`)
	sourceTag = regexp.MustCompile(`\{\{ source\('(\w+)', '(\w+)'\) \}\}`)
)

// compile does to a config's template what dbt does in an incremental run.
func (s *subject) compile() string {
	n := &s.table.Node
	if s.run != "" {
		return s.run
	}
	return compileTags(strings.ReplaceAll(s.spec.Template(), incremental.ModelPlaceholder, n.SQL), n.Name)
}

func compileTags(code, model string) string {
	sql := strings.ReplaceAll(code, "{{ this }}", "marts."+model)
	return sourceTag.ReplaceAllString(refTag.ReplaceAllString(silentTag.ReplaceAllString(sql, ""), "marts.$1"), "$1.$2")
}

// runIncrementally sends what dbt would, and notes whether the table then differs from a full refresh.
func (w *world) runIncrementally(s *subject) (share float64) {
	n := &s.table.Node
	batch := w.replace(n.Name, s.compile(), s.spec.Key)
	wrong := w.db.Int(fmt.Sprintf(`with truth as (select to_jsonb(t) - 'dbt_run_at' from (%s) as t), held as (select to_jsonb(t) - 'dbt_run_at' from marts.%s as t)
		select count(*) from ((table truth except all table held) union all (table held except all table truth)) as x`, n.SQL, n.Name))
	s.drifted = s.drifted || wrong > 0
	return float64(batch) / float64(max(w.db.Int("select count(*) from marts."+n.Name), 1))
}

// firstRun holds a rehearsal, of one model in five, to what the run then does.
func (w *world) firstRun(t *testing.T, s *subject) {
	if len(s.spec.Inputs) == 0 || w.random.IntN(5) > 0 {
		s.written = w.runIncrementally(s)
		return
	}
	c := matadvisor.DefaultConfig()
	r := must(probe.Rehearse(t.Context(), w.live(), s.table, c.Incremental, c.Probes))
	s.written = w.runIncrementally(s)
	mayAbort := s.spec.Strategy == incremental.Merge && !s.drifted
	if r.MissingRows == nil || (r.Verdict == incremental.Differs) != s.drifted && !mayAbort {
		t.Errorf("%s drifted: %t, and its rehearsal was %s: %s\n%s", s.table.Node.Name, s.drifted, r.Verdict, r.Reason, s.compile())
	}
}

// simulate makes models in a new world, asks for advice, and runs every config through more days of business.
func simulate(t *testing.T, seed uint64, models int) []*subject {
	w := newWorld(pgtest.New(t, "dw"), rand.New(rand.NewPCG(seed, 12)))
	w.pass(45)
	for range models {
		w.generate()
	}
	for range 3 {
		w.pass(1)
		w.rebuild("")
	}
	subjects := w.advise(t)
	// One pause is longer than the lookback.
	for round, days := range []int{1, 1, 5, 2} {
		w.pass(days)
		if round == 2 {
			w.dateOneRowAhead()
		}
		w.rebuild("parent")
		for _, s := range subjects {
			if round == 0 {
				w.firstRun(t, s)
			} else {
				w.runIncrementally(s)
			}
		}
	}
	return subjects
}

// rules names those that a subject's config rests on.
func (s *subject) rules() (names []string) {
	sql, key := s.compile(), strings.Join(s.spec.Key, ",")
	byKey := slices.ContainsFunc(s.spec.Inputs, func(in incremental.InputFilter) bool { return in.ByKey })
	for name, applies := range map[string]bool{
		"row by row":         !s.spec.Sliced && !byKey,
		"no row key":         s.spec.Sliced && !byKey && s.spec.Bucket == "" && key == s.spec.Filter,
		"latest by cursor":   strings.Contains(sql, "s.place = 1") && !byKey && len(s.spec.Inputs) > 0,
		"latest by another":  strings.Contains(sql, "s.place = 1") && byKey,
		"rollup":             strings.Contains(sql, "group by 1") && byKey && s.spec.Bucket == "",
		"window":             strings.Contains(sql, "partition by s.ref order by s.amount") && key == "ref",
		"time bucket":        strings.Contains(sql, "group by") && s.spec.Bucket != "",
		"union":              strings.Contains(sql, "t.branch = "),
		"join by key":        s.spec.Sliced && strings.Contains(sql, " as o on ") && strings.Contains(sql, "union all\n"),
		"join by side":       slices.ContainsFunc(s.spec.Inputs, func(in incremental.InputFilter) bool { return in.Condition == "" }),
		"audit column":       len(s.spec.AuditColumns) > 0,
		"incremental parent": strings.Contains(sql, "parent_incremental"),
		"upserting loader":   strings.Contains(sql, upserted),
	} {
		if applies {
			names = append(names, name)
		}
	}
	return names
}

const ruleCount = 13

// A model that only one check holds back would be ready if that check were taken out. For each check that is
// listed here some such model drifts, so this test would fail without it.
var neededChecks = []string{
	"blocked aggregate", "blocked clock", "blocked window", "review changing_key", "review event_time_filter", "review join",
	"review mutable_filter", "review upstream_deletes", "review upstream_updates", "review uneven_inputs",
}

func TestWhatIsReadyEqualsAFullRefresh(t *testing.T) {
	seeds, models := uint64(3), 200
	if testing.Short() {
		seeds, models = 1, 40
	}
	total, drifted, written := map[string]int{}, map[string]int{}, map[string][]float64{}
	for seed := range seeds {
		for _, s := range simulate(t, seed, models) {
			total[s.verdict]++
			if s.drifted {
				drifted[s.verdict]++
			}
			if s.verdict != "ready" {
				continue
			}
			if s.drifted {
				t.Errorf("seed %d: %s is ready, and drifted:\n%s", seed, s.table.Node.Name, s.spec.Template())
			}
			for _, rule := range s.rules() {
				written[rule] = append(written[rule], s.written)
			}
		}
	}
	t.Logf("%d of %d models are ready", total["ready"], int(seeds)*models)
	if testing.Short() {
		return
	}
	same(t, "rules with a ready model", ruleCount, len(written))
	for _, rule := range slices.Sorted(maps.Keys(written)) {
		shares := slices.Sorted(slices.Values(written[rule]))
		t.Logf("%s: %d are ready, and a run writes a median of %.0f%% of the rows", rule, len(shares), 100*shares[len(shares)/2])
		if shares[len(shares)/2] > 0.5 {
			t.Errorf("%s: a run writes most of the rows", rule)
		}
	}
	for _, verdict := range slices.Sorted(slices.Values(neededChecks)) {
		t.Logf("%s: %d of %d drift", verdict, drifted[verdict], total[verdict])
		if drifted[verdict] == 0 {
			t.Errorf("no model that is only %s drifts, so the test would not notice if that check were lost", verdict)
		}
	}
}
