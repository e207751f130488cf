package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

const blockSize = 1 << 17

var buffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// block is a run of whole records of one file.
type block struct {
	layout
	view *sysview.View
	null string
	file file
	// number counts blocks over all of a view's files. line is the block's first, from 1.
	number, line int
	// stored is how many bytes of the file were read to make it.
	stored int64
	data   []byte
	// rollUp, if above 0, is the field that is -1 on rows which need not be read. passed counts those.
	rollUp, passed int
	buffer         *[blockSize]byte
}

// cut reads a file into blocks.
func (s *Source) cut(v *sysview.View, f file, send func(*block) error) error {
	in, err := s.open(f)
	if err != nil {
		return err
	}
	defer in.close()
	next := block{view: v, null: s.options.Null, file: f, line: 1}
	var carry []byte
	var read int64
	var headed, sawQuote, sawBackslash, returns bool
	for last := false; !last; {
		next.buffer = buffers.Get().(*[blockSize]byte)
		data := append(next.buffer[:0], carry...)
		data = slices.Grow(data, len(carry)+1)
		for len(data) < cap(data) && !last {
			n, err := in.Read(data[len(data):cap(data)])
			if data, last = data[:len(data)+n], errors.Is(err, io.EOF); err != nil && !last {
				return fmt.Errorf("after line %d: %w: the file is cut off or damaged", next.line+bytes.Count(data, []byte{'\n'})-1, err)
			}
		}
		// Excel on a Mac ends lines with a carriage return alone.
		if !headed {
			i := bytes.IndexAny(data, "\r\n")
			returns = i >= 0 && data[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(data[i:], "\r"), []byte{'\n'})
		}
		if returns {
			copy(data, bytes.ReplaceAll(data, []byte{'\r'}, []byte{'\n'}))
		}
		if !headed && len(bytes.TrimSpace(data)) > 0 {
			var used int
			if next.layout, used, err = readHeader(v, data); err != nil {
				return err
			}
			headed, next.line, data = true, next.line+bytes.Count(data[:used], []byte{'\n'}), data[used:]
		}
		// Records without a quote or a backslash read the same in every dialect, so the choice waits for one.
		quote, backslash := !sawQuote && bytes.IndexByte(data, '"') >= 0, !sawBackslash && hasEscape(data)
		if (quote || backslash) && !next.json && next.quoting != escaped {
			sample := data
			if !last {
				sample = data[:bytes.LastIndexByte(data, '\n')+1]
			}
			next.quoting = next.chooseQuoting(sample, next.width)
			sawQuote, sawBackslash = sawQuote || quote, sawBackslash || backslash
		}
		end := len(data)
		if !last {
			if end = next.lastRecordEnd(data); next.array {
				end = 0
			}
		}
		if carry = append(carry[:0], data[end:]...); len(carry) > maxRecord {
			return fmt.Errorf("line %d: a record is longer than %d MB: a quote is not closed, or JSON is one array and not JSON Lines", next.line, maxRecord>>20)
		}
		b := next
		b.data, b.stored, read = data[:end], in.stored.n-read, in.stored.n
		next.line += bytes.Count(b.data, []byte{'\n'})
		if err := send(&b); err != nil {
			return err
		}
	}
	return nil
}

