package sourcetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

func quoted(name string) string { return redshiftquirks.QuoteName("dw", "main", name) }

func commentOf(n source.Node) redshiftquirks.Comment {
	return redshiftquirks.Comment{NodeID: string(n.ID), Target: "prod"}
}

// materialized says how a model is built on the day at hand.
func (b *builder) materialized(m *Model) source.Materialization {
	if m.Was != "" && b.day < m.ChangedOnDay {
		return m.Was
	}
	return b.nodes[m.Name].Materialized
}

func (b *builder) isInlined(m *Model) bool {
	return b.materialized(m) == source.AsView || b.materialized(m) == source.AsEphemeral
}

// writing returns a segment whose steps, of these kinds, each write some rows of a table.
func writing(table source.Relation, rows int64, kinds ...source.StepKind) []source.Segment {
	segments := make([]source.Segment, 1)
	for _, kind := range kinds {
		segments = then(segments, source.Step{Kind: kind, Relation: table, RowsIn: rows, RowsOut: rows}, time.Duration(rows)*writeTime)
	}
	return segments
}

// load logs a day of a source's loader.
func (b *builder) load(m *Model, midnight time.Time) {
	table := b.nodes[m.Name].Relation
	send := func(at time.Time, kind source.StatementType, text string, segments []source.Segment) {
		b.add(at, kind, text, segments)
		b.Log[len(b.Log)-1].User = "loader"
	}
	if m.Parents == nil && m.LoadsPerDay == 0 && !m.HidesLoads {
		send(midnight, source.Copy, "copy "+quoted(m.Name)+" from 's3://bucket/new'", nil)
	}
	for i := range m.LoadsPerDay {
		rows := m.NewRowsPerDay / int64(m.LoadsPerDay)
		m.Rows += rows
		at := midnight.Add(24 * time.Hour * time.Duration(i) / time.Duration(m.LoadsPerDay))
		send(at, source.Copy, "copy "+quoted(m.Name)+" from 's3://bucket/new'", writing(table, rows, source.InsertStep))
	}
	if m.UpdatesPerDay > 0 {
		columns := m.Sets
		if columns == nil {
			columns = []string{"amount", "loaded_at"}
		}
		text := "update " + quoted(m.Name) + " set " + strings.Join(columns, " = default, ") + " = default where id < 0"
		send(midnight.Add(10*time.Second), source.Update, text, writing(table, m.UpdatesPerDay, source.DeleteStep, source.InsertStep))
	}
	if m.DeletesPerDay > 0 {
		m.Rows -= m.DeletesPerDay
		send(midnight.Add(20*time.Second), source.Delete, "delete from "+quoted(m.Name)+" where id < 0", writing(table, m.DeletesPerDay, source.DeleteStep))
	}
}

// runIncrementally logs one run in one session, as dbt sends it.
func (b *builder) runIncrementally(m *Model, at time.Time, rows int64) {
	n, session := b.nodes[m.Name], int64(len(b.Log)+1)
	batch := source.Relation{Name: fmt.Sprintf("%s__dbt_tmp%012d", m.Name, session)}
	send := func(kind source.StatementType, text string, segments []source.Segment) {
		b.add(at, kind, text, segments)
		sent := &b.Log[len(b.Log)-1]
		sent.User, sent.Session = "dbt", session
		at = at.Add(sent.Elapsed)
	}
	computing := b.compute(m)
	if !m.ScansEverything {
		scale(computing, float64(rows)/float64(m.Rows))
	}
	query := n.SQL + "\nwhere " + strings.ReplaceAll(m.Filter, "{{ this }}", quoted(m.Name))
	fill := writing(batch, rows, source.InsertStep)[0]
	send(source.CTAS, fmt.Sprintf("%s\ncreate temporary table %s as (%s)", commentOf(n), batch.Name, query), then(computing, fill.Steps[0], fill.Duration))
	if key := strings.Join(m.Key, ", "); key != "" {
		send(source.Delete, fmt.Sprintf("%s\ndelete from %s where (%s) in (select %[3]s from %s)", commentOf(n), quoted(m.Name), key, batch.Name), b.matching(m))
	}
	send(source.Insert, fmt.Sprintf("insert into %s (select * from %s)", quoted(m.Name), batch.Name), writing(n.Relation, rows, source.InsertStep))
}

// matching scans a model's table for the keys of a batch, and finds none.
func (b *builder) matching(m *Model) []source.Segment {
	join, took := pass("hashjoin", m.Rows, 0)
	return then(then(b.rows(m), join, took), source.Step{Kind: source.DeleteStep, Relation: b.nodes[m.Name].Relation}, 0)
}

func scale(segments []source.Segment, share float64) {
	for i := range segments {
		segments[i].Duration = time.Duration(float64(segments[i].Duration) * share)
		for j := range segments[i].Steps {
			step := &segments[i].Steps[j]
			for _, count := range []*int64{&step.RowsIn, &step.RowsOut, &step.Bytes} {
				*count = int64(float64(*count) * share)
			}
		}
	}
}
