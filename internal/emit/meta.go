package emit

import (
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/source"
)

// Meta writes a model's meta with its config, as an argument of config() takes it.
func Meta(config *source.Slices) string { return metaWriter{jinja.Quote}.meta(config) }

func metaYAML(config *source.Slices) string { return metaWriter{strconv.Quote}.meta(config) }

// metaWriter writes the form that Jinja and YAML share. They only quote differently.
type metaWriter struct{ quote func(string) string }

const (
	indent = "    "
	// maxLine is the width at which a list of columns goes on to another line.
	maxLine = 100
)

func (w metaWriter) meta(config *source.Slices) string {
	var inputs []string
	for _, input := range config.Inputs {
		inputs = append(inputs, w.input(input))
	}
	fields := []string{w.field("key", w.list(config.Key)), w.field("inputs", block("[", inputs, "]"))}
	if config.SliceRows > 0 {
		fields = append(fields, w.field("slice_rows", strconv.Itoa(config.SliceRows)))
	}
	if config.Tests != nil {
		fields = append(fields, w.field("tests", block("[", w.ids(config.Tests), "]")))
	}
	if config.Dates != nil {
		fields = append(fields, w.field("dates", w.list(config.Dates)))
	}
	if config.Audit != nil {
		fields = append(fields, w.field("audit", w.list(config.Audit)))
	}
	if config.HooksOnce {
		fields = append(fields, w.field("hooks_once", "true"))
	}
	fields = append(fields, w.field("proven", w.quote(config.Proven)))
	return "{" + w.field("sliced", block("{", fields, "}")) + "}"
}

func (w metaWriter) input(input source.SliceInput) string {
	fields := []string{w.field("name", w.quote(input.Name))}
	if input.Key != nil {
		fields = append(fields, w.field("key", w.list(input.Key)))
	}
	if input.Told != nil {
		fields = append(fields, w.field("told", w.list(input.Told)))
	}
	if input.Narrow != nil {
		var places []string
		for _, place := range input.Narrow {
			places = append(places, strconv.Itoa(place))
		}
		fields = append(fields, w.field("narrow", "["+strings.Join(places, ", ")+"]"))
	}
	if input.Match != "" {
		fields = append(fields, w.field("match", w.quote(input.Match)), w.field("from", strconv.Itoa(input.From)), w.field("on", w.quote(input.On)))
	}
	role := "{" + strings.Join(fields, ", ")
	if input.Recent != nil {
		role += ",\n " + w.field("recent", w.recent(input.Recent))
	}
	switch {
	case input.Unwatched:
		return role + ", " + w.field("unwatched", "true") + "}"
	case input.Columns == nil:
		return role + "}"
	}
	columns := w.field("columns", w.list(input.Columns))
	if len(role)+len(columns) <= maxLine {
		return role + ", " + columns + "}"
	}
	return role + ",\n " + columns + "}"
}

func (w metaWriter) recent(r *source.Recent) string {
	fields := []string{w.field("column", w.quote(r.Column)), w.field("days", strconv.Itoa(r.Days))}
	if r.HasNulls {
		fields = append(fields, w.field("nulls", "true"))
	}
	if r.Through != nil {
		fields = append(fields, w.field("through", "["+strings.Join(w.ids(r.Through), ", ")+"]"))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func (w metaWriter) ids(ids []source.NodeID) (quoted []string) {
	for _, id := range ids {
		quoted = append(quoted, w.quote(string(id)))
	}
	return quoted
}

func (w metaWriter) field(name, value string) string { return w.quote(name) + ": " + value }

func (w metaWriter) list(texts []string) string {
	var b strings.Builder
	width := 0
	for i, text := range texts {
		item := w.quote(text)
		switch {
		case i == 0:
		case width+len(item) > maxLine-len(indent)*3:
			b.WriteString(",\n" + indent)
			width = 0
		default:
			b.WriteString(", ")
		}
		b.WriteString(item)
		width += len(item) + len(", ")
	}
	return "[" + b.String() + "]"
}

func block(opening string, items []string, closing string) string {
	if len(items) == 0 {
		return opening + closing
	}
	return opening + strings.ReplaceAll("\n"+strings.Join(items, ",\n"), "\n", "\n"+indent) + "\n" + closing
}
