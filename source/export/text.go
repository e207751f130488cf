package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// fileCutter cuts delimited text or JSON Lines at the ends of records.
type fileCutter struct {
	in         *stream
	view       *sysview.View
	partitions []partition
	// block holds what is known of the next one, and carry the start of its first record.
	block
	carry []byte
	read  int64

	headed, sawQuote, sawBackslash, returns, ended bool
}

func (c *fileCutter) close() { c.in.close() }

func (c *fileCutter) next(buffer []byte) (block, bool, error) {
	data, err := c.fill(buffer)
	if err != nil {
		return block{}, false, err
	}
	c.mendLineEnds(data)
	if !c.headed && len(bytes.TrimSpace(data)) > 0 {
		layout, used, err := readHeader(c.view, data, c.partitions)
		if err != nil {
			return block{}, false, err
		}
		c.layout, c.headed = layout, true
		c.line += bytes.Count(data[:used], []byte{'\n'})
		data = data[used:]
	}
	c.learnQuoting(data)
	end := c.wholeRecords(data)
	c.carry = append(c.carry[:0], data[end:]...)
	if len(c.carry) > maxRecord {
		return block{}, false, fmt.Errorf("line %d: a record is longer than %d MB: a quote is not closed", c.line, maxRecord>>20)
	}
	b := c.block
	b.quoteless = !c.sawQuote && c.quoting != escaped
	b.data = data[:end]
	b.stored = c.in.stored.Bytes - c.read
	c.read = c.in.stored.Bytes
	c.line += bytes.Count(b.data, []byte{'\n'})
	return b, c.ended, nil
}

// fill returns what was carried over, and as much of the file as then fits.
func (c *fileCutter) fill(buffer []byte) ([]byte, error) {
	data := slices.Grow(append(buffer[:0], c.carry...), len(c.carry)+1)
	for len(data) < cap(data) && !c.ended {
		n, err := c.in.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		c.ended = errors.Is(err, io.EOF)
		if err != nil && !c.ended {
			lastLine := c.line + bytes.Count(data, []byte{'\n'}) - 1
			return nil, fmt.Errorf("after line %d: %w: the file is cut off or damaged", lastLine, err)
		}
	}
	return data, nil
}

// mendLineEnds is for Excel on a Mac, which ends lines with a carriage return alone.
func (c *fileCutter) mendLineEnds(data []byte) {
	if !c.headed {
		first := bytes.IndexAny(data, "\r\n")
		c.returns = first >= 0 && !bytes.HasPrefix(bytes.TrimLeft(data[first:], "\r"), []byte{'\n'})
	}
	if c.returns {
		copy(data, bytes.ReplaceAll(data, []byte{'\r'}, []byte{'\n'}))
	}
}

// wholeRecords returns the length of those at the start of data.
func (c *fileCutter) wholeRecords(data []byte) int {
	switch {
	case c.ended:
		return len(data)
	case c.sawQuote || c.sawBackslash:
		return c.lastRecordEnd(data)
	}
	return bytes.LastIndexByte(data, '\n') + 1
}

// learnQuoting waits for a quote or a backslash, as records without either read the same in every dialect.
func (c *fileCutter) learnQuoting(data []byte) {
	if c.json || c.quoting == escaped {
		return
	}
	hasFirstQuote := !c.sawQuote && bytes.IndexByte(data, '"') >= 0
	hasFirstBackslash := !c.sawBackslash && hasEscape(data)
	if !hasFirstQuote && !hasFirstBackslash {
		return
	}
	if !c.ended {
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	c.quoting = c.chooseQuoting(data, c.width)
	c.sawQuote = c.sawQuote || hasFirstQuote
	c.sawBackslash = c.sawBackslash || hasFirstBackslash
}

// hasEscape reports whether data holds a backslash other than those of the NULL marker \N.
func hasEscape(data []byte) bool {
	return bytes.IndexByte(data, '\\') >= 0 && bytes.Count(data, []byte(`\`)) > bytes.Count(data, []byte(`\N`))
}
