package export

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sysview"
)

// parser turns blocks into rows for one goroutine, and reuses its memory.
type parser struct {
	*block
	row     *sysview.Row
	scratch []byte
	// widened holds a record, or a table's rows, with the values of its partition.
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
	row, s := p.row, p.splitter()
	row.Places = p.places
	for s.pos < len(s.data) {
		start := s.pos
		if err := s.next(&row.Fields); err != nil {
			return p.errorAt(start, err)
		}
		// Most records start with a number, which no header or filler does.
		startsWithDigit := row.Starts[1] > 1 && row.Text[0]-'0' <= 9
		if !startsWithDigit || row.Len() != p.width {
			isData, err := p.isData(row)
			if err != nil {
				return p.errorAt(start, err)
			}
			if !isData {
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

func (p *parser) splitter() splitter {
	s := newSplitter(p.dialect, p.data)
	s.scratch = p.scratch
	if p.briefText && p.places != nil {
		s.brief = p.places[sysview.TextColumn] + 1
	}
	if p.quoteless {
		s.quote = len(s.data)
	}
	return s
}

// isData tells a row from a filler or a repeated header. It fails for a record of the wrong width.
func (p *parser) isData(row *sysview.Row) (bool, error) {
	if isFiller(&row.Fields) {
		return false, nil
	}
	n := row.Len()
	endsWithSeparator := n == p.width+1 && len(row.At(n-1)) == 0 && p.separator != '|'
	if n != p.width && !endsWithSeparator {
		return false, fmt.Errorf("%s where the header has %d: the file is cut off, or text holds the separator (export with the CSV option)",
			plural.Count(n, "field"), p.width)
	}
	return !p.isHeader(row.View, &row.Fields), nil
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
