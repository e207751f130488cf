package export

import (
	"github.com/parquet-go/parquet-go"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// appendNumbers adds one for each row of the page.
func (c *parquetColumn) appendNumbers(numbers []int64, page parquet.Page) []int64 {
	data := page.Data()
	if dictionary := page.Dictionary(); dictionary != nil {
		entries := dictionary.Page().Data()
		if dictionary.Type().Kind() == parquet.Int32 {
			numbers = appendEntries(numbers, entries.Int32(), data.Int32())
		} else {
			numbers = appendEntries(numbers, entries.Int64(), data.Int32())
		}
	} else if page.Type().Kind() == parquet.Int32 {
		for _, n := range data.Int32() {
			numbers = append(numbers, int64(n))
		}
	} else {
		numbers = append(numbers, data.Int64()...)
	}
	if c.toMicros != nil {
		for i, n := range numbers {
			numbers[i] = c.toMicros(n)
		}
	}
	return withNulls(numbers, page.DefinitionLevels())
}

func appendEntries[N int32 | int64](numbers []int64, entries []N, indexes []int32) []int64 {
	for _, i := range indexes {
		numbers = append(numbers, int64(entries[i]))
	}
	return numbers
}

// withNulls spreads the numbers that are present over all rows. A row whose level is 0 is NULL.
func withNulls(numbers []int64, levels []byte) []int64 {
	present := len(numbers)
	if len(levels) <= present {
		return numbers
	}
	numbers = append(numbers, make([]int64, len(levels)-present)...)
	for row := len(levels) - 1; row >= 0; row-- {
		if levels[row] == 0 {
			numbers[row] = sysview.Null
			continue
		}
		present--
		numbers[row] = numbers[present]
	}
	return numbers
}

// stringPage reads a page's strings where they lie.
type stringPage struct {
	all     []byte
	offsets []uint32
	// indexes is nil unless the strings are a dictionary's. levels is nil unless the column may hold NULL.
	indexes []int32
	levels  []byte
	// row counts the values that were read, and present those of them that were not NULL.
	row, present int
}

func stringsOf(page parquet.Page) stringPage {
	p, data := stringPage{levels: page.DefinitionLevels()}, page.Data()
	if dictionary := page.Dictionary(); dictionary != nil {
		p.indexes = data.Int32()
		data = dictionary.Page().Data()
	}
	p.all, p.offsets = data.ByteArray()
	return p
}

func (p *stringPage) next() []byte {
	isNull := p.row < len(p.levels) && p.levels[p.row] == 0
	p.row++
	if isNull {
		return nil
	}
	at := p.present
	if p.indexes != nil {
		at = int(p.indexes[at])
	}
	p.present++
	return p.all[p.offsets[at]:p.offsets[at+1]]
}
