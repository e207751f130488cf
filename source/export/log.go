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

var batches = sync.Pool{New: func() any { return new([]source.Statement) }}

// Statements implements source.QueryLog.
func (s *Source) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		x, err := s.index(ctx)
		if err == nil {
			decode := func() decoder[*[]source.Statement] { return x.statements(w) }
			err = scan(ctx, s, sysview.History, x.history, decode, func(batch *[]source.Statement) error {
				for i := range *batch {
					if !yield((*batch)[i], nil) {
						return errStopped
					}
				}
				batches.Put(batch)
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(source.Statement{}, err)
		}
	}
}

func (x *logIndex) statements(w source.Window) decoder[*[]source.Statement] {
	var steps []sysview.StepRow
	assembler := sysview.Assembler{Names: x.steps.names}
	return func(p *parser) (*[]source.Statement, error) {
		batch := batches.Get().(*[]source.Statement)
		*batch = (*batch)[:0]
		at, hint := position{int32(p.number), -1}, 0
		return batch, p.rows(func(r *sysview.Row) {
			if at.row++; x.dropped[at] {
				return
			}
			*batch = append(*batch, source.Statement{})
			st := &(*batch)[len(*batch)-1]
			if r.Statement(st); !w.Contains(st.Start) {
				*batch = (*batch)[:len(*batch)-1]
				return
			}
			own, rivals := sysview.SpanOf(st), x.reused[st.QueryID]
			steps, hint = x.steps.unpack(steps[:0], st.QueryID, hint, func(start int64) bool {
				return own.MayOwn(start) && (rivals == nil || sysview.Owner(rivals, start) == sysview.Owner(rivals, own.Start))
			})
			st.Segments, st.Application = assembler.Segments(steps), x.sessions.Application(st)
		})
	}
}
