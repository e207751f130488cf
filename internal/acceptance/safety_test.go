package acceptance_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// candidate describes fct, a large table that is rebuilt 8 times a day and has the proven key id.
type candidate struct {
	// sql defaults to all of raw.events, and columns to those of the source.
	sql, columns string
	// stored lists the columns of raw.events.
	stored string
	// loads holds what the loader runs each night, besides inserting.
	loads    []string
	change   func(*scene)
	settings []string
}

func (c candidate) scene() *scene {
	s := newScene(14)
	stored := cmp.Or(c.stored, "id parent_id status amount created_at loaded_at")
	s.source("raw.events", 200e6, stored)
	s.source("raw.voided", 1e6, "id loaded_at")
	s.source("raw.regions", 100, "parent_id region")
	s.every(1, "loader", "copy raw.events from 's3://landing'", "1 scan 400k, insert raw.events")
	s.every(1, "loader", "copy raw.voided from 's3://landing'", "1 scan 1k, insert raw.voided")
	for _, text := range c.loads {
		s.every(1, "loader", text, "")
	}
	s.model("ranks", source.AsTable, "select id, loaded_at, rank() over (order by id) as n from [raw.voided]", "id loaded_at n", 1e6)
	fct := s.model("fct", source.AsTable, cmp.Or(c.sql, "select * from [raw.events]"), cmp.Or(c.columns, stored), 200e6)
	s.node("raw.events").Keys = proven("id")
	fct.Keys = []source.DeclaredKey{{Columns: []string{"id"}, Tested: true, Proven: true}}
	s.build("fct", 8, "42 scan raw.events ROWS, insert TARGET")
	if c.change != nil {
		c.change(s)
	}
	return s
}

func selecting(rest string) candidate {
	return candidate{sql: "select e.id, e.loaded_at from [raw.events] as e " + rest, columns: "id loaded_at"}
}

// behindView puts some SQL in a view that fct copies, where no filter can be added to it.
func behindView(sql, columns string) candidate {
	return candidate{columns: columns, change: func(s *scene) {
		view := s.model("staged", source.AsView, sql, columns, 0)
		fct := s.node("marts.fct")
		fct.SQL, fct.Parents = "select * from dw.marts.staged", []source.NodeID{view.ID}
	}}
}

func loading(loads ...string) candidate {
	return candidate{stored: "id status amount created_at updated_at", loads: loads, settings: []string{"load_time_names=updated_at", "update_time_names=changed_at"}}
}

// copying groups by a key a table whose loader updates whole rows.
func copying(key string) candidate {
	c := loading("update raw.events set status = s.status, amount = s.amount, created_at = s.created_at, updated_at = s.updated_at from staged as s where events.id = s.id")
	c.sql, c.columns = "select "+key+" as id, max(updated_at) as updated_at from [raw.events] group by 1", "id updated_at"
	return c
}

func withCode(template string, macros ...source.Macro) candidate {
	return candidate{change: func(s *scene) { s.node("marts.fct").Template, s.node("marts.fct").Macros = template, macros }}
}

func withHook(code string) candidate {
	return candidate{change: func(s *scene) { s.node("marts.fct").Config = source.ModelConfig{Hooks: true, HookCode: []string{code}} }}
}

func (c candidate) with(change func(*candidate)) candidate {
	change(&c)
	return c
}

// methodOf is the method of a row that is ready, and else its verdict.
func methodOf(r incremental.Recommendation) string {
	if r.Readiness == incremental.Ready {
		return string(*r.Method)
	}
	return verdictOf(r)
}

