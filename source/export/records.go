package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// quoting is how a file marks off fields that hold its separator.
type quoting int

const (
	doubled quoting = iota // CSV: quotes where needed, doubled inside
	escaped                // UNLOAD's ESCAPE, with or without ADDQUOTES
	wrapped                // ADDQUOTES alone: every field in quotes, inner ones as they are
	bare                   // UNLOAD's default, and psql's unaligned output
)

// dialect is the layout of a delimited file. encoding/csv reads only the first kind of quoting,
// and allocates for each record.
type dialect struct {
	separator byte
	quoting   quoting
}

var (
	errOpenQuote  = errors.New("a quoted field is not closed: the file seems cut off")
	errAfterQuote = errors.New("text follows a closing quote: export with the CSV option, which doubles quotes")
)

// splitter cuts a block of whole records into fields. The fields are valid until the next call.
type splitter struct {
	dialect
	data    []byte
	pos     int
	fields  [][]byte
	scratch []byte
}

func (s *splitter) next() error {
	s.fields, s.scratch = s.fields[:0], s.scratch[:0]
	data, separator := s.data, s.separator
	for i := s.plainFields(); ; i++ {
		start := i
		var err error
		if s.quoting == escaped || s.quoting != bare && i < len(data) && (data[i] == '"' || data[i] == ' ' && i+1 < len(data) && data[i+1] == '"') {
			if i, err = s.special(i); err != nil {
				return err
			}
		} else {
			for i < len(data) && data[i] != separator && data[i] != '\n' {
				i++
			}
			s.fields = append(s.fields, data[start:i])
		}
		if i >= len(data) || data[i] == '\n' {
			last := &s.fields[len(s.fields)-1]
			if n := len(*last); n > 0 && (*last)[n-1] == '\r' {
				*last = (*last)[:n-1]
			}
			s.pos = i + 1
			return nil
		}
	}
}

// plainFields takes the fields that lead a record and end before any quote, eight bytes at a time.
// It returns where the next field starts.
func (s *splitter) plainFields() int {
	line := s.data[s.pos:]
	if n := bytes.IndexByte(line, '\n'); n >= 0 {
		line = line[:n]
	}
	if n := bytes.IndexByte(line, '"'); n >= 0 {
		line = line[:n]
	}
	if s.quoting == escaped {
		return s.pos
	}
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	fields, start, pattern := s.fields, 0, ones*uint64(s.separator)
	for at := 0; at+8 <= len(line); at += 8 {
		word := binary.LittleEndian.Uint64(line[at:]) ^ pattern
		// The top bit of each byte that is zero.
		for found := ^((word&low + low) | word | low); found != 0; found &= found - 1 {
			end := at + bits.TrailingZeros64(found)/8
			fields, start = append(fields, line[start:end:end]), end+1
		}
	}
	s.fields = fields
	return s.pos + start
}

// special reads a quoted or escaped field, and returns the index of what ends it.
func (s *splitter) special(i int) (int, error) {
	data, from := s.data, len(s.scratch)
	if s.quoting != escaped && data[i] == ' ' {
		i++
	}
	quoted := i < len(data) && data[i] == '"'
	if quoted {
		i++
	}
	if s.quoting == escaped {
		for ; i < len(data) && (quoted && data[i] != '"' || !quoted && data[i] != s.separator && data[i] != '\n'); i++ {
			if data[i] == '\\' && i+1 < len(data) && s.escapes(data[i+1]) {
				i++
			}
			s.scratch = append(s.scratch, data[i])
		}
	}
	for s.quoting != escaped {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return 0, errOpenQuote
		}
		s.scratch, i = append(s.scratch, data[i:i+n]...), i+n
		rest := data[i+1:]
		if s.quoting == doubled && (len(rest) == 0 || rest[0] != '"') || s.quoting == wrapped && s.endsWrapped(rest) {
			break
		}
		if s.scratch, i = append(s.scratch, '"'), i+1; s.quoting == doubled {
			i++
		}
	}
	s.fields = append(s.fields, s.scratch[from:])
	if !quoted {
		return i, nil
	}
	if i >= len(data) {
		return 0, errOpenQuote
	}
	for i++; i < len(data) && (data[i] == ' ' || data[i] == '\r'); {
		i++
	}
	if i < len(data) && data[i] != s.separator && data[i] != '\n' {
		return 0, errAfterQuote
	}
	return i, nil
}

func (d dialect) escapes(c byte) bool {
	return c == d.separator || c == '\\' || c == '\n' || c == '\r' || c == '"' || c == '\''
}

// endsWrapped reports whether a quote that is followed by rest closes its field.
func (d dialect) endsWrapped(rest []byte) bool {
	if len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r' {
		return true
	}
	return rest[0] == d.separator && (len(rest) == 1 || rest[1] == '"' || rest[1] == '\n' || rest[1] == '\r' ||
		rest[1] == d.separator && bytes.HasPrefix(bytes.TrimLeft(rest, string(d.separator)), []byte(`"`)))
}

// lastRecordEnd returns the length of the whole records at the start of data.
func (d dialect) lastRecordEnd(data []byte) int {
	end := bytes.LastIndexByte(data, '\n')
	quotes := 0
	if d.quoting == doubled && end >= 0 {
		quotes = bytes.Count(data[:end], []byte{'"'})
	}
	for end >= 0 {
		line := data[:end]
		if quotes%2 == 0 && (d.quoting != escaped || (len(line)-len(bytes.TrimRight(line, `\`)))%2 == 0) {
			break
		}
		if end = bytes.LastIndexByte(line, '\n'); d.quoting == doubled {
			quotes -= bytes.Count(line[end+1:], []byte{'"'})
		}
	}
	return end + 1
}

// chooseQuoting returns the quoting under which most leading records of a sample have the header's width.
func (d dialect) chooseQuoting(sample []byte, width int) quoting {
	// Where a field opens with a quote, reading it bare would take a damaged CSV for a sound file.
	candidates := []quoting{doubled, wrapped}
	if d.quoting != wrapped && bytes.IndexByte(sample, '"') >= 0 && !bytes.Contains(sample, []byte{d.separator, '"'}) &&
		!bytes.Contains(sample, []byte{d.separator, ' ', '"'}) && !bytes.Contains(sample, []byte("\n\"")) && sample[0] != '"' && d.separator != ',' {
		candidates = []quoting{bare}
	}
	if d.looksEscaped(sample) {
		candidates = append([]quoting{escaped}, candidates...)
	}
	best, furthest := doubled, -1
	for _, q := range candidates {
		s := splitter{dialect: dialect{d.separator, q}, data: sample}
		reached := 0
		for s.pos < len(sample) && s.next() == nil && (len(s.fields) == width || isFiller(s.fields)) {
			reached = s.pos
		}
		if reached > furthest {
			best, furthest = q, reached
		}
	}
	return best
}

// looksEscaped reports whether the sample has backslashes, and each escapes what UNLOAD escapes.
func (d dialect) looksEscaped(sample []byte) (found bool) {
	for {
		i := bytes.IndexByte(sample, '\\')
		if i < 0 || i+1 == len(sample) {
			return found
		}
		if c := sample[i+1]; c != 'N' {
			if found = true; !d.escapes(c) {
				return false
			}
		}
		sample = sample[i+2:]
	}
}
