package export

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// parser turns blocks into rows for one goroutine, and reuses its memory.
type parser struct {
	*block
	row     *sysview.Row
	scratch []byte
	// widened holds a record with the values of its partition.
	widened sysview.Fields
	// briefText says that only the lead of query_text is wanted.
	briefText bool
}

func (s *Source) parser(v *sysview.View) *parser {
	p := &parser{row: sysview.NewRow(v, nil)}
	p.row.Null = s.options.Null
	return p
}

// rows calls fn for each record of the block.
func (p *parser) rows(fn func(*sysview.Row)) error {
	if p.table != nil {
		return p.tableRows(fn)
	}
	if p.json {
		return p.objects(fn)
	}
	row, s := p.row, splitter{dialect: p.dialect, data: p.data, scratch: p.scratch}
	if p.briefText && p.places != nil {
		s.brief = p.places[sysview.TextColumn] + 1
	}
	if p.quoteless {
		s.quote = len(s.data)
	}
	for row.Places = p.places; s.pos < len(s.data); {
		start := s.pos
		if err := s.next(&row.Fields); err != nil {
			return p.errorAt(start, err)
		}
		// Most records start with a number, which no header or filler does.
		if n := row.Len(); n != p.width || row.Starts[1] == 1 || row.Text[0]-'0' > 9 {
			if isFiller(&row.Fields) {
				continue
			}
			if n != p.width && (n != p.width+1 || len(row.At(n-1)) > 0 || p.separator == '|') {
				return p.errorAt(start, fmt.Errorf("%d fields where the header has %d: the file is cut off, or text holds the separator (export with the CSV option)", n, p.width))
			}
			if p.isHeader(row.View, &row.Fields) {
				continue
			}
		}
		if p.added != nil {
			p.widen(fn)
		} else {
			fn(row)
		}
		if row.Err() != nil {
			return p.errorAt(start, row.Err())
		}
	}
	p.scratch = s.scratch
	return nil
}

// widen calls fn with the current record and the values of its partition.
func (p *parser) widen(fn func(*sysview.Row)) {
	own := p.row.Fields
	p.widened.Reset()
	for i := range p.width {
		p.widened.Add(own.At(i))
	}
	for _, partition := range p.added {
		p.widened.Add(partition.value)
	}
	p.row.Fields = p.widened
	fn(p.row)
	p.row.Fields = own
}

func (b *block) errorAt(offset int, err error) error {
	line := b.line + bytes.Count(b.data[:offset], []byte{'\n'})
	if field, ok := errors.AsType[*sysview.FieldError](err); ok && !b.json {
		return fmt.Errorf("%s: line %d, column %d: %w", b.file.name, line, b.places[field.Index]+1, err)
	}
	return fmt.Errorf("%s: line %d: %w", b.file.name, line, err)
}
