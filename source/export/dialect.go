package export

import (
	"bytes"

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
		var fields sysview.Fields
		reached := 0
		for s.pos < len(sample) && s.next(&fields) == nil && (fields.Len() == width || isFiller(&fields)) {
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
