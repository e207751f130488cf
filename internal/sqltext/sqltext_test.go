package sqltext

import (
	"fmt"
	"reflect"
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

func show(sum *Summary) string {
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
			if got, want := m.Get("", text, show), show(new(Summarizer).Summarize(text)); got != want {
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
		if got := texts(Lex(sql)); got != want {
			t.Errorf("%s: %q, want %q", sql, got, want)
		}
	}
}

func TestAMemoChangesNoAnswer(t *testing.T) {
	var m Memo[string]
	for i := range 30 {
		for _, format := range []string{"select a from t%d where b > 1", "select a from t where b > %d", `select a from "t %d"`, `select a from "%d"`, "create table t as select %d"} {
			sql := fmt.Sprintf(format, i/3*7)
			if got, want := m.Get("", sql, show), show(new(Summarizer).Summarize(sql)); got != want {
				t.Fatalf("%s: %s, want %s", sql, got, want)
			}
		}
	}
}

func TestReadOverwrite(t *testing.T) {
	const merge = "merge into t using s on t.id = s.id "
	for sql, want := range map[string]Overwrite{
		"update t set a = 1, b = case when x is distinct from y then f(1, 2) end where c = 3": {Sets: []string{"a", "b"}},
		"update t set id = s.id, a = s.a, b = b from s where t.id = s.id":                     {Sets: []string{"a"}, Copies: true, Keys: []string{"id"}},
		"update t set id = s.new_id from s where t.id = s.id":                                 {Sets: []string{"id"}, Keys: []string{"id"}},
		"update t set (a, b) = (1, 2)":                                                        {Sets: []string{"a", "b"}},
		"update t set a = 1, b = …":                                                           {},
		"update t set a = 1 where …":                                                          {Sets: []string{"a"}},
		merge + "when matched then update set id = s.id, a = s.a when not matched then …":     {Sets: []string{"a"}, Copies: true, Keys: []string{"id"}},
		merge + "when matched then update set a = s.a, …":                                     {},
		merge + "when matched then delete when not matched then insert values (1)":            {Deletes: true},
		merge + "remove duplicates":                                                           {},
		merge + "…":                                                                           {MayDelete: true},
	} {
		text, cut := strings.CutSuffix(sql, "…")
		if got := ReadOverwrite(text, cut); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, want %+v", sql, got, want)
		}
	}
}

func TestMask(t *testing.T) {
	for sql, want := range map[string]string{
		`select "a1", t2.b, 1.5e3, $1, $x$ann$x$ /* ann */ from t`:                 `select "a1", t2.b, 0, $1, '?'   from t`,
		`select 'C:\', 'ann' from t`:                                               `select`,
		`select 1 from t where name='O'Brien' and email='ann@example.com'`:         `select 0 from t where name=`,
		`select 1 from t where a='the boys' toys' and b='ann' and c='girls' toys'`: `select 0 from t where a=`,
		"select a -- split on '\n' first\nfrom t where email = 'ann@example.com'":  `select a`,
		"select a -- don't\nfrom t where d = date'2026-01-01' and e='ann'and f":    "select a  \nfrom t where d = date'?' and e='?'and f",
		`select 1 from t where email = "ann@example.com"`:                          `select 0 from t where email = "?"`,
		`select 1 from t where email = ‘ann@example.com’`:                          `select 0 from t where email =`,
		`select 1 from t where name = “Ann Lee”`:                                   `select 0 from t where name =`,
		`select 1 from t where email=ann.lee@example.com`:                          `select 0 from t where email=`,
		`create user bob password Hunter2 createdb`:                                `create user bob password`,
		`alter user bob with password "Hunter2"`:                                   `alter user bob with password`,
		`select 0x5EC, 4111_1111, 1as a`:                                           `select 0, 0, 0as c0`,
		`select password from t`:                                                   `select password from t`,
		`unload ('select 1 from t where a = ''ann''') to 'ann'`:                    `unload ('select 0 from t where a = ''?''') to '?'`,
		`select 1 /* ann`: `select 0`,
		"-- from C:\reports\\Jane_Smith.xlsx\nselect a from t": `select a from t`,
		"-- C:\new\notes_of_Jane\nselect a from t":             `select a from t`,
		"select a -- in docs\new\\Jane\nfrom t":                `select a`,
		`set x.y to "Jane"`:                                    `set x.y to`,
		`set session authorization jane`:                       `set session authorization`,
		`set search_path to marts`:                             `set search_path to marts`,
		`select a as "Jane Smith", count(*) "Ann Lee", b as jane from t order by "Jane Smith"`: `select a as c0, count(*) c2, b as c3 from t order by c0`,
		`select sum(n) as n, "Order Date" from s."My Table" as t where t.n > 1`:                `select sum(n) as n, "Order Date" from s."My Table" as t where t.n > 0`,
	} {
		if got, _ := Mask(sql, false); got != want {
			t.Errorf("%s: %s", sql, got)
		}
	}
}

func TestAnOutlineKeepsOnlyTheVerbAndTheRelations(t *testing.T) {
	for sql, want := range map[string]string{
		`select a from dw."S".t join s.u using (id) where name = "Ann Lee" or note = love from Ann`: `select from dw."S".t join s.u`,
		`update s.t set password = Hunter2`: `update s.t`,
		`Hunter2`:                           ``,
	} {
		if got := Outline(sql, false); got != want {
			t.Errorf("%s: %s", sql, got)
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
			t.Fatalf("token %d of %s closes at %d, not %d", i, fmt.Sprint(ts), end, ts.Close(i))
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
		ReadOverwrite(sql, true)
		checkPairs(t, Lex(sql))
		if masked, _ := Mask("select 'secret' "+sql, false); strings.Count(masked, "secret") > strings.Count(sql, "secret") {
			t.Errorf("a literal is left in %q", masked)
		}
	})
}

func texts(ts Tokens) (joined string) {
	for _, t := range ts {
		joined += t.Text + " "
	}
	return joined
}
