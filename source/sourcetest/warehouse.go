package sourcetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// What the made-up warehouse takes for a row, and stores of it.
const (
	passTime  = 50 * time.Nanosecond
	writeTime = 300 * time.Nanosecond
	rowBytes  = 100
)

// Warehouse describes a project and its workload. Sources works out the manifest, catalog and log.
type Warehouse struct {
	// Days is how long the log is. Zero means 14.
	Days int
	// Models lists each model after its parents.
	Models []Model
}

// Model is a model, or a source if it has no Parents. Its relation is dw.main.Name, and its id model.test.Name.
type Model struct {
	Name         string
	Materialized source.Materialization
	Parents      []string
	// Rows is its size on the first day, which is its first parent's when zero. A table gains NewRowsPerDay.
	Rows, NewRowsPerDay int64
	// Work is how long its own joins and aggregates take. With none, it only passes its parent's rows on.
	Work time.Duration
	// BuildsPerDay is 1 when zero. ReadsPerDay counts SELECTs that name it.
	BuildsPerDay, ReadsPerDay int
	// SQL replaces the made-up query. Columns, as "name type", replace id, amount and loaded_at.
	SQL     string
	Columns []string
	// Key is proven by passed tests.
	Key  []string
	Tags []string

	// LoadsPerDay is how often a loader adds a source's new rows. UpdatesPerDay and DeletesPerDay count the rows that
	// it changes and removes. An update sets the columns in Sets, or else amount and loaded_at.
	LoadsPerDay                  int
	UpdatesPerDay, DeletesPerDay int64
	Sets                         []string
	// HidesLoads leaves a source with no LoadsPerDay out of the log, as a datashare does. Otherwise it has a load each midnight, of unknown size.
	HidesLoads bool

	// Filter gives an incremental model real runs: a batch, a delete by its Key, and an insert. It is the condition
	// that is added to its SQL, and may name {{ this }}. Without one, each run is a full refresh.
	Filter string
	// ScansEverything makes those runs read all of their inputs.
	ScansEverything bool
	// Was is how the model was materialized before the day ChangedOnDay, which counts from 0.
	Was          source.Materialization
	ChangedOnDay int
}

type builder struct {
	source.Memory
	models map[string]*Model
	nodes  map[string]source.Node
	// day is the one being written.
	day int
}

// Sources builds the warehouse in memory.
func (w Warehouse) Sources() (source.Sources, error) {
	b, days := &builder{models: map[string]*Model{}, nodes: map[string]source.Node{}}, cmp.Or(w.Days, 14)
	b.DBT.Name = "test"
	for _, m := range w.Models {
		if err := b.declare(&m, days); err != nil {
			return source.Sources{}, err
		}
	}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// These two make the log span its days exactly.
	b.add(start, "UTILITY", "begin", nil)
	b.add(start.AddDate(0, 0, days).Add(-time.Microsecond), "UTILITY", "commit", nil)
	for day := range days {
		b.day = day
		for _, declared := range w.Models {
			b.load(b.models[declared.Name], start.AddDate(0, 0, day))
			b.run(b.models[declared.Name], start.AddDate(0, 0, day))
		}
	}
	return b.Sources(), nil
}

func (b *builder) declare(m *Model, days int) error {
	n := source.Node{ID: source.NodeID("model.test." + m.Name), Name: m.Name, Package: "test", Relation: source.NewRelation("dw", "main", m.Name), Path: "models/" + m.Name + ".sql"}
	var from []string
	for i, name := range m.Parents {
		if b.models[name] == nil {
			return fmt.Errorf("%s reads %s, which is not listed before it", m.Name, name)
		}
		m.Rows, n.Parents = cmp.Or(m.Rows, b.models[name].Rows), append(n.Parents, b.nodes[name].ID)
		from = append(from, redshiftquirks.QuoteName("dw", "main", name)+fmt.Sprintf(" as t%d", i))
	}
	switch n.Materialized, n.SQL = cmp.Or(m.Materialized, source.AsView), "select t0.* from "+strings.Join(from, " natural join "); {
	case len(m.Parents) == 0:
		n.ID, n.Kind, n.Materialized, n.SQL = source.NodeID("source.test."+m.Name), source.Source, "", ""
	case m.SQL != "":
		n.SQL = m.SQL
	case m.Work > 0 && n.Inlined():
		n.SQL = "select distinct" + strings.TrimPrefix(n.SQL, "select")
	}
	if m.Key != nil {
		n.Keys = []source.DeclaredKey{{Columns: m.Key, Tested: true, Proven: true}}
	}
	n.Tags = m.Tags
	if m.Filter != "" {
		n.Template = "{{ config() }}" + n.SQL + "\n{% if is_incremental() %}where " + m.Filter + "{% endif %}"
		n.Config.UniqueKey = m.Key
	}
	t := source.Table{Relation: n.Relation, Kind: source.View}
	if m.Columns == nil {
		m.Columns = []string{"id bigint", "amount numeric", "loaded_at timestamp"}
	}
	for _, column := range m.Columns {
		name, kind, _ := strings.Cut(column, " ")
		t.Columns = append(t.Columns, source.Column{Name: name, Type: kind})
	}
	if rows := m.Rows + m.NewRowsPerDay*int64(days); !n.Inlined() {
		t.Kind, t.Rows, t.Bytes = source.BaseTable, &rows, new(rows*rowBytes)
	}
	b.models[m.Name], b.nodes[m.Name] = m, n
	b.DBT.Nodes, b.Catalog.Tables = append(b.DBT.Nodes, n), append(b.Catalog.Tables, t)
	return nil
}

