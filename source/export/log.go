package export

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// Coverage implements source.QueryLog. Its first call reads all of the log's files.
func (s *Source) Coverage(ctx context.Context) (source.Coverage, error) {
	x, err := s.index(ctx)
	if err != nil {
		return source.Coverage{}, err
	}
	c := x.coverage
	c.Warnings, c.Gaps = slices.Clone(c.Warnings), slices.Clone(c.Gaps)
	return c, nil
}

var errStopped = errors.New("the caller stopped")

// Statements implements source.QueryLog.
func (s *Source) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		if err := s.statements(ctx, w, yield); err != nil && !errors.Is(err, errStopped) {
			yield(source.Statement{}, err)
		}
	}
}

func (s *Source) statements(ctx context.Context, w source.Window, yield func(source.Statement, error) bool) error {
	x, err := s.index(ctx)
	if err != nil {
		return err
	}
	addSteps := func([]source.Statement) error { return nil }
	if x.steps.isStreamed {
		stream := s.streamSteps(ctx, x)
		defer stream.stop()
		addSteps = func(batch []source.Statement) error { return x.addStreamedSteps(batch, stream) }
	}
	newReader := func() decoder[[]source.Statement] { return x.statementReader(w) }
	return scan(ctx, s, sysview.History, x.historyFiles, newReader, func(batch *[]source.Statement) error {
		if err := addSteps(*batch); err != nil {
			return err
		}
		for _, statement := range *batch {
			if !yield(statement, nil) {
				return errStopped
			}
		}
		return nil
	})
}

// statementReader makes the statements of a block. Only the list is reused, as each statement is yielded by value.
func (x *logIndex) statementReader(w source.Window) decoder[[]source.Statement] {
	var steps []sysview.StepRow
	assembler := sysview.Assembler{Names: x.steps.names}
	return func(p *parser, batch *[]source.Statement) error {
		*batch = (*batch)[:0]
		dropped := x.history.dropped[int32(p.number)]
		row, hint := int32(-1), 0
		return p.rows(func(r *sysview.Row) {
			row++
			if len(dropped) > 0 && dropped[0] == row {
				dropped = dropped[1:]
				return
			}
			place := len(*batch)
			*batch = append(*batch, source.Statement{})
			st := &(*batch)[place]
			r.Statement(st)
			isStray := st.Start.Before(x.coverage.First) || st.Start.After(x.coverage.Last)
			if isStray || !w.Contains(st.Start) {
				*batch = (*batch)[:place]
				return
			}
			owner := x.ownerOf(st)
			steps, hint = x.steps.unpack(steps[:0], st.QueryID, hint, owner.owns)
			st.Segments = assembler.Segments(steps)
			st.Application = x.sessions.Application(st)
			x.texts.Complete(st, owner.owns)
		})
	}
}

func (x *logIndex) addStreamedSteps(batch []source.Statement, stream *stepStream) (err error) {
	var steps []sysview.StepRow
	assembler := sysview.Assembler{Names: x.steps.names}
	for i := range batch {
		st := &batch[i]
		steps, err = stream.unpack(steps[:0], st.QueryID, x.ownerOf(st).owns)
		if err != nil {
			return err
		}
		st.Segments = assembler.Segments(steps)
	}
	return nil
}

// owner tells a statement's rows in other views from those of its rivals, which have the same query id.
type owner struct {
	own    sysview.Span
	rivals []sysview.Span
}

func (x *logIndex) ownerOf(st *source.Statement) owner {
	return owner{sysview.SpanOf(st), x.history.reused[st.QueryID]}
}

func (o owner) owns(start int64) bool {
	return o.own.MayOwn(start) && (o.rivals == nil || sysview.Owner(o.rivals, start) == sysview.Owner(o.rivals, o.own.Start))
}
