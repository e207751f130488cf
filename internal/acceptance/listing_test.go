package acceptance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// totalsSaving is what region_totals saves when 48 reads of 20 s a day give way to one build.
const totalsSaving = 47 * 20

func near(t *testing.T, what string, want, got float64) {
	t.Helper()
	if math.Abs(got-want) > 0.1*math.Abs(want) {
		t.Errorf("%s: got %.1f, want about %.1f", what, got, want)
	}
}

// asTable prices one view alone.
func (s *scene) asTable(name string) plan.Action {
	return must(matadvisor.Price(s.evidence(), matadvisor.DefaultConfig(), source.NodeID(name))).Actions[0]
}

// view adds one that dbt creates daily.
func (s *scene) view(name, sql string) *scene {
	s.model(name, source.AsView, sql, "customer_id amount", 0)
	s.build(name, 1, "")
	return s
}

const hashCustomers = "0.02 scan raw.customers 1M, hash\n"

func TestEachListingOfAJoinAndAggregateSavesTheSame(t *testing.T) {
	for name, steps := range map[string]string{
		"plain": totalsPlan,
		"child queries": hashCustomers + `2 scan raw.orders 50M, hashjoin, insert volt_tt_62b1f0c4a9d3e, aggregate 16
			0.001 scan 16, return
			child
			0.05 scan volt_tt_62b1f0c4a9d3e 50M>30k, aggregate 1
			0.001 scan 1, return
			child
			18 scan volt_tt_62b1f0c4a9d3e 50M, aggregate 1k
			0.001 scan 1k, return`,
		"hash tail":           strings.Replace(totalsPlan, "hash\n", "hash, aggregate 0>0, project 0>0\n", 1),
		"sender and receiver": hashCustomers + "20 scan raw.orders 50M, hashjoin, aggregate 1k, distribute\n& 20 scan 1k, return",
		"two phases":          hashCustomers + "20 scan raw.orders 50M, hashjoin, aggregate 16k, distribute\n& 20 scan 16k, aggregate 1k, return\n0.001 merge 0, return 0",
		"slow receiver":       hashCustomers + "2 scan raw.orders 50M, distribute\n& 20 scan 50M, hashjoin, aggregate 1k\n0.001 scan 1k, return",
		"broadcast":           "0.02 scan raw.customers 1M, broadcast\n& 0.02 scan 4M, hash\n20 scan raw.orders 50M, hashjoin, aggregate 1k\n0.001 scan 1k, return",
		"sorted groups":       hashCustomers + "12 scan raw.orders 50M, hashjoin, sort, merge 0>0, aggregate 0>0\n8 scan 50M, aggregate 1k\n0.001 scan 1k, return",
	} {
		a := shopScene(14).totals(1, 48, steps).asTable("region_totals")
		near(t, name, totalsSaving, a.Seconds)
		same(t, name, materialization.High, a.Confidence)
	}
}

func TestAReadersAggregateStaysItsOwn(t *testing.T) {
	const view = hashCustomers + "12 scan raw.orders 50M, hashjoin, sort, merge 0>0, aggregate 0>0\n8 scan 50M, aggregate 1M"
	for name, rest := range map[string]string{
		"after two phases": ", distribute\n& 8 scan 1M, aggregate 1M, save\n30 scan 1M, aggregate 1k, distribute\n& 30 scan 1k, aggregate 1k, return",
		"after one phase":  ", distribute\n& 38 scan 1M, aggregate 1k, return",
	} {
		s := shopScene(14).view("totals", totalsSQL)
		s.every(48, "bi", "select amount, count(*) from marts.totals group by 1", view+rest)
		near(t, name, totalsSaving, s.asTable("totals").Seconds)
	}
}

func TestAReadersCallsWorkOnTheViewsFewRows(t *testing.T) {
	s := shopScene(14).view("totals", totalsSQL)
	s.every(48, "bi", "select md5(region_id), round(abs(amount)) from marts.totals", totalsPlan)
	near(t, "saving", totalsSaving, s.asTable("totals").Seconds)
}

func TestTheBranchesOfAUnionAreAllTheViews(t *testing.T) {
	s := shopScene(14).view("ids", "select customer_id from [raw.orders] union select customer_id from [raw.customers]")
	s.every(48, "bi", "select * from marts.ids", "1 scan raw.orders 50M, save\n1 scan raw.customers 1M, save\n18 scan 51M, unique 1k, return")
	a := s.asTable("ids")
	near(t, "saving", totalsSaving, a.Seconds)
	same(t, "confidence", materialization.High, a.Confidence)
}

