package dbtfile

import (
	"strings"
	"testing"
)

func TestFilterCode(t *testing.T) {
	const ref = "{{ ref('t') }}"
	frame := Frame{Before: "<", After: ">"}
	for _, c := range []struct {
		code, alias, want string
	}{
		{"select * from @", "t", "select * from @\n<where a in (select b)>"},
		{"select * from @ -- all\r\ngroup by 1", "t", "select * from @ -- all\r\n<where a in (select b)>\r\ngroup by 1"},
		{"with x as (\n\tSELECT * FROM @ AS e)", "", "with x as (\n\tSELECT * FROM @ AS e\n\t<WHERE a IN (SELECT b)>\n\t)"},
		{"select * from @ e where c and (d or e);", "", "select * from @ e where c and (d or e)\n<and a in (select b)>\n;"},
		{"select * from @ where c or d", "t", "select * from (\n    select * from @\n    <where a in (select b)>\n) as t where c or d"},
		{"select * from @ where {{ cond() }}", "t", "select * from (\n    select * from @\n    <where a in (select b)>\n) as t where {{ cond() }}"},
		{"select * from @ {% if x %}where c{% endif %}", "t", "select * from (\n    select * from @\n    <where a in (select b)>\n) as t {% if x %}where c{% endif %}"},
		{"select * from u join @ as e using (k)", "", "select * from u join (\n    select * from @\n    <where a in (select b)>\n) as e using (k)"},
		{"-- depends_on: @\nselect '@' from @", "t", "-- depends_on: @\nselect '@' from @\n<where a in (select b)>"},
		{"select * from @ union all select * from @", "t", "plainly"},
		{"{% if x %}select * from @{% endif %}", "t", "plainly"},
		{"select * from @_archive", "t", "plainly"},
		{"select * from {{ x", "t", "not closed"},
	} {
		code, want := strings.ReplaceAll(c.code, "@", ref), strings.ReplaceAll(c.want, "@", ref)
		got, err := FilterCode(code, []Filter{{Ref: `{{ref("t")}}`, Uses: 1, Alias: c.alias, Condition: "a in (select b)"}}, frame)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n%q, %v\nwant %q", code, got, err, want)
		}
	}
}

func TestConfigure(t *testing.T) {
	short, long := []string{"materialized='table'", "tags=['x']"}, []string{"a='" + strings.Repeat("a", 80) + "'", "b='c'"}
	for _, c := range []struct {
		code      string
		arguments []string
		want      string
	}{
		{`{{ config(materialized="view") }}`, short, `{{ config(materialized="table", tags=["x"]) }}`},
		{"{{ config(tags='a') }}", short, "{{ config(tags=['a', 'x'], materialized='table') }}"},
		{"{{ config(tags = ['a',]) }}", short, "{{ config(tags = ['a', 'x'], materialized='table') }}"},
		{"{{ config(tags=[]) }}", short, "{{ config(tags=['x'], materialized='table') }}"},
		{"{{ config(tags=var('t')) }}", short[1:], "{{ config(tags=([var('t')] if (var('t')) is string else (var('t'))) + ['x']) }}"},
		{"{{\n  config(\n\t\tbind=false,\n  )\n}}", short, "{{\n  config(\n\t\tbind=false,\n\t\tmaterialized='table',\n\t\ttags=['x'],\n  )\n}}"},
		{"{{ config(bind=false) }}", long, "{{ config(\n    bind=false,\n    " + long[0] + ",\n    b='c'\n) }}"},
	} {
		if got, err := Configure(c.code, c.arguments); err != nil || got != c.want {
			t.Errorf("%q:\n%q, %v\nwant %q", c.code, got, err, c.want)
		}
	}
}

func FuzzFilterCode(f *testing.F) {
	f.Add("{{ config(tags='a') }} select * from {{ ref('t') }} as e where (c")
	f.Fuzz(func(t *testing.T, code string) {
		_, _ = Configure(code, []string{"tags=['x']"}) // it must not panic, whatever it says
		got, err := FilterCode(code, []Filter{{Ref: "{{ ref('t') }}", Uses: 1, Condition: "kept"}}, Frame{})
		if err == nil && !strings.Contains(got, "kept") {
			t.Errorf("the filter is not in %q", got)
		}
	})
}
