package replay_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/replay"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

const rpus, price = 8, 0.375

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func table(name string, parents ...source.NodeID) source.Node {
	return source.Node{
		ID: source.NodeID("model.p." + name), Name: name, Materialized: source.AsTable, Relation: source.NewRelation("dw", "main", name), Parents: parents,
	}
}

func view(name string, parents ...source.NodeID) source.Node {
	n := table(name, parents...)
	n.Materialized = source.AsView
	return n
}

func statement(user, text string, at, takes time.Duration) source.Statement {
	return source.Statement{User: user, Database: "dw", Type: source.Select, Status: source.Success, Start: midnight.Add(at), Elapsed: takes, Text: text}
}

func reading(model string, at, takes time.Duration) source.Statement {
	return statement("bi", "select * from main."+model, at, takes)
}

func sentFor(node, text string, at, takes time.Duration) source.Statement {
	return statement("dbt", redshiftquirks.Comment{NodeID: node}.String()+text, at, takes)
}

func building(model string, at, takes time.Duration) source.Statement {
	s := sentFor("model.p."+model, "create table dw.main."+model+"__dbt_tmp as (select 1)", at, takes)
	s.Type = source.CTAS
	return s
}

func creating(model string, at, takes time.Duration) source.Statement {
	s := sentFor("model.p."+model, "create view dw.main."+model+"__dbt_tmp as (select 1)", at, takes)
	s.Type = source.DDL
	return s
}

func queued(s source.Statement, wait time.Duration) source.Statement {
	s.Queued, s.Elapsed = wait, s.Elapsed+wait
	return s
}

func inputOf(p source.Project, log []source.Statement) (replay.Input, error) {
	g, err := lineage.NewGraph(&p, nil)
	if err != nil {
		return replay.Input{}, err
	}
	u, err := lineage.AttributeContext(context.Background(), g, func(yield func(source.Statement, error) bool) {
		for _, s := range log {
			if !yield(s, nil) {
				return
			}
		}
	}, lineage.Windows{})
	return replay.Input{Graph: g, Usage: u, RPUPrice: price}, err
}

func observe(t *testing.T, p source.Project, log []source.Statement, c capacity.Config) *replay.Workload {
	t.Helper()
	in, err := inputOf(p, log)
	if err != nil {
		t.Fatal(err)
	}
	return replay.Observe(in, c)
}

func serverless(t *testing.T, nodes []source.Node, log []source.Statement) *replay.Workload {
	t.Helper()
	return observe(t, source.Project{Nodes: nodes}, log, capacity.Config{BaseRPUs: rpus})
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*math.Abs(want)+1e-9 {
		t.Errorf("%s = %.4g, want %.4g within %g%%", what, got, want, 100*share)
	}
}

func usd(billed time.Duration) float64 { return billed.Hours() * rpus * price }

func saving(model string, kind plan.Kind, buildSeconds float64) plan.Action {
	id := source.NodeID("model.p." + model)
	return plan.Action{
		Kind: kind, Model: lineage.Model{ID: id, Name: model}, RunsPerDay: 1, Readiness: incremental.Ready,
		Effects: []plan.Effect{{Model: id, BuildSeconds: buildSeconds}},
	}
}

func TestPredictionsMatchASecondSimulatedDay(t *testing.T) {
	var worstFinish, worstBill, worstCash float64
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 17))
		today := randomWorld(r)
		tomorrow, actions := today.improved(r)
		before, after := today.simulate(), tomorrow.simulate()
		report := serverless(t, today.project(), before.log).Under(actions)
		if len(report.CriticalPath) != 1 {
			t.Fatalf("seed %d: %d jobs", seed, len(report.CriticalPath))
		}
		job := report.CriticalPath[0]
		run := slices.Index(today.runs, job.Started.Sub(midnight).Truncate(time.Hour))
		finish, cash := after.lengths[run].Seconds(), usd(before.billed-after.billed)
		name := fmt.Sprintf("seed %d, %d threads, %d slots: ", seed, today.threads, today.slots)
		near(t, name+"finish", job.SecondsAfterPlan, finish, 0.1)
		near(t, name+"bill", report.Cash.BilledSecondsAfterPlan, after.billed.Seconds(), 0.1)
		near(t, name+"cash", *report.Cash.USD, cash, 0.1)
		worstFinish = max(worstFinish, math.Abs(job.SecondsAfterPlan/finish-1))
		worstBill = max(worstBill, math.Abs(report.Cash.BilledSecondsAfterPlan/after.billed.Seconds()-1))
		worstCash = max(worstCash, math.Abs(*report.Cash.USD/cash-1))
	}
	t.Logf("worst errors: finish %.1f%%, bill %.1f%%, cash saved %.1f%%", 100*worstFinish, 100*worstBill, 100*worstCash)
}

