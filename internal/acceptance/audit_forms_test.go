package acceptance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/source"
)

const (
	recentLoads = "loaded_at >= (select max(loaded_at) - interval '3 days' from THIS)"
	threeOfThem = "select event_id, amount, loaded_at" + events
)

// keyed is a sound model, until some changes are made to it.
func keyed(code string, changes ...func(*scene)) *scene {
	s := inUse(code, "event_id", "", true)
	for _, change := range changes {
		change(s)
	}
	return s
}

func loaderSends(statements ...string) func(*scene) {
	return func(s *scene) {
		for _, at := range s.times(1) {
			for i, text := range statements {
				s.run(at.Add(time.Duration(1+i)*time.Minute), "loader", text, "")
			}
		}
	}
}

func hooked(preHooks int, code string) func(*scene) {
	return func(s *scene) {
		c := &s.node("marts.fct").Config
		c.Hooks, c.HookCode, c.PreHooks = true, []string{code}, preHooks
	}
}

func appending(s *scene) { s.node("marts.fct").Config.UniqueKey = nil }

func withColumns(columns string) func(*scene) {
	return func(s *scene) {
		s.Catalog.Tables = s.Catalog.Tables[:len(s.Catalog.Tables)-1]
		s.table("marts.fct", source.BaseTable, 200e6, columns)
	}
}

func TestTheAuditOfModelsAsPeopleWriteThem(t *testing.T) {
	const (
		plain    = threeOfThem + "«where " + recentLoads + "»"
		erase    = "delete from raw.events where event_id in (select event_id from landing.erased)"
		dedupe   = "delete from raw.events where loaded_at in (select loaded_at from (select loaded_at, row_number() over (partition by event_id order by loaded_at desc) as n from raw.events) as r where n <> 1)"
		unstage  = "delete from raw.events where exists (select 1 from staging.events where raw.events.event_id = staging.events.event_id)"
		restage  = "insert into raw.events select event_id from (select row_number() over (partition by event_id order by (select null)) as n, event_id from staging.events) as r where n = 1"
		tenDays  = "loaded_at >= current_date - 10"
		bothLegs = "select event_id, loaded_at" + events + "union all select call_id, loaded_at from {{ source('raw', 'calls') }}"
	)
	for name, c := range map[string]struct {
		*scene
		want string
	}{
		"as it should be":     {keyed(plain, withColumns("event_id amount loaded_at")), "sound"},
		"a column it lacks":   {keyed(plain, withColumns("event_id loaded_at")), "drifts"},
		"another zone":        {keyed("select event_id, convert_timezone('Asia/Tokyo', loaded_at) as at" + events + "«where loaded_at >= (select max(at) from THIS)»"), "may_drift"},
		"one leg searched":    {keyed("select event_id, max(loaded_at) as loaded_at from (" + bothLegs + ") as u «where event_id in (select event_id" + events + "where " + recentLoads + ")» group by 1"), "may_drift"},
		"a second window":     {keyed("select event_id, loaded_at, rank() over (partition by user_id order by amount) as a, rank() over (partition by amount order by user_id) as b" + events + "«where user_id in (select user_id" + events + "where " + recentLoads + ")»"), "drifts"},
		"an emptied source":   {keyed(plain, loaderSends("alter table archive.events append from raw.events")), "may_drift"},
		"insert, then dedupe": {keyed(plain, loaderSends("insert into raw.events select * from staging.events", dedupe)), "sound"},
		"delete, then a rank": {keyed(plain, loaderSends(unstage, restage)), "sound"},
		"an upper bound":      {keyed(threeOfThem + "where loaded_at < current_date + 1 «and " + recentLoads + "»"), "sound"},
		"a NULL that passes":  {keyed(threeOfThem + "«where coalesce(" + recentLoads + ", true)»"), "sound"},
		"erased rows":         {keyed(plain, loaderSends(erase)), "drifts"},
		"a hook for those":    {keyed(plain, loaderSends(erase), hooked(0, "delete from {{ this }} where event_id not in (select event_id"+events+")")), "sound"},
		"a window, appended":  {keyed(threeOfThem+"«where "+tenDays+"»", appending), "drifts"},
		"a hook that clears":  {keyed(threeOfThem+"«where "+tenDays+"»", appending, hooked(1, "{% if is_incremental() %}delete from {{ this }} where "+tenDays+"{% endif %}")), "sound"},
		"an analyze":          {keyed(plain, hooked(0, "analyze {{ this }}")), "sound"},
		"a left join to it":   {keyed("select e.event_id, e.loaded_at"+events+"as e «left join THIS as t on t.event_id = e.event_id where t.event_id is null»", appending), "sound"},
		"a merge that spares": {keyed(plain, func(s *scene) {
			c := &s.node("marts.fct").Config
			c.Strategy, c.PartialMerge, c.MergeExcept = "merge", true, []string{"amount"}
		}), "sound"},
		"new logic, refreshed": {editedOnDay8(true), "sound"},
		"new logic":            {editedOnDay8(false), "may_drift"},
	} {
		a := c.report().Audits[0]
		same(t, fmt.Sprint(name, ": ", a.Hazards), c.want, string(a.Verdict))
	}
}

