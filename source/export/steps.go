package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/internal/sysview"
)

// stepIndex holds sys_query_detail packed in memory, at about 20 bytes a step, to be found by query id.
// Neither file need be in any order, so one of them has to be held.
type stepIndex struct {
	names  *sysview.Names
	blocks [][]byte
	runs   []run // by query id
}

// run is a stretch of consecutive steps of one query id.
type run struct {
	queryID       int64
	block, offset int32
}

// A marker byte leads each packed step, or ends a run.
const (
	endOfRun byte = iota
	newSegment
	sameSegment
)

// indexSteps packs the files, and returns the period of their steps.
func (s *Source) indexSteps(ctx context.Context, x *stepIndex, files []file, count func(tally)) (all tally, err error) {
	var runs [][]run
	err = scan(ctx, s, sysview.Detail, files, x.packer, func(p *packedSteps) error {
		x.blocks, runs = append(x.blocks, p.data), append(runs, p.runs)
		all.see(p.first)
		all.see(p.last)
		count(p.tally)
		return nil
	})
	if err != nil {
		return all, err
	}
	x.runs = slices.Concat(runs...)
	return all, longrun.Sort(ctx, x.runs, func(a, b run) int { return cmp.Compare(a.queryID, b.queryID) })
}

type packedSteps struct {
	tally
	data []byte
	runs []run
}

// packer packs one block after another, and reuses its memory.
type packer struct {
	packedSteps
	block  int32
	length int
	// last is the step that began the current segment.
	last sysview.StepRow
}

func (x *stepIndex) packer() decoder[*packedSteps] {
	reader, k := x.names.Reader(), &packer{}
	return func(p *parser) (*packedSteps, error) {
		k.tally, k.runs, k.block, k.length = tallyOf(p.block), k.runs[:0], int32(p.number), 0
		plain := reader.Plain(p.places, p.width, p.separator)
		p.shortCut = func(rest []byte, limit int) int {
			length, lines := plain.Read(rest, limit, k.add)
			k.rows += lines
			return length
		}
		var s sysview.StepRow
		err := p.rows(func(r *sysview.Row) {
			if k.rows++; reader.Read(r, &s) {
				k.add(&s)
			}
		})
		var end group // starts with endOfRun
		return &packedSteps{k.tally, slices.Concat(k.data[:k.length], end[:]), slices.Clone(k.runs)}, err
	}
}

func (k *packer) add(s *sysview.StepRow) {
	if len(k.data)-k.length < 3*len(group{}) {
		k.data = append(k.data, make([]byte, blockSize/4)...)
	}
	data, at, last := k.data, k.length, &k.last
	fresh := at == 0 || s.QueryID != last.QueryID
	if fresh {
		data[at], at, last.Start = endOfRun, at+1, 0
		k.runs = append(k.runs, run{s.QueryID, k.block, int32(at)})
		k.see(s.Start)
	}
	if data[at], at = sameSegment, at+1; fresh || s.Segment != last.Segment || s.Child != last.Child || s.Stream != last.Stream || s.Duration != last.Duration || s.Start != last.Start {
		data[at-1] = newSegment
		at += (*group)(data[at:]).write(s.Child, s.Stream, s.Segment, s.Duration, s.Start^last.Start, 0)
		*last = *s
	}
	k.length = at + (*group)(data[at:]).write(s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes)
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
		var s sysview.StepRow
		var ours bool
		var n int
		for data, at := x.blocks[x.runs[i].block], int(x.runs[i].offset); data[at] != endOfRun; at += n {
			if at++; data[at-1] == newSegment {
				var change int64
				s.Child, s.Stream, s.Segment, s.Duration, change, _, n = (*group)(data[at:]).read()
				if at += n; change != 0 || !ours {
					s.Start ^= change
					ours = owned(s.Start)
				}
			}
			if s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes, n = (*group)(data[at:]).read(); ours {
				steps = append(steps, s)
			}
		}
	}
	return steps, i
}