func (b *builder) add(at time.Time, kind source.StatementType, text string, segments []source.Segment) {
	s := source.Statement{QueryID: int64(len(b.Log) + 1), Session: int64(len(b.Log) + 1), User: "reader", Database: "dw", Type: kind, Status: source.Success, Start: at, Text: text, Segments: segments}
	for i := range segments {
		segments[i].Start, s.Elapsed = at.Add(s.Elapsed), s.Elapsed+segments[i].Duration
	}
	if kind == source.CTAS {
		s.User = "dbt"
	}
	b.Log = append(b.Log, s)
}

// then adds a step to the last segment.
func then(segments []source.Segment, step source.Step, took time.Duration) []source.Segment {
	last := &segments[len(segments)-1]
	last.Steps, last.Duration = append(last.Steps, step), last.Duration+took
	return segments
}

func pass(kind source.StepKind, in, out int64) (source.Step, time.Duration) {
	return source.Step{Kind: kind, RowsIn: in, RowsOut: out, Bytes: out * rowBytes}, time.Duration(in) * passTime
}

// rows returns the segments that yield a model's rows to a reader; the last is still open.
func (b *builder) rows(m *Model) []source.Segment {
	if b.isInlined(m) {
		return b.compute(m)
	}
	step, took := pass(source.ScanStep, m.Rows, m.Rows)
	step.Relation = b.nodes[m.Name].Relation
	return then(make([]source.Segment, 1), step, took)
}

func (b *builder) compute(m *Model) (segments []source.Segment) {
	for _, name := range slices.Backward(m.Parents[1:]) {
		step, took := pass("hash", b.models[name].Rows, b.models[name].Rows)
		segments = append(segments, then(b.rows(b.models[name]), step, took)...)
	}
	first := b.models[m.Parents[0]]
	segments = append(segments, b.rows(first)...)
	for range m.Parents[1:] {
		step, took := pass("hashjoin", first.Rows, first.Rows)
		segments = then(segments, step, took)
	}
	if m.Work == 0 {
		return segments
	}
	step, _ := pass("aggregate", first.Rows, m.Rows)
	resume, took := pass(source.ScanStep, m.Rows, m.Rows)
	return then(append(then(segments, step, m.Work), source.Segment{}), resume, took)
}

func (b *builder) run(m *Model, midnight time.Time) {
	n := b.nodes[m.Name]
	spread := func(i, of int) time.Time {
		return midnight.Add(time.Minute + 23*time.Hour*time.Duration(i)/time.Duration(of))
	}
	for i, builds := 0, cmp.Or(m.BuildsPerDay, 1); i < builds && n.Kind == source.Model && !b.isInlined(m); i++ {
		m.Rows += m.NewRowsPerDay / int64(builds)
		isRollout := m.Was != "" && b.day == m.ChangedOnDay && i == 0
		if b.materialized(m) == source.AsIncremental && m.Filter != "" && !isRollout {
			b.runIncrementally(m, spread(i, builds), max(m.NewRowsPerDay/int64(builds), 1))
			continue
		}
		target := source.Relation{Database: "dw", Schema: "main", Name: n.Relation.Name + "__dbt_tmp"}
		insert := source.Step{Kind: source.InsertStep, Relation: target, RowsIn: m.Rows, RowsOut: m.Rows}
		b.add(spread(i, builds), source.CTAS, fmt.Sprintf("%s\ncreate table %s as (%s)", commentOf(n),
			redshiftquirks.QuoteName("dw", "main", target.Name), n.SQL), then(b.compute(m), insert, time.Duration(m.Rows)*writeTime))
	}
	if m.Was != "" && b.materialized(m) == source.AsView {
		b.add(spread(0, 1), source.DDL, fmt.Sprintf("%s\ncreate view %s as (%s)", commentOf(n), quoted(m.Name+"__dbt_tmp"), n.SQL), nil)
	}
	for i := range m.ReadsPerDay {
		step, took := pass("aggregate", m.Rows, 1)
		b.add(spread(i, m.ReadsPerDay), source.Select, "select sum(amount) from "+redshiftquirks.QuoteName("main", m.Name), then(b.rows(m), step, took))
	}
}
