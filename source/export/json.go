package export

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// objectReader reads JSON objects as rows.
type objectReader struct {
	*jsontext.Decoder
	row *sysview.Row
	// keys holds those of the last object, as written, since the next mostly has the same.
	keys []objectKey
	text []byte
}

type objectKey struct {
	written string
	// column is -1 for a key that the view lacks.
	column int
}

// objects calls fn for each object of the block.
func (p *parser) objects(fn func(*sysview.Row)) error {
	row := p.row
	row.Fields, row.Places = sysview.Fields{}, make([]int, len(row.View.Columns))
	r := &objectReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(p.data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), row: row}
	for {
		start := len(p.data) - len(bytes.TrimLeft(p.data[r.InputOffset():], ", \t\r\n"))
		token, err := r.ReadToken()
		switch kind := token.Kind(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && start == len(p.data):
			return p.errorAt(start, errors.New("the JSON array is not closed: the file seems cut off"))
		case p.array && (kind == '[' && r.StackDepth() == 1 || kind == ']'):
			continue
		case kind == '{':
			err = r.members()
		case err == nil:
			err = fmt.Errorf("found %s", kind)
		}
		if err != nil {
			return p.errorAt(start, fmt.Errorf("not a whole JSON object: %w", err))
		}
		// Some writers leave out a key whose value is null, so only a row without its first column is wrong.
		if fn(row); row.Places[0] < 0 || row.Err() != nil {
			return p.errorAt(start, cmp.Or(missing(row.View, row.Places), row.Err()))
		}
	}
}

// members fills the row from the rest of an object.
func (r *objectReader) members() error {
	r.row.Reset()
	for i := range r.row.Places {
		r.row.Places[i] = -1
	}
	for i := 0; r.PeekKind() != '}'; i++ {
		key, err := r.ReadValue()
		if err != nil {
			return err
		}
		if i == len(r.keys) || r.keys[i].written != string(key) {
			name := columnKey(r.unquote(key))
			r.keys = append(r.keys[:i], objectKey{string(key), slices.IndexFunc(r.row.View.Columns, func(c sysview.Column) bool { return c.Name == name })})
		}
		value, err := r.ReadValue()
		if err != nil {
			return err
		}
		if column := r.keys[i].column; column >= 0 {
			r.row.Places[column] = r.row.Len()
			r.row.Add(r.unquote(value))
		}
	}
	_, err := r.ReadToken()
	return err
}

// unquote returns a value as a CSV field would have it, until the next call.
func (r *objectReader) unquote(value jsontext.Value) []byte {
	switch value[0] {
	case 'n':
		return nil
	case '"':
		r.text, _ = jsontext.AppendUnquote(r.text[:0], value) // its one fault here is broken UTF-8, which it replaces
		return r.text
	}
	return value
}
