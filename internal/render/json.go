package render

import (
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// WriteJSON writes a value as one object.
func WriteJSON[T any](w io.Writer, value *T) error {
	// This writes what encoding/json would, without building all of it twice in memory.
	return jsonv2.MarshalEncode(jsontext.NewEncoder(w, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  ")), value)
}
