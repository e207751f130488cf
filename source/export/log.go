package export

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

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
	idle := &sync.Pool{New: func() any { return new([]source.Statement) }}
	return scan(ctx, s, sysview.History, x.history, func() decoder[*[]source.Statement] { return x.statementReader(w, idle) }, func(batch *[]source.Statement) error {
		defer idle.Put(batch)
		for _, statement := range *batch {
			if !yield(statement, nil) {
				return errStopped
			}
		}
		return nil
	})
}

// statementReader makes the statements of a block. Only the list is reused, as each statement is yielded by value.
func (x *logIndex) statementReader(w source.Window, idle *sync.Pool) decoder[*[]source.Statement] {
	var steps []sysview.StepRow
	return func(p *parser) (*[]source.Statement, error) {
		batch := idle.Get().(*[]source.Statement)
		*batch = (*batch)[:0]
		at, hint := position{int32(p.number), -1}, 0
		return batch, p.rows(func(r *sysview.Row) {
			at.row++
			if x.dropped[at] {
				return
			}
			var st source.Statement
			r.Statement(&st)
			if !w.Contains(st.Start) {
				return
			}
			own, rivals := sysview.SpanOf(&st), x.reused[st.QueryID]
			owns := func(start int64) bool {
				return own.MayOwn(start) && (rivals == nil || sysview.Owner(rivals, start) == sysview.Owner(rivals, own.Start))
			}
			steps, hint = x.steps.unpack(steps[:0], st.QueryID, hint, owns)
			st.Segments = x.steps.names.Segments(steps)
			st.Application = x.sessions.Application(&st)
			x.texts.Complete(&st, owns)
			*batch = append(*batch, st)
		})
	}
}
