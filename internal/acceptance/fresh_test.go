package acceptance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// load logs a loader that adds rows to a table, some time before each of the day's even slots.
func (s *scene) load(table string, aDay int, ahead time.Duration) {
	for _, at := range s.times(aDay) {
		s.run(at.Add(-ahead), "loader", "copy "+table+" from 's3://landing'", "1 scan 10k, insert "+table)
	}
}

// tagged adds a small table that dbt builds some times a day.
func (s *scene) tagged(name string, aDay int, tags ...string) {
	s.model(name, source.AsTable, "select * from [raw.customers]", "customer_id region_id", 1e6).Tags = tags
	s.build(name, aDay, "0.2 scan raw.customers ROWS, insert TARGET")
}

// freshness sums up what the plan says of region_totals, which dbt creates once a day and a dashboard reads.
func freshness(change func(*scene), settings ...string) string {
	s := shopScene(14).totals(1, 96, totalsPlan)
	change(s)
	a := advice(s.report(settings...), "region_totals", plan.ViewToTable)
	return fmt.Sprintf("%s %.0f %v %v", a.Readiness, a.RunsPerDay, a.Tags, a.TagToo)
}

func TestAStoredViewIsNoStalerThanItsReadersAllow(t *testing.T) {
	const soon = 10 * time.Minute
	loadsOften := func(s *scene) { s.load("raw.orders", 4, soon) }
	then := func(more func(*scene)) func(*scene) { return func(s *scene) { loadsOften(s); more(s) } }
	intraday := then(func(s *scene) { s.tagged("a", 4, "intraday", "finance"); s.tagged("b", 4, "intraday") })
	for _, c := range []struct {
		name     string
		change   func(*scene)
		settings []string
		want     string
	}{
		{"no loads in the log", func(*scene) {}, nil, "review 1 [] []"},
		{"a load before each run", func(s *scene) { s.load("raw.orders", 1, 5*time.Hour) }, nil, "ready 1 [] []"},
		{"a load just after each run", func(s *scene) { s.load("raw.orders", 1, 23*time.Hour) }, nil, "review 1 [] []"},
		{"more loads than runs", loadsOften, nil, "review 1 [] []"},
		{"allowed for all", loadsOften, []string{"max_stale_hours=24"}, "ready 1 [] []"},
		{"allowed too little", loadsOften, []string{"max_stale_hours=12"}, "review 1 [] []"},
		{"allowed for it", loadsOften, []string{"region_totals.max_stale_hours=24"}, "ready 1 [] []"},
		{"allowed for all but it", loadsOften, []string{"max_stale_hours=24", "region_totals.max_stale_hours=0"}, "review 1 [] []"},
		{"a tag that runs with the loads", intraday, nil, "ready 4 [intraday] []"},
		{"the rarer of two", then(func(s *scene) { s.tagged("a", 24, "hourly"); s.tagged("b", 4, "intraday") }), nil, "ready 4 [intraday] []"},
		{"two that always go together", then(func(s *scene) { s.tagged("a", 4, "x", "y") }), nil, "ready 4 [x y] []"},
		{"a tag that runs too rarely", then(func(s *scene) { s.tagged("a", 2, "twice") }), nil, "review 1 [] []"},
		{"that is often enough for you", then(func(s *scene) { s.tagged("a", 2, "twice") }), []string{"max_stale_hours=12"}, "ready 2 [twice] []"},
		{"runs that select by something else", then(func(s *scene) { s.tagged("a", 4, "finance"); s.tagged("b", 4) }), nil, "review 1 [] []"},
		{"a bound view over it", func(s *scene) {
			intraday(s)
			s.model("bound", source.AsView, "select * from [marts.region_totals]", "region_id amount", 0)
			s.model("late", source.AsView, "select * from [marts.region_totals]", "region_id amount", 0).Config.LateBinding = true
		}, nil, "ready 4 [intraday] [model.shop.bound]"},
	} {
		same(t, c.name, c.want, freshness(c.change, c.settings...))
	}
}