const second = time.Second

func namesOf(path []capacity.PathStep) (names []string) {
	for _, s := range path {
		names = append(names, s.Name+" after "+string(s.WaitedFor))
	}
	return names
}

func TestEachActionGivesItsOwnEffectOnTheFinish(t *testing.T) {
	nodes := []source.Node{table("a"), view("v", "model.p.a"), table("b", "model.p.v"), table("aside")}
	log := []source.Statement{building("a", 0, 100*second), building("aside", 0, 50*second), creating("v", 100*second, second), building("b", 101*second, 200*second)}
	store := saving("v", plan.ViewToTable, -30)
	store.Readiness = incremental.Review
	job := serverless(t, nodes, log).Under([]plan.Action{saving("a", plan.TableToIncremental, 80), saving("aside", plan.TableToIncremental, 40), store}).CriticalPath[0]
	if want := []string{"a after graph", "v after graph", "b after graph"}; !slices.Equal(namesOf(job.Path), want) || job.BoundBy != capacity.ByGraph {
		t.Errorf("path %q, bound by %s", namesOf(job.Path), job.BoundBy)
	}
	want := []capacity.RunEffect{{ID: "model.p.a", Name: "a", SoonerSeconds: 80}, {ID: "model.p.v", Name: "v", SoonerSeconds: -30}}
	if !slices.Equal(job.Actions, want) || job.Seconds != 301 || job.SecondsAfterPlan != 251 || job.SecondsAfterReady != 221 {
		t.Errorf("got %+v", job)
	}
}

func TestWhatBindsARun(t *testing.T) {
	nodes := []source.Node{table("a"), table("b"), table("c")}
	for limit, log := range map[capacity.Limit][]source.Statement{
		capacity.ByThreads: {building("a", 0, 60*second), building("b", 60*second, 60*second), building("c", 120*second, 60*second)},
		capacity.ByQueue:   {building("a", 0, 60*second), queued(building("b", 0, 60*second), 60*second), queued(building("c", 0, 60*second), 120*second)},
	} {
		job := serverless(t, nodes, log).Under([]plan.Action{saving("a", plan.TableToIncremental, 50)}).CriticalPath[0]
		want := []string{"a after graph", "b after " + string(limit), "c after " + string(limit)}
		if job.BoundBy != limit || job.ChainSeconds != 60 || job.SecondsAfterPlan != 130 || !slices.Equal(namesOf(job.Path), want) {
			t.Errorf("%s: got %+v", limit, job)
		}
	}
}

func TestAWaitBehindOthersStaysInTheRun(t *testing.T) {
	log := []source.Statement{queued(building("a", 0, 100*second), 500*second)}
	job := serverless(t, []source.Node{table("a")}, log).Under([]plan.Action{saving("a", plan.TableToIncremental, 90)}).CriticalPath[0]
	near(t, "finish", job.SecondsAfterPlan, 510, 0)
}

func TestANewTableJoinsTheRunsOfItsTag(t *testing.T) {
	hourly := table("hourly", "model.p.v")
	hourly.Tags = []string{"often"}
	nodes := []source.Node{view("v"), hourly, table("other")}
	log := []source.Statement{creating("v", 0, second), building("hourly", time.Hour, 60*second), building("other", 2*time.Hour, 50*second)}
	store := saving("v", plan.ViewToTable, -40)
	store.Tags, store.RunsPerDay = []string{"often"}, 2
	var got []float64
	for _, job := range serverless(t, nodes, log).Under([]plan.Action{store}).CriticalPath {
		got = append(got, job.SecondsAfterPlan)
	}
	if want := []float64{80, 50}; !slices.Equal(got, want) {
		t.Errorf("the runs take %v, want %v", got, want)
	}
}

