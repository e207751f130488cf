package export

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// logIndex is what a first pass over the log's files learns.
type logIndex struct {
	historyFiles, detailFiles, all []file

	coverage source.Coverage
	history  *historyIndex
	steps    *stepIndex
	sessions sysview.Sessions
	texts    sysview.Texts
}

// tally counts the rows of one block, and the bytes of its file that they took.
type tally struct {
	file   string
	rows   int
	stored int64
}

func tallyOf(b *block) tally { return tally{file: b.file.name, stored: b.stored} }

func (s *Source) index(ctx context.Context) (*logIndex, error) {
	l, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case s.indexing <- struct{}{}:
		defer func() { <-s.indexing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	x := &logIndex{historyFiles: l.files[sysview.History], detailFiles: l.files[sysview.Detail], sessions: sysview.Sessions{}, texts: sysview.Texts{}}
	x.all = slices.Concat(x.historyFiles, x.detailFiles, l.files[sysview.Connections], l.files[sysview.Text])
	if s.log != nil && slices.Equal(s.log.all, x.all) {
		return s.log, nil
	}
	if err := s.indexLog(ctx, x); err != nil {
		return nil, err
	}
	sessionWarnings, err := s.each(ctx, l, sysview.Connections, x.sessions.Add)
	if err != nil {
		return nil, err
	}
	textWarnings, err := s.each(ctx, l, sysview.Text, x.texts.Add)
	if err != nil {
		return nil, err
	}
	c := x.history.rhythm.Coverage()
	c.Warehouse = append(x.history.warehouses, s.options.Warehouse)[0]
	for _, v := range sysview.LogViews {
		if len(l.files[v]) == 0 {
			c.Missing = append(c.Missing, v.Name)
		}
	}
	c.Warnings = slices.Concat(judge(sysview.History, x.historyFiles, x.history.rows), judge(sysview.Detail, x.detailFiles, x.steps.rows),
		sessionWarnings, textWarnings, l.warnings(), c.Warnings)
	if len(x.history.users) == 1 {
		c.Warnings = append(c.Warnings, sysview.OwnQueriesWarning())
	}
	if len(x.detailFiles) > 0 && c.Statements > 0 {
		c.Warnings = append(c.Warnings, crossCheck(c, x.history, x.steps)...)
	}
	x.coverage = c
	s.log = x
	return x, nil
}

func (s *Source) indexLog(ctx context.Context, x *logIndex) error {
	count := s.counter(slices.Concat(x.historyFiles, x.detailFiles))
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		x.history, err = s.indexHistory(ctx, x.historyFiles, count)
		return err
	})
	steps, stepsErr := s.indexSteps(groupCtx, x.detailFiles, s.stepBudget, count)
	// A fault in the history is reported before one in the detail, whichever is found first.
	err := cmp.Or(group.Wait(), stepsErr)
	stepsBrokeOrder := errors.Is(err, errOutOfOrder)
	historyBrokeOrder := err == nil && steps.isStreamed && !x.history.isInOrder
	if stepsBrokeOrder || historyBrokeOrder {
		steps, err = s.indexSteps(ctx, x.detailFiles, math.MaxInt, count)
	}
	x.steps = steps
	return err
}

// counter returns a function that reports progress. Several goroutines may call it.
func (s *Source) counter(files []file) func(tally) {
	progress := source.Progress{Stage: "indexing the export"}
	for _, f := range files {
		progress.Total += f.size
	}
	var counting sync.Mutex
	return func(t tally) {
		counting.Lock()
		defer counting.Unlock()
		progress.Done = min(progress.Done+t.stored, progress.Total) // a file may be read twice
		if s.options.Progress != nil {
			s.options.Progress(progress)
		}
	}
}
