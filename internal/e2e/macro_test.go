package e2e

import (
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// subject is a model that has been given its sliced config, and has been run once.
type subject struct {
	*warehouse
	model *source.Node
	code  string
}

// library has loans, which name a member by a bigint and by a text, and members, whose id is an int.
func library(t *testing.T) *warehouse {
	w := newWarehouse(t)
	w.source("loans", "loan_id int, member_id bigint, card text, reason text, note text, is_open boolean, fee numeric(8, 2), extra jsonb, day date")
	w.source("members", "member_id int, tier text, referrer_id int, joined_at timestamp")
	w.db.Exec(`insert into raw.loans select n, n / 2, '0' || n / 2, 'ab', 'c', n % 2 = 0, n, '{}', date '2026-01-01' + n from generate_series(0, 39) as n;
		insert into raw.members select n, 'tier ' || n, n / 3, timestamp '2026-01-01' + n * interval '1 day' from generate_series(0, 19) as n`)
	return w
}

func slicedIn(w *warehouse, sql string) *subject {
	n := w.model("subject", source.AsTable, sql)
	advice := w.advice()[n.Name]
	if advice.Readiness != incremental.Ready || *advice.Method != incremental.ByFingerprint {
		w.t.Fatalf("%s: %s", advice.Readiness, advice.Notes)
	}
	s := &subject{w, n, patched(n, advice.Spec)}
	s.after("select", "whole")
	return s
}

// after changes the database, runs the model, and wants some work done and every row right.
func (s *subject) after(change, work string) *run {
	s.t.Helper()
	s.db.Exec(change)
	r := &run{warehouse: s.warehouse, model: s.model, code: s.code}
	r.start()
	if wrong := s.wrongRows(s.model, s.code); wrong > 0 || r.work() != work {
		s.t.Errorf("after %q the run did %q, want %q, and left %d wrong rows", change, r.work(), work, wrong)
	}
	return r
}

func TestEachChangeOfARowChangesItsFingerprint(t *testing.T) {
	s := slicedIn(library(t), "select member_id, reason, note, is_open, extra from [loans]")
	for _, change := range []string{
		"update raw.loans set reason = 'a', note = 'bc' where loan_id = 1",
		"update raw.loans set note = '' where loan_id = 2",
		"update raw.loans set note = null where loan_id = 2",
		"update raw.loans set reason = null, note = 'ab' where loan_id = 2",
		`update raw.loans set extra = '{"a": 1}' where loan_id = 3`,
		"insert into raw.loans select l.* from raw.loans as l, generate_series(1, 2) where loan_id = 4",
		"update raw.loans set member_id = null where loan_id = 5",
		"update raw.loans set member_id = 7 where loan_id = 5",
		"delete from raw.loans where member_id = 9",
	} {
		s.after(change, "slices")
	}
	s.after("update raw.loans set fee = 0", "none")
	s.after("create table raw.copy as table raw.loans; truncate raw.loans; insert into raw.loans table raw.copy", "none")
	s.after("update raw.loans set note = 'new' where loan_id > 10", "whole")
	s.after("truncate raw.loans", "whole")
}

// A plain sum of FNV misses about a quarter of these.
func TestTwoRowsThatTradeAFlagAreSeen(t *testing.T) {
	s := slicedIn(library(t), "select member_id, min(case when is_open then loan_id end) as first_open from [loans] group by 1")
	for _, members := range []string{"0, 1, 2, 3, 4", "5, 6, 7, 8, 9", "10, 11, 12, 13, 14", "15, 16, 17, 18, 19"} {
		s.after("update raw.loans set is_open = not is_open where member_id in ("+members+")", "slices")
	}
}

func TestKeysThatSQLHoldsEqualFallInOneSlice(t *testing.T) {
	const fold = "create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
	for name, c := range map[string]struct{ before, sql, change string }{
		"an int and a bigint": {"select", "select member_id, tier, fee from [members] join [loans] using (member_id)", "update raw.members set tier = 'new' where member_id = 3"},
		"an int and a decimal": {
			"select", "select m.member_id, l.note from [members] as m left join [loans] as l on l.fee = m.member_id",
			"update raw.loans set note = 'new' where fee = 10",
		},
		"a date and a timestamp": {
			"select", "select l.day, m.tier from [loans] as l left join [members] as m on m.joined_at = l.day",
			"update raw.members set tier = 'new' where member_id = 3",
		},
		"two cases of a text": {
			fold + "; alter table raw.members alter tier type text collate blind; insert into raw.members values (50, 'TIER 3')",
			"select tier, sum(member_id) as total from [members] group by 1", "update raw.members set member_id = 51 where member_id = 50",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := library(t)
			w.db.Exec(c.before)
			slicedIn(w, c.sql).after(c.change, "slices")
		})
	}
}

