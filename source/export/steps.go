package export

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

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

// group is six numbers. It is packed as their lengths in bytes, at four bits each, and then those
// bytes, so that no branch depends on a number's size.
type group [6]int64

// groupRoom is more than the bytes that are touched to write or read a group.
const groupRoom = 64 + 8

func (g *group) appendTo(data []byte) []byte {
	data = slices.Grow(data, groupRoom)
	room, at, lengths := (*[groupRoom]byte)(data[len(data):cap(data)]), 3, 0
	for _, n := range g {
		binary.LittleEndian.PutUint64(room[at&63:], uint64(n))
		length := (bits.Len64(uint64(n)) + 7) >> 3
		at, lengths = at+length, lengths>>4|length<<20
	}
	room[0], room[1], room[2] = byte(lengths), byte(lengths>>8), byte(lengths>>16)
	return data[:len(data)+at]
}

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// read returns what follows the group.
func (g *group) read(data []byte) []byte {
	room, at := (*[groupRoom]byte)(data), uint32(3)
	lengths := binary.LittleEndian.Uint32(room[:])
	for i := range g {
		g[i] = int64(binary.LittleEndian.Uint64(room[at&63:]) & lowBytes[lengths&15])
		at, lengths = at+lengths&15, lengths>>4
	}
	return data[at:]
}

type packedSteps struct {
	tally
	data []byte
	runs []run
}

func (x *stepIndex) packer() decoder[*packedSteps] {
	reader := x.names.Reader()
	var data []byte
	var runs []run
	return func(p *parser) (*packedSteps, error) {
		out := &packedSteps{tally: tallyOf(p.block)}
		var s sysview.StepRow
		var last group
		var lastStart int64
		data, runs = data[:0], runs[:0]
		pack := func() {
			fresh := len(runs) == 0 || s.QueryID != runs[len(runs)-1].queryID
			if fresh {
				data, lastStart = append(data, endOfRun), 0
				runs = append(runs, run{s.QueryID, int32(p.number), int32(len(data))})
				out.see(s.Start)
			}
			if !fresh && s.Segment == last[2] && s.Child == last[0] && s.Stream == last[1] && s.Duration == last[3] && s.Start == lastStart {
				data = append(data, sameSegment)
			} else {
				last, lastStart = group{s.Child, s.Stream, s.Segment, s.Duration, s.Start ^ lastStart}, s.Start
				data = last.appendTo(append(data, newSegment))
			}
			data = (&group{s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes}).appendTo(data)
		}
		p.shortCut = nil
		if plain := reader.Plain(p.places, p.width, p.separator); plain != nil {
			p.shortCut = func(line *sysview.Line, length uint) bool {
				kind := plain.Read(line, length, &s)
				if kind == sysview.NotPlain {
					return false
				}
				if out.rows++; kind == sysview.Step {
					pack()
				}
				return true
			}
		}
		err := p.rows(func(r *sysview.Row) {
			if out.rows++; reader.Read(r, &s) {
				pack()
			}
		})
		var end [groupRoom]byte // starts with endOfRun
		out.data, out.runs = slices.Concat(data, end[:]), slices.Clone(runs)
		return out, err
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
		var segment, step group
		start, ours := int64(0), false
		for data := x.blocks[x.runs[i].block][x.runs[i].offset:]; data[0] != endOfRun; {
			marker := data[0]
			if data = data[1:]; marker == newSegment {
				data = segment.read(data)
				start ^= segment[4]
				ours = owned(start)
			}
			if data = step.read(data); ours {
				steps = append(steps, sysview.StepRow{})
				s := &steps[len(steps)-1]
				s.Child, s.Stream, s.Segment, s.Duration, s.Start = segment[0], segment[1], segment[2], segment[3], start
				s.Step, s.Kind, s.Relation, s.RowsIn, s.RowsOut, s.Bytes = step[0], step[1], step[2], step[3], step[4], step[5]
			}
		}
	}
	return steps, i
}