func TestTestsHoldBackChildrenOnlyIfTheyDid(t *testing.T) {
	p := source.Project{
		Nodes: []source.Node{table("a"), table("b", "model.p.a")},
		Tests: []source.Consumer{{ID: "test.p.unique_a.1f", Parents: []source.NodeID{"model.p.a"}}},
	}
	test := sentFor("test.p.unique_a.1f", "select count(*) from main.a", 10*second, 30*second)
	for start, want := range map[time.Duration][]string{
		40 * second: {"a after graph", "unique_a after graph", "b after graph"},
		10 * second: {"a after graph", "b after graph"},
	} {
		log := []source.Statement{building("a", 0, 10*second), test, building("b", start, 100*second)}
		if got := namesOf(observe(t, p, log, capacity.Config{}).Under(nil).CriticalPath[0].Path); !slices.Equal(got, want) {
			t.Errorf("b starts at %s: path %q, want %q", start, got, want)
		}
	}
}

func TestARunOutOfTheGraphsOrderIsStillScheduledWhole(t *testing.T) {
	p := source.Project{
		Nodes: []source.Node{table("a"), table("c", "model.p.a"), view("v", "model.p.c"), table("b", "model.p.v")},
		Tests: []source.Consumer{{ID: "test.p.a_in_b.1f", Parents: []source.NodeID{"model.p.a", "model.p.b"}}},
	}
	log := []source.Statement{
		building("b", 0, 100*second), sentFor("test.p.a_in_b.1f", "select count(*) from main.b", 100*second, 100*second), building("c", 200*second, 100*second),
	}
	job := observe(t, p, log, capacity.Config{}).Under([]plan.Action{saving("v", plan.ViewToTable, -30)}).CriticalPath[0]
	near(t, "finish", job.SecondsAfterPlan, 330, 0)
}

func TestTheTypicalRunIsFromAfterTheLastChange(t *testing.T) {
	var log []source.Statement
	for hour := range time.Duration(7) {
		log = append(log, building("a", hour*time.Hour, 10*second))
		if hour < 4 {
			log = append(log, creating("b", hour*time.Hour+10*second, second))
		} else {
			log = append(log, building("b", hour*time.Hour+10*second, 90*second))
		}
	}
	in, err := inputOf(source.Project{Nodes: []source.Node{table("a"), table("b")}}, log)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "length", replay.Observe(in, capacity.Config{}).Under(nil).CriticalPath[0].Seconds, 100, 0)
}

func TestAFullRefreshIsOnTheBillButInNoOrdinaryRun(t *testing.T) {
	a := saving("a", plan.TableToIncremental, 600)
	a.Effects[0].RefreshSeconds = 100
	r := serverless(t, []source.Node{table("a")}, []source.Statement{building("a", 0, 1000*second)}).Under([]plan.Action{a})
	near(t, "finish", r.CriticalPath[0].SecondsAfterPlan, 300, 1e-6)
	near(t, "cash", *r.Cash.USD, usd(600*second), 1e-6)
}

