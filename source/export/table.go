package export

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// rowsInBlock is how many rows of a table make a block.
const rowsInBlock = 2048

// table is some rows of a file that is read by column: Parquet, or a JSON document.
type table struct {
	// columns holds the values, as text, of the view's columns that the file has. from and to bound the block's rows.
	columns  []sysview.Fields
	from, to int
	// typed is nil, or has an entry for each of the view's columns. One that has values there has none in columns.
	typed []sysview.Typed
	// spares takes the table back once its rows are read, for its memory. It may be nil.
	spares *sync.Pool
}

// tableLayout places the view's columns that a file has, in the view's order.
func tableLayout(v *sysview.View, has func(column int) bool, f file) (layout, error) {
	var l layout
	for column := range v.Columns {
		place := -1
		if has(column) {
			place = l.width
			l.width++
		}
		l.places = append(l.places, place)
	}
	l.add(v, partitionsOf(f.name))
	return l, missing(v, l.places)
}

// tableRows calls fn for each row of the block's table. The values stay in the order of their columns,
// and a row's places pick its own.
func (p *parser) tableRows(fn func(*sysview.Row)) error {
	row, t := p.row, p.table
	if t.spares != nil {
		defer t.spares.Put(t)
	}
	count := t.to - t.from
	firsts := make([]int, 0, p.width+len(p.added)) // where each column's values begin
	p.widened.Reset()
	for c := range t.columns {
		firsts = append(firsts, p.widened.Len())
		if t.columns[c].Starts != nil {
			p.widened.AddRun(&t.columns[c], t.from, t.to)
		}
	}
	for _, partition := range p.added {
		firsts = append(firsts, p.widened.Len())
		for range count {
			p.widened.Add(partition.value)
		}
	}
	row.Fields, row.Places, row.Typed = p.widened, slices.Clone(p.places), t.typed
	defer func() { row.Fields, row.Typed = sysview.Fields{}, nil }() // a delimited file must not write into them
	for i := range count {
		row.Index = i
		for column, place := range p.places {
			if place >= 0 {
				row.Places[column] = firsts[place] + i
			}
		}
		fn(row)
		if row.Err() != nil {
			return fmt.Errorf("%s: row %d: %w", p.file.name, p.line+i, row.Err())
		}
	}
	return nil
}

// appendTime writes a time to the microsecond, in a form that is quick to write and to read.
func appendTime(text []byte, t time.Time) []byte {
	text = t.UTC().Truncate(time.Microsecond).AppendFormat(text, time.RFC3339Nano)
	return text[:len(text)-len("Z")]
}

// appendEpoch writes a time that is given as a count since 1970 with no unit, as pandas saves it. Between 2001 and
// 2262 each unit has its own number of digits. Any other count stays a number, which is then refused as a time.
func appendEpoch(text []byte, count int64) []byte {
	switch {
	case count >= 1e9 && count < 1e10:
		return appendTime(text, time.Unix(count, 0))
	case count >= 1e12 && count < 1e13:
		return appendTime(text, time.UnixMilli(count))
	case count >= 1e15 && count < 1e16:
		return appendTime(text, time.UnixMicro(count))
	case count >= 1e18:
		return appendTime(text, time.Unix(0, count))
	}
	return strconv.AppendInt(text, count, 10)
}