func TestReadyNeedsAProof(t *testing.T) {
	const (
		merge        = "merge into raw.events using staged as s on events.id = s.id when matched then "
		deleteStaged = "delete from raw.events using staged where events.id = staged.id"
		setsAll      = "update raw.events set status = 'x', updated_at = getdate()"
		greatest     = "select e.id, greatest(e.loaded_at, v.loaded_at) as loaded_at from [raw.events] e left join [raw.voided] v on v.id = e.id"
	)
	parentIs := func(change func(*source.Node)) candidate {
		return candidate{change: func(s *scene) { change(s.node("raw.events")) }}
	}
	for name, c := range map[string]struct {
		candidate
		want string
	}{
		"a copy":               {candidate{}, "cursor"},
		"garbage":              {candidate{sql: "select id amount loaded_at from from [raw.events]"}, "review unreadable_sql"},
		"a filter on a fact":   {selecting("where amount > 5"), "cursor"},
		"a rising lower bound": {loading(setsAll).with(func(c *candidate) { c.sql = "select * from [raw.events] where updated_at >= '2025-03-15'" }), "fingerprint"},
		"a filter that flips":  {loading(setsAll).with(func(c *candidate) { c.sql = "select * from [raw.events] where status = 1" }), "fingerprint"},
		"a function of ours":   {selecting("where f_rate(1) > 5"), "review unknown_function"},
		"a hidden clock":       {selecting("where 'now'::timestamp > '2020-01-01'"), "blocked clock"},
		"connect by":           {selecting("start with parent_id is null connect by prior id = parent_id"), "fingerprint"},

		"a renamed creation time": {candidate{sql: "select id, created_at as loaded_at from [raw.events]", columns: "id loaded_at"}, "fingerprint"},
		"the same, in a view":     {behindView("select id, created_at as loaded_at from [raw.events]", "id loaded_at"), "fingerprint"},
		"a time you vouch for":    {candidate{stored: "id created_at", settings: []string{"fct.filter_column=created_at"}}, "cursor"},
		"one that the log denies": {loading(setsAll).with(func(c *candidate) { c.settings = []string{"fct.filter_column=created_at"} }), "fingerprint"},
		"a loaded_at_field":       {parentIs(func(n *source.Node) { n.LoadedAtField = "seen_at::timestamp" }).with(func(c *candidate) { c.stored = "id seen_at" }), "cursor"},
		"a dropped loader stamp":  {behindView("select id, updated_at from [raw.events]", "id updated_at").with(func(c *candidate) { c.stored = "id updated_at _fivetran_synced" }), "fingerprint"},
		"one field's update time": {candidate{stored: "id password_updated_at"}, "fingerprint"},
		"a key hashed from state": {loading(setsAll).with(func(c *candidate) {
			c.sql, c.columns = "select md5(id || status) as id, updated_at from [raw.events]", "id updated_at"
		}), "fingerprint"},

		"an update":                  {loading(setsAll), "cursor"},
		"an unstamped update":        {loading(setsAll, "update raw.events set amount = 0"), "fingerprint"},
		"a merge that updates":       {loading(merge + "update set id = s.id, updated_at = s.updated_at"), "cursor"},
		"a merge that deletes":       {loading(merge + "delete"), "fingerprint"},
		"an upsert in two steps":     {loading(deleteStaged, "insert into raw.events select * from staged"), "cursor"},
		"half of one":                {loading(deleteStaged), "fingerprint"},
		"one that leaves rows out":   {loading(deleteStaged, "insert into raw.events select * from staged where op <> 'D'"), "fingerprint"},
		"one of other rows":          {loading(deleteStaged, "insert into raw.events select * from fresh"), "fingerprint"},
		"copies, by a creation time": {copying("created_at::date"), "fingerprint"},
		"copies, by an amount":       {copying("amount"), "fingerprint"},
		"a truncate":                 {loading("truncate raw.events"), "fingerprint"},
		"a bare truncate":            {loading("truncate events"), "fingerprint"},
		"a bare delete":              {loading("delete from events"), "fingerprint"},
		"a swap":                     {loading("alter table raw.events_next rename to events"), "fingerprint"},
		"a drop":                     {loading("drop table if exists raw.events"), "fingerprint"},
		"a swap of schemas":          {loading("alter schema raw_next rename to raw"), "fingerprint"},
		"another schema's":           {loading("drop table staged.events", "truncate staged.events", "create table if not exists raw.events (id int)"), "cursor"},

		"a source that is a view": {candidate{change: func(s *scene) { s.Catalog.Tables[0].Kind = source.View }}, "fingerprint"},
		"an external source":      {parentIs(func(n *source.Node) { n.External = true }), "fingerprint"},
		"a snapshot":              {parentIs(func(n *source.Node) { n.Kind = source.Snapshot }), "fingerprint"},
		"an incremental parent":   {parentIs(func(n *source.Node) { n.Kind, n.Materialized = source.Model, source.AsIncremental }), "fingerprint"},
		"a parent's plain column": {candidate{sql: "select id, loaded_at from [marts.ranks]", columns: "id loaded_at"}, "cursor"},
		"a parent's rank":         {candidate{sql: "select * from [marts.ranks]", columns: "id loaded_at n"}, "fingerprint"},
		"a parent without ref":    {candidate{sql: "select id, loaded_at from marts.ranks", columns: "id loaded_at"}, "fingerprint"},

		"a lookup":                 {selecting("left join [raw.regions] using (parent_id)"), "fingerprint"},
		"a lookup that is written": {selecting("left join [raw.regions] using (parent_id)").with(func(c *candidate) { c.loads = []string{"alter table raw.regions append from staged"} }), "fingerprint"},
		"a changing side":          {selecting("join [raw.voided] as v on v.id = e.id"), "fingerprint"},
		"one with no equality":     {selecting("join [raw.voided] as v on v.id > e.id"), "fingerprint"},
		"the greater of two times": {candidate{sql: greatest, columns: "id loaded_at"}, "fingerprint"},
		"one of which may be NULL": {behindView(greatest, "id loaded_at").with(func(c *candidate) { c.stored = "id loaded_at?" }), "fingerprint"},
		"a rollup":                 {candidate{sql: "select parent_id as id, max(loaded_at) as loaded_at from [raw.events] group by 1", columns: "id loaded_at"}, "cursor"},
		"a rollup's first time":    {candidate{sql: "select parent_id as id, min(loaded_at) as loaded_at from [raw.events] group by 1", columns: "id loaded_at"}, "cursor"},

		"the run's time":         {withCode("where a > '{{ (run_started_at - x).date() }}'"), "blocked jinja_clock"},
		"a clock in a macro":     {withCode("{{ cutoff() }}", source.Macro{Name: "cutoff", Code: "{{ modules.datetime.date.today() }}"}), "blocked jinja_clock"},
		"a query in Jinja":       {withCode("{% set n = run_query('select 1') %}"), "fingerprint"},
		"a dormant branch":       {withCode("{% if is_incremental() %}x{% endif %}"), "fingerprint"},
		"mere mentions":          {withCode("{# run_query #} {{ config(x=run_started_at) }} {{ f('run_query') }} -- run_query"), "cursor"},
		"a variable that stayed": {withCode("{{ var('start') }}"), "fingerprint"},
		"one that moved":         {candidate{change: func(s *scene) { n := s.node("marts.fct"); n.Template, n.SQL = "{{ var('n') }}", n.SQL+" where id > 5" }}, "fingerprint"},
		"a grant":                {withHook("grant select on {{ this }} to public"), "cursor"},
		"a grant and a delete":   {withHook("grant select on {{ this }} to public; delete from {{ this }}"), "review hooks"},
		"a package's table":      {candidate{change: func(s *scene) { s.node("marts.fct").Package = "crm" }}, "fingerprint"},
	} {
		r := fctConfig(c.scene().report(c.settings...))
		if got := methodOf(r); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		checkPremises(t, name, r.Readiness, r.Premises)
	}
}

