package sysview

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"
)

// Row is one row of a view. Its readers keep the first bad value for Err.
type Row struct {
	View *View
	Fields
	// Places gives each of View.Columns its place in Fields, or -1 if it is absent.
	Places []int
	// Null is a marker for NULL besides the empty field and the usual ones.
	Null string
	// Typed is nil, or has an entry for each of View.Columns. Index is this row's place in their values.
	Typed []Typed
	Index int

	err error
	// texts holds, by column, the first few distinct values.
	texts [][]repeated
	clock clock
}

// NewRow makes an empty row of a view.
func NewRow(v *View, places []int) *Row {
	return &Row{View: v, Places: places, texts: make([][]repeated, len(v.Columns))}
}

func (r *Row) field(i int) []byte {
	if n, isTime, ok := r.typed(i); ok {
		return spelled(n, isTime)
	}
	return r.At(r.Places[i])
}

// Err returns the first *FieldError that a reader met.
func (r *Row) Err() error { return r.err }

func (r *Row) fail(i int, problem string) {
	if r.err == nil {
		r.err = &FieldError{Index: i, Column: r.View.Columns[i].Name, Value: string(r.field(i)), Problem: problem}
	}
}

func trim(b []byte) []byte {
	if len(b) == 0 || isVisibleASCII(b[0]) && isVisibleASCII(b[len(b)-1]) {
		return b
	}
	return bytes.TrimSpace(b)
}

func isVisibleASCII(c byte) bool { return c > ' ' && c < utf8.RuneSelf }

// value returns a field without padding, and nothing for NULL.
func (r *Row) value(i int) []byte {
	b := trim(r.field(i))
	if len(b) == 0 || string(b) == r.Null {
		return nil
	}
	switch string(b) {
	case `\N`, "NULL", "null", "Null", "<null>", "<NULL>", "(null)", "(NULL)", "[NULL]", "None", "NaN", "nan", "NA", "N/A", "#N/A", "<NA>", "NaT":
		return nil
	}
	return b
}

// present returns a field, and fails if a required one is NULL.
func (r *Row) present(i int) []byte {
	b := r.value(i)
	if len(b) == 0 && r.View.Columns[i].Required {
		r.fail(i, "is empty or NULL, and a value is needed")
	}
	return b
}

// name reads an identifier, which may well be spelled like a NULL marker.
func (r *Row) name(i int) string {
	b := trim(r.field(i))
	if len(b) == 0 {
		r.fail(i, "is empty, and a name is needed")
	}
	if !utf8.Valid(b) {
		r.fail(i, notUTF8)
	}
	return string(b)
}

const notUTF8 = "is a name that is not UTF-8: save the export as UTF-8"

// text reads a value that many rows repeat, sharing one copy.
func (r *Row) text(i int) string { return r.folded(i, nil) }

// repeated is a value that a column has had.
type repeated struct {
	// lead is the first eight bytes of raw. They tell most values apart, and are the whole of a short one.
	lead      uint64
	raw, text string
}

// maxRepeated is how many values of a column are remembered.
const maxRepeated = 32

func leadOf(raw []byte) uint64 {
	padded := slices.Grow(raw, max(8-len(raw), 0))[:8]
	ownBytes := uint64(1)<<(8*len(raw)) - 1
	return binary.LittleEndian.Uint64(padded) & ownBytes
}

func (v *repeated) is(raw []byte, lead uint64) bool {
	return v.lead == lead && len(v.raw) == len(raw) && (len(raw) <= 8 || v.raw == string(raw))
}

// folded is text passed through fold, which must be the same at every call for a column.
func (r *Row) folded(i int, fold func(string) string) string {
	raw := r.field(i)
	if len(raw) == 0 {
		return ""
	}
	lead, known := leadOf(raw), r.texts[i]
	for j := range known {
		if known[j].is(raw, lead) {
			return known[j].text
		}
	}
	text := strings.ToValidUTF8(string(r.value(i)), "\uFFFD")
	if fold != nil {
		text = fold(text)
	}
	if len(known) < maxRepeated {
		r.texts[i] = append(known, repeated{lead, string(raw), text})
	}
	return text
}

func (r *Row) bool(i int, absent bool) bool {
	if b := r.field(i); len(b) == 1 && b[0] == 'f' {
		return false
	}
	switch strings.ToLower(string(r.value(i))) {
	case "":
		return absent
	case "t", "true", "y", "yes", "1", "on":
		return true
	case "f", "false", "n", "no", "0", "off":
		return false
	}
	r.fail(i, "is not true or false")
	return false
}
