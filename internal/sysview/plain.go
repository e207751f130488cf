package sysview

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The longest and widest line that PlainSteps reads.
const (
	MaxPlainLine   = 1 << 10
	maxPlainFields = 63
)

// Line is the memory in which a line starts. Its fixed size spares a check at each access.
type Line [MaxPlainLine + 32]byte

func (l *Line) word(at uint) uint64 { return binary.LittleEndian.Uint64(l[at%MaxPlainLine:]) }

// PlainSteps is a short cut through the lines of sys_query_detail, which are most of an export. It
// reads a line straight into numbers if that has no quote, only the server's own forms and only names
// that its StepReader has met. Any other line it leaves to the StepReader, which also finds the faults.
type PlainSteps struct {
	reader    *StepReader
	separator byte
	stretches []stretch
	clock     clock
	// cells holds the fields last read, and then one that stays empty. of gives each column's.
	cells [maxPlainFields + 1]cell
	of    [dLevel + 1]*cell
}

// cell is a field. Its value is as StepRow has it, and negative if the field is not plain.
type cell struct {
	value         int64
	start, length uint32
}

// stretch is a run of fields.
type stretch struct {
	cells []cell
	// texts lists the columns among them that are no numbers.
	texts []int
	// ofSegment marks fields that a segment's steps repeat. last is then the text that the cells are of.
	ofSegment, startsWithStep bool
	last                      []byte
}

// Plain returns the short cut for lines of so many fields, with Detail's columns in these places, or nil.
func (sr *StepReader) Plain(places []int, width int, separator byte) *PlainSteps {
	if width == 0 || width > maxPlainFields {
		return nil
	}
	p := &PlainSteps{reader: sr, separator: separator}
	for column, place := range places {
		if p.of[column] = &p.cells[maxPlainFields]; place >= 0 {
			p.of[column] = &p.cells[place]
		}
	}
	for place := range width {
		column := slices.Index(places, place)
		ofSegment := !slices.Contains([]int{dStep, dKind, dTable, dRowsIn, dRowsOut, dBytes}, column)
		if n := len(p.stretches); n == 0 || p.stretches[n-1].ofSegment != ofSegment || column == dStep {
			p.stretches = append(p.stretches, stretch{cells: p.cells[place:place], ofSegment: ofSegment, startsWithStep: column == dStep})
		}
		last := &p.stretches[len(p.stretches)-1]
		if last.cells = last.cells[:len(last.cells)+1]; slices.Contains([]int{dKind, dTable, dStart, dLevel}, column) {
			last.texts = append(last.texts, column)
		}
	}
	return p
}

// LineKind is what a line turned out to be.
type LineKind int

// The kinds of line.
const (
	NotPlain LineKind = iota
	RollUp
	Step
)

// Read fills s if the line is a Step. The last of the line's length bytes must be one more separator.
func (p *PlainSteps) Read(line *Line, length uint, s *StepRow) LineKind {
	at := uint(0)
	for i := range p.stretches {
		run, from := &p.stretches[i], at
		if end := at + uint(len(run.last)); end > at && end <= length && string(line[at:end]) == string(run.last) {
			at = end
			continue
		}
		if run.startsWithStep && at < length && line.word(at)&0xffffff == '-'|'1'<<8|uint64(p.separator)<<16 {
			return RollUp
		}
		run.last = run.last[:0]
		if at = readCells(line, at, length, 0x0101010101010101*uint64(p.separator), run.cells); at > length {
			return NotPlain
		}
		for _, column := range run.texts {
			c := p.of[column]
			if !p.readText(column, line[c.start:c.start+c.length], &c.value) {
				return NotPlain
			}
		}
		if run.ofSegment {
			run.last = append(run.last, line[from:at]...)
		}
	}
	of := &p.of
	s.QueryID, s.Child, s.Stream, s.Segment, s.Step = of[dQuery].value, of[dChild].value, of[dStream].value, of[dSegment].value, of[dStep].value
	s.Start, s.Duration, s.Kind, s.Relation = of[dStart].value, of[dDuration].value, of[dKind].value, of[dTable].value
	s.RowsIn, s.RowsOut, s.Bytes = of[dRowsIn].value, of[dRowsOut].value, of[dBytes].value
	if at != length || s.QueryID|s.Child|s.Stream|s.Segment|s.Step|s.Duration|s.RowsIn|s.RowsOut|s.Bytes < 0 || of[dQuery].length == 0 || of[dDuration].length == 0 {
		return NotPlain
	}
	return Step
}

// readCells reads fields eight bytes at a time, each as a number if it is one. It returns where the
// next starts, which is beyond length if the line has too few.
func readCells(line *Line, at, length uint, separators uint64, cells []cell) uint {
	for i := range cells {
		if at >= length {
			return length + 1
		}
		first := line.word(at)
		n, value, wrong := firstZero(first^separators), uint64(0), uint64(0)
		if n < 8 {
			value, wrong = eightDigits((first ^ zeros) << ((56 - 8*n) % 64) << 8)
		} else {
			for more := n; more == 8; n += more {
				more = firstZero(line.word(at+n) ^ separators)
			}
			if wrong = 1; n < 16 {
				high, wrongHigh := eightDigits((first ^ zeros) << ((120 - 8*n) % 64) << 8)
				value, wrong = eightDigits(line.word(at+n-8) ^ zeros)
				value, wrong = high*1e8+value, wrong|wrongHigh
			}
		}
		if wrong != 0 {
			value = 1 << 63
		}
		cells[i] = cell{int64(value), uint32(at), uint32(n)}
		at += n + 1
	}
	return at
}

// firstZero returns the place of a word's first zero byte, or 8.
func firstZero(w uint64) uint {
	return uint(bits.TrailingZeros64((w-0x0101010101010101)&^w&0x8080808080808080)) / 8
}

func (p *PlainSteps) readText(column int, text []byte, value *int64) (ok bool) {
	switch column {
	case dKind:
		*value, ok = p.reader.knownKind(trim(text))
	case dTable:
		*value, ok = p.reader.knownRelation(text)
	case dStart:
		*value, ok = p.clock.read(text)
	default:
		ok = len(text) == 0 || string(trim(text)) == "step"
	}
	return ok
}
