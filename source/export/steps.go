package export

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// stepIndex holds sys_query_detail packed in memory, at about 20 bytes a step, to be found by query id.
// Neither file need be in any order, so one of them has to be held.
type stepIndex struct {
	blocks []packedBlock
	runs   []run // by query id
}

type packedBlock struct {
	data  []byte
	names *sysview.Names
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

type packedSteps struct {
	packedBlock
	tally
	runs []run
}

// packer is the memory that one goroutine reuses from block to block.
type packer struct {
	names *sysview.Names
	data  []byte
}

type packers struct {
	mu   sync.Mutex
	idle []*packer
}

func (ps *packers) take() *packer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if n := len(ps.idle); n > 0 {
		p := ps.idle[n-1]
		ps.idle = ps.idle[:n-1]
		return p
	}
	return &packer{names: sysview.NewNames()}
}

func (ps *packers) pack(b *block) (*packedSteps, error) {
	p := ps.take()
	out, data := &packedSteps{tally: tallyOf(b)}, p.data[:0]
	var last sysview.StepRow
	if !b.json && b.places != nil {
		b.rollUp = b.places[sysview.StepIDColumn]
	}
	err := b.rows(func(r *sysview.Row) {
		out.rows++
		s, ok := r.Step(p.names)
		if !ok {
			return
		}
		fresh := len(out.runs) == 0 || s.QueryID != last.QueryID
		if fresh {
			data, last = append(data, endOfRun), sysview.StepRow{}
			out.runs = append(out.runs, run{s.QueryID, int32(b.number), int32(len(data))})
			out.see(s.Start)
		}
		if !fresh && s.Child == last.Child && s.Stream == last.Stream && s.Segment == last.Segment && s.Start == last.Start && s.Duration == last.Duration {
			data = append(data, sameSegment)
		} else {
			data = append(data, newSegment)
			for _, n := range [...]int64{s.Child, s.Stream, s.Segment, s.Start - last.Start, s.Duration} {
				data = binary.AppendUvarint(data, uint64(n))
			}
		}
		for _, n := range [...]int64{s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes} {
			data = binary.AppendUvarint(data, uint64(n))
		}
		last = s
	})
	p.data, out.rows = append(data, endOfRun), out.rows+b.passed
	out.packedBlock = packedBlock{slices.Clone(p.data), p.names}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.idle = append(ps.idle, p)
	return out, err
}

// find returns the place of a query id's first run. Files are mostly in order, so it tries a hint first.
func (x *stepIndex) find(queryID int64, hint int) int {
	if hint > 0 && hint < len(x.runs) && x.runs[hint-1].queryID < queryID && x.runs[hint].queryID >= queryID {
		return hint
	}
	i, _ := slices.BinarySearchFunc(x.runs, queryID, func(r run, id int64) int { return cmp.Compare(r.queryID, id) })
	return i
}

// unpack appends a query id's steps, and returns the hint for the next id.
func (x *stepIndex) unpack(steps []sysview.NamedStep, queryID int64, hint int) ([]sysview.NamedStep, int) {
	i := x.find(queryID, hint)
	for ; i < len(x.runs) && x.runs[i].queryID == queryID; i++ {
		b := x.blocks[x.runs[i].block]
		data := b.data[x.runs[i].offset:]
		next := func() int64 {
			if c := data[0]; c < 0x80 {
				data = data[1:]
				return int64(c)
			}
			n, width := binary.Uvarint(data)
			data = data[width:]
			return int64(n)
		}
		s := sysview.NamedStep{Names: b.names}
		for marker := byte(next()); marker != endOfRun; marker = byte(next()) {
			if marker == newSegment {
				s.Child, s.Stream, s.Segment = next(), next(), next()
				s.Start += next()
				s.Duration = next()
			}
			s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes = next(), next(), next(), next(), next(), next()
			steps = append(steps, s)
		}
	}
	return steps, i
}
