package sqlast

import (
	"fmt"
	"strings"
	"testing"
)

var accepted = []string{
	"select 1;;",
	"with a as (select 1), b (x) as not materialized (select * from a) select * from b order by 1 desc nulls last limit 5 offset 2",
	"with recursive r (n) as (select 1 union all select n + 1 from r where n < 9) select * from r",
	"(select 1) union (select 2) intersect select 3 except all select 4 minus ((select 5))",
	"select * from a join b using (id, day) natural left outer join c cross join d full join e on true right join (f join g on f.x = g.x) on true",
	"select * from a join b join c on b.x = c.x on a.x = b.x",
	"select * from ((select 1) as a join b on true), ((select 2)) c, lateral (select 3) d (x), (values (1), (2)) as v (n)",
	"select a.x from a, b where a.id = b.id(+) and b.id is null",
	"select ((select 1) + 2), exists (select 1), a not in (select 1), a <> all (select 1), a = any (b), (a, b) in ((1, 2))",
	"select top 10 distinct a from t qualify row_number() over (partition by a order by b desc) = 1",
	"select sum(a) over (order by b rows between 3 preceding and current row), sum(a) over w from t window w as (order by b rows unbounded preceding)",
	"select a, count(*) from t group by all having count(*) > 1",
	"select a from t group by grouping sets ((a, b), (a), ()), rollup (c), cube (d, e)",
	"select a + 1 as b, b * 2 c, 1 as from, t.order, \"select\" from t",
	"select * exclude (a, b), c from t", "select t.* exclude a, b from t",
	"select o.items[0].price::decimal(10, 2), i.sku, n from orders o, o.items i at n, o.tags[1].parts p, unpivot o.attrs as v at k",
	"select * from t, unnest(t.a) with offset as u (x, i), generate_series(1, 3) g",
	"select * from (select * from t) pivot (avg(price) as p, count(*) for part in ('prop', 'wing' as w)) as x",
	"select * from t unpivot include nulls (n for color in (red, green as g, blue as 'b'))",
	"select id, level from t start with parent is null connect by prior id = parent",
	"select id from t where a connect by parent = prior id start with id = 1",
	"select listagg(distinct a, ',') within group (order by a) over (), percentile_cont(.5) within group (order by a)",
	"select lag(a) ignore nulls over (), first_value(a ignore nulls) over (), count(*) filter (where a), string_agg(a, ',' order by b)",
	"select approximate count(distinct a), approximate percentile_disc(0.5) within group (order by a)",
	"select dateadd(day, -1, a), datediff('hour', a, b), date_part(dow, a), extract(epoch from a), extract('year' from a)",
	"select cast(a as double precision), try_cast(a as int), convert(varchar(max), a), a::timestamp(3) with time zone, a::character varying(9)",
	"select date '2026-01-01', timestamp without time zone '2026-01-01', interval '1' day to second, interval '1 day', a at time zone 'UTC'",
	"select trim(both 'x' from a), trim(a), position('a' in b), substring(a from 1 for 2), left(a, 1), isnull(a, 0), collate(a, 'case_insensitive')",
	"select a is not distinct from b, a isnull, a is not true, a not between 1 and 2, a not like 'x' escape '!', a similar to 'y', a ilike any ('x')",
	"select a ~* 'x', a !~ 'y', a || b, -a * -1e-5, a<-1, a ->> 'k', |/ a, @ a, a % 2 ^ 3 & 4 << 1, E'\\n', $$x$$",
	"select case a when 1 then 2 else 3 end, case when a then b end, current_date, sysdate, array[1, 2], array(1, 2)",
	"select date, timestamp, time, prior, top, level, exclude, pivot from t",
	"select distinct on (a) a from t fetch first 1 rows only -- the end",
}

