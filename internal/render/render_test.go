package render

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const hostile = "=a|*b* </script><img src=x onerror=\"document.title='run'\"> [x](http://y) @all \x1b[2J\u202e 日本語"

func note() Note {
	name := hostile + strings.Repeat("長", 90)
	table := Table{Columns: []string{"Model", "Score"}, Prose: "Why"}
	table.Add(name, String(name), Number(new(0.5), 1))
	for i := range 5000 {
		table.Add("", String(fmt.Sprint("model_", i)), Number(new(int64(5000-i)), 0))
	}
	return Note{Detail: name, Sections: []Section{{Title: name, Lead: []string{name}, Table: table, Items: []string{name + name}, ItemLines: 2, Foot: []string{name}}}}
}

func TestUsersTextStaysText(t *testing.T) {
	var text, markdown, csv bytes.Buffer
	type row struct {
		Name   string   `json:"name"`
		Number float64  `json:"number"`
		Key    []string `json:"key"`
		None   *int     `json:"none"`
	}
	if note().WriteText(&text) != nil || note().WriteMarkdown(&markdown) != nil || CSV([]row{{"=1+1\x1b", -2, []string{"@a", "b"}, nil}})(&csv) != nil {
		t.Fatal("a write failed")
	}
	for line := range strings.Lines(text.String()) {
		if widths.StringWidth(line) > lineWidth || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("%q", line)
		}
	}
	if live := regexp.MustCompile(`<|@|://|[^\\][\[\]]|a\||[^\\]\*b|\x1b`).FindString(markdown.String()); live != "" || markdown.Len() > 5000 {
		t.Errorf("%q is live in:\n%s", live, &markdown)
	}
	if want := "name,number,key,none\n'=1+1\uFFFD,-2,\"'@a,b\",\n"; csv.String() != want {
		t.Errorf("%q", &csv)
	}
}

func TestCodeIsNotWrappedAndCannotSteerTheTerminal(t *testing.T) {
	line := "select " + strings.Repeat("a, ", 60) + "b"
	var text strings.Builder
	err := Note{Sections: []Section{{Code: line + "\n\x1b[2J"}}}.WriteText(&text)
	if err != nil || !strings.Contains(text.String(), line) || strings.Contains(text.String(), "\x1b") {
		t.Errorf("%v: %q", err, &text)
	}
}

func TestCharactersThatReorderTextAreSpelledOut(t *testing.T) {
	const name = "a\u202eb\u2066c"
	type part struct{ Name string }
	type row struct {
		Name  string `json:"name"`
		Parts []part `json:"parts"`
	}
	var page, table strings.Builder
	if err := errors.Join(HTML(&page, name, []string{name}), CSV([]row{{name, []part{{name}}}})(&table)); err != nil {
		t.Fatal(err)
	}
	for _, written := range []string{page.String(), table.String()} {
		if strings.ContainsAny(written, "\u202e\u2066") || strings.Count(written, "a[U+202E]b[U+2066]c") < 2 {
			t.Error(written)
		}
	}
}