// checkPremises holds advice to its promise: it is ready exactly when every premise has evidence.
func checkPremises(t *testing.T, name string, readiness incremental.Readiness, premises []incremental.Premise) {
	t.Helper()
	allShown := len(premises) > 0
	for _, p := range premises {
		allShown = allShown && p.Evidence != nil
		if (p.Evidence == nil) == (p.Missing == nil) || *cmp.Or(p.Evidence, p.Missing) == "" {
			t.Errorf("%s: %q has evidence %v and missing %v", name, p.Statement, p.Evidence, p.Missing)
		}
	}
	if allShown != (readiness == incremental.Ready) {
		t.Errorf("%s is %s, and that all its %d premises have evidence is %t", name, readiness, len(premises), allShown)
	}
}

func TestTheShopsActionsListTheirPremises(t *testing.T) {
	for _, a := range shopReport().Plan.Actions {
		checkPremises(t, a.Name, a.Readiness, a.Premises)
		if !strings.HasSuffix(*a.Rollout, "dbt run --select "+a.Name+"+ && dbt test --select "+a.Name+"+") {
			t.Errorf("%s is rolled out with %s", a.Name, *a.Rollout)
		}
	}
}

func TestNoSpellingOfAnAntiJoinGetsACursor(t *testing.T) {
	const joined = "left join [raw.voided] as v on v.id = e.id "
	for _, rest := range []string{
		joined + "where v.id is null",
		joined + "where v.id isnull",
		joined + "where not (v.id is not null)",
		joined + "where coalesce(v.id, 0) = 0",
		joined + "where case when v.id = e.id then 0 else 1 end = 1",
		joined + "group by 1, 2 having count(v.id) = 0",
		", [raw.voided] as v where e.id = v.id(+) and v.id is null",
		"join (select e.id, v.id is null as open from [raw.voided] v right join [raw.regions] e (id) using (id)) o on o.id = e.id where o.open",
		"where id not in (select id from [raw.voided])",
		"where not (id in (select id from [raw.voided]))",
		"where id <> all (select id from [raw.voided])",
		"where not id = any (select id from [raw.voided])",
		"where not exists (select 1 from [raw.voided] v where v.id = e.id)",
		"where exists (select 1 from [raw.voided] v where v.id = e.id) = false",
		"where (select count(*) from [raw.voided] v where v.id = e.id) = 0",
		"where (select max(1) from [raw.voided] v where v.id = e.id) is null",
	} {
		same(t, rest, "fingerprint", methodOf(fctConfig(selecting(rest).scene().report())))
	}
}

