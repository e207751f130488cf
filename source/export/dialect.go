package export

import (
	"bytes"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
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

func (d dialect) escapes(c byte) bool {
	return c == d.separator || c == '\\' || c == '\n' || c == '\r' || c == '"' || c == '\''
}

// endsWrapped reports whether a quote that is followed by rest closes its field.
func (d dialect) endsWrapped(rest []byte) bool {
	endsLine := func(text []byte) bool { return len(text) == 0 || text[0] == '\n' || text[0] == '\r' }
	if endsLine(rest) {
		return true
	}
	if rest[0] != d.separator {
		return false
	}
	afterNulls := bytes.TrimLeft(rest, string(d.separator))
	return endsLine(rest[1:]) || bytes.HasPrefix(afterNulls, []byte(`"`))
}

// lastRecordEnd returns the length of the whole records at the start of data.
func (d dialect) lastRecordEnd(data []byte) int {
	end := bytes.LastIndexByte(data, '\n')
	quotes := d.pairedQuotes(data[:end+1])
	for end >= 0 {
		before := data[:end]
		backslashes := len(before) - len(bytes.TrimRight(before, `\`))
		isEscaped := d.quoting == escaped && backslashes%2 == 1
		isQuoted := quotes%2 == 1
		if !isQuoted && !isEscaped {
			break
		}
		end = bytes.LastIndexByte(before, '\n')
		quotes -= d.pairedQuotes(before[end+1:])
	}
	return end + 1
}

// pairedQuotes counts the quotes in the one dialect where each has a partner.
func (d dialect) pairedQuotes(text []byte) int {
	if d.quoting != doubled {
		return 0
	}
	return bytes.Count(text, []byte{'"'})
}

// chooseQuoting returns the quoting under which most leading records of a sample have the header's width.
func (d dialect) chooseQuoting(sample []byte, width int) quoting {
	candidates := []quoting{doubled, wrapped}
	if d.looksBare(sample) {
		candidates = []quoting{bare}
	}
	if d.looksEscaped(sample) {
		candidates = append([]quoting{escaped}, candidates...)
	}
	best, furthest := doubled, -1
	for _, q := range candidates {
		if reached := (dialect{d.separator, q}).soundLength(sample, width); reached > furthest {
			best, furthest = q, reached
		}
	}
	return best
}

// soundLength returns the length of the leading records that have a width, or are fillers.
func (d dialect) soundLength(sample []byte, width int) (length int) {
	s := newSplitter(d, sample)
	var fields sysview.Fields
	for s.pos < len(sample) && s.next(&fields) == nil {
		if fields.Len() != width && !isFiller(&fields) {
			break
		}
		length = s.pos
	}
	return length
}

// looksBare reports whether the sample has quotes, and none opens a field. If one did, reading the file bare
// would take a damaged CSV for a sound one.
func (d dialect) looksBare(sample []byte) bool {
	if d.quoting == wrapped || d.separator == ',' || bytes.IndexByte(sample, '"') < 0 {
		return false
	}
	openings := [][]byte{{d.separator, '"'}, {d.separator, ' ', '"'}, {'\n', '"'}}
	opensField := slices.ContainsFunc(openings, func(opening []byte) bool { return bytes.Contains(sample, opening) })
	return !opensField && sample[0] != '"'
}

// looksEscaped reports whether the sample has backslashes, and each escapes what UNLOAD escapes.
func (d dialect) looksEscaped(sample []byte) (found bool) {
	for {
		i := bytes.IndexByte(sample, '\\')
		if i < 0 || i+1 == len(sample) {
			return found
		}
		switch c := sample[i+1]; {
		case c == 'N':
		case d.escapes(c):
			found = true
		default:
			return false
		}
		sample = sample[i+2:]
	}
}
