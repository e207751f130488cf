package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// byHand adds an incremental model with a filter and a key as people write them, rightly or not.
func (w *world) byHand(name string) *subject {
	table := w.table()
	time := pick(w.random, "loaded_at", "loaded_at", "loaded_at", "event_at")
	recent := fmt.Sprintf("%s %s (select max(t.%[1]s) - interval '3 days' from {{ this }} as t)", time, pick(w.random, ">=", ">"))
	touched := func(key string) string {
		return fmt.Sprintf("%s in (select %[1]s from %s where %s)", key, table, recent)
	}
	inRuns := func(condition string) string { return " {% if is_incremental() %}where " + condition + "{% endif %}" }
	operator := pick(w.random, w.rowWise, w.rowWise, w.aggregate, w.window, w.join, w.setOperation, func(from string) string { return "select * from " + from + " as s" })

	sql := "select * from (" + operator(table) + ") as s" + inRuns(recent)
	if w.random.IntN(4) > 0 {
		sql = operator("(select * from " + table + inRuns(pick(w.random, recent, touched("ref"), touched("id"))) + ")")
	}
	key := strings.Fields(pick(w.random, "id", "id", "id", "ref", "ref", ""))
	config := "{{ config(materialized='incremental') }}"
	if len(key) > 0 {
		config = "{{ config(materialized='incremental', unique_key='" + key[0] + "') }}"
	}
	n := w.model(name, source.AsIncremental, config+"\n"+sql)
	n.Config.UniqueKey = key
	if w.random.IntN(2) == 0 {
		n.SQL = (&run{warehouse: w.warehouse, model: n, code: n.Template}).compile(true)
	}
	return &subject{w.warehouse, n, n.Template}
}

func TestWhatIsAuditedAsSoundEqualsAFullRefresh(t *testing.T) {
	_, models := sizes(1, 300)
	w := newWorld(t, 3, tameLoaders)
	var subjects []*subject
	for i := range models {
		subjects = append(subjects, w.byHand(fmt.Sprint("model", i)))
	}
	verdicts := map[string]incremental.Soundness{}
	for _, a := range w.report().Audits {
		verdicts[a.Name] = a.Verdict
	}
	drifted := map[string]bool{}
	for _, days := range []int{1, 6, 2, 12} {
		w.pass(days)
		for _, s := range subjects {
			(&run{warehouse: s.warehouse, model: s.model, code: s.code}).start()
			drifted[s.model.Name] = drifted[s.model.Name] || s.wrongRows(s.model, s.code) > 0
		}
	}
	right, wrong := map[incremental.Soundness]int{}, map[incremental.Soundness]int{}
	for _, s := range subjects {
		verdict := verdicts[s.model.Name]
		if !drifted[s.model.Name] {
			right[verdict]++
			continue
		}
		wrong[verdict]++
		if verdict == incremental.Sound {
			t.Errorf("this is sound, and drifted:\n%s", s.code)
		}
	}
	t.Logf("stayed right: %v; drifted: %v", right, wrong)
	if right[incremental.Sound] < models/20 || wrong[incremental.Drifts] < models/10 {
		t.Error("too few models are sound, or drift, to test the audit")
	}
}
