package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// position is a row's place in the history's files.
type position struct{ block, row int32 }

// entry identifies a row of the history. Times are in microseconds.
type entry struct {
	queryID, start, elapsed int64
	// session is the low part of its id, which is enough to tell two apart.
	session int32
	isFinal bool
	position
}

// headings is what a first pass learns of one block.
type headings struct {
	tally
	entries, ignored []entry
	users            []int64
	warehouses       []string
}

func readHeadings(p *parser, out *headings) error {
	*out = headings{tally: tallyOf(p.block), entries: out.entries[:0]}
	p.briefText = true
	return p.rows(func(r *sysview.Row) {
		h := r.Heading()
		e := entry{h.QueryID, h.Start, h.Elapsed, int32(h.Session), h.Final, position{int32(p.number), int32(out.rows)}}
		out.rows++
		if h.Ignored {
			out.ignored = append(out.ignored, e)
			return
		}
		out.entries = append(out.entries, e)
		out.users = addUpToTwo(out.users, h.User)
		out.warehouses = addUpToTwo(out.warehouses, h.Warehouse)
	})
}

// addUpToTwo collects enough values, other than the zero one, to tell whether there is more than one.
func addUpToTwo[T comparable](list []T, values ...T) []T {
	var zero T
	for _, value := range values {
		if len(list) < 2 && value != zero && !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

var errOutOfOrder = errors.New("the rows are not in order of query id")

// indexHistory settles the rows as they come while they are in order of query id. Otherwise it starts again, holds them and sorts them.
func (s *Source) indexHistory(ctx context.Context, files []file, count func(tally)) (*historyIndex, error) {
	x := newHistoryIndex()
	err := s.scanHistory(ctx, files, x, count, x.add)
	if errors.Is(err, errOutOfOrder) {
		x = newHistoryIndex()
		err = s.sortHistory(ctx, files, x, count)
	} else {
		x.isInOrder = true
	}
	if err != nil {
		return nil, err
	}
	x.settleGroup()
	for _, rows := range x.dropped {
		slices.Sort(rows)
	}
	if len(x.warehouses) > 1 {
		return nil, fmt.Errorf("sys_query_history mixes the warehouses %q, whose query ids collide: export one", slices.Sorted(slices.Values(x.warehouses)))
	}
	if err := x.twins.Err(); err != nil {
		return nil, fmt.Errorf("sys_query_history: %w", err)
	}
	return x, nil
}

func (s *Source) sortHistory(ctx context.Context, files []file, x *historyIndex, count func(tally)) error {
	var parts [][]entry
	err := s.scanHistory(ctx, files, x, count, func(entries []entry) error {
		parts = append(parts, slices.Clone(entries))
		return nil
	})
	if err != nil {
		return err
	}
	all := slices.Concat(parts...)
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.queryID, b.queryID) })
	for entries := range slices.Chunk(all, 4096) {
		if err := cmp.Or(ctx.Err(), x.add(entries)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) scanHistory(ctx context.Context, files []file, x *historyIndex, count func(tally), use func([]entry) error) error {
	newDecoder := func() decoder[headings] { return readHeadings }
	return scan(ctx, s, sysview.History, files, newDecoder, func(h *headings) error {
		for _, e := range h.ignored {
			x.drop(e)
			x.sample.add(e.queryID, sysview.Span{})
		}
		x.users = addUpToTwo(x.users, h.users...)
		x.warehouses = addUpToTwo(x.warehouses, h.warehouses...)
		x.rows[h.file] += h.rows
		count(h.tally)
		return use(h.entries)
	})
}
