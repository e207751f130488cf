package acceptance_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// scene is a small project with its log, written by hand. Relations are named schema.name, in the database dw.
type scene struct {
	source.Memory
	days int
}

var sceneStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func newScene(days int) *scene {
	s := &scene{days: days}
	s.DBT.Name = "shop"
	// Plain scans and copies set the rates: 10 ns to pass a row through a step, and 200 ns to write it.
	s.every(1, "ops", "select max(id) from ops.trail", "10 scan ops.trail 500M, aggregate 1\n0.001 scan 1, return")
	s.every(1, "ops", "insert into ops.copy select * from ops.trail", "105 scan ops.trail 500M, insert ops.copy")
	return s
}

func relation(name string) source.Relation { return source.ParseRelation("dw." + name) }

// table adds a relation to the catalog. A column's name tells its type, and a ? after it allows NULLs.
func (s *scene) table(name string, kind source.TableKind, rows int64, columns string) {
	t := source.Table{Relation: relation(name), Kind: kind}
	if kind == source.BaseTable {
		t.Rows, t.Bytes = &rows, new(rows*100)
	}
	for column := range strings.FieldsSeq(columns) {
		name, nullable := strings.CutSuffix(column, "?")
		kind := "bigint"
		if strings.HasSuffix(name, "_at") || strings.HasSuffix(name, "_synced") {
			kind = "timestamp"
		}
		t.Columns = append(t.Columns, source.Column{Name: name, Type: kind, NotNull: !nullable})
	}
	s.Catalog.Tables = append(s.Catalog.Tables, t)
}

func (s *scene) source(name string, rows int64, columns string) {
	s.table(name, source.BaseTable, rows, columns)
	s.DBT.Nodes = append(s.DBT.Nodes, source.Node{ID: source.NodeID("source." + name), Kind: source.Source, Name: relation(name).Name, Relation: relation(name)})
}

var parentName = regexp.MustCompile(`\[([\w.]+)\]`)

// model adds one in the schema marts. Its SQL names each parent in brackets.
func (s *scene) model(name string, m source.Materialization, sql, columns string, rows int64) *source.Node {
	n := source.Node{ID: modelID(name), Name: name, Package: "shop", Materialized: m, Relation: relation("marts." + name), Path: "models/marts/" + name + ".sql"}
	for _, match := range parentName.FindAllStringSubmatch(sql, -1) {
		n.Parents = append(n.Parents, s.node(match[1]).ID)
	}
	n.SQL = parentName.ReplaceAllString(sql, "dw.$1")
	kind := source.BaseTable
	if n.Inlined() {
		kind = source.View
	}
	s.table("marts."+name, kind, rows, columns)
	s.DBT.Nodes = append(s.DBT.Nodes, n)
	return &s.DBT.Nodes[len(s.DBT.Nodes)-1]
}

func modelID(name string) source.NodeID { return source.NodeID("model.shop." + name) }

func (s *scene) node(name string) *source.Node {
	return &s.DBT.Nodes[slices.IndexFunc(s.DBT.Nodes, func(n source.Node) bool { return n.Relation == relation(name) })]
}

func (s *scene) times(aDay int) (times []time.Time) {
	for i := range s.days * aDay {
		times = append(times, sceneStart.Add(time.Duration(i)*24*time.Hour/time.Duration(aDay)))
	}
	return times
}

func (s *scene) every(aDay int, user, text, steps string) {
	for _, at := range s.times(aDay) {
		s.run(at, user, text, steps)
	}
}

var statementTypes = map[string]source.StatementType{
	"select": source.Select, "insert": source.Insert, "update": source.Update, "delete": source.Delete, "merge": source.Merge, "copy": source.Copy,
}

// run logs a statement in a session of its own. See segmentsOf for its steps.
func (s *scene) run(at time.Time, user, text, steps string) *source.Statement {
	id := int64(len(s.Log) + 1)
	st := source.Statement{QueryID: id, Session: id, User: user, Database: "dw", Type: source.DDL, Status: source.Success, Start: at, Text: text}
	if kind, ok := statementTypes[strings.Fields(text)[0]]; ok {
		st.Type = kind
	}
	st.Segments, st.Execution = segmentsOf(steps, at)
	st.Elapsed = st.Execution + 50*time.Millisecond
	s.Log = append(s.Log, st)
	return &s.Log[len(s.Log)-1]
}

// build logs dbt's runs of a model. In its steps TARGET is the table, and ROWS its size, which grows from run to run.
func (s *scene) build(name string, aDay int, steps string) {
	n, times := s.node("marts."+name), s.times(aDay)
	table := s.Catalog.Tables[slices.IndexFunc(s.Catalog.Tables, func(t source.Table) bool { return t.Relation == n.Relation })]
	for _, at := range times {
		text := fmt.Sprintf("%s\ncreate %s dw.marts.%s__dbt_tmp as (\n%s\n)", redshiftquirks.Comment{NodeID: string(n.ID), Target: "prod"}, n.Materialized, name, n.SQL)
		if n.Inlined() {
			s.run(at, "dbt", text, "")
			continue
		}
		rows := float64(*table.Rows) * (1 - 0.002*times[len(times)-1].Sub(at).Hours()/24)
		filled := strings.NewReplacer("TARGET", "marts."+name+"__dbt_tmp", "ROWS", fmt.Sprint(int64(rows))).Replace(steps)
		s.run(at, "dbt", text, filled).Type = source.CTAS
	}
}

