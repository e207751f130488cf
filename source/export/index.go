package export

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// logIndex is what a first pass over the log's files learns.
type logIndex struct {
	history, all []file
	coverage     source.Coverage
	steps        stepIndex
	sessions     sysview.Sessions
	texts        sysview.Texts
	// dropped holds the rows that repeat another or are not the user's; reused the ids that several statements share.
	dropped map[position]bool
	reused  map[int64][]sysview.Span
}

// tally sums up some rows. Times are in microseconds.
type tally struct {
	file        string
	rows        int
	stored      int64
	first, last int64
}

func tallyOf(b *block) tally { return tally{file: b.file.name, stored: b.stored} }

func (t *tally) see(at int64) {
	if at != 0 {
		t.first, t.last = min(cmp.Or(t.first, at), at), max(t.last, at)
	}
}

func (s *Source) index(ctx context.Context) (*logIndex, error) {
	var files [4][]file
	var all []file
	progress := source.Progress{Stage: "indexing the export"}
	for i, v := range []*sysview.View{sysview.History, sysview.Detail, sysview.Connections, sysview.Text} {
		var err error
		if files[i], err = s.list(ctx, v); err != nil {
			return nil, err
		}
		all = append(all, files[i]...)
	}
	select {
	case s.indexing <- struct{}{}:
		defer func() { <-s.indexing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.log != nil && slices.Equal(s.log.all, all) {
		return s.log, nil
	}
	for _, f := range slices.Concat(files[0], files[1]) {
		progress.Total += f.size
	}
	x := &logIndex{history: files[0], all: all, steps: stepIndex{names: sysview.NewNames()}, sessions: sysview.Sessions{}, texts: sysview.Texts{}, dropped: map[position]bool{}, reused: map[int64][]sysview.Span{}}
	rows := map[string]int{}
	var counting sync.Mutex
	count := func(t tally) {
		counting.Lock()
		defer counting.Unlock()
		rows[t.file] += t.rows
		if progress.Done += t.stored; s.options.Progress != nil {
			s.options.Progress(progress)
		}
	}
	// A fault in the history is reported before one in the detail, whichever is found first.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.indexHistory(ctx, x, count) })
	detail, detailErr := s.indexSteps(groupCtx, &x.steps, files[1], count)
	if err := cmp.Or(group.Wait(), detailErr); err != nil {
		return nil, err
	}
	warnings, err := s.each(ctx, sysview.Connections, x.sessions.Add)
	if err != nil {
		return nil, err
	}
	textWarnings, err := s.each(ctx, sysview.Text, x.texts.Add)
	if err != nil {
		return nil, err
	}
	c := &x.coverage
	c.Warnings = slices.Concat(judge(sysview.History, files[0], rows), judge(sysview.Detail, files[1], rows), warnings, textWarnings, c.Warnings)
	if len(files[1]) > 0 && c.Statements > 0 {
		c.Warnings = append(c.Warnings, comparePeriods(c, detail, len(x.steps.runs))...)
	}
	s.log = x
	return x, nil
}

func comparePeriods(c *source.Coverage, detail tally, runs int) []source.Warning {
	const cure = "Statements without steps count for no scan; export both views for the same period."
	if runs == 0 {
		return []source.Warning{source.Warnf(source.PeriodMismatch, "sys_query_detail holds no step. %s", cure)}
	}
	first, last := time.UnixMicro(detail.first).UTC(), time.UnixMicro(detail.last).UTC()
	if slack := 12 * time.Hour; detail.first == 0 || first.Sub(c.First).Abs() < slack && last.Sub(c.Last).Abs() < slack {
		return nil
	}
	return []source.Warning{source.Warnf(source.PeriodMismatch, "sys_query_history covers %s to %s, but sys_query_detail %s to %s. %s",
		c.First.Format(time.DateTime), c.Last.Format(time.DateTime), first.Format(time.DateTime), last.Format(time.DateTime), cure)}
}
