package sqltext

import (
	"fmt"
	"strings"
	"testing"
)

var reads = map[string]string{
	`select a from "Dw"."s"."t ""x""" x, s.u join v using (id) -- from w`:                  `dw.s.t "x" s.u v`,
	`select 'from a', 'it\'s from b', $$from c$$ /* /* from d */ from e */ from f`:         "f",
	`with t as (select * from t), u (n) as (select 1) select * from t, u, s.u`:             "t s.u",
	`select extract(day from d), a is distinct from b from (t join u on t.id = u.id), v w`: "t u v",
	`select (select max(a) from t) as u from generate_series(1, 2) g where a in (1, b)`:    "t",
	`unload ('select * from s.t where a = ''x''') to 's3://b'`:                             "s.t",
	`delete from s.t using u where t.id = u.id`:                                            "u",
	`create table s.t distkey (a) as (select a from u) order by a, b`:                      "u",
}

func TestReads(t *testing.T) {
	var s Summarizer
	for sql, want := range reads {
		var got []string
		for _, r := range s.Summarize(sql).Reads {
			got = append(got, strings.TrimLeft(r.Database+"."+r.Schema+"."+r.Name.Name, "."))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q", sql, got)
		}
	}
	got := fmt.Sprint(s.Summarize(`select 1 from a join b on a.id = b.a_id where day >= current_date and lower(name) = 'x' and b.n in (1)`).Predicates)
	if want := "[{a id true} {b a_id true} { day false} {b n false}]"; got != want {
		t.Errorf("predicates: %s", got)
	}
}

func show(sum *Summary, _ bool) string {
	sum.QueryPos = 0
	return fmt.Sprint(sum)
}

// FuzzMemo has a memo learn a text, and then asks it about the same with other digits.
func FuzzMemo(f *testing.F) {
	for sql := range reads {
		f.Add(sql+" where a1 > 1 -- 11", uint8(7))
	}
	f.Fuzz(func(t *testing.T, sql string, n uint8) {
		var m Memo[string]
		for _, text := range []string{sql, sql, strings.ReplaceAll(sql, "1", fmt.Sprint(n))} {
			if got, want := m.Get("", text, show), show(new(Summarizer).Summarize(text), false); got != want {
				t.Errorf("%q: %s, want %s", text, got, want)
			}
		}
	})
}

func TestUsingNamesOnlyItsOwnColumns(t *testing.T) {
	for sql, want := range map[string]int{`select 1 from a join b using (x, "y") order by z`: 2, "select 1 from a " + strings.Repeat("join b using (", 100): 99} {
		if got := len(new(Summarizer).Summarize(sql).Predicates); got != want {
			t.Errorf("%.60s: %d predicates, want %d", sql, got, want)
		}
	}
}