func TestPlanIDsTellWhichHashAJoinProbes(t *testing.T) {
	// The reader's hash table is made last, but its join comes second.
	s := shopScene(14).view("wide", "select o.amount from [raw.orders] as o join [raw.customers] as c using (customer_id)")
	s.source("raw.rates", 1000, "amount")
	s.every(48, "bi", "select * from marts.wide join raw.rates using (amount)", `0.02 scan raw.customers 1M #5/4, hash #4/2
		0.01 scan raw.rates 1k #7/6, hash #6/1
		20 scan raw.orders 50M #3/2, hashjoin 1k #2/1, hashjoin #1/0, return`)
	near(t, "saving", totalsSaving, s.asTable("wide").Seconds)
}

func TestAGuessedLinkWidensTheBounds(t *testing.T) {
	s := shopScene(14).totals(1, 48, "1 scan raw.customers 1M, save\n1 scan raw.orders 50M, save\n18 scan 7M, aggregate 1k\n3 scan 1k, return")
	a := s.asTable("region_totals")
	same(t, "confidence", materialization.Medium, a.Confidence)
	if a.Low > a.Seconds/2 || a.High < 48*23-20-2 {
		t.Errorf("%+v", a.Saving)
	}
}

func TestTheExecutionTimeIsTheTotal(t *testing.T) {
	s := shopScene(14).totals(1, 48, strings.Replace(totalsPlan, "20 scan", "15 scan", 1))
	for i := range s.Log {
		if st := &s.Log[i]; st.User == "bi" {
			st.Execution, st.Elapsed = 20*time.Second, 25*time.Second
		}
	}
	near(t, "saving", totalsSaving, s.asTable("region_totals").Seconds)
}

func TestAClearerStatementTellsWhoseTheTimeIs(t *testing.T) {
	s := shopScene(14).view("wide", "select o.amount from [raw.orders] as o join [raw.customers] as c using (customer_id)")
	s.every(1, "bi", "select * from marts.wide", hashCustomers+"4 scan raw.orders 50M, hashjoin, save\n1 scan 50M, return")
	s.every(48, "bi", "select amount, count(*) from marts.wide group by 1", hashCustomers+"40 scan raw.orders 50M, hashjoin, aggregate 1k, return")
	work := s.evidence().Usage.Node(modelID("wide")).Work
	near(t, "seconds a read", 4, work.Direct.Mid/work.Reads)
}

func TestAWritesTailIsNotItsResult(t *testing.T) {
	s := shopScene(14)
	s.model("copy", source.AsTable, "select * from [raw.orders]", "order_id", 50e6)
	s.build("copy", 8, "10.5 scan raw.orders ROWS, insert TARGET, aggregate 16\n0.001 scan 16, return\n0.001 scan 16, aggregate 1, return")
	s.every(6, "bi", "select max(amount) from marts.copy", "1 scan marts.copy 50M, aggregate 1\n0.001 scan 1, return")
	near(t, "rows", 50e6, s.evidence().Usage.Node(modelID("copy")).Work.Rows)
	near(t, "saving as a view", 8*10.5, advice(s.report(), "copy", plan.TableToView).Seconds)
}

func TestParsingIsNotTakenForTheRateOfWriting(t *testing.T) {
	s := shopScene(14).view("parsed", "select json_extract_path_text(amount, 'a') as amount from [raw.orders]")
	for _, name := range []string{"a", "b", "c"} {
		s.model(name, source.AsTable, "select * from [marts.parsed]", "amount", 50e6)
		s.build(name, 8, "50.5 scan raw.orders 50M, insert TARGET")
	}
	// 24 builds parse for 40 s each. As a table it is parsed and written once, in the run that creates it today.
	near(t, "saving", 23*40-10.5, s.asTable("parsed").Seconds)
}

// relister writes one piece of work as steps, in a way that its dice choose. Without dice it is plain.
type relister struct {
	dice  *rand.Rand
	lines []string
}

func (r *relister) chooses() bool { return r.dice != nil && r.dice.IntN(2) == 0 }

