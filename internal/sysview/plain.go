package sysview

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// maxPlainLine is the longest line that PlainSteps reads.
const maxPlainLine = 1 << 10

// window is the memory in which a line starts. Its fixed size spares a check at each access.
type window [maxPlainLine + 32]byte

func (w *window) word(at uint) uint64 { return binary.LittleEndian.Uint64(w[at:]) }

// PlainSteps is a short cut through a block of sys_query_detail, which is most of an export. It reads
// a line straight into numbers if that holds only the server's own forms, and only names that its
// StepReader has met. Any other line it leaves to the StepReader, which also finds the faults.
type PlainSteps struct {
	reader    *StepReader
	separator byte
	stretches []stretch
	clock     clock
	row       StepRow
}

// stretch is a run of fields.
type stretch struct {
	// cells has the rest of the line's as its capacity.
	cells []cell
	// These point at the stretch's own cells, or are nil.
	kind, table, start, level *cell
	// ofSegment marks fields that a segment's steps repeat. last is then the text that the row has of them.
	ofSegment, startsWithStep bool
	last                      []byte
}

// cell is a field: a number, or else a text whose bounds are noted.
type cell struct {
	number   *int64
	from, to uint16
	// end is the byte that follows it.
	end      byte
	required bool
}

// Plain returns the short cut for one block, whose lines have so many fields with Detail's columns in these places.
func (sr *StepReader) Plain(places []int, width int, separator byte) *PlainSteps {
	p, cells := &PlainSteps{reader: sr, separator: separator}, make([]cell, width)
	s := &p.row
	numbers := [dLevel + 1]*int64{
		dQuery: &s.QueryID, dChild: &s.Child, dStream: &s.Stream, dSegment: &s.Segment, dStep: &s.Step,
		dDuration: &s.Duration, dRowsIn: &s.RowsIn, dRowsOut: &s.RowsOut, dBytes: &s.Bytes,
	}
	for place := range cells {
		c, column := &cells[place], slices.Index(places, place)
		if c.end, c.required = separator, column == dQuery || column == dDuration; column >= 0 {
			c.number = numbers[column]
		}
		if place == width-1 {
			c.end = '\n'
		}
		ofSegment := !slices.Contains([]int{dStep, dKind, dTable, dRowsIn, dRowsOut, dBytes}, column)
		if n := len(p.stretches); n == 0 || p.stretches[n-1].ofSegment != ofSegment || column == dStep {
			p.stretches = append(p.stretches, stretch{cells: cells[place:place], ofSegment: ofSegment, startsWithStep: column == dStep})
		}
		run := &p.stretches[len(p.stretches)-1]
		switch run.cells = run.cells[:len(run.cells)+1]; column {
		case dKind:
			run.kind = c
		case dTable:
			run.table = c
		case dStart:
			run.start = c
		case dLevel:
			run.level = c
		}
	}
	return p
}

// Read calls use for the steps among the lines that lead data, until one is not plain or reaches
// beyond limit. It returns how many bytes and lines it took.
func (p *PlainSteps) Read(data []byte, limit int, use func(*StepRow)) (length, lines int) {
	for ; len(data)-length >= len(window{}); lines++ {
		n, isStep := p.line((*window)(data[length:]))
		if n == 0 || length+int(n) > limit {
			break
		}
		if length += int(n); isStep {
			use(&p.row)
		}
	}
	return length, lines
}

// line returns the length of a plain line, or 0.
func (p *PlainSteps) line(w *window) (at uint, isStep bool) {
	for i := range p.stretches {
		run, from := &p.stretches[i], at
		if end := at + uint(len(run.last)); end > at && end < maxPlainLine && string(w[at:end]) == string(run.last) {
			at = end
			continue
		}
		if run.startsWithStep && w.word(at)&0xffffff == '-'|'1'<<8|uint64(p.separator)<<16 {
			if n := bytes.IndexByte(w[at:], '\n'); n > 0 && bytes.Count(w[at:][:n], []byte{p.separator}) == cap(run.cells)-1 {
				return at + uint(n) + 1, false
			}
			return 0, false
		}
		run.last = run.last[:0]
		if at = readCells(w, at, run.cells, 0x0101010101010101*uint64(p.separator)); at >= maxPlainLine || !p.readTexts(w, run) {
			return 0, false
		}
		if run.ofSegment {
			run.last = w[from:at]
		}
	}
	return at, true
}

// readCells reads fields, eight bytes at a time. It returns where the next starts, or maxPlainLine if one is not plain.
func readCells(w *window, at uint, cells []cell, separators uint64) uint {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := range cells {
		if at >= maxPlainLine {
			break
		}
		c := &cells[i]
		if c.number == nil {
			for c.from = uint16(at); at < maxPlainLine; at += 8 {
				text := w.word(at)
				if ends := (((text ^ separators) - ones) | (text - ones*('\r'+1))) &^ text & highs; ends != 0 {
					at += uint(bits.TrailingZeros64(ends)) / 8
					break
				}
			}
			c.to = uint16(at)
		} else if digit := w[at] - '0'; digit <= 9 && w[at+1] == c.end { // as half of all numbers are
			*c.number, at = int64(digit), at+2
			continue
		} else {
			first := w.word(at) ^ zeros
			n := leadingDigits(first)
			value := valueOf(first, n)
			if n == 8 {
				second := w.word(at+8) ^ zeros
				more := leadingDigits(second)
				value, n = value*tens[more%16]+valueOf(second, more), 8+more
			} else if n == 0 && c.required {
				return maxPlainLine
			}
			*c.number, at = int64(value), at+n
		}
		if at < maxPlainLine && w[at] != c.end {
			if at++; c.end != '\n' || w[at-1] != '\r' || w[at] != '\n' {
				return maxPlainLine
			}
		}
		at++
	}
	return at
}

func (p *PlainSteps) readTexts(w *window, run *stretch) bool {
	ok := true
	if c := run.kind; c != nil {
		p.row.Kind, ok = p.reader.knownKind(w[c.from:c.to])
	}
	if c := run.table; c != nil && ok {
		p.row.Relation, ok = p.reader.knownRelation(w[c.from:c.to])
	}
	if c := run.start; c != nil && ok {
		p.row.Start, ok = p.clock.read(w[c.from:c.to])
	}
	if c := run.level; c != nil && ok {
		ok = c.from == c.to || string(trim(w[c.from:c.to])) == "step"
	}
	return ok
}