func TestTheBestCursorIsChosen(t *testing.T) {
	for stored, want := range map[string]string{
		"id created_at updated_at _fivetran_synced":           "_fivetran_synced",
		"id updated_at _airbyte_extracted_at":                 "_airbyte_extracted_at",
		"id updated_at _loaded_at":                            "_loaded_at",
		"id password_updated_at updated_at":                   "updated_at",
		"id uploaded_at password_updated_at event_updated_at": "event_updated_at",
	} {
		r := fctConfig(candidate{stored: stored}.scene().report())
		same(t, stored, "ready "+want, verdictOf(r)+" "+*r.FilterColumn)
	}
	swapped := candidate{sql: "select id, created_at as loaded_at, loaded_at as seen_at from [raw.events]", columns: "id loaded_at seen_at"}
	same(t, "a name counts where it is stored", "seen_at", *fctConfig(swapped.scene().report()).FilterColumn)
}

func TestNothingThatIsReadOrNamedIsRetired(t *testing.T) {
	reader := func(sql string) func(*scene) {
		return func(s *scene) {
			s.model("prices", source.AsTable, sql, "region_id rate", 1000)
			s.every(1, "bi", "select * from marts.prices", "0.001 scan marts.prices 1k, return")
		}
	}
	scanned := "0.2 scan marts.old_rates 10M, aggregate 1k\n0.001 scan 1k, insert "
	for name, keep := range map[string]func(*scene){
		"a ref":               reader("select * from [marts.old_rates]"),
		"a name in plain SQL": reader("select * from marts.old_rates"),
		"a name in odd SQL":   reader("select * from marts.old_rates tablesample system (5)"),
		"a scan by a build":   func(s *scene) { reader("select * from finance.rates")(s); s.build("prices", 1, scanned+"TARGET") },
		"another project": func(s *scene) {
			s.every(1, "dbt", `/* {"app": "dbt", "node_id": "model.other.m"} */ create table o.m__dbt_tmp as select`, scanned+"o.m__dbt_tmp")
		},
		"a view outside dbt": func(s *scene) {
			s.Catalog.Dependencies = []source.ViewDependency{{View: relation("finance.rates"), Reads: relation("marts.old_rates")}}
		},
	} {
		s := forgotten()
		keep(s)
		if advice(s.report(), "old_rates", plan.Retire).Kind != "" {
			t.Errorf("old_rates is retired despite %s", name)
		}
	}

	s := forgotten().totals(1, 0, "")
	same(t, "an unread view", plan.Retire, advice(s.report(), "region_totals", plan.Retire).Kind)
	s.table("finance.revenue", source.View, 0, "region_id amount")
	s.every(4, "bi", "select * from finance.revenue", totalsPlan)
	r := s.report()
	same(t, "under a late-binding view, and beside it", []plan.Kind{"", plan.Retire},
		[]plan.Kind{advice(r, "region_totals", plan.Retire).Kind, advice(r, "old_rates", plan.Retire).Kind})
}

func TestAnActionThatMayLoseIsNotReady(t *testing.T) {
	sure := advice(shopScene(14).totals(12, 48, totalsPlan).report("max_stale_hours=24"), "region_totals", plan.ViewToTable)
	doubtful := advice(shopScene(14).totals(12, 13, totalsPlan).report("max_stale_hours=24"), "region_totals", plan.ViewToTable)
	if sure.Readiness != incremental.Ready || doubtful.Low >= 0 || doubtful.Readiness != incremental.Review {
		t.Errorf("%s with a low bound of %.0f, and %s with %.0f", sure.Readiness, sure.Low, doubtful.Readiness, doubtful.Low)
	}
	checkPremises(t, "doubtful", doubtful.Readiness, doubtful.Premises)
}

func TestAViewIsReadyOnlyIfItsSQLIsUnderstood(t *testing.T) {
	for _, tail := range []string{" having getdate() > '2020-01-01'", " having f_rate(1) > 0", " having having"} {
		s := shopScene(14).totals(1, 48, totalsPlan)
		s.node("marts.region_totals").SQL += tail
		a := advice(s.report(), "region_totals", plan.ViewToTable)
		same(t, tail, incremental.Review, a.Readiness)
		checkPremises(t, tail, a.Readiness, a.Premises)
	}
}

func TestAPackagesModelIsConfiguredInTheProjectFile(t *testing.T) {
	s := shopScene(14).totals(1, 48, totalsPlan)
	n := s.node("marts.region_totals")
	n.Package = "crm"
	for _, fqn := range [][]string{nil, {"crm", "no", "region_totals"}} {
		n.FQN = fqn
		folder := map[bool]string{true: "marts", false: `"no"`}[fqn == nil]
		a := advice(s.report(), "region_totals", plan.ViewToTable)
		same(t, "lines", "models:\n  crm:\n    "+folder+":\n      region_totals:\n        +materialized: table\n", *a.ProjectYAML)
		if a.Readiness != incremental.Review || a.Template != nil || !slices.ContainsFunc(a.Premises, func(p incremental.Premise) bool { return p.Missing != nil }) {
			t.Errorf("%+v", a)
		}
	}
}