// hasEscape reports whether data holds a backslash other than those of the NULL marker \N.
func hasEscape(data []byte) bool {
	return bytes.IndexByte(data, '\\') >= 0 && bytes.Count(data, []byte(`\`)) > bytes.Count(data, []byte(`\N`))
}

// rows calls fn for each record of the block.
func (b *block) rows(fn func(*sysview.Row)) error {
	row := sysview.NewRow(b.view)
	if row.Null = b.null; b.json {
		return b.objects(row, fn)
	}
	s := splitter{dialect: b.dialect, data: b.data}
	for s.pos < len(b.data) {
		start := s.pos
		if ok, err := b.record(&s, row.Fields); err != nil {
			return b.errorAt(start, err)
		} else if !ok {
			continue
		}
		if fn(row); row.Err() != nil {
			return b.errorAt(start, row.Err())
		}
	}
	return nil
}

// record reads the next record into the view's columns, and reports false for one that is not a row.
func (b *block) record(s *splitter, columns [][]byte) (bool, error) {
	// Most records have no quote, and start with a number, which no header or filler does.
	if end := s.plainFields(); end > s.pos && len(s.ends) == b.width-1 && s.data[s.pos]-'0' <= 9 {
		data, ends := s.data, append(s.ends, end)
		if s.ends = ends; data[end-1] == '\r' {
			ends[len(ends)-1]--
		}
		if at := b.rollUp; at > 0 && string(data[ends[at-1]+1:ends[at]]) == "-1" {
			s.pos, b.passed = end+1, b.passed+1
			return false, nil
		}
		for i, place := range b.places {
			if place > 0 {
				columns[i] = data[ends[place-1]+1 : ends[place]]
			} else if place == 0 {
				columns[i] = data[s.pos:ends[0]]
			}
		}
		s.pos = end + 1
		return true, nil
	}
	if err := s.finish(); err != nil || isFiller(s.fields) {
		return false, err
	}
	if n := len(s.fields); n != b.width && (n != b.width+1 || len(s.fields[n-1]) > 0 || b.separator == '|') {
		return false, fmt.Errorf("%d fields where the header has %d: the file is cut off, or text holds the separator (export with the CSV option)", n, b.width)
	}
	for i, place := range b.places {
		if place >= 0 {
			columns[i] = s.fields[place]
		}
	}
	return !b.isHeader(b.view, s.fields), nil
}

func (b *block) objects(row *sysview.Row, fn func(*sysview.Row)) error {
	dec := json.NewDecoder(bytes.NewReader(b.data))
	if b.array && len(b.data) > 0 {
		_, _ = dec.Token() // the bracket that readHeader saw
	}
	columns := map[string]int{}
	for i, c := range b.view.Columns {
		columns[c.Name] = i + 1
	}
	places := make([]int, len(columns))
	for dec.More() {
		start := len(b.data) - len(bytes.TrimLeft(b.data[dec.InputOffset():], ", \t\r\n"))
		var object map[string]json.RawMessage
		if err := dec.Decode(&object); err != nil {
			return b.errorAt(start, fmt.Errorf("not a whole JSON object: %w", err))
		}
		for i := range places {
			row.Fields[i], places[i] = nil, -1
		}
		for key, raw := range object {
			i := columns[key] - 1
			if i < 0 {
				i = columns[columnKey([]byte(key))] - 1
			}
			if i >= 0 {
				var text string // a null leaves it empty
				if places[i], row.Fields[i] = i, raw; json.Unmarshal(raw, &text) == nil {
					row.Fields[i] = []byte(text)
				}
			}
		}
		// Some writers leave out a key whose value is null, so only a row without its first column is wrong.
		if fn(row); places[0] < 0 || row.Err() != nil {
			return b.errorAt(start, cmp.Or(missing(b.view, places), row.Err()))
		}
	}
	if _, err := dec.Token(); b.array && len(b.data) > 0 && err != nil {
		return b.errorAt(len(b.data), errors.New("the JSON array is not closed: the file seems cut off"))
	}
	return nil
}

func (b *block) errorAt(offset int, err error) error {
	line := b.line + bytes.Count(b.data[:offset], []byte{'\n'})
	if field, ok := errors.AsType[*sysview.FieldError](err); ok && !b.json {
		return fmt.Errorf("%s: line %d, column %d: %w", b.file.name, line, b.places[field.Index]+1, err)
	}
	return fmt.Errorf("%s: line %d: %w", b.file.name, line, err)
}

type outcome[T any] struct {
	value T
	err   error
}

// scan decodes a view's blocks on all processors, and consumes the results in the files' order. It
// returns when every goroutine that it started has ended.
func scan[T any](ctx context.Context, s *Source, v *sysview.View, files []file, decode func(*block) (T, error), consume func(T) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	queue := make(chan chan outcome[T], min(4*runtime.GOMAXPROCS(0), 32))
	var readErr error
	wg.Go(func() {
		defer close(queue)
		number := 0
		for _, f := range files {
			err := s.cut(v, f, func(b *block) error {
				done := make(chan outcome[T], 1)
				select {
				case queue <- done:
				case <-ctx.Done():
					return ctx.Err()
				}
				b.number, number = number, number+1
				wg.Go(func() {
					value, err := decode(b)
					buffers.Put(b.buffer)
					done <- outcome[T]{value, err}
				})
				return nil
			})
			if err != nil {
				readErr = fmt.Errorf("%s: %w", f.name, err)
				return
			}
		}
	})
	for done := range queue {
		result := <-done
		if err := cmp.Or(ctx.Err(), result.err); err != nil {
			return err
		}
		if err := consume(result.value); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), readErr)
}
