package export

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// position is a row's place in the history's files.
type position struct{ block, row int32 }

type entry struct {
	queryID, start int64
	// rank prefers a final row to a running one, and then the longer.
	rank int64
	position
}

const finalRank = 1 << 62

type headings struct {
	tally
	entries    []entry
	ignored    []position
	users      map[int64]bool
	warehouses map[string]bool
}

const day = int64(24 * time.Hour / time.Microsecond)

func headingReader() decoder[*headings] {
	var entries []entry
	return func(p *parser) (*headings, error) {
		out := &headings{tally: tallyOf(p.block), users: map[int64]bool{}, warehouses: map[string]bool{}}
		entries, p.briefText = entries[:0], true
		err := p.rows(func(r *sysview.Row) {
			h, at := r.Heading(), position{int32(p.number), int32(out.rows)}
			if out.rows++; h.Ignored {
				out.ignored = append(out.ignored, at)
				return
			}
			e := entry{h.QueryID, h.Start, h.Elapsed, at}
			if h.Final {
				e.rank += finalRank
			}
			if entries = append(entries, e); len(out.users) < 2 {
				out.users[h.User] = true
			}
			if h.Warehouse != "" {
				out.warehouses[h.Warehouse] = true
			}
		})
		out.entries = slices.Clone(entries)
		return out, err
	}
}

func (s *Source) indexHistory(ctx context.Context, x *logIndex, count func(tally)) error {
	var parts [][]entry
	users, warehouses := map[int64]bool{}, map[string]bool{}
	err := scan(ctx, s, sysview.History, x.history, headingReader, func(h *headings) error {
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
	return x.settle(ctx, slices.Concat(parts...))
}

// settle keeps one row of each statement, and finds reused ids and the period covered.
func (x *logIndex) settle(ctx context.Context, entries []entry) error {
	err := longrun.Sort(ctx, entries, func(a, b entry) int {
		if a.queryID != b.queryID {
			return cmp.Compare(a.queryID, b.queryID)
		}
		return cmp.Or(cmp.Compare(a.start/1000, b.start/1000), cmp.Compare(b.rank, a.rank), cmp.Compare(b.start, a.start), cmp.Compare(a.block, b.block), cmp.Compare(a.row, b.row))
	})
	if err != nil {
		return err
	}
	span := func(e entry) sysview.Span { return sysview.Span{Start: e.start, End: e.start + e.rank&^finalRank} }
	days := map[int64]*tally{}
	var kept entry
	var today *tally
	for i, e := range entries {
		if i%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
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
		if today == nil || e.start/day != kept.start/day {
			today = cmp.Or(days[e.start/day], &tally{})
			days[e.start/day] = today
		}
		kept = e
		today.see(e.start)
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
	return nil
}

// silence is how long a log of several files may be empty before we take it for a week that nobody exported.
const silence = 7 * 24 * time.Hour
