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
	separators byteFinder
	data       []byte
	pos        int
	scratch    []byte
	// quote is the offset of the next quote, once that is beyond pos.
	quote int
	// brief is the place, from 1, of a field of which only the lead is wanted.
	brief int
}

func newSplitter(d dialect, data []byte) splitter {
	return splitter{dialect: d, separators: finderOf(d.separator), data: data}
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
	f.Starts = s.separators.findStarts(f.Starts, rest[:plain])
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
