package render

import (
	"embed"
	"html/template"
	"io"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// scripts are joined in this order. Each uses only those before it, but for links to views.
var scripts = []string{"data", "elements", "table", "charts", "lineage", "overview", "plan", "models", "search", "cost", "health", "capacity", "router"}

func joined(extension string, names ...string) (string, error) {
	var b strings.Builder
	for _, name := range names {
		content, err := pageFiles.ReadFile("page/" + name + extension)
		if err != nil {
			return "", err
		}
		b.Write(content)
	}
	return b.String(), nil
}

// HTML writes the report as one file. Its script builds each view from the data when that is shown,
// and adds users' text only as text nodes.
func HTML[T any](w io.Writer, title string, data T) error {
	t, err := template.ParseFS(pageFiles, "page/page.html")
	if err != nil {
		return err
	}
	css, err := joined(".css", "layout", "charts", "media")
	if err != nil {
		return err
	}
	js, err := joined(".js", scripts...)
	if err != nil {
		return err
	}
	var page strings.Builder
	err = t.Execute(&page, struct {
		Title string
		Data  T
		CSS   template.CSS
		JS    template.JS
	}{title, data, template.CSS(css), template.JS(js)})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, spellBidi(page.String()))
	return err
}