func TestAnEditedModelIsBuiltWhole(t *testing.T) {
	const sql = "select member_id, sum(fee) as fees from [loans] group by 1"
	s := slicedIn(library(t), sql)
	proven := s.code
	s.code = strings.Replace(proven, " group by 1", " -- it's from {{ source('raw', 'loans') }}\n  group /* by member */ by 1 -- the end", 1)
	s.after("update raw.loans set fee = 0 where loan_id = 3", "slices")

	s.code = strings.Replace(proven, "sum(fee)", "sum(sum(fee)) over ()", 1)
	s.after("select", "whole")
	r := s.after("update raw.loans set fee = 9 where loan_id = 3", "whole")
	if len(r.logged) != 1 || !strings.Contains(r.logged[0], "is built whole") {
		t.Errorf("the run says %q", r.logged)
	}
	s.code = proven
	s.after("update raw.loans set fee = 0 where loan_id = 3", "whole")
	s.after("select", "none")

	s.code = proven + "{{ config(post_hook='update {{ this }} set fees = fees') }}"
	s.after("select", "whole")
	s.after("select", "whole")
}

func TestAnotherTargetsNamesAreNoEdit(t *testing.T) {
	s := slicedIn(library(t), "with unread as (select * from [members]) select loans.member_id, '[loans]' as origin from [loans]")
	s.node("loans").RelationSQL, s.node("members").RelationSQL = `"dev"."loans"`, `"dev"."members"`
	s.after("alter schema raw rename to dev", "whole")
	s.after("delete from dev.loans where loan_id = 3", "slices")
}

func TestAChangeOfTypesOrOfTheDateBuildsItWhole(t *testing.T) {
	s := slicedIn(library(t), "select *, getdate()::date - day as age, '{{ run_started_at }}'::timestamp as dbt_run_at from [loans]")
	s.after("update clock set now = now + interval '1 hour'", "none")
	s.after("alter table raw.loans add column branch text", "whole")
	s.after("update raw.loans set branch = 'north' where loan_id = 1", "slices")
	s.after("alter table raw.loans alter fee type numeric(12, 2)", "whole")
	s.nextDay()
	s.after("select", "whole")
}

func TestAnAuditColumnOfJinjaIsNoChange(t *testing.T) {
	s := slicedIn(library(t), "select loan_id, '{{ run_started_at }}'::timestamp as dbt_run_at from [loans]")
	s.nextDay()
	s.after("select", "none")
}

func TestAStateThatIsNotTheTablesOwnIsNotTrusted(t *testing.T) {
	s := slicedIn(library(t), "select loan_id, fee from [loans]")
	s.after("drop table marts.subject__slices", "whole")
	s.after("drop table marts.subject", "whole")
	s.after("create table marts.clone as select loan_id, fee + 1 as fee from marts.subject; drop table marts.subject; alter table marts.clone rename to subject", "whole")
	s.after("delete from marts.subject where loan_id = 1", "whole")
	s.after("drop table marts.subject; create view marts.subject as select 1 as loan_id", "whole")
	s.after("select", "none")

	refresh := &run{warehouse: s.warehouse, model: s.model, code: s.code, fullRefresh: true}
	if refresh.start(); refresh.work() != "whole" {
		t.Errorf("a full refresh did %q", refresh.work())
	}
}

func TestAModelWithNoKeyIsSkippedUntilAnInputChanges(t *testing.T) {
	s := slicedIn(library(t), "select rank() over (order by fee) as place from [loans]")
	s.after("update raw.loans set note = 'unread'", "none")
	s.after("update raw.loans set fee = 1 where loan_id = 2", "whole")
}

func TestAnInputInTwoRolesIsNarrowedInOne(t *testing.T) {
	s := slicedIn(library(t), "select m.member_id, r.tier from [members] as m left join [members] as r on r.member_id = m.referrer_id")
	r := s.after("update raw.members set tier = 'new' where member_id = 2", "slices")
	if sent := strings.Join(r.sent, "\n"); strings.Count(sent, `(select * from "raw"."members" where`) != 1 {
		t.Error(sent)
	}
}

func TestHooksThatDefineTheTableRunOnceForIt(t *testing.T) {
	s := slicedIn(library(t), "{{ config(post_hook='alter table {{ this }} add unique (loan_id)') }} select loan_id, fee from [loans]")
	s.after("delete from raw.loans where loan_id = 1", "slices")
	if count := s.db.Int("select count(*) from pg_constraint where conrelid = 'marts.subject'::regclass"); count != 1 {
		t.Errorf("the table has %d constraints", count)
	}
}

// Each run is killed one statement later than the last. The change that it saw is then undone, which only its marks can show.
func TestARunCanDieAnywhere(t *testing.T) {
	const swap = "update raw.members set member_id = -member_id where abs(member_id) = 3; update raw.loans set fee = -fee where loan_id "
	for name, change := range map[string]string{"slices": swap + "= 9", "whole": swap + "> 9"} {
		for _, noTransaction := range []bool{false, true} {
			s := slicedIn(library(t), "select loan_id, fee, tier from [loans] left join [members] using (member_id)")
			for diesAt, hasEnded := 1, false; !hasEnded; diesAt++ {
				s.db.Exec(change)
				hasEnded = (&run{warehouse: s.warehouse, model: s.model, code: s.code, diesAt: diesAt, noTransaction: noTransaction}).start()
				if diesAt%2 == 0 || noTransaction {
					s.db.Exec(change)
				}
				(&run{warehouse: s.warehouse, model: s.model, code: s.code}).start()
				if wrong := s.wrongRows(s.model, s.code); wrong > 0 {
					t.Fatalf("a run of %s that died at statement %d left %d wrong rows", name, diesAt, wrong)
				}
			}
		}
	}
}
