package export

import (
	"cmp"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// parquetColumn reads one column, a page at a time.
type parquetColumn struct {
	// index is the column's place in the file, and place that in the view.
	index, place int
	// isTyped says that its values stay numbers. Those of any other column become text, by format.
	isTyped bool
	// toMicros is set for a column of times.
	toMicros func(int64) int64
	// format is nil for strings.
	format formatter

	pages parquet.Pages
	page  parquet.Page
	// left counts the page's values that are yet to be read. They are in one of the next three.
	left    int
	numbers []int64
	strings stringPage
	others  parquet.ValueReader

	numberBuffer []int64
}

func newParquetColumn(stored *parquet.Column, place int, wanted sysview.Column) parquetColumn {
	c := parquetColumn{index: stored.Index(), place: place, format: formatterOf(stored.Type())}
	isWhole := stored.Type().Kind() == parquet.Int32 || stored.Type().Kind() == parquet.Int64
	c.isTyped = isWhole && !wanted.IsTime()
	if logical := stored.Type().LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case *format.TimestampType:
			c.isTyped, c.toMicros = isWhole, microsOf(logical.Unit)
		case *format.DecimalType:
			c.isTyped = false
		}
	}
	return c
}

func microsOf(unit format.TimeUnit) func(int64) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return func(n int64) int64 { return n * 1000 }
	case *format.NanoSeconds:
		return func(n int64) int64 { return n / 1000 }
	default:
		return func(n int64) int64 { return n }
	}
}

// read puts the next rows into the memory of text or of typed.
func (c *parquetColumn) read(rows int, text *sysview.Fields, typed *sysview.Typed) (err error) {
	if c.isTyped {
		typed.IsTime = c.toMicros != nil
		typed.Values, err = c.readNumbers(typed.Values[:0], rows)
		return err
	}
	return c.readText(text, rows)
}

// take returns how many of the wanted values the page has, and counts them as read. It turns the page when that has none.
func (c *parquetColumn) take(wanted int) (n int, err error) {
	if c.left == 0 {
		err = c.turnPage()
	}
	n = min(c.left, wanted)
	c.left -= n
	return n, err
}

func (c *parquetColumn) turnPage() (err error) {
	parquet.Release(c.page)
	c.page, err = c.pages.ReadPage()
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case c.isTyped:
		c.numberBuffer = c.appendNumbers(c.numberBuffer[:0], c.page)
		c.numbers = c.numberBuffer
	case c.format == nil:
		c.strings = stringsOf(c.page)
	default:
		c.others = c.page.Values()
	}
	c.left = int(c.page.NumValues())
	return nil
}

func (c *parquetColumn) readNumbers(numbers []int64, rows int) ([]int64, error) {
	for len(numbers) < rows {
		n, err := c.take(rows - len(numbers))
		if err != nil {
			return nil, err
		}
		numbers, c.numbers = append(numbers, c.numbers[:n]...), c.numbers[n:]
	}
	return numbers, nil
}

func (c *parquetColumn) readText(f *sysview.Fields, rows int) error {
	f.Reset()
	for f.Len() < rows {
		n, err := c.take(rows - f.Len())
		for ; n > 0 && err == nil; n-- {
			err = c.addText(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *parquetColumn) addText(f *sysview.Fields) error {
	if len(f.Text) > maxHeld/8 {
		return errors.New("its values are far longer than Redshift's")
	}
	if c.format == nil {
		f.Add(c.strings.next())
		return nil
	}
	var value [1]parquet.Value
	if n, err := c.others.ReadValues(value[:]); n == 0 {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	if value[0].IsNull() {
		f.Add(nil)
	} else {
		f.Add(c.format(nil, &value[0]))
	}
	return nil
}

// close ends the reading of a row group.
func (c *parquetColumn) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		_ = c.pages.Close() // it was only read
	}
	c.pages, c.page, c.left = nil, nil, 0
}
