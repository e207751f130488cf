package export

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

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
	r := &objectReader{Decoder: newDecoder(p.data), row: row}
	for {
		start := len(p.data) - len(bytes.TrimLeft(p.data[r.InputOffset():], ", \t\r\n"))
		token, err := r.ReadToken()
		switch kind := token.Kind(); {
		case errors.Is(err, io.EOF):
			return nil
		case kind == '{':
			err = r.members()
		case err == nil:
			err = fmt.Errorf("found %s", kind)
		}
		if err != nil {
			return p.errorAt(start, fmt.Errorf("not a whole JSON object: %w", err))
		}
		for _, partition := range p.added {
			if column := columnOf(row.View, partition.column); column >= 0 && row.Places[column] < 0 {
				row.Places[column] = row.Len()
				row.Add(partition.value)
			}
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
			name := columnKey(appendValue(nil, key, sysview.Column{}))
			r.keys = append(r.keys[:i], objectKey{string(key), columnOf(r.row.View, name)})
		}
		value, err := r.ReadValue()
		if err != nil {
			return err
		}
		if column := r.keys[i].column; column >= 0 {
			r.row.Places[column] = r.row.Len()
			r.text = appendValue(r.text[:0], value, r.row.View.Columns[column])
			r.row.Add(r.text)
		}
	}
	_, err := r.ReadToken()
	return err
}

func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// appendValue appends a value as a CSV field would have it.
func appendValue(text []byte, value jsontext.Value, column sysview.Column) []byte {
	start := len(text)
	switch value.Kind() {
	case 'n':
		return text
	case '"':
		text, _ = jsontext.AppendUnquote(text, value) // its one fault here is broken UTF-8, which it replaces
	default:
		text = append(text, value...)
	}
	if isCount := column.IsTime() && !bytes.ContainsRune(text[start:], ':'); isCount {
		whole, fraction, _ := strings.Cut(string(text[start:]), ".")
		if count, err := strconv.ParseInt(whole, 10, 64); err == nil && strings.Trim(fraction, "0") == "" {
			return appendEpoch(text[:start], count)
		}
	}
	return text
}
