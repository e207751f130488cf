package live

import (
	"context"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// batch is the statements of one slice of time.
type batch struct {
	reader     *reader
	window     source.Window
	statements []source.Statement
	// places lists the statements that have each query id.
	places map[int64][]int
}

func (b *batch) reset() { b.statements, b.places = nil, map[int64][]int{} }

func (b *batch) add(row *sysview.Row) {
	if row.Heading().Ignored {
		return
	}
	var st source.Statement
	row.Statement(&st)
	for _, i := range b.places[st.QueryID] { // an archive can hold a statement twice
		if b.statements[i].Start.Sub(st.Start).Abs() <= sysview.SameStart {
			if st.Status.Final() {
				b.statements[i] = st
			}
			return
		}
	}
	b.places[st.QueryID] = append(b.places[st.QueryID], len(b.statements))
	b.statements = append(b.statements, st)
}

func ofSlice(column string) string {
	return column + " in (select h." + column + " from {sys_query_history} as h where h.start_time > $1::timestamp and h.start_time <= $2::timestamp)"
}

// period is when the statements ran, with some slack. It has no end while one still runs.
func (b *batch) period() source.Window {
	const slack = 10 * time.Minute
	from, to, isRunning := b.statements[0].Start, time.Time{}, false
	for _, st := range b.statements {
		if st.Start.Before(from) {
			from = st.Start
		}
		if end := st.Start.Add(st.Elapsed); end.After(to) {
			to = end
		}
		isRunning = isRunning || !st.Status.Final()
	}
	if isRunning {
		return source.Window{From: from.Add(-slack)}
	}
	return source.Window{From: from.Add(-slack), To: to.Add(slack)}
}

// owner returns the place of the statement that a row of another view belongs to, or -1.
func (b *batch) owner(queryID, start int64) int {
	places := b.places[queryID]
	if places == nil {
		return -1
	}
	spans := make([]sysview.Span, len(places))
	for i, place := range places {
		spans[i] = sysview.SpanOf(&b.statements[place])
	}
	nearest := sysview.Owner(spans, start)
	if !spans[nearest].MayOwn(start) {
		return -1
	}
	return places[nearest]
}

func (b *batch) addSteps(ctx context.Context) error {
	var steps [][]sysview.StepRow
	names := sysview.NewNames()
	stepReader := names.Reader()
	reset := func() { steps = make([][]sysview.StepRow, len(b.statements)) }
	err := b.reader.rowsDuring(ctx, sysview.Detail, ofSlice("query_id"), b.period(), bounds(b.window), reset, func(row *sysview.Row) {
		var step sysview.StepRow
		if !stepReader.Read(row, &step) {
			return
		}
		if i := b.owner(step.QueryID, step.Start); i >= 0 {
			steps[i] = append(steps[i], step)
		}
	})
	assembler := sysview.Assembler{Names: names}
	for i := range steps {
		b.statements[i].Segments = assembler.Segments(steps[i])
	}
	return err
}

func (b *batch) addTexts(ctx context.Context) error {
	if !slices.ContainsFunc(b.statements, func(st source.Statement) bool { return st.TextCut }) {
		return nil
	}
	texts := sysview.Texts{}
	err := b.reader.rowsDuring(ctx, sysview.Text, ofSlice("query_id"), b.period(), bounds(b.window), func() { clear(texts) }, texts.Add)
	for i := range b.statements {
		st := &b.statements[i]
		texts.Complete(st, func(start int64) bool { return b.owner(st.QueryID, start) == i })
	}
	return err
}

func (b *batch) addApplications(ctx context.Context) error {
	sessions := sysview.Sessions{}
	err := b.reader.rows(ctx, sysview.Connections, ofSlice("session_id"), bounds(b.window), nil, sessions.Add)
	for i := range b.statements {
		b.statements[i].Application = sessions.Application(&b.statements[i])
	}
	return err
}
