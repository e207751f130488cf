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
	ends    []int
	// quote is the offset of the next quote, once that is beyond pos.
	quote int
}

func (s *splitter) next() error {
	s.plainFields()
	return s.finish()
}

// finish completes the record that plainFields began.
func (s *splitter) finish() error {
	s.fields, s.scratch = s.fields[:0], s.scratch[:0]
	data, separator, i := s.data, s.separator, s.pos
	for _, end := range s.ends {
		s.fields, i = append(s.fields, data[i:end]), end+1
	}
	for ; ; i++ {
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

// plainFields finds the fields that lead the next record and end before any quote. It fills s.ends
// with the offset of each one's separator, and returns where the record ends if it has no quote, or else -1.
func (s *splitter) plainFields() (lineEnd int) {
	s.ends = s.ends[:0]
	if s.quoting == escaped {
		return -1
	}
	data := s.data
	if s.quote <= s.pos {
		if s.quote = s.pos + bytes.IndexByte(data[s.pos:], '"'); s.quote < s.pos || s.quoting == bare {
			s.quote = len(data)
		}
	}
	if lineEnd = s.pos + bytes.IndexByte(data[s.pos:], '\n'); lineEnd < s.pos {
		lineEnd = len(data)
	}
	stop, ends, at := min(lineEnd, s.quote), s.ends, s.pos
	// Separators are found 64 bytes at a time, as a branch for each byte would mostly be mispredicted.
	for pattern := 0x0101010101010101 * uint64(s.separator); at < stop && at+64 <= len(data); at += 64 {
		w := (*[64]byte)(data[at:])
		mask := equalBytes(w[0:], pattern) | equalBytes(w[8:], pattern)<<8 | equalBytes(w[16:], pattern)<<16 | equalBytes(w[24:], pattern)<<24 |
			equalBytes(w[32:], pattern)<<32 | equalBytes(w[40:], pattern)<<40 | equalBytes(w[48:], pattern)<<48 | equalBytes(w[56:], pattern)<<56
		for mask &= 1<<uint(stop-at) - 1; mask != 0; mask &= mask - 1 {
			ends = append(ends, at+bits.TrailingZeros64(mask))
		}
	}
	for ; at < stop; at++ {
		if data[at] == s.separator {
			ends = append(ends, at)
		}
	}
	if s.ends = ends; stop < lineEnd {
		return -1
	}
	return lineEnd
}

// equalBytes returns a bit for each of eight bytes that equals the pattern's.
func equalBytes(b []byte, pattern uint64) uint64 {
	const low = 0x7f7f7f7f7f7f7f7f
	word := binary.LittleEndian.Uint64(b) ^ pattern
	return (^((word&low + low) | word | low) >> 7) * 0x0102040810204080 >> 56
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
