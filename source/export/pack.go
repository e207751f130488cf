package export

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/packed"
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
	data  []byte
	runs  []run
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
		k.data, k.runs, k.leads = k.data[:0], k.runs[:0], k.leads[:0]
		var s sysview.StepRow
		return p.rows(func(r *sysview.Row) {
			k.rows++
			if reader.Read(r, &s) {
				k.add(&s)
			}
		})
	}
}

// steps returns a copy of what has been packed.
func (k *packer) steps() *packedSteps {
	return &packedSteps{data: packed.Clone(append(k.data, endOfRun)), runs: slices.Clone(k.runs)}
}

func (k *packer) add(s *sysview.StepRow) {
	data, last := k.data, &k.last
	startsRun := len(data) == 0 || s.QueryID != last.QueryID
	if startsRun {
		data = append(data, endOfRun)
		last.Start = 0
		k.runs = append(k.runs, run{s.QueryID, k.block, int32(len(data))})
		k.leads = append(k.leads, lead{s.Start, s.Relation})
	}
	marker := len(data)
	data = append(data, isStep)
	isSameSegment := s.Segment == last.Segment && s.Child == last.Child && s.Stream == last.Stream && s.Duration == last.Duration && s.Start == last.Start
	if startsRun || !isSameSegment {
		data[marker] |= hasSegment
		data = packed.Append(data, s.Child, s.Stream, s.Segment, s.Duration, s.Start^last.Start, 0)
		*last = *s
	}
	if s.PlanNode != 0 || s.PlanParent != 0 || s.Spilled != 0 {
		data[marker] |= hasPlanOrSpill
		data = packed.Append(data, s.PlanNode, s.PlanParent, s.Spilled, 0, 0, 0)
	}
	k.data = packed.Append(data, s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes)
}

func appendRun(steps []sysview.StepRow, data []byte, owned func(start int64) bool) []sysview.StepRow {
	var child, stream, segment, duration, start int64
	var isOurs bool
	var length int
	for data[0] != endOfRun {
		marker := data[0]
		data = data[1:]
		if marker&hasSegment != 0 {
			var change int64
			child, stream, segment, duration, change, _, length = packed.Read(data)
			data = data[length:]
			start ^= change
			isOurs = owned(start)
		}
		steps = append(steps, sysview.StepRow{})
		s := &steps[len(steps)-1]
		s.Child, s.Stream, s.Segment = child, stream, segment
		s.Start, s.Duration = start, duration
		if marker&hasPlanOrSpill != 0 {
			s.PlanNode, s.PlanParent, s.Spilled, _, _, _, length = packed.Read(data)
			data = data[length:]
		}
		s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes, length = packed.Read(data)
		data = data[length:]
		if !isOurs {
			steps = steps[:len(steps)-1]
		}
	}
	return steps
}