func TestARejectedChangeGivesItsFiguresAndPromisesNothing(t *testing.T) {
	s := shopScene(14).totals(1, 96, totalsPlan)
	s.load("raw.orders", 4, 10*time.Minute)
	s.tagged("a", 4, "intraday")
	rejected := s.report("plan_min_saved_seconds_per_day=1000000").Plan.Rejected
	at := slices.IndexFunc(rejected, func(a plan.Action) bool { return a.Name == "region_totals" })
	reason := rejected[at].Reason
	same(t, "gives the figures: "+reason, true, strings.Contains(reason, "Its SQL runs again"))
	same(t, "promises a tag: "+reason, false, strings.Contains(reason, "gets the tag"))
}

// deliveries has staged, a view that keeps the last delivery of each event, and fct, a table that copies it.
func deliveries(sortKey string) *scene {
	s := newScene(14)
	s.source("raw.events", 200e6, "id user_id loaded_at")
	s.Catalog.Tables[0].SortKey = sortKey
	s.node("raw.events").Keys = proven("id", "loaded_at")
	s.load("raw.events", 8, 10*time.Minute)
	s.model("staged", source.AsView, "select * from [raw.events] as e qualify row_number() over (partition by id order by loaded_at desc) = 1", "id user_id loaded_at", 0).Keys = proven("id")
	s.build("staged", 8, "")
	s.model("fct", source.AsTable, "select * from [marts.staged]", "id user_id loaded_at", 200e6).Keys = proven("id")
	s.build("fct", 8, "100 scan raw.events ROWS, sort\n90 scan ROWS, window, save\n42 scan ROWS, insert TARGET")
	return s
}

func TestAViewThatRemovesDuplicatesGoesStraightToIncremental(t *testing.T) {
	r := deliveries("loaded_at").report()
	staged, fct := advice(r, "staged", plan.ViewToIncremental), advice(r, "fct", plan.TableToIncremental)
	same(t, "readiness", []incremental.Readiness{incremental.Ready, incremental.Ready}, []incremental.Readiness{staged.Readiness, fct.Readiness})
	checkPremises(t, "staged", staged.Readiness, staged.Premises)
	if !strings.Contains(*staged.Refresh, "--select staged --full-refresh") || !strings.Contains(strings.Join(staged.Assumptions, " "), *staged.Refresh) {
		t.Errorf("%s is not among %q", *staged.Refresh, staged.Assumptions)
	}
	// With the view left as it is, each run of fct computes all of it.
	alone := must(matadvisor.Price(deliveries("loaded_at").evidence(), matadvisor.DefaultConfig(), "fct"))
	if day := 8.0 * 232; alone.Seconds > 8*40 || r.Plan.Seconds < 0.8*day || r.Plan.Seconds > day {
		t.Errorf("fct alone saves %.0f s, and both %.0f of %.0f", alone.Seconds, r.Plan.Seconds, day)
	}
}

func TestOnlyATableInTheCursorsOrderIsScannedLess(t *testing.T) {
	sorted := deliveries("loaded_at").report().Plan.Seconds
	// A scan of the source takes 2 s, and there are 8 runs a day.
	near(t, "saved by the source's order", 8*2, sorted-deliveries("user_id").report().Plan.Seconds)
}

func TestTheSortKeyServesReadersAndRunsTogether(t *testing.T) {
	for _, c := range []struct {
		reads      int
		kept, want string
	}{{2, "1k", "loaded_at"}, {40, "1k", "user_id"}, {40, "190M", "loaded_at"}} {
		s := deliveries("")
		s.node("marts.staged").SQL, s.node("raw.events").Keys = "select * from dw.raw.events", proven("id")
		s.every(c.reads, "bi", "select count(*) from marts.fct where user_id > 5", "2 scan marts.fct 200M>"+c.kept+", aggregate 1")
		same(t, fmt.Sprint(c), []string{c.want}, fctConfig(s.report()).Spec.Sort)
	}
}

func TestAReadersFilterOnTheSmallSideOfAJoinIsNotTheViews(t *testing.T) {
	s := shopScene(14).view("wide", "select c.region_id, o.amount from [raw.orders] as o join [raw.customers] as c using (customer_id)")
	s.every(24, "app", "select * from marts.wide where region_id = 7", "0.01 scan raw.customers 1M>1k, hash\n1 scan raw.orders 50M, hashjoin 50k, return")
	near(t, "rows", 50e6, s.evidence().Usage.Node(modelID("wide")).Work.Rows)
}

