package export

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/loan"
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

// batch is the statements of one block, with the memory of their segments.
type batch struct {
	statements []source.Statement
	assembler  sysview.Assembler
	// end is how many statements had been yielded after its last.
	end int
}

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
	idle := &sync.Pool{New: func() any { return &batch{assembler: sysview.Assembler{Names: x.steps.names}} }}
	var lent []*batch
	yielded, lending := 0, loan.Asked(ctx, s)
	return scan(ctx, s, sysview.History, x.history, func() decoder[*batch] { return x.statementReader(w, idle) }, func(b *batch) error {
		for i := range b.statements {
			if !yield(b.statements[i], nil) {
				return errStopped
			}
		}
		if yielded += len(b.statements); !lending || len(b.statements) == 0 {
			b.assembler = sysview.Assembler{Names: x.steps.names}
			idle.Put(b)
			return nil
		}
		for b.end, lent = yielded, append(lent, b); yielded-lent[0].end >= loan.Statements; lent = lent[1:] {
			idle.Put(lent[0])
		}
		return nil
	})
}

func (x *logIndex) statementReader(w source.Window, idle *sync.Pool) decoder[*batch] {
	var steps []sysview.StepRow
	return func(p *parser) (*batch, error) {
		b := idle.Get().(*batch)
		b.statements = b.statements[:0]
		b.assembler.Reuse()
		at, hint := position{int32(p.number), -1}, 0
		return b, p.rows(func(r *sysview.Row) {
			if at.row++; x.dropped[at] {
				return
			}
			b.statements = slices.Grow(b.statements, 1)[:len(b.statements)+1]
			st := &b.statements[len(b.statements)-1]
			if r.Statement(st); !w.Contains(st.Start) {
				b.statements = b.statements[:len(b.statements)-1]
				return
			}
			own, rivals := sysview.SpanOf(st), x.reused[st.QueryID]
			steps, hint = x.steps.unpack(steps[:0], st.QueryID, hint, func(start int64) bool {
				return own.MayOwn(start) && (rivals == nil || sysview.Owner(rivals, start) == sysview.Owner(rivals, own.Start))
			})
			st.Segments, st.Application = b.assembler.Segments(steps), x.sessions.Application(st)
		})
	}
}