// stream adds a pipeline, perhaps with project steps, and perhaps cut into senders and receivers.
func (r *relister) stream(seconds float64, steps ...string) {
	line := fmt.Sprint(seconds, " ")
	for i, step := range steps {
		rows := step[strings.LastIndexAny(step, " >")+1:]
		line += step
		if i == len(steps)-1 {
			break
		}
		if r.chooses() {
			line += ", project, project"
		}
		if r.chooses() {
			r.lines = append(r.lines, line+", distribute")
			line = fmt.Sprint("& ", seconds*(1+r.dice.Float64()/50), " scan ", rows)
		}
		line += ", "
	}
	last := steps[len(steps)-1]
	if hasTail := strings.HasPrefix(last, "sort") || strings.HasPrefix(last, "hash "); hasTail && r.chooses() {
		line += ", aggregate 0>0, project 0>0"
	}
	r.lines = append(r.lines, line)
}

// workload is a view that joins, may sort and aggregate, and has a reader that may aggregate again.
type workload struct {
	rows, groups        int
	first, second       float64
	sorts, folds, again bool
}

func (w workload) steps(r *relister) string {
	count := func(step string, rows int) string { return fmt.Sprint(step, " ", rows) }
	r.stream(0.02, "scan raw.customers 1M", "hash 1M")
	pipeline, seconds := []string{count("scan raw.orders", w.rows), count("hashjoin", w.rows)}, w.first
	if w.sorts {
		r.stream(seconds, append(pipeline, count("sort", w.rows))...)
		pipeline, seconds = []string{count("scan", w.rows), count("window", w.rows)}, w.second
	}
	rows := w.rows
	if w.folds {
		rows = w.groups
		pipeline = append(pipeline, count("aggregate", rows))
	}
	if w.folds && r.chooses() { // the groups go through a planner's table
		r.stream(seconds, append(pipeline, count("insert volt_tt_1", rows))...)
		r.lines = append(r.lines, "0.001 scan 16, return", "child", "0.001 scan volt_tt_1 1k, aggregate 1, return", "child")
		pipeline, seconds = []string{count("scan volt_tt_1", rows)}, 0.01
	}
	if w.again {
		rows = 10
		pipeline = append(pipeline, "aggregate 10")
	}
	r.stream(seconds, append(pipeline, count("return", rows))...)
	return strings.Join(r.lines, "\n")
}

func (w workload) saving(r *relister) float64 {
	sql := "select c.region_id, o.amount from [raw.orders] as o join [raw.customers] as c using (customer_id)"
	if w.sorts {
		sql = "select *, rank() over (order by amount) as place from (" + sql + ") as joined"
	}
	if w.folds {
		sql = "select region_id, sum(amount) as amount from (" + sql + ") as ranked group by 1"
	}
	read := "select * from marts.v"
	if w.again {
		read = "select amount, count(*) from marts.v group by 1"
	}
	s := shopScene(2).view("v", sql)
	s.every(48, "bi", read, w.steps(r))
	waits, dropsInputRows := r.chooses(), r.chooses()
	for i := range s.Log {
		if waits {
			wait(&s.Log[i], 20*time.Second, 10*time.Second)
		}
		if dropsInputRows {
			dropInputRows(&s.Log[i])
		}
	}
	return s.asTable("v").Seconds
}

func wait(s *source.Statement, queued, locked time.Duration) {
	s.Queued, s.LockWait = queued, locked
	s.Elapsed += queued + locked
}

func dropInputRows(s *source.Statement) {
	for _, segment := range s.Segments {
		for i := range segment.Steps {
			if segment.Steps[i].Kind != source.ScanStep {
				segment.Steps[i].RowsIn = 0
			}
		}
	}
}

func TestRelistingTheSameWorkMovesNoSaving(t *testing.T) {
	worst := 0.0
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		w := workload{
			rows: 30e6 + dice.IntN(20e6), groups: 100 + dice.IntN(100e3), first: 5 + 30*dice.Float64(), second: 5 + 30*dice.Float64(),
			sorts: dice.IntN(2) == 0, folds: dice.IntN(2) == 0, again: dice.IntN(2) == 0,
		}
		r := &relister{dice: dice}
		want, got := w.saving(&relister{}), w.saving(r)
		near(t, fmt.Sprintf("seed %d\n%s\n", seed, strings.Join(r.lines, "\n")), want, got)
		worst = max(worst, math.Abs(got/want-1))
	}
	t.Logf("the largest move is %.1f%%", 100*worst)
}
