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
	data := slices.Grow(append(buffer[:0], c.carry...), len(c.carry)+1)
	for len(data) < cap(data) && !c.ended {
		n, err := c.in.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		c.ended = errors.Is(err, io.EOF)
		if err != nil && !c.ended {
			return block{}, false, fmt.Errorf("after line %d: %w: the file is cut off or damaged", c.line+bytes.Count(data, []byte{'\n'})-1, err)
		}
	}
	// Excel on a Mac ends lines with a carriage return alone.
	if !c.headed {
		i := bytes.IndexAny(data, "\r\n")
		c.returns = i >= 0 && data[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(data[i:], "\r"), []byte{'\n'})
	}
	if c.returns {
		copy(data, bytes.ReplaceAll(data, []byte{'\r'}, []byte{'\n'}))
	}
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
	end := len(data)
	switch {
	case c.ended:
	case !c.sawQuote && !c.sawBackslash:
		end = bytes.LastIndexByte(data, '\n') + 1
	default:
		end = c.lastRecordEnd(data)
	}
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

// learnQuoting waits for a quote or a backslash, as records without either read the same in every dialect.
func (c *fileCutter) learnQuoting(data []byte) {
	quote, backslash := !c.sawQuote && bytes.IndexByte(data, '"') >= 0, !c.sawBackslash && hasEscape(data)
	if (quote || backslash) && !c.json && c.quoting != escaped {
		if !c.ended {
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		c.quoting = c.chooseQuoting(data, c.width)
		c.sawQuote, c.sawBackslash = c.sawQuote || quote, c.sawBackslash || backslash
	}
}

// hasEscape reports whether data holds a backslash other than those of the NULL marker \N.
func hasEscape(data []byte) bool {
	return bytes.IndexByte(data, '\\') >= 0 && bytes.Count(data, []byte(`\`)) > bytes.Count(data, []byte(`\N`))
}
