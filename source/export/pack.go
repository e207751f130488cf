package export

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// A marker byte leads each packed step, and says which groups of numbers come before the step's own.
const (
	endOfRun byte = 0
	isStep   byte = 1 << iota
	hasSegment
	hasPlanOrSpill
)

// packedSteps is the steps of one block.
type packedSteps struct {
	data []byte
	runs []run
}

// packer packs one block after another, and reuses its memory.
type packer struct {
	tally
	block int32
	// data is in use up to length.
	data   []byte
	length int
	runs   []run
	// leads describes the first step of each run.
	leads []lead
	// last is the step that began the current segment.
	last sysview.StepRow
}

type lead struct{ start, relation int64 }

func (x *stepIndex) newPacker() decoder[packer] {
	reader := x.names.Reader()
	return func(p *parser, k *packer) error {
		k.tally, k.block = tallyOf(p.block), int32(p.number)
		k.runs, k.leads, k.length = k.runs[:0], k.leads[:0], 0
		var s sysview.StepRow
		return p.rows(func(r *sysview.Row) {
			k.rows++
			if reader.Read(r, &s) {
				k.add(&s)
			}
		})
	}
}

// packed returns a copy of what has been packed.
func (k *packer) packed() *packedSteps {
	var end group // starts with endOfRun
	return &packedSteps{data: slices.Concat(k.data[:k.length], end[:]), runs: slices.Clone(k.runs)}
}

func (k *packer) add(s *sysview.StepRow) {
	if len(k.data)-k.length < 4*len(group{}) {
		k.data = append(k.data, make([]byte, usualBlockSize/4)...)
	}
	last := &k.last
	startsRun := k.length == 0 || s.QueryID != last.QueryID
	if startsRun {
		k.data[k.length] = endOfRun
		k.length++
		last.Start = 0
		k.runs = append(k.runs, run{s.QueryID, k.block, int32(k.length)})
		k.leads = append(k.leads, lead{s.Start, s.Relation})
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
	if s.PlanNode != 0 || s.PlanParent != 0 || s.Spilled != 0 {
		*marker |= hasPlanOrSpill
		k.length += k.next().write(s.PlanNode, s.PlanParent, s.Spilled, 0, 0, 0)
	}
	k.length += k.next().write(s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes)
}

func (k *packer) next() *group { return (*group)(k.data[k.length:]) }

func appendRun(steps []sysview.StepRow, data []byte, owned func(start int64) bool) []sysview.StepRow {
	var child, stream, segment, duration, start int64
	var isOurs bool
	var length int
	for data[0] != endOfRun {
		marker := data[0]
		data = data[1:]
		if marker&hasSegment != 0 {
			var change int64
			child, stream, segment, duration, change, _, length = (*group)(data).read()
			data = data[length:]
			start ^= change
			isOurs = owned(start)
		}
		steps = append(steps, sysview.StepRow{})
		s := &steps[len(steps)-1]
		s.Child, s.Stream, s.Segment = child, stream, segment
		s.Start, s.Duration = start, duration
		if marker&hasPlanOrSpill != 0 {
			s.PlanNode, s.PlanParent, s.Spilled, _, _, _, length = (*group)(data).read()
			data = data[length:]
		}
		s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes, length = (*group)(data).read()
		data = data[length:]
		if !isOurs {
			steps = steps[:len(steps)-1]
		}
	}
	return steps
}
