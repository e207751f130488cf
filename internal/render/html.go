package render

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// HTML writes the page as one file. The script builds rows from embedded JSON, through textContent
// alone, and only as they are shown, which keeps thousands of models quick.
func HTML(w io.Writer, p Page) error {
	t, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	var page strings.Builder
	err = t.Execute(&page, struct {
		Page Page
		CSS  template.CSS
		JS   template.JS
	}{p, template.CSS(pageCSS), template.JS(pageJS)})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, spellBidi(page.String()))
	return err
}
