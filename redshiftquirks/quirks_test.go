package redshiftquirks

import (
	"fmt"
	"strings"
	"testing"
)

func TestQuirks(t *testing.T) {
	show := func(values ...any) string { return strings.TrimSpace(fmt.Sprintln(values...)) }
	_, cut := QueryText(strings.Repeat("x", 3950) + strings.Repeat(" ", 50))
	long := strings.Repeat("m", 118)
	for _, c := range [][2]string{
		{show(Microseconds(1500000), GB(BlockBytes(2048)), cut), "1.5s 2 true"},
		{show(IsStepRow(0, "step  "), IsStepRow(0, ""), IsStepRow(-1, ""), IsStepRow(0, "segment")), "true true false false"},
		{show(QueryText(`a -- b\r\nc\t'\\n' ` + "\xff     ")), "a -- b\r\nc\t'\\\\n' \uFFFD false"},
		{show(SplitTableName(`Dw."a.""b".mv_tbl__Sales__0   `)), `dw a."b sales`},
		{show(SplitTableName("dw..batch")), "dw  batch"},
		{show(ParseWorkingName("x__dbt_tmp"), ParseWorkingName("x__dbt_backup"), ParseWorkingName("x_tmp"), ParseWorkingName("x__dbt_tmpl")), "{x 1 false} {x 2 false} {x_tmp 0 false} {x__dbt_tmpl 0 false}"},
		{show(ParseWorkingName("x__dbt_tmp162653622175"), ParseWorkingName("x__dbt_tmp_20260101t05162653622175")), "{x 3 false} {x 3 false}"},
		{show(ParseWorkingName(long+"__dbt_tmp").Matches(long+"more"), ParseWorkingName("m__dbt_tmp").Matches("more")), "true false"},
		{show(QuoteName("", `a"b`, "c"), QuoteNameIfNeeded("order"), QuoteNameIfNeeded("a_1"), QuoteNameIfNeeded("a b"), QuoteString(`'\`)), `"a""b"."c" "order" a_1 "a b" ('''' || chr(92) || '')`},
		{show(ClassifySystemSource("pg_catalog", "pg_class"), ClassifySystemSource("", "svv_tables"), ClassifySystemSource("", "stl_scan"), ClassifySystemSource("raw", "sys_user")), "1 2 3 0"},
		{show(Decide(ModelTraits{Stages: Log, FilteredResult: true}).Materialized, Decide(ModelTraits{FilteredResult: true}).Materialized, Decide(ModelTraits{Stages: Catalog}).Materialized), "incremental table view"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	for _, e := range KnownErrors() {
		if got, _ := ExplainError(strings.ToUpper(e.Signature())); got.Code != e.Code {
			t.Errorf("%s is explained as %q", e.Code, got.Code)
		}
	}
}

var comments = map[string]Comment{
	`/* {"app": "dbt", "target_name": "prod", "node_id": "model.a.b"} */ select 1`:       {"model.a.b", "prod"},
	`select 1 /* {"meta": {"node_id": "no", "a": ["}"]}, "node_id": "model.a.b"} */ ;`:   {NodeID: "model.a.b"},
	`/* RQEV2 */ /*{"node_id":"model.\u0061.b", "target_name": null}*/ select 1 /* x */`: {NodeID: "model.a.b"},
	`select 1 /* {"app": "dbt", "node_id": "model.a.b", "target_name": "pr`:              {NodeID: "model.a.b"},
	`/* {"app": "dbt", "node_id": "model.a.`:                                             {},
	`/* run by model.a.b */ select 1`:                                                    {},
	`select '/* {"node_id": "model.a.b"} */' from t`:                                     {},
}

func TestParseComment(t *testing.T) {
	for text, want := range comments {
		if got, _ := ParseComment(text); got != want {
			t.Errorf("%s: %#v", text, got)
		}
	}
}

func FuzzComment(f *testing.F) {
	for text := range comments {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text, _ = QueryText(text)
		c, _ := ParseComment(text)
		if again, ok := ParseComment(c.String() + " select 1"); !ok || again != c {
			t.Errorf("%#v came back as %#v", c, again)
		}
	})
}