func TestOnlyIdleTimeAboveTheReservationIsCash(t *testing.T) {
	nodes := []source.Node{table("a")}
	build := building("a", 0, 3600*second)
	for name, c := range map[string]struct {
		log                           []source.Statement
		reserved, saves               float64
		overlapped, minimum, cashSecs float64
	}{
		"alone":           {log: []source.Statement{build}, saves: 1800, cashSecs: 1800},
		"beside a reader": {log: []source.Statement{build, statement("bi", "select 2", 0, 3000*second)}, saves: 1800, overlapped: 1200, cashSecs: 600},
		"under a minute":  {log: []source.Statement{building("a", 0, 70*second)}, saves: 50, minimum: 40, cashSecs: 10},
		"partly reserved": {log: []source.Statement{build}, reserved: 6, saves: 1800, cashSecs: 900},
		"all reserved":    {log: []source.Statement{build}, reserved: rpus, saves: 1800},
	} {
		p := plan.Plan{Actions: []plan.Action{saving("a", plan.TableToIncremental, c.saves)}}
		cash := observe(t, source.Project{Nodes: nodes}, c.log, capacity.Config{BaseRPUs: rpus, ReservedRPUs: c.reserved}).Price(&p).Cash
		near(t, name+": work", cash.WorkSeconds, c.saves, 1e-6)
		near(t, name+": overlapped", cash.OverlappedSeconds, c.overlapped, 1e-6)
		near(t, name+": minimum", cash.MinimumSeconds, c.minimum, 1e-6)
		near(t, name+": cash", *p.CashUSD, usd(time.Duration(c.cashSecs)*second), 1e-6)
		near(t, name+": the action's cash", *p.Actions[0].CashUSD, *p.CashUSD, 1e-6)
	}
}

func TestTheActionsCashAddsUpToThePlans(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 17))
	w := randomWorld(r)
	for len(w.models) < 35 {
		w = randomWorld(r)
	}
	_, actions := w.improved(r)
	p := plan.Plan{Actions: actions}
	serverless(t, w.project(), w.simulate().log).Price(&p)
	sum := 0.0
	for _, a := range p.Actions {
		sum += *a.CashUSD
	}
	if len(actions) <= 11 {
		t.Fatalf("%d actions are too few to share a replay", len(actions))
	}
	near(t, "sum", sum, *p.CashUSD, 1e-9)
}

func TestTheCommitsOfARunMoveWithIt(t *testing.T) {
	var nodes []source.Node
	var log []source.Statement
	var actions []plan.Action
	for i := range 10 {
		at := time.Duration(i) * 101 * second
		nodes, actions = append(nodes, table(nameOf(i))), append(actions, saving(nameOf(i), plan.TableToIncremental, 90))
		log = append(log, building(nameOf(i), at, 100*second), statement("dbt", "commit", at+100*second, second))
	}
	near(t, "cash", *serverless(t, nodes, log).Under(actions).Cash.USD, usd(900*second), 1e-6)
}

func everyFiveMinutes(user string, offset time.Duration) (log []source.Statement) {
	for at := offset; at < 24*time.Hour; at += 5 * time.Minute {
		log = append(log, statement(user, "select 1", at, 10*time.Millisecond))
	}
	return log
}

func TestWakeupsCostWhatWouldLeaveTheBill(t *testing.T) {
	in, err := inputOf(source.Project{}, append(everyFiveMinutes("probe", 0), statement("etl", "select 2", 30*second, 12*time.Hour)))
	if err != nil {
		t.Fatal(err)
	}
	const billed = 12*3600 + 60 + 143*60
	in.Billing = []source.BillingPeriod{{Start: midnight, End: midnight.Add(24 * time.Hour), Charged: 16 * (billed - 30)}}
	r := replay.Observe(in, capacity.Config{}).Under(nil)
	if len(r.Wakeups) != 1 || r.Wakeups[0].User != "probe" || r.Wakeups[0].WakesPerDay != 143 || *r.Wakeups[0].EverySeconds != 300 {
		t.Fatalf("got %+v", r.Wakeups)
	}
	near(t, "RPUs", *r.Cash.RPUs, 16, 1e-6)
	near(t, "a month", *r.Wakeups[0].USDPerMonth, 30*2*usd((143*60+30)*second), 1e-6)

	// Without one of two probes that come together, the other wakes the workgroup.
	twins := serverless(t, nil, append(everyFiveMinutes("probe", 0), everyFiveMinutes("twin", second)...)).Under(nil)
	near(t, "beside a twin", *twins.Wakeups[0].USDPerMonth, 0, 0)
}

func inQueue(s source.Statement, name string) source.Statement {
	s.ServiceClass = name
	return s
}

