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

// A marker byte leads each packed step, and says which groups of numbers come before the step's own.
const (
	endOfRun byte = 0
	isStep   byte = 1 << iota
	hasSegment
	hasPlan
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
	if len(k.data)-k.length < 4*len(group{}) {
		k.data = append(k.data, make([]byte, blockSize/4)...)
	}
	last := &k.last
	startsRun := k.length == 0 || s.QueryID != last.QueryID
	if startsRun {
		k.data[k.length] = endOfRun
		k.length++
		last.Start = 0
		k.runs = append(k.runs, run{s.QueryID, k.block, int32(k.length)})
		k.see(s.Start)
	}
	marker := &k.data[k.length]
	*marker = isStep
	k.length++
	isSameSegment := s.Segment == last.Segment && s.Child == last.Child && s.Stream == last.Stream && s.Duration == last.Duration && s.Start == last.Start
	if startsRun || !isSameSegment {
		*marker |= hasSegment
		k.length += k.next().write(s.Child, s.Stream, s.Segment, s.Duration, s.Start^last.Start, 0)
		*last = *s
	}
	if s.PlanNode != 0 || s.PlanParent != 0 {
		*marker |= hasPlan
		k.length += k.next().write(s.PlanNode, s.PlanParent, 0, 0, 0, 0)
	}
	k.length += k.next().write(s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes)
}

func (k *packer) next() *group { return (*group)(k.data[k.length:]) }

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

func appendRun(steps []sysview.StepRow, data []byte, owned func(start int64) bool) []sysview.StepRow {
	var s sysview.StepRow
	var isOurs bool
	var length int
	for data[0] != endOfRun {
		marker := data[0]
		data = data[1:]
		if marker&hasSegment != 0 {
			var change int64
			s.Child, s.Stream, s.Segment, s.Duration, change, _, length = (*group)(data).read()
			data = data[length:]
			s.Start ^= change
			isOurs = owned(s.Start)
		}
		s.PlanNode, s.PlanParent = 0, 0
		if marker&hasPlan != 0 {
			s.PlanNode, s.PlanParent, _, _, _, _, length = (*group)(data).read()
			data = data[length:]
		}
		s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes, length = (*group)(data).read()
		data = data[length:]
		if isOurs {
			steps = append(steps, s)
		}
	}
	return steps
}