func TestCommentsNestAndShareNoCharacter(t *testing.T) {
	for sql, want := range map[string]string{
		"/**/a": "a ", "/*/a": "", "/*/*/*/a": "", "/*/**/*/a": "a ", "/* /* */*/a": "a ", "/***/a/* * / */b": "a b ", "/* */*a": "* a ", "/*a*": "",
	} {
		if got := Lex(sql).Key(); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}

func TestAMemoChangesNoAnswer(t *testing.T) {
	var m Memo[string]
	for i := range 30 {
		for _, format := range []string{"select a from t%d where b > 1", "select a from t where b > %d", `select a from "t %d"`, `select a from "%d"`, "create table t as select %d"} {
			sql := fmt.Sprintf(format, i/3*7)
			if got, want := m.Get("", sql, show), show(new(Summarizer).Summarize(sql), false); got != want {
				t.Fatalf("%s: %s, want %s", sql, got, want)
			}
		}
	}
}

func TestShape(t *testing.T) {
	for sql, want := range map[string]string{
		`with s as (select id as a, b::varchar(9) from t) select a as c, b from s;`:             "{0 0 0 0 0 0 false map[b:b c:id] }",
		`select md5(a), sum(b) over (partition by c) from t join u on t.a = u.a where d`:        "{1 0 1 0 0 1 true map[] }",
		`select a, count(*), getdate() from t group by 1 union all select 1, 2, null limit 3`:   "{0 1 0 1 1 1 false map[] getdate}",
		`with __dbt__cte__e as (select max(a) as a from t) select * from __dbt__cte__e as user`: "{0 0 0 0 0 0 false map[*:*] }",
		"with s as (select *, id as a from t) select a as b, * from s":                          "{0 0 0 0 0 0 false map[*:* a:id b:id] }",
	} {
		if got := fmt.Sprint(Parse(sql).Shape()); got != want {
			t.Errorf("%s: %s", sql, got)
		}
	}
}

func TestMask(t *testing.T) {
	for sql, want := range map[string]string{
		`select "a1", t2.b, 1.5e3, $1, $x$ann$x$ /* ann */ from t`: `select "a1", t2.b, 0, $1, '?'   from t`,
		`select 'C:\', 'ann' from t`:                               `select '?'`,
		`unload ('select 1 from t where a = ''ann''') to 'ann'`:    `unload ('select 0 from t where a = ''?''') to '?'`,
		`select 1 /* ann`: `select 0`,
	} {
		if got, _ := Mask(sql); got != want {
			t.Errorf("%s: %s", sql, got)
		}
	}
}

func TestAQueryBeyondTheLimitsIsUnreadable(t *testing.T) {
	long := func(n int) string { return "select " + strings.Repeat(" ", n) + "getdate()" }
	deep := func(n int) string { return "select " + strings.Repeat("(", n) + "getdate()" + strings.Repeat(")", n) }
	for i, c := range []struct {
		sql        string
		unreadable bool
		volatile   string
	}{{long(maxLength - 16), false, "getdate"}, {long(maxLength - 15), true, ""}, {deep(maxDepth - 1), false, "getdate"}, {deep(maxDepth), true, "getdate"}} {
		if q := Parse(c.sql); q.Unreadable != c.unreadable || q.Shape().Volatile != c.volatile {
			t.Errorf("case %d: unreadable %v, %+v", i, q.Unreadable, q.Shape())
		}
	}
}

// checkPairs compares Close with a count of parentheses.
func checkPairs(t *testing.T, ts Tokens) {
	for i := range ts {
		end := i
		for depth := 0; ts[i].Is("(") && end < len(ts); end++ {
			if ts[end].Is("(") {
				depth++
			} else if ts[end].Is(")") {
				depth--
			}
			if depth == 0 {
				break
			}
		}
		if ts.Close(i) != end {
			t.Fatalf("token %d of %s closes at %d, not %d", i, ts.Key(), end, ts.Close(i))
		}
	}
}

func FuzzSQL(f *testing.F) {
	for sql := range reads {
		f.Add(sql)
	}
	f.Add("with recursive r as (select 1 union select * from r) select distinct top 1 rank() over (partition by a order by b) x from (r) where not exists (select")
	f.Add("select max((select min(a) from t), (b)) over (), ')' from (t join u on (a in (select 1)))")
	f.Fuzz(func(t *testing.T, sql string) {
		end := int32(0)
		for _, token := range Lex(sql) {
			if token.Pos < end || token.End <= token.Pos || int(token.End) > len(sql) {
				t.Fatalf("token %+v overlaps another", token)
			}
			end = token.End
		}
		new(Summarizer).Summarize(sql)
		q := Parse(sql)
		q.Shape()
		checkPairs(t, q.Tokens)
		for _, b := range q.Blocks {
			checkPairs(t, b.Own)
		}
		if masked, _ := Mask("select 'secret' " + sql); strings.Count(masked, "secret") > strings.Count(sql, "secret") {
			t.Errorf("a literal is left in %q", masked)
		}
	})
}
