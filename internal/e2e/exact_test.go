package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// sizes gives the seeds and the models of a property test.
func sizes(seeds uint64, models int) (uint64, int) {
	if testing.Short() || os.Getenv("CI") == "" {
		return 1, models / 4
	}
	return seeds, models
}

// subjects patches each generated table whose advice is ready, and returns them.
func (w *world) subjects() (all []*subject) {
	advice := w.advice()
	for i := range w.DBT.Nodes {
		n := &w.DBT.Nodes[i]
		if r := advice[n.Name]; r.Readiness == incremental.Ready {
			all = append(all, &subject{w.warehouse, n, patched(n, r.Spec)})
		}
	}
	return all
}

// runAndCompare returns what the run did. It fails the test if a row is then wrong.
func (s *subject) runAndCompare() (work string) {
	r := &run{warehouse: s.warehouse, model: s.model, code: s.code}
	r.start()
	wrong := s.wrongRows(s.model, s.code)
	if wrong > 0 {
		s.t.Errorf("on day %d, %d rows are wrong in:\n%s", s.day, wrong, s.code)
	}
	return r.work()
}

func TestASlicedModelEqualsAFullRefresh(t *testing.T) {
	const rounds = 7
	seeds, models := sizes(2, 60)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, wildLoaders)
			for i := range models {
				w.model(fmt.Sprint("model", i), source.AsTable, w.narrowed(w.draft(1+w.random.IntN(2))))
			}
			subjects, done := w.subjects(), map[string]int{}
			if len(subjects) != models {
				t.Errorf("%d of %d models are ready", len(subjects), models)
			}
			for round := range rounds {
				for _, s := range subjects {
					w.meddle(s, subjects, round)
					done[s.runAndCompare()]++
				}
				for range 2 {
					w.upset()
				}
			}
			t.Logf("runs by their work: %v", done)
			if done["slices"] < models*rounds/5 {
				t.Errorf("too few runs replaced slices to test that: %v", done)
			}
		})
	}
}

// meddle now and then kills a run, or has one run of other SQL under the model's config.
func (w *world) meddle(s *subject, all []*subject, round int) {
	switch chance := w.random.IntN(20); {
	case round == 0:
	case chance == 0:
		(&run{warehouse: w.warehouse, model: s.model, code: s.code, diesAt: 1 + w.random.IntN(30), noTransaction: w.random.IntN(2) == 0}).start()
	case chance == 1:
		config := s.code[:len(s.code)-len(s.model.Template)]
		(&subject{w.warehouse, s.model, config + pick(w.random, all...).model.Template}).runAndCompare()
	}
}

// single writes a model of one input, such as dbt's own incremental may suit.
func (w *world) single(depth int) string {
	from := w.table()
	if depth > 1 {
		from = "(" + w.single(depth-1) + ")"
	}
	if w.random.IntN(3) == 0 {
		from = "[" + w.model(fmt.Sprint("view", len(w.DBT.Nodes)), source.AsView, "select * from "+from+" as s").Name + "]"
	}
	return pick(w.random, w.rowWise, w.rowWise, w.aggregate, w.window)(from)
}

// overLatest writes a model over a view that keeps the first row of each key, in some order.
func (w *world) overLatest() string {
	order := pick(w.random, "loaded_at desc", "loaded_at desc", "loaded_at", "event_at desc")
	sql := fmt.Sprintf("select %s from (select *, row_number() over (partition by %s order by %s, id) as place from %s) as s where place = 1", everyColumn, w.groupKey(), order, w.table())
	view := "[" + w.model(fmt.Sprint("view", len(w.DBT.Nodes)), source.AsView, sql).Name + "]"
	return pick(w.random, "select * from "+view, w.rowWise(view))
}

func TestACursorModelEqualsAFullRefresh(t *testing.T) {
	_, models := sizes(1, 160)
	w := newWorld(t, 0, tameLoaders)
	for i := range models {
		w.model(fmt.Sprint("model", i), source.AsTable, w.single(1+w.random.IntN(2)))
		if i%3 == 0 {
			w.model(fmt.Sprint("latest", i), source.AsTable, w.overLatest())
		}
	}
	var subjects []*subject
	keys := map[string]int{}
	for _, r := range w.advice() {
		if *r.Method == incremental.ByCursor {
			subjects = append(subjects, &subject{w.warehouse, w.node(r.Name), patched(w.node(r.Name), r.Spec)})
			keys[fmt.Sprint(r.Spec.Key, r.Spec.Inputs[0].ByKey)]++
		}
	}
	t.Logf("models by their key: %v", keys)
	if len(subjects) < models/8 {
		t.Errorf("only %d of %d models go by a cursor", len(subjects), models)
	}
	// The longest pause outlasts the lookback, and ends as a row that was dated ahead comes due.
	for round, days := range []int{1, 1, 6, 2} {
		w.pass(days)
		if round == 1 {
			w.dateOneRowAhead(5)
			w.dateOneRowAhead(30000)
		}
		for _, s := range subjects {
			s.runAndCompare()
		}
	}
}

// Joins, unions and rollups over loaders of all habits. Where a load time is proven, only the recent rows are fingerprinted.
func TestASlicedModelOverRecentRowsEqualsAFullRefresh(t *testing.T) {
	_, models := sizes(1, 48)
	w := newWorld(t, 5, tameLoaders)
	for i := range models {
		n := w.model(fmt.Sprint("model", i), source.AsTable, w.narrowed(w.draft(1+w.random.IntN(2))))
		w.Log = append(w.Log, source.Statement{
			QueryID: int64(len(w.Log) + 1), User: "dbt", Database: "dw", Type: source.CTAS, Status: source.Success, Start: w.now(),
			Text: fmt.Sprintf("create table marts.%s__dbt_tmp as (%s)", n.Name, n.SQL),
		})
	}
	var subjects []*subject
	for name, r := range w.advice() {
		if len(r.Variants) > 0 && r.Variants[0].Spec.RecentPaths != nil {
			subjects = append(subjects, &subject{w.warehouse, w.node(name), patched(w.node(name), r.Variants[0].Spec)})
		}
	}
	done := map[string]int{}
	for round, days := range []int{1, 1, 6, 2, 1} {
		w.pass(days)
		if round == 1 {
			w.dateOneRowAhead(5)
			w.dateOneRowAhead(30000)
		}
		for _, s := range subjects {
			done[s.runAndCompare()]++
		}
	}
	t.Logf("%d of %d models; runs by their work: %v", len(subjects), models, done)
	if done["slices"] < models/4 {
		t.Errorf("too few runs replaced slices to test that: %v", done)
	}
}
