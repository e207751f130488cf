package matadvisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// WriteJSON writes the report as one object, which ReadReport reads back.
func (r *Report) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

func writeJSON[T any](w io.Writer, value *T) error {
	// This writes what encoding/json would, without building all of it twice in memory.
	return jsonv2.MarshalEncode(jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  ")), value)
}

// ReadReport reads what WriteJSON wrote.
func ReadReport(in io.Reader) (*Report, error) {
	r := &Report{}
	if err := json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop))).Decode(r); err != nil {
		return nil, fmt.Errorf("not a JSON report: %w", err)
	}
	if r.Plan.Actions == nil && r.Views == nil {
		return nil, errors.New("not a JSON report: it has no plan")
	}
	return r, nil
}
