package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// logIndex is what a first pass over the log's files learns.
type logIndex struct {
	history, all []file
	coverage     source.Coverage
	steps        stepIndex
	sessions     sysview.Sessions
	// dropped holds the rows that repeat another or are not the user's; reused the ids that several statements share.
	dropped map[position]bool
	reused  map[int64][]sysview.Span
}

// position is a row's place in the history's files.
type position struct{ block, row int32 }

type entry struct {
	queryID, start int64
	// rank prefers a final row to a running one, and then the longer.
	rank int64
	position
}

const finalRank = 1 << 62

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

type headings struct {
	tally
	entries    []entry
	ignored    []position
	users      map[int64]bool
	warehouses map[string]bool
}

const day = int64(24 * time.Hour / time.Microsecond)

func readHeadings(b *parser) (*headings, error) {
	out := &headings{tally: tallyOf(b.block), users: map[int64]bool{}, warehouses: map[string]bool{}}
	err := b.rows(func(r *sysview.Row) {
		h, at := r.Heading(), position{int32(b.number), int32(out.rows)}
		if out.rows++; h.Ignored {
			out.ignored = append(out.ignored, at)
			return
		}
		e := entry{h.QueryID, h.Start, h.Elapsed, at}
		if h.Final {
			e.rank += finalRank
		}
		if out.entries = append(out.entries, e); len(out.users) < 2 {
			out.users[h.User] = true
		}
		if h.Warehouse != "" {
			out.warehouses[h.Warehouse] = true
		}
	})
	return out, err
}

func (s *Source) index(ctx context.Context) (*logIndex, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var files [3][]file
	var all []file
	progress := source.Progress{Stage: "indexing the export"}
	for i, v := range []*sysview.View{sysview.History, sysview.Detail, sysview.Connections} {
		var err error
		if files[i], err = s.list(ctx, v); err != nil {
			return nil, err
		}
		all = append(all, files[i]...)
	}
	if s.log != nil && slices.Equal(s.log.all, all) {
		return s.log, nil
	}
	for _, f := range slices.Concat(files[0], files[1]) {
		progress.Total += f.size
	}
	x := &logIndex{history: files[0], all: all, steps: stepIndex{names: sysview.NewNames()}, sessions: sysview.Sessions{}, dropped: map[position]bool{}, reused: map[int64][]sysview.Span{}}
	rows := map[string]int{}
	count := func(t tally) {
		rows[t.file] += t.rows
		if progress.Done += t.stored; s.options.Progress != nil {
			s.options.Progress(progress)
		}
	}
	if err := s.indexHistory(ctx, x, count); err != nil {
		return nil, err
	}
	var detail tally
	var runs [][]run
	err := scan(ctx, s, sysview.Detail, files[1], x.steps.packer, func(p *packedSteps) error {
		x.steps.blocks, runs = append(x.steps.blocks, p.data), append(runs, p.runs)
		detail.see(p.first)
		detail.see(p.last)
		count(p.tally)
		return nil
	})
	if err != nil {
		return nil, err
	}
	x.steps.runs = slices.Concat(runs...)
	slices.SortFunc(x.steps.runs, func(a, b run) int { return cmp.Compare(a.queryID, b.queryID) })
	warnings, err := s.each(ctx, sysview.Connections, x.sessions.Add)
	if err != nil {
		return nil, err
	}
	c := &x.coverage
	c.Warnings = slices.Concat(judge(sysview.History, files[0], rows), judge(sysview.Detail, files[1], rows), warnings, c.Warnings)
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

func (s *Source) indexHistory(ctx context.Context, x *logIndex, count func(tally)) error {
	var parts [][]entry
	users, warehouses := map[int64]bool{}, map[string]bool{}
	err := scan(ctx, s, sysview.History, x.history, func() decoder[*headings] { return readHeadings }, func(h *headings) error {
		parts = append(parts, h.entries)
		for _, at := range h.ignored {
			x.dropped[at] = true
		}
		maps.Copy(users, h.users)
		maps.Copy(warehouses, h.warehouses)
		count(h.tally)
		return nil
	})
	if err != nil {
		return err
	}
	c, names := &x.coverage, slices.Sorted(maps.Keys(warehouses))
	if len(names) > 1 {
		return fmt.Errorf("sys_query_history mixes the warehouses %q, whose query ids collide: export one", names)
	}
	c.Warehouse = append(names, s.options.Warehouse)[0]
	if len(users) == 1 {
		c.Warnings = append(c.Warnings, sysview.OwnQueriesWarning())
	}
	x.settle(slices.Concat(parts...))
	return nil
}

// settle keeps one row of each statement, and finds reused ids and the period covered.
func (x *logIndex) settle(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		if a.queryID != b.queryID {
			return cmp.Compare(a.queryID, b.queryID)
		}
		return cmp.Or(cmp.Compare(a.start/1000, b.start/1000), cmp.Compare(b.rank, a.rank), cmp.Compare(b.start, a.start), cmp.Compare(a.block, b.block), cmp.Compare(a.row, b.row))
	})
	span := func(e entry) sysview.Span { return sysview.Span{Start: e.start, End: e.start + e.rank&^finalRank} }
	days := map[int64]*tally{}
	var kept entry
	for i, e := range entries {
		if i > 0 && e.queryID == kept.queryID {
			// Tools that keep milliseconds may round or cut them.
			if e.start/1000-kept.start/1000 <= 1 {
				if e.rank > kept.rank {
					e, kept = kept, e
				}
				x.dropped[e.position] = true
				continue
			}
			if x.reused[e.queryID] == nil {
				x.reused[e.queryID] = []sysview.Span{span(kept)}
			}
			x.reused[e.queryID] = append(x.reused[e.queryID], span(e))
		}
		if kept = e; days[e.start/day] == nil {
			days[e.start/day] = &tally{}
		}
		days[e.start/day].see(e.start)
		x.coverage.Statements++
	}
	c := &x.coverage
	for _, d := range slices.Sorted(maps.Keys(days)) {
		first := time.UnixMicro(days[d].first).UTC()
		if c.First.IsZero() {
			c.First = first
		} else if first.Sub(c.Last) > silence && len(x.history) > 1 {
			c.Gaps = append(c.Gaps, source.Window{From: c.Last, To: first})
		}
		c.Last = time.UnixMicro(days[d].last).UTC()
	}
}

// silence is how long a log of several files may be empty before we take it for a week that nobody exported.
const silence = 7 * 24 * time.Hour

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
