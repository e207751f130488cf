package export

import (
	"fmt"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go"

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
	spares  sync.Pool

	rows, rowsRead, leftInGroup int64
	// valueBytes is how much text the values have made. A number counts as one byte.
	valueBytes int64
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
			p.columns = append(p.columns, newParquetColumn(column, place, v.Columns[place]))
		}
	}
	p.layout, err = tableLayout(v, func(place int) bool { return found[place] != nil }, p.file)
	return err
}

func (p *parquetFile) next([]byte) (block, bool, error) {
	b := block{layout: p.layout, line: int(p.rowsRead) + 1, table: p.emptyTable()}
	if p.rows == 0 {
		return b, true, nil
	}
	if err := p.fill(b.table); err != nil {
		return b, false, fmt.Errorf("after row %d: %w", p.rowsRead, err)
	}
	p.rowsRead += int64(b.table.to)
	b.stored = int64(float64(p.file.size) * float64(b.table.to) / float64(p.rows))
	return b, p.rowsRead == p.rows, limit.Check(p.valueBytes, p.file.size, limit.Dense)
}

func (p *parquetFile) emptyTable() *table {
	if spare, ok := p.spares.Get().(*table); ok {
		return spare
	}
	return &table{columns: make([]sysview.Fields, len(p.columns)), typed: make([]sysview.Typed, len(p.layout.places)), spares: &p.spares}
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
			p.columns[i].pages = chunks[p.columns[i].index].Pages()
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
	for i := range p.columns {
		c := &p.columns[i]
		if err := guard(func() error { return c.read(t.to, &t.columns[i], &t.typed[c.place]) }); err != nil {
			return err
		}
		p.valueBytes += int64(len(t.columns[i].Text) + len(t.typed[c.place].Values))
	}
	return nil
}

func (p *parquetFile) closeGroup() {
	for i := range p.columns {
		p.columns[i].close()
	}
}

func (p *parquetFile) close() {
	p.closeGroup()
	p.content.close()
}
