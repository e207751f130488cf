package matadvisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// jsonOptions write what encoding/json would, without building all of it twice in memory.
var jsonOptions = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))

func writeJSON[T any](w io.Writer, value *T) error {
	return jsonv2.MarshalEncode(jsontext.NewEncoder(w, jsonOptions), value)
}

// section keeps what is written to it, in pieces.
type section [][]byte

func (s *section) Write(p []byte) (int, error) {
	*s = append(*s, append([]byte(nil), p...))
	return len(p), nil
}

// WriteJSON writes the report as one object, which ReadReport reads back.
func (r *Report) WriteJSON(w io.Writer) error {
	// A large project's report is tens of megabytes, so its keys are encoded side by side.
	fields := reflect.ValueOf(r).Elem()
	sections := make([]section, fields.NumField())
	var encoding errgroup.Group
	for i := range sections {
		encoding.Go(func() error {
			return jsonv2.MarshalWrite(&sections[i], fields.Field(i).Addr().Interface(), jsonOptions, jsontext.WithIndentPrefix("  "))
		})
	}
	err := encoding.Wait()
	separator := "{"
	for i := 0; i < len(sections) && err == nil; i++ {
		_, err = fmt.Fprintf(w, "%s\n  %q: ", separator, fields.Type().Field(i).Tag.Get("json"))
		for _, piece := range sections[i] {
			if err == nil {
				_, err = w.Write(piece)
			}
		}
		separator = ","
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, "\n}\n")
	return err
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
