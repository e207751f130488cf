package export

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/internal/varint"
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
	return &packedSteps{data: slices.Concat(k.data, []byte{endOfRun}), runs: slices.Clone(k.runs)}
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
		data = varint.Append(data, s.Child, s.Stream, s.Segment, s.Duration, s.Start^last.Start)
		*last = *s
	}
	if s.PlanNode != 0 || s.PlanParent != 0 || s.Spilled != 0 {
		data[marker] |= hasPlanOrSpill
		data = varint.Append(data, s.PlanNode, s.PlanParent, s.Spilled)
	}
	k.data = varint.Append(data, s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes)
}

func appendRun(steps []sysview.StepRow, data varint.Reader, owned func(start int64) bool) []sysview.StepRow {
	var segment sysview.StepRow
	var isOurs bool
	for data[0] != endOfRun {
		marker := data[0]
		data = data[1:]
		if marker&hasSegment != 0 {
			segment.Child, segment.Stream, segment.Segment = data.Next(), data.Next(), data.Next()
			segment.Duration = data.Next()
			segment.Start ^= data.Next()
			isOurs = owned(segment.Start)
		}
		s := segment
		if marker&hasPlanOrSpill != 0 {
			s.PlanNode, s.PlanParent, s.Spilled = data.Next(), data.Next(), data.Next()
		}
		s.Step, s.Kind, s.Relation = data.Next(), data.Next(), data.Next()
		s.RowsIn, s.RowsOut, s.Bytes = data.Next(), data.Next(), data.Next()
		if isOurs {
			steps = append(steps, s)
		}
	}
	return steps
}
