package export

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

var (
	errOpenQuote  = errors.New("a quoted field is not closed: the file seems cut off")
	errAfterQuote = errors.New("text follows a closing quote: export with the CSV option, which doubles quotes")
)

// splitter cuts a block of whole records into fields.
type splitter struct {
	dialect
	data    []byte
	pos     int
	scratch []byte
	// quote is the offset of the next quote, once that is beyond pos.
	quote int
	// brief is the place, from 1, of a field of which only the lead is wanted.
	brief int
}

// briefLength is how much of a brief field is kept, as it is written.
const briefLength = 64

// unquoted returns how many bytes come before the next that may be quoted or escaped.
func (s *splitter) unquoted() int {
	if s.quoting == escaped {
		return 0
	}
	if s.quote <= s.pos {
		if s.quote = s.pos + bytes.IndexByte(s.data[s.pos:], '"'); s.quote < s.pos || s.quoting == bare {
			s.quote = len(s.data)
		}
	}
	return s.quote - s.pos
}

// next reads a record. Its fields are valid until the next call.
func (s *splitter) next(f *sysview.Fields) error {
	rest := s.data[s.pos:]
	end := bytes.IndexByte(rest, '\n')
	if end < 0 {
		end = len(rest)
	}
	plain := min(end, s.unquoted())
	if f.Starts = findStarts(f.Starts, rest[:plain], s.separator); plain < end {
		return s.finish(f)
	}
	if s.pos += end + 1; end == 0 || rest[end-1] != '\r' {
		end++
	}
	f.Text, f.Starts = rest, append(f.Starts, int32(end))
	return nil
}

// findStarts returns 0 and the offset after each separator, in the memory of starts.
func findStarts(starts []int32, text []byte, separator byte) []int32 {
	starts = slices.Grow(starts[:0], len(text)+2)[:len(text)+2]
	starts[0] = 0
	n, at := 1, 0
	// It takes 64 bytes at a time, as a branch for each byte would mostly be mispredicted.
	for pattern := 0x0101010101010101 * uint64(separator); at < len(text) && at+64 <= cap(text); at += 64 {
		w := (*[64]byte)(text[at : at+64])
		mask := equalBytes(w[0:], pattern) | equalBytes(w[8:], pattern)<<8 | equalBytes(w[16:], pattern)<<16 | equalBytes(w[24:], pattern)<<24 |
			equalBytes(w[32:], pattern)<<32 | equalBytes(w[40:], pattern)<<40 | equalBytes(w[48:], pattern)<<48 | equalBytes(w[56:], pattern)<<56
		for mask &= 1<<uint(len(text)-at) - 1; mask != 0; mask &= mask - 1 {
			starts[n] = int32(at + 1 + bits.TrailingZeros64(mask))
			n++
		}
	}
	for ; at < len(text); at++ {
		if text[at] == separator {
			starts[n] = int32(at + 1)
			n++
		}
	}
	return starts[:n]
}

// equalBytes returns a bit for each of eight bytes that equals the pattern's.
func equalBytes(b []byte, pattern uint64) uint64 {
	const low = 0x7f7f7f7f7f7f7f7f
	word := binary.LittleEndian.Uint64(b) ^ pattern
	return (^((word&low + low) | word | low) >> 7) * 0x0102040810204080 >> 56
}

// finish completes a record that has quotes or escapes, from the last start found, and copies it without them.
func (s *splitter) finish(f *sysview.Fields) error {
	data, i := s.data, s.pos+int(f.Starts[f.Len()])
	s.scratch = append(s.scratch[:0], data[s.pos:i]...)
	for ; ; i++ {
		start := i
		var err error
		if s.quoting == escaped || s.quoting != bare && i < len(data) && (data[i] == '"' || data[i] == ' ' && i+1 < len(data) && data[i+1] == '"') {
			if i, err = s.special(i, f.Len()+1 == s.brief); err != nil {
				return err
			}
		} else {
			for i < len(data) && data[i] != s.separator && data[i] != '\n' {
				i++
			}
			s.scratch = append(s.scratch, data[start:i]...)
		}
		last := i >= len(data) || data[i] == '\n'
		if n := len(s.scratch); last && n > int(f.Starts[f.Len()]) && s.scratch[n-1] == '\r' {
			s.scratch = s.scratch[:n-1]
		}
		s.scratch = append(s.scratch, s.separator)
		if f.Starts = append(f.Starts, int32(len(s.scratch))); last {
			f.Text, s.pos = s.scratch, i+1
			return nil
		}
	}
}

// special copies a quoted or escaped field, and returns the index of what ends it.
func (s *splitter) special(i int, brief bool) (int, error) {
	data := s.data
	if s.quoting != escaped && data[i] == ' ' {
		i++
	}
	quoted := i < len(data) && data[i] == '"'
	if quoted {
		i++
	}
	switch from := i; {
	case s.quoting == doubled && brief:
		i = closingQuote(data, i)
		s.scratch = append(s.scratch, data[from:min(i, from+briefLength)]...)
	case s.quoting == doubled:
		s.scratch, i = undouble(s.scratch, data, i)
	case s.quoting == escaped:
		for ; i < len(data) && (quoted && data[i] != '"' || !quoted && data[i] != s.separator && data[i] != '\n'); i++ {
			if data[i] == '\\' && i+1 < len(data) && s.escapes(data[i+1]) {
				i++
			}
			s.scratch = append(s.scratch, data[i])
		}
	default:
		for i < len(data) && (data[i] != '"' || !s.endsWrapped(data[i+1:])) {
			i++
		}
		s.scratch = append(s.scratch, data[from:i]...)
	}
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

// closingQuote returns the offset of the first quote from i on that is not doubled, or the length.
func closingQuote(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return len(data)
		}
		if i += n + 2; i > len(data) || data[i-1] != '"' {
			return i - 2
		}
	}
}

// undouble copies a quoted field from i on, with one quote for two. It returns the offset of the closing quote, or the length.
func undouble(out, data []byte, i int) ([]byte, int) {
	const ones = 0x0101010101010101
	n := len(out)
	out = slices.Grow(out, len(data)-i)
	out = out[:cap(out)]
	for i < len(data) {
		for i+8 < len(data) { // eight bytes at a time, up to a quote
			w := binary.LittleEndian.Uint64(data[i : i+8 : i+8])
			binary.LittleEndian.PutUint64(out[n:n+8:n+8], w)
			w ^= ones * '"'
			if quotes := (w - ones) &^ w & (ones << 7); quotes != 0 {
				at := bits.TrailingZeros64(quotes) / 8
				i, n = i+at, n+at
				break
			}
			i, n = i+8, n+8
		}
		if data[i] == '"' {
			if i+1 == len(data) || data[i+1] != '"' {
				break
			}
			i++
		}
		out[n], i, n = data[i], i+1, n+1
	}
	return out[:n], i
}