func TestQueuesNameWhoWaitsBehindWhom(t *testing.T) {
	const six = 6 * time.Hour
	log := []source.Statement{
		inQueue(building("a", six, 300*second), "main"),
		inQueue(statement("adhoc", "select 3", six, 100*second), "main"),
		inQueue(statement("elsewhere", "select 4", six, 300*second), "other"),
		inQueue(queued(reading("a", six, 2*second), 300*second), "main"),
		inQueue(queued(reading("a", 9*time.Hour, 50*second), 100*second), "main"),
	}
	in, err := inputOf(source.Project{Nodes: []source.Node{table("a")}}, log)
	if err != nil {
		t.Fatal(err)
	}
	in.RPUPrice = 0
	r := replay.Observe(in, capacity.Config{}).Under(nil)
	want := capacity.Queue{
		Name: "main", User: "bi", Waits: 2, Seconds: 400, LongestSeconds: 300, ShortSeconds: 300, ByHour: [24]float64{6: 300, 9: 100},
		Behind: []capacity.Share{{User: "dbt", IsDBT: true, Share: 0.75, Model: new(source.NodeID("model.p.a"))}, {User: "adhoc", Share: 0.25}},
	}
	if !reflect.DeepEqual(r.Queues, []capacity.Queue{want}) || r.Deployment != capacity.Provisioned || r.Cash != nil {
		t.Errorf("got %+v", r)
	}
	if strings.Contains(*r.Missing, "queue_time") || !strings.Contains(*r.Missing, "lock_wait_time") {
		t.Errorf("missing: %s", *r.Missing)
	}
}

func TestALockIsHeldByWhoeverEndedOnThatModel(t *testing.T) {
	blocked := reading("a", 20*second, 82*second)
	blocked.LockWait = 81 * second
	log := []source.Statement{building("a", 0, 100*second), statement("bystander", "select 5", 0, 101*second), blocked}
	locks := serverless(t, []source.Node{table("a")}, log).Under(nil).LockWaits
	if len(locks) != 1 || locks[0].User != "bi" || locks[0].Seconds != 81 || len(locks[0].Holders) != 1 || !locks[0].Holders[0].IsDBT {
		t.Errorf("got %+v", locks)
	}
}

func TestSpillsAndScaling(t *testing.T) {
	spiller := building("a", 0, 100*second)
	spiller.Segments = []source.Segment{{SpilledBytes: 1 << 30}, {SpilledBytes: 2 << 30}}
	log := []source.Statement{spiller}
	for _, at := range []time.Duration{0, 10 * second, time.Hour} {
		s := reading("a", at, 20*second)
		s.ComputeType = "primary-scale"
		log = append(log, s)
	}
	r := serverless(t, []source.Node{table("a")}, log).Under(nil)
	if len(r.Spills) != 1 || r.Spills[0].GB != 3 || *r.Spills[0].Model != "model.p.a" || r.Scaling.Seconds != 120 || r.Scaling.Users[0].User != "bi" {
		t.Errorf("got %+v and %+v", r.Spills, r.Scaling)
	}
}

func TestTheOrderOfTheLogDoesNotMatter(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 17))
	w := randomWorld(r)
	w.threads, w.slots = 6, 3
	_, actions := w.improved(r)
	log := w.simulate().log
	want := serverless(t, w.project(), log).Under(actions)
	r.Shuffle(len(log), func(i, j int) { log[i], log[j] = log[j], log[i] })
	if got := serverless(t, w.project(), log).Under(actions); !reflect.DeepEqual(got, want) || len(want.Queues) == 0 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNoInputGivesEmptyLists(t *testing.T) {
	r := replay.Observe(replay.Input{}, capacity.Config{}).Under(nil)
	if r.Queues == nil || r.CriticalPath == nil || r.Wakeups == nil || r.Deployment != capacity.Unknown || r.Missing == nil {
		t.Errorf("got %+v", r)
	}
}

func ExampleObserve() {
	in, err := inputOf(source.Project{}, everyFiveMinutes("load_balancer", 0))
	if err != nil {
		panic(err)
	}
	waker := replay.Observe(in, capacity.Config{BaseRPUs: 8}).Under(nil).Wakeups[0]
	fmt.Printf("%s wakes the workgroup %.0f times a day: $%.0f a month\n", waker.User, waker.WakesPerDay, *waker.USDPerMonth)
	// Output: load_balancer wakes the workgroup 288 times a day: $432 a month
}
