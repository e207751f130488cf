package export

import (
	"context"
	"errors"
	"iter"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// stepStream reads steps that are in order of query id, and holds only the blocks around the id last asked for.
type stepStream struct {
	pull  func() (*packedSteps, error, bool)
	stop  func()
	ended bool
	// blocks holds none without a run.
	blocks []*packedSteps
}

func (s *Source) streamSteps(ctx context.Context, x *logIndex) *stepStream {
	blocks := func(yield func(*packedSteps, error) bool) {
		err := scan(ctx, s, sysview.Detail, x.detailFiles, x.steps.newPacker, func(k *packer) error {
			if len(k.runs) > 0 && !yield(k.steps(), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
	stream := &stepStream{}
	stream.pull, stream.stop = iter.Pull2(blocks)
	return stream
}

// unpack appends those of a query id's steps that started at an owned time. The ids must not go down.
func (s *stepStream) unpack(steps []sysview.StepRow, queryID int64, owned func(start int64) bool) ([]sysview.StepRow, error) {
	for {
		s.skipTo(queryID)
		if s.ended || s.reachesBeyond(queryID) {
			break
		}
		p, err, ok := s.pull()
		if err != nil {
			return nil, err
		}
		s.ended = !ok
		if ok {
			s.blocks = append(s.blocks, p)
		}
	}
	for _, p := range s.blocks {
		for _, r := range p.runs {
			if r.queryID != queryID {
				break
			}
			steps = appendRun(steps, p.data[r.offset:], owned)
		}
	}
	return steps, nil
}

func (s *stepStream) skipTo(queryID int64) {
	for len(s.blocks) > 0 && s.blocks[0].runs[0].queryID < queryID {
		first := s.blocks[0]
		first.runs = first.runs[1:]
		if len(first.runs) == 0 {
			s.blocks = s.blocks[1:]
		}
	}
}

func (s *stepStream) reachesBeyond(queryID int64) bool {
	if len(s.blocks) == 0 {
		return false
	}
	runs := s.blocks[len(s.blocks)-1].runs
	return runs[len(runs)-1].queryID > queryID
}
