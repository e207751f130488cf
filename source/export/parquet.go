package export

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/limit"
	"github.com/matadvisor/matadvisor/internal/sysview"
)

// parquetFile reads the view's columns of a Parquet file, one row group after another.
type parquetFile struct {
	file    file
	content *randomAccess
	layout  layout
	columns []parquetColumn
	groups  []parquet.RowGroup

	rows, rowsRead, leftInGroup int64
	// textBytes is how much text the values have made.
	textBytes int64
}

type parquetColumn struct {
	// index is the column's place in the file.
	index   int
	format  formatter
	current parquet.ColumnChunkValueReader
	values  []parquet.Value
	// lastLength is that of the last block's text, which the next is likely to be near.
	lastLength int
}

// guard turns a failure of the Parquet library, which can panic on a damaged file, into an error that says so.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v: the Parquet file is cut off or damaged", cause)
		}
	}()
	if err := read(); err != nil {
		return fmt.Errorf("%w: the Parquet file is cut off or damaged", err)
	}
	return nil
}

func (s *Source) openParquet(f file, v *sysview.View) (blockReader, error) {
	content, err := s.openAt(f)
	if err != nil {
		return nil, err
	}
	p := &parquetFile{file: f, content: content}
	if err := p.readFooter(v); err != nil {
		content.close()
		return nil, err
	}
	return p, nil
}

func (p *parquetFile) readFooter(v *sysview.View) error {
	var opened *parquet.File
	err := guard(func() (err error) {
		opened, err = parquet.OpenFile(p.content, p.file.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<16))
		return err
	})
	if err != nil {
		return err
	}
	p.groups = opened.RowGroups()
	for _, group := range opened.Metadata().RowGroups {
		p.rows += max(group.NumRows, 0)
		if err := limit.Check(group.TotalByteSize, p.file.size, limit.Dense); err != nil {
			return err
		}
	}
	found := make([]*parquet.Column, len(v.Columns))
	for _, column := range opened.Root().Columns() {
		place := columnOf(v, columnKey([]byte(column.Name())))
		if place >= 0 && found[place] == nil && column.Leaf() && !column.Repeated() {
			found[place] = column
		}
	}
	for place, column := range found {
		if column != nil {
			p.columns = append(p.columns, parquetColumn{index: column.Index(), values: make([]parquet.Value, rowsInBlock), format: formatterOf(column.Type(), v.Columns[place])})
		}
	}
	p.layout, err = tableLayout(v, func(place int) bool { return found[place] != nil }, p.file)
	return err
}

func (p *parquetFile) next([]byte) (block, bool, error) {
	b := block{layout: p.layout, line: int(p.rowsRead) + 1, table: &table{}}
	if p.rows == 0 {
		return b, true, nil
	}
	if err := p.fill(b.table); err != nil {
		return b, false, fmt.Errorf("after row %d: %w", p.rowsRead, err)
	}
	p.rowsRead += int64(b.table.to)
	b.stored = int64(float64(p.file.size) * float64(b.table.to) / float64(p.rows))
	return b, p.rowsRead == p.rows, limit.Check(p.textBytes, p.file.size, limit.Dense)
}

// nextGroup moves on to a row group that has rows left.
func (p *parquetFile) nextGroup() error {
	for p.leftInGroup <= 0 {
		if len(p.groups) == 0 {
			return io.ErrUnexpectedEOF
		}
		p.closeGroup()
		chunks := p.groups[0].ColumnChunks()
		for i := range p.columns {
			p.columns[i].current = parquet.NewColumnChunkValueReader(chunks[p.columns[i].index])
		}
		p.leftInGroup = p.groups[0].NumRows()
		p.groups = p.groups[1:]
	}
	return nil
}

// fill reads the next rows, with the columns side by side.
func (p *parquetFile) fill(t *table) error {
	if err := guard(p.nextGroup); err != nil {
		return err
	}
	t.to = int(min(p.leftInGroup, rowsInBlock))
	p.leftInGroup -= int64(t.to)
	t.columns = make([]sysview.Fields, len(p.columns))
	var reading errgroup.Group
	for i := range p.columns {
		reading.Go(func() error { return guard(func() error { return p.columns[i].read(&t.columns[i], t.to) }) })
	}
	err := reading.Wait()
	for _, column := range t.columns {
		p.textBytes += int64(len(column.Text))
	}
	return err
}

func (c *parquetColumn) read(into *sysview.Fields, rows int) error {
	buffer := c.values[:rows]
	text := make([]byte, 0, c.lastLength+c.lastLength/8)
	starts := make([]int32, 1, len(buffer)+1)
	for len(buffer) > 0 {
		// A value's bytes last only until the next page is read.
		n, err := c.current.ReadValues(buffer)
		for i := range n {
			if value := &buffer[i]; !value.IsNull() {
				text = c.format(text, value)
			}
			if len(text) > maxHeld/8 {
				return errors.New("its values are far longer than Redshift's")
			}
			text = append(text, 0)
			starts = append(starts, int32(len(text)))
		}
		buffer = buffer[n:]
		if isEnd := errors.Is(err, io.EOF); err != nil && (!isEnd || len(buffer) > 0) {
			return err
		}
	}
	c.lastLength = len(text)
	*into = sysview.Fields{Text: text, Starts: starts}
	return nil
}

func (p *parquetFile) closeGroup() {
	for i := range p.columns {
		if c := &p.columns[i]; c.current != nil {
			_ = c.current.Close() // it was only read
			c.current = nil
		}
	}
}

func (p *parquetFile) close() {
	p.closeGroup()
	p.content.close()
}
