package export

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// stepIndex holds sys_query_detail packed in memory, at about 20 bytes a step, to be found by query id.
// Steps that exceed a budget and are in order of query id are not held, but read again beside the history.
type stepIndex struct {
	names      *sysview.Names
	blocks     [][]byte
	runs       []run // by query id
	isStreamed bool

	rows   map[string]int
	sample sample[lead]
	// first and last bound the starts of the runs, in microseconds. They are 0 if the steps have none.
	first, last int64
}

// run is a stretch of consecutive steps of one query id.
type run struct {
	queryID       int64
	block, offset int32
}

// indexSteps returns errOutOfOrder if it let go of steps that then turn out not to be in order.
func (s *Source) indexSteps(ctx context.Context, files []file, budget int, count func(tally)) (*stepIndex, error) {
	x := &stepIndex{names: sysview.NewNames(), rows: map[string]int{}}
	var runs [][]run
	held, isInOrder, lastID := 0, true, int64(math.MinInt64)
	err := scan(ctx, s, sysview.Detail, files, x.newPacker, func(k *packer) error {
		count(k.tally)
		x.describe(k)
		for _, r := range k.runs {
			isInOrder = isInOrder && r.queryID >= lastID
			lastID = r.queryID
		}
		held += len(k.data)
		switch {
		case x.isStreamed && !isInOrder:
			return errOutOfOrder
		case held > budget && isInOrder:
			x.isStreamed, x.blocks, runs = true, nil, nil
		default:
			p := k.steps()
			x.blocks, runs = append(x.blocks, p.data), append(runs, p.runs)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	x.runs = slices.Concat(runs...)
	if isInOrder {
		return x, nil
	}
	slices.SortFunc(x.runs, func(a, b run) int { return cmp.Compare(a.queryID, b.queryID) })
	return x, ctx.Err()
}

// describe notes what the cross-checks need.
func (x *stepIndex) describe(k *packer) {
	x.rows[k.file] += k.rows
	for i, lead := range k.leads {
		x.sample.add(k.runs[i].queryID, lead)
		if lead.start != 0 {
			x.first = min(cmp.Or(x.first, lead.start), lead.start)
			x.last = max(x.last, lead.start)
		}
	}
}

// find returns the place of a query id's first run. Files are mostly in order, so it tries a hint first.
func (x *stepIndex) find(queryID int64, hint int) int {
	if hint > 0 && hint < len(x.runs) && x.runs[hint-1].queryID < queryID && x.runs[hint].queryID >= queryID {
		return hint
	}
	i, _ := slices.BinarySearchFunc(x.runs, queryID, func(r run, id int64) int { return cmp.Compare(r.queryID, id) })
	return i
}

// unpack appends those of a query id's steps that started at an owned time, and returns the hint for the next id.
func (x *stepIndex) unpack(steps []sysview.StepRow, queryID int64, hint int, owned func(start int64) bool) ([]sysview.StepRow, int) {
	i := x.find(queryID, hint)
	for ; i < len(x.runs) && x.runs[i].queryID == queryID; i++ {
		run := x.runs[i]
		steps = appendRun(steps, x.blocks[run.block][run.offset:], owned)
	}
	return steps, i
}