// editedOnDay8 logs daily runs of a model whose SQL changes, with or without a full refresh.
func editedOnDay8(isRefreshed bool) *scene {
	s := keyed(threeOfThem + "«where " + recentLoads + "»")
	n := s.node("marts.fct")
	s.Log = s.Log[:len(s.Log)-8*s.days] // its builds as a table
	for day, at := range s.times(1) {
		sql, comment := n.SQL, `/* {"app": "dbt", "target_name": "prod", "node_id": "model.shop.fct"} */ `
		if day < 7 {
			sql = strings.Replace(sql, "amount", "amount * 100 as amount", 1)
		}
		if day == 7 && isRefreshed {
			s.run(at, "dbt", comment+"create table dw.marts.fct__dbt_tmp as ("+strings.Split(sql, "where")[0]+")", "42 scan raw.events 200M, insert marts.fct__dbt_tmp").Type = source.CTAS
			continue
		}
		batch := s.run(at, "dbt", comment+"create temporary table fct__dbt_tmp123 as ("+sql+")", "1 scan raw.events 200M>1M, insert fct__dbt_tmp123")
		batch.Type = source.CTAS
		session := batch.Session
		s.run(at.Add(time.Minute), "dbt", comment+"insert into dw.marts.fct (select * from fct__dbt_tmp123)", "1 scan fct__dbt_tmp123 1M, insert marts.fct").Session = session
	}
	return s
}

func TestCompareIsAGate(t *testing.T) {
	const plain = threeOfThem + "«where " + recentLoads + "»"
	production := keyed(plain, withColumns("event_id amount loaded_at")).evidence()
	compare := func(branch *scene) *matadvisor.Comparison {
		return must(matadvisor.Compare(production, &branch.DBT, matadvisor.DefaultConfig()))
	}
	same(t, "a branch that changes nothing", []outcome.Difference{}, compare(keyed(plain)).Models)
	for code, branch := range map[source.Code]*scene{
		"next_run_fails":     keyed(strings.Replace(plain, "amount, ", "", 1)),
		"needs_refresh":      keyed(strings.Replace(plain, "amount, ", "amount * 2 as amount, ", 1)),
		"incremental_drifts": keyed(plain, appending),
	} {
		same(t, string(code), true, compare(branch).Has(code))
	}
	same(t, "a new sort key", 1, len(compare(keyed(plain, func(s *scene) { s.node("marts.fct").Config.Sort = []string{"loaded_at"} })).Models))
	custom := compare(keyed(plain, func(s *scene) { s.node("marts.fct").Config.Strategy = "my_own" }))
	same(t, "unchecked", []string{"fct"}, custom.Unchecked())
}
