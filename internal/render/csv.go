package render

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"reflect"
	"strings"
)

// CSV returns a function that writes rows with the columns and values of their JSON form. A list of
// names is comma-joined, anything else that nests stays JSON, and null is empty.
func CSV[T any](rows []T) func(io.Writer) error {
	return func(w io.Writer) error {
		var columns []string
		for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				columns = append(columns, name)
			}
		}
		records := [][]string{columns}
		for _, row := range rows {
			data, err := json.Marshal(row)
			var fields map[string]json.RawMessage
			if err == nil {
				err = json.Unmarshal(data, &fields)
			}
			if err != nil {
				return err
			}
			record := make([]string, len(columns))
			for i, name := range columns {
				record[i] = csvValue(fields[name])
			}
			records = append(records, record)
		}
		return csv.NewWriter(w).WriteAll(records)
	}
}

func csvValue(raw json.RawMessage) string {
	var text string
	var list []string
	if json.Unmarshal(raw, &list) == nil {
		text = strings.Join(list, ",")
	} else if json.Unmarshal(raw, &text) != nil {
		return spellBidi(string(raw))
	}
	text = printable(text)
	// A spreadsheet would run such a cell as a formula.
	if lead := strings.TrimSpace(text); lead != "" && strings.ContainsRune("=+-@", rune(lead[0])) {
		return "'" + text
	}
	return text
}
