package evidence_test

import (
	"testing"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/source"
)

func hooked(hooks ...string) *source.Node {
	return &source.Node{
		Name: "orders", Relation: source.Relation{Schema: "marts", Name: "orders"}, Template: "select 1 as id",
		Config: source.ModelConfig{Hooks: true, HookCode: hooks},
		Macros: []source.Macro{
			{Name: "tidy", Code: "{% macro tidy() %}{{ adapter.dispatch('tidy')() }}{% endmacro %}"},
			{Name: "default__tidy", Code: "{% macro default__tidy() %}{% if var('tidy') %}vacuum delete only {{ this }}{% endif %}{% endmacro %}"},
			{Name: "prune", Code: "{% macro prune(table) %}{% do run_query('delete from ' ~ table) %}{% endmacro %}"},
			{Name: "lost"},
		},
	}
}

func TestWhatAHookDoesToItsTable(t *testing.T) {
	for hook, want := range map[string]evidence.Effect{
		"grant select, update, delete on {{ this }} to group bi":      evidence.Harmless,
		"analyze {{ this }}; comment on table {{ this }} is 'orders'": evidence.Harmless,
		"{{ tidy() }}":                                                     evidence.Harmless,
		"/* delete from {{ this }} */ select 1":                            evidence.Harmless,
		"insert into {{ this.schema }}.runs select 1":                      evidence.WritesElsewhere,
		"delete from {{ ref('runs') }}":                                    evidence.WritesElsewhere,
		"CREATE UNIQUE INDEX ON {{ this }} (id)":                           evidence.Defines,
		"alter table {{ this }} add primary key (id)":                      evidence.Defines,
		"alter table {{ this }} add column note text":                      evidence.Writes,
		"update {{ this }} set id = 0":                                     evidence.Writes,
		"delete {{ this }} where id = 0":                                   evidence.Writes,
		`delete from marts."orders"`:                                       evidence.Writes,
		"insert into {{ ref('orders') }} values (0)":                       evidence.Writes,
		"{{ prune(this) }}":                                                evidence.Writes,
		"call tidy_up('{{ this }}')":                                       evidence.Writes,
		"{{ lost() }}":                                                     evidence.Writes,
		"create index on {{ this }} (id); insert into ops.runs values (1)": evidence.Writes,
	} {
		if got := evidence.EffectOf(hooked(hook), []string{hook}); got != want {
			t.Errorf("%s: effect %d, want %d", hook, got, want)
		}
	}
}

func TestTheJinjaOfAHookIsNotTheModels(t *testing.T) {
	n := hooked("{{ tidy() }} {{ prune(this) }} {{ lost() }}")
	if p := evidence.CodeOf(n).Steady(n.Relation); !p.Holds() {
		t.Errorf("the hooks count: %+v", p)
	}
	n.Template = "select {{ tidy() }}"
	if p := evidence.CodeOf(n).Steady(n.Relation); p.Ground != evidence.UsesVariable {
		t.Errorf("a macro that the model calls too does not count: %+v", p)
	}
}
