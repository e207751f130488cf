package export

import (
	"bytes"
	"errors"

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

func newSplitter(d dialect, data []byte) splitter {
	return splitter{dialect: d, data: data}
}

// briefLength is how much of a brief field is kept, as it is written.
const briefLength = 64

// unquoted returns how many bytes come before the next that may be quoted or escaped.
func (s *splitter) unquoted() int {
	switch {
	case s.quoting == escaped:
		return 0
	case s.quoting == bare:
		s.quote = len(s.data)
	case s.quote <= s.pos:
		s.quote = indexOrEnd(s.data, s.pos, '"')
	}
	return s.quote - s.pos
}

// next reads a record. Its fields are valid until the next call.
func (s *splitter) next(f *sysview.Fields) error {
	rest := s.data[s.pos:]
	end := indexOrEnd(rest, 0, '\n')
	plain := min(end, s.unquoted())
	f.Starts = findStarts(f.Starts, rest[:plain], s.separator)
	if plain < end {
		return s.finish(f)
	}
	s.pos += end + 1
	if endsWithReturn := end > 0 && rest[end-1] == '\r'; endsWithReturn {
		end--
	}
	f.Text, f.Starts = rest, append(f.Starts, int32(end+1))
	return nil
}

// finish completes a record that has quotes or escapes, from the last start found, and copies it without them.
func (s *splitter) finish(f *sysview.Fields) error {
	at := s.pos + int(f.Starts[f.Len()])
	s.scratch = append(s.scratch[:0], s.data[s.pos:at]...)
	for {
		start := len(s.scratch)
		end, err := s.copyField(at, f.Len()+1 == s.brief)
		if err != nil {
			return err
		}
		isLast := end == len(s.data) || s.data[end] == '\n'
		if isLast && len(s.scratch) > start {
			s.scratch = bytes.TrimSuffix(s.scratch, []byte{'\r'})
		}
		s.scratch = append(s.scratch, s.separator)
		f.Starts = append(f.Starts, int32(len(s.scratch)))
		at = end + 1
		if isLast {
			f.Text, s.pos = s.scratch, at
			return nil
		}
	}
}

func (s *splitter) is(i int, c byte) bool { return i < len(s.data) && s.data[i] == c }

func (s *splitter) endsField(i int) bool {
	return i == len(s.data) || s.data[i] == s.separator || s.data[i] == '\n'
}

// copyField copies the field at i, and returns the offset of what ends it.
func (s *splitter) copyField(i int, isBrief bool) (end int, err error) {
	switch {
	case s.quoting == bare:
	case s.is(i, '"'):
		return s.copyQuoted(i+1, isBrief)
	case s.quoting == escaped:
		return s.copyEscaped(i, s.endsField), nil
	case s.is(i, ' ') && s.is(i+1, '"'):
		return s.copyQuoted(i+2, isBrief)
	}
	end = i
	for !s.endsField(end) {
		end++
	}
	s.scratch = append(s.scratch, s.data[i:end]...)
	return end, nil
}

// copyQuoted is copyField from after an opening quote.
func (s *splitter) copyQuoted(i int, isBrief bool) (end int, err error) {
	var closing int
	switch {
	case s.quoting == doubled && isBrief:
		closing = closingQuote(s.data, i)
		s.scratch = append(s.scratch, s.data[i:min(closing, i+briefLength)]...)
	case s.quoting == doubled:
		s.scratch, closing = undouble(s.scratch, s.data, i)
	case s.quoting == escaped:
		closing = s.copyEscaped(i, func(at int) bool { return s.data[at] == '"' })
	default:
		closing = s.wrappingQuote(i)
		s.scratch = append(s.scratch, s.data[i:closing]...)
	}
	if closing == len(s.data) {
		return 0, errOpenQuote
	}
	end = closing + 1
	for s.is(end, ' ') || s.is(end, '\r') {
		end++
	}
	if !s.endsField(end) {
		return 0, errAfterQuote
	}
	return end, nil
}

// copyEscaped copies up to the first end that no backslash escapes, and returns its offset or the length.
func (s *splitter) copyEscaped(i int, isEnd func(at int) bool) int {
	for ; i < len(s.data) && !isEnd(i); i++ {
		isEscape := s.data[i] == '\\' && i+1 < len(s.data) && s.escapes(s.data[i+1])
		if isEscape {
			i++
		}
		s.scratch = append(s.scratch, s.data[i])
	}
	return i
}

// wrappingQuote returns the offset of the quote from i on that closes a wrapped field, or the length.
func (s *splitter) wrappingQuote(i int) int {
	for {
		i = indexOrEnd(s.data, i, '"')
		if i == len(s.data) || s.endsWrapped(s.data[i+1:]) {
			return i
		}
		i++
	}
}

// findStarts returns 0 and the offset after each separator, in the memory of starts.
func findStarts(starts []int32, text []byte, separator byte) []int32 {
	starts = append(starts[:0], 0)
	for at, c := range text {
		if c == separator {
			starts = append(starts, int32(at+1))
		}
	}
	return starts
}

// indexOrEnd returns the offset of the first c from i on, or the length.
func indexOrEnd(data []byte, i int, c byte) int {
	if n := bytes.IndexByte(data[i:], c); n >= 0 {
		return i + n
	}
	return len(data)
}

func isDoubledQuote(data []byte, i int) bool { return i+1 < len(data) && data[i+1] == '"' }

// closingQuote returns the offset of the first quote from i on that is not doubled, or the length.
func closingQuote(data []byte, i int) int {
	for {
		i = indexOrEnd(data, i, '"')
		if !isDoubledQuote(data, i) {
			return i
		}
		i += 2
	}
}

// undouble copies a quoted field from i on, with one quote for two. It returns the offset of the closing quote, or the length.
func undouble(out, data []byte, i int) ([]byte, int) {
	for {
		quote := indexOrEnd(data, i, '"')
		out = append(out, data[i:quote]...)
		if !isDoubledQuote(data, quote) {
			return out, quote
		}
		out, i = append(out, '"'), quote+2
	}
}
