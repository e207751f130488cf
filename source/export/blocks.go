package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// blockSize is small enough for a block to be read and decoded within a processor's own cache.
const blockSize = 1 << 17

// block is a run of whole records of one file.
type block struct {
	layout
	file file
	// number counts blocks over all of a view's files. line is the block's first, from 1.
	number, line int
	// stored is how many bytes of the file were read to make it.
	stored int64
	data   []byte
	// quoteless says that data is known to hold no quote.
	quoteless bool
}

// cutter reads a view's files, one after another, into blocks.
type cutter struct {
	source *Source
	view   *sysview.View
	files  []file
	number int
	// current is nil between files.
	current *fileCutter
}

// errNoMore is not io.EOF, which a file that is cut off can cause.
var errNoMore = errors.New("no more blocks")

// next reads a block into a buffer, or into more memory if a record needs it. After the last it returns errNoMore.
func (c *cutter) next(buffer []byte) (block, error) {
	if c.current == nil {
		if len(c.files) == 0 {
			return block{}, errNoMore
		}
		in, err := c.source.open(c.files[0])
		if err != nil {
			return block{}, fmt.Errorf("%s: %w", c.files[0].name, err)
		}
		c.current, c.files = &fileCutter{in: in, view: c.view, block: block{file: c.files[0], line: 1}}, c.files[1:]
	}
	b, err := c.current.next(buffer)
	if err != nil {
		return b, fmt.Errorf("%s: %w", c.current.file.name, err)
	}
	if b.number, c.number = c.number, c.number+1; c.current.ended {
		c.close()
	}
	return b, nil
}

func (c *cutter) close() {
	if c.current != nil {
		c.current.in.close()
		c.current = nil
	}
}

type fileCutter struct {
	in   *opened
	view *sysview.View
	// block holds what is known of the next one, and carry the start of its first record.
	block
	carry []byte
	read  int64

	headed, sawQuote, sawBackslash, returns, ended bool
}

func (c *fileCutter) next(buffer []byte) (block, error) {
	data := slices.Grow(append(buffer[:0], c.carry...), len(c.carry)+1)
	for len(data) < cap(data) && !c.ended {
		n, err := c.in.Read(data[len(data):cap(data)])
		if data, c.ended = data[:len(data)+n], errors.Is(err, io.EOF); err != nil && !c.ended {
			return block{}, fmt.Errorf("after line %d: %w: the file is cut off or damaged", c.line+bytes.Count(data, []byte{'\n'})-1, err)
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
		layout, used, err := readHeader(c.view, data)
		if err != nil {
			return block{}, err
		}
		c.layout, c.headed, c.line, data = layout, true, c.line+bytes.Count(data[:used], []byte{'\n'}), data[used:]
	}
	c.learnQuoting(data)
	end := len(data)
	switch {
	case c.ended:
	case c.array:
		end = 0
	case !c.sawQuote && !c.sawBackslash:
		end = bytes.LastIndexByte(data, '\n') + 1
	default:
		end = c.lastRecordEnd(data)
	}
	if c.carry = append(c.carry[:0], data[end:]...); len(c.carry) > maxRecord {
		return block{}, fmt.Errorf("line %d: a record is longer than %d MB: a quote is not closed, or JSON is one array and not JSON Lines", c.line, maxRecord>>20)
	}
	b := c.block
	b.quoteless = !c.sawQuote && c.quoting != escaped
	b.data, b.stored, c.read = data[:end], c.in.stored.n-c.read, c.in.stored.n
	c.line += bytes.Count(b.data, []byte{'\n'})
	return b, nil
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
