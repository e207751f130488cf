package dbt

import (
	"fmt"
	"testing"
)

func TestAModelCarriesWhatShapesItsSQL(t *testing.T) {
	// The project_id is the MD5 of "p".
	p, err := load(t, `{"metadata": {"project_id": "83878c91171338902e0fe0fb97a8c47a"},
	"sources": {"source.p.s": {"resource_type": "source", "name": "s", "config": {"loaded_at_field": "seen_at"}}},
	"nodes": {"model.p.m": {"resource_type": "model", "name": "m", "package_name": "p", "fqn": ["p", "marts", "m"],
		"raw_code": "{% if execute %}{{ utils.cutoff() }}{% endif %} {{ names.append(1) }} {{ 'unused' }}",
		"depends_on": {"macros": ["macro.dbt.run_query", "macro.p.absent"]},
		"config": {"pre-hook": ["bare"], "post-hook": [{"sql": "wrapped"}], "sql_header": "header"}}},
	"macros": {
		"macro.utils.cutoff": {"macro_sql": "{{ adapter.dispatch('cutoff')() }}"},
		"macro.utils.redshift__cutoff": {"macro_sql": "{{ today() }}"},
		"macro.p.today": {"macro_sql": "{{ today() }}"},
		"macro.p.append": {"macro_sql": "x"}, "macro.p.unused": {"macro_sql": "x"}, "macro.dbt.run_query": {"macro_sql": "x"}}}`, resultsJSON)
	if err != nil {
		t.Fatal(err)
	}
	m := p.Nodes[0]
	got := fmt.Sprintln(p.Name, m.FQN, m.Config.HookCode, p.Nodes[1].LoadedAtField, m.Macros)
	want := "p [p marts m] [bare wrapped header] seen_at " +
		"[{p absent } {p today {{ today() }}} {utils cutoff {{ adapter.dispatch('cutoff')() }}} {utils redshift__cutoff {{ today() }}}]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