// segmentsOf reads one segment a line, as its seconds and then its steps: "20 scan raw.orders 90M>50M, aggregate 1k".
// A step takes the rows of the one before, and passes them on unless it gives a count. A line that starts
// with & runs beside the one before, and the line "child" starts another child query.
func segmentsOf(text string, start time.Time) (segments []source.Segment, took time.Duration) {
	next := source.Segment{Child: 1, Stream: -1}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line, runsAlong := strings.CutPrefix(strings.TrimSpace(line), "& ")
		if line == "child" {
			next = source.Segment{Child: next.Child + 1, Stream: -1}
			continue
		}
		if !runsAlong {
			next.Stream++
			next.Start = start.Add(took)
		}
		seconds, list, _ := strings.Cut(line, " ")
		segment := next
		segment.Duration = must(time.ParseDuration(seconds + "s"))
		var rows int64
		for step := range strings.SplitSeq(list, ",") {
			segment.Steps = append(segment.Steps, stepOf(strings.Fields(step), rows))
			rows = segment.Steps[len(segment.Steps)-1].RowsOut
		}
		segments = append(segments, segment)
		took = max(took, segment.Start.Sub(start)+segment.Duration)
	}
	return segments, took
}

func stepOf(words []string, rows int64) source.Step {
	step := source.Step{Kind: source.StepKind(words[0]), RowsIn: rows, RowsOut: rows}
	for _, word := range words[1:] {
		in, out, givesBoth := strings.Cut(word, ">")
		switch {
		case word[0] == '#': // #5/3 is node 5 of the plan, under node 3
			must(fmt.Sscanf(word, "#%d/%d", &step.PlanNode, &step.PlanParent))
		case word[0] > '9' && strings.Contains(word, "."):
			step.Relation = relation(word)
		case word[0] > '9':
			step.Relation = source.Relation{Name: word}
		case givesBoth:
			step.RowsIn, step.RowsOut = count(in), count(out)
		case step.Kind == source.ScanStep:
			step.RowsIn, step.RowsOut = count(in), count(in)
		default:
			step.RowsOut = count(in)
		}
	}
	step.Bytes = step.RowsOut * 100
	return step
}

func count(text string) (n int64) {
	must(fmt.Sscan(strings.NewReplacer("k", "000", "M", "000000").Replace(text), &n))
	return n
}

func (s *scene) report(settings ...string) *matadvisor.Report {
	c := matadvisor.DefaultConfig()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		must(0, c.Set(name, value))
	}
	return must(matadvisor.Analyze(context.Background(), s.Sources(), c))
}

// advice returns a model's action or suggestion of one kind, which is empty if there is none.
func advice(r *matadvisor.Report, name string, kind plan.Kind) plan.Action {
	for _, a := range slices.Concat(r.Plan.Actions, r.Plan.Suggestions) {
		if a.Name == name && a.Kind == kind {
			return a
		}
	}
	return plan.Action{}
}

func fctConfig(r *matadvisor.Report) incremental.Recommendation {
	return r.Configs[slices.IndexFunc(r.Configs, func(c incremental.Recommendation) bool { return c.Name == "fct" })]
}

// verdictOf writes a row's readiness with the codes of its hazards.
func verdictOf(r incremental.Recommendation) string {
	words := []string{string(r.Readiness)}
	for _, h := range r.Hazards {
		if h.Severity != incremental.Note {
			words = append(words, string(h.Code))
		}
	}
	return strings.Join(slices.Compact(words), " ")
}

const (
	totalsSQL  = "select c.region_id, sum(o.amount) as amount\nfrom [raw.orders] as o\njoin [raw.customers] as c on c.customer_id = o.customer_id\ngroup by 1"
	totalsRead = "select region_id, amount from marts.region_totals"
	totalsPlan = "0.02 scan raw.customers 1M, hash\n20 scan raw.orders 50M, hashjoin, aggregate 1k\n0.001 scan 1k, return"
)

func shopScene(days int) *scene {
	s := newScene(days)
	s.source("raw.orders", 50e6, "order_id customer_id amount created_at")
	s.source("raw.customers", 1e6, "customer_id region_id")
	return s
}

// totals adds region_totals: a view that joins and aggregates, to a few rows that a dashboard reads as they are.
func (s *scene) totals(runs, reads int, steps string) *scene {
	s.model("region_totals", source.AsView, totalsSQL, "region_id amount", 0)
	s.build("region_totals", runs, "")
	s.every(reads, "bi", totalsRead, steps)
	return s
}

// forgotten has old_rates, a table that dbt has built for 35 days and that nobody reads.
func forgotten() *scene {
	s := shopScene(35)
	s.source("raw.rates", 10e6, "region_id rate")
	s.model("old_rates", source.AsTable, "select * from [raw.rates]", "region_id rate", 10e6)
	s.build("old_rates", 4, "2.1 scan raw.rates ROWS, insert TARGET")
	return s
}