func TestAViewThatUsesTheDateIsStoredIfARunFollowsEachMidnight(t *testing.T) {
	for _, c := range []struct {
		condition string
		runsAt    time.Duration
		want      incremental.Readiness
	}{
		{"current_date - 7", 5 * time.Minute, incremental.Ready},
		{"getdate()::date", 5 * time.Minute, incremental.Ready},
		{"current_date - 7", 6 * time.Hour, incremental.Review},
		{"getdate()", 5 * time.Minute, incremental.Review},
		{"convert_timezone('Asia/Tokyo', getdate())::date", 5 * time.Minute, incremental.Review},
	} {
		s := loadedTotals(14)
		n := s.node("marts.region_totals")
		n.SQL = strings.Replace(n.SQL, "group by", "where o.created_at < "+c.condition+" group by", 1)
		for i := range s.Log {
			s.Log[i].Start = s.Log[i].Start.Add(c.runsAt)
		}
		same(t, fmt.Sprint(c), c.want, advice(s.report(), "region_totals", plan.ViewToTable).Readiness)
	}
}

// staging has staged, a table that copies a source for the one table that reads it.
func staging() *scene {
	s := shopScene(14)
	s.load("raw.orders", 4, 10*time.Minute)
	s.model("staged", source.AsTable, "select order_id, amount from [raw.orders]", "order_id amount", 50e6)
	s.build("staged", 4, "30 scan raw.orders 50M, insert TARGET")
	s.model("total", source.AsTable, "select sum(amount) as amount, getdate() as as_of from [marts.staged]", "amount as_of", 1)
	s.build("total", 4, "1 scan marts.staged 50M, aggregate 1, insert TARGET")
	return s
}

func TestATableBecomesAViewOnlyIfNobodyCanTell(t *testing.T) {
	r := staging().report()
	a := r.Plan.Actions[0]
	same(t, "the action", "staged table_to_view ready {{ config(materialized='view', bind=false) }}", fmt.Sprint(a.Name, " ", a.Kind, " ", a.Readiness, " ", strings.Join(strings.Fields(*a.Template), " ")))
	near(t, "the saving", 4*30, r.Plan.Seconds)
	checkPremises(t, "staged", a.Readiness, a.Premises)
	for want, change := range map[string]func(*scene){
		"middle of a load":   func(s *scene) { s.every(1, "bi", "select * from marts.staged", "1 scan marts.staged 50M, return") },
		"can change between": func(s *scene) { s.DBT.Exposures = []source.Consumer{{Parents: []source.NodeID{modelID("staged")}}} },
		"a hook":             func(s *scene) { s.node("marts.staged").Config.Hooks = true },
		"bound": func(s *scene) {
			s.model("over", source.AsView, "select * from [marts.staged]", "order_id amount", 0)
			s.model("end", source.AsTable, "select * from [marts.over]", "order_id amount", 1)
		},
		"datashare": func(s *scene) { s.run(sceneStart.Add(oneDay), "admin", "alter datashare p add table marts.staged", "") },
		"policy":    func(s *scene) { s.Catalog.Protected = []source.Relation{relation("marts.staged")} },
	} {
		s := staging()
		change(s)
		if a := advice(s.report(), "staged", plan.TableToView); a.Readiness != incremental.Review || !strings.Contains(a.Reason, want) {
			t.Errorf("want %q, got %s: %s", want, a.Readiness, a.Reason)
		}
	}
}

func TestATableWhoseInputChangesOnceADayIsSkippedInTheOtherRuns(t *testing.T) {
	for loads, want := range map[int]string{1: "88% of the runs skip", 8: "0% of the runs skip"} {
		s := newScene(14)
		s.source("raw.plays", 200e6, "id amount")
		s.load("raw.plays", loads, 10*time.Minute)
		s.model("fct", source.AsTable, "select id, amount from [raw.plays]", "id amount", 200e6).Keys = proven("id")
		s.build("fct", 8, "60 scan raw.plays ROWS, insert TARGET")
		r := s.report()
		a := advice(r, "fct", plan.TableToIncremental)
		same(t, fmt.Sprint(loads, " loads a day"), []any{incremental.Ready, *a.SliceKey}, []any{a.Readiness, *fctConfig(r).SliceKey})
		if got := strings.Join(a.Assumptions, " "); !strings.Contains(got, " "+want) {
			t.Errorf("%d loads a day: %s", loads, got)
		}
	}
}