var refused = map[string]string{
	"":                                        "line 1: expected SELECT, but the SQL ends",
	"select id amount loaded_at from from t":  `line 1: expected the end of the query, but found "loaded_at"`,
	"select id\nfrom from t":                  `line 2: expected a name, but found "from"`,
	"select a,\n\nfrom t":                     `line 3: expected a value, but found "from"`,
	"select 1; select 2":                      `line 1: expected the end of the query, but found "select"`,
	"select a from t where":                   "line 1: expected a value, but the SQL ends",
	"select a from t join u":                  "line 1: expected ON, but the SQL ends",
	"select (a from t":                        `line 1: expected ), but found "from"`,
	"select a into b from t":                  `line 1: expected the end of the query, but found "into"`,
	"select a from t group a":                 `line 1: expected the end of the query, but found "group"`,
	"select case a end":                       `line 1: expected WHEN, but found "end"`,
	"select 1.2.3":                            "line 1: a number has two decimal points",
	"select a from {{ ref('t') }}":            `line 1: expected a name, but found "{"`,
	"select `a`":                              "line 1: expected a value, but found \"`a`\"",
	"delete from t":                           `line 1: expected SELECT, but found "delete"`,
	"with a as (delete from t) select 1":      `line 1: expected SELECT, but found "delete"`,
	"select a from t start with a":            "line 1: expected CONNECT BY, but the SQL ends",
	"select 'a\nb":                            "line 2: the SQL ends inside a string, a quoted name or a comment",
	"select 1 /* where getdate()":             "line 1: the SQL ends inside a string, a quoted name or a comment",
	"select " + strings.Repeat("(", 600):      "line 1: the SQL is nested more than 500 deep",
	"select " + strings.Repeat("not ", 600):   "line 1: the SQL is nested more than 500 deep",
	"select 1" + strings.Repeat(" ", 2<<20-7): "line 1: the SQL is longer than 2 MB",
}

func TestAccepted(t *testing.T) {
	for _, sql := range accepted {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%s\n%v", sql, err)
		}
	}
}

func TestRefused(t *testing.T) {
	for sql, want := range refused {
		if _, err := Parse(sql); err == nil || err.Error() != want {
			t.Errorf("%.60s\ngot  %v\nwant %s", sql, err, want)
		}
	}
}

// bracket writes an expression with the grouping that the parser gave it.
func bracket(sql string, e Expr) string {
	operation, ok := e.(*Operation)
	if !ok {
		return sql[e.Place().Pos:e.Place().End]
	}
	parts := []string{string(operation.Operator)}
	for _, operand := range operation.Operands {
		parts = append(parts, bracket(sql, operand))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestPrecedenceAndPositions(t *testing.T) {
	for expr, want := range map[string]string{
		"a or b and not c = d or e":          "(or a (and b (not (= c d))) e)",
		"a - b - c * -d::int":                "(- (- a b) (* c (- d::int)))",
		"a || b + 1 != f(x, y) is not null":  "(not (is null (<> (|| a (+ b 1)) f(x, y))))",
		"a not between 1 and 2 and t.b(+)":   "(and (not (between a 1 2)) t.b(+))",
		"x[0].y not in (select 1)":           "(not (in (. ([] x 0) y) (select 1)))",
		"a>=-1 and case when b then 1 end":   "(and (>= a (- 1)) case when b then 1 end)",
		"sum(a) over (order by b) / .5 < 1.": "(< (/ sum(a) over (order by b) .5) 1.)",
	} {
		sql := "select " + expr + " from t"
		q, err := Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		if got := bracket(sql, q.Outputs()[0].Items[0].Expr); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", expr, got, want)
		}
	}
}

func TestMeasure(t *testing.T) {
	for sql, want := range map[string]Shape{
		`with s as (select id as a, b::varchar(9) from t) select a as c, b from s;`:             {Renames: map[string]string{"b": "b", "c": "id"}},
		`select md5(a), sum(b) over (partition by c) from t join u on t.a = u.a where d`:        {Joins: 1, Windows: 1, Calls: 1, DearCalls: 1, Filters: true},
		`select a, count(*), sysdate from t group by 1 union all select 1, 2, null limit 3`:     {Aggregates: 1, Limits: 1, Unions: 1, Volatile: "sysdate"},
		`with __dbt__cte__e as (select max(a) as a from t) select * from __dbt__cte__e as user`: {Renames: map[string]string{"*": "*"}},
		`with s as (select *, id as a from t) select a as b, * from s`:                          {Renames: map[string]string{"*": "*", "a": "id", "b": "id"}},
		`select f_rate(a), 'Now'::timestamp from t`:                                             {Calls: 1, DearCalls: 1, Volatile: "'Now'", Unknown: "f_rate"},
	} {
		q, err := Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		if got := Measure(q, sql); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s\ngot  %+v\nwant %+v", sql, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sql := range accepted {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		q, err := Parse(sql)
		if err != nil {
			if err.Line < 1 || err.Line > 1+strings.Count(sql, "\n") {
				t.Errorf("%v is outside the text", err)
			}
			return
		}
		Inspect(q, func(n Node) bool {
			if at := n.Place(); at.Pos >= at.End || int(at.End) > len(sql) {
				t.Errorf("a %T is at %v", n, at)
			}
			return true
		})
		Measure(q, sql)
		// The rehearsal and the template put a query in parentheses.
		if _, err := Parse("select * from (" + sql[:q.End] + "\n) as src"); err != nil && !strings.Contains(err.Problem, "deep") {
			t.Errorf("it does not parse as a subquery: %v", err)
		}
	})
}
