package export

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// usualBlockSize is small enough for a block to be read and decoded within a processor's own cache.
const usualBlockSize = 1 << 18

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
	// table stands in for data when the file is not read as text. line is then the number of its first row.
	table *table
}

// blockReader reads one file.
type blockReader interface {
	// next may read into buffer. It leaves the block's file and number to the caller.
	next(buffer []byte) (b block, isLast bool, err error)
	close()
}

// cutter reads a view's files, one after another, into blocks.
type cutter struct {
	source *Source
	view   *sysview.View
	files  []file
	number int
	// current reads the first of files, and is nil between two.
	current blockReader
	pages   pageCount
}

// errNoMore is not io.EOF, which a file that is cut off can cause.
var errNoMore = errors.New("no more blocks")

// next reads a block into a buffer, or into more memory if a record needs it. After the last it returns errNoMore.
func (c *cutter) next(buffer []byte) (block, error) {
	if len(c.files) == 0 {
		return block{}, cmp.Or(c.pages.check(), errNoMore)
	}
	f := c.files[0]
	if c.current == nil {
		reader, err := c.open(f)
		if err != nil {
			return block{}, fmt.Errorf("%s: %w", f.name, err)
		}
		c.current = reader
	}
	b, isLast, err := c.current.next(buffer)
	if err != nil {
		return b, fmt.Errorf("%s: %w", f.name, err)
	}
	b.file, b.number = f, c.number
	c.number++
	if isLast {
		c.close()
		c.files = c.files[1:]
	}
	return b, nil
}

func (c *cutter) open(f file) (blockReader, error) {
	in, err := c.source.openText(f)
	if errors.Is(err, errParquet) {
		return c.source.openParquet(f, c.view)
	}
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(in.Reader, 1<<16)
	lead, err := buffered.Peek(1 << 16)
	if isShort := errors.Is(err, io.EOF); err != nil && !isShort {
		in.close()
		return nil, fmt.Errorf("%w: the file is cut off or damaged", err)
	}
	if isDocument(lead, c.view) {
		defer in.close()
		return readDocument(buffered, f, c.view, &c.pages)
	}
	in.Reader = buffered
	return &fileCutter{in: in, view: c.view, partitions: partitionsOf(f.name), block: block{line: 1}}, nil
}

func (c *cutter) close() {
	if c.current != nil {
		c.current.close()
		c.current = nil
	}
}
