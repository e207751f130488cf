// Package dbtfile edits the code of a dbt model: its config(), and the filter of an incremental run. It
// keeps the file's line ends, quotes and case of keywords. It imports jinja and sqltext.
package dbtfile

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// file is a model's code, with its tokens. A Jinja tag that may write SQL is one word among them.
type file struct {
	text   string
	tags   []jinja.Tag
	tokens sqltext.Tokens
}

func parse(text string) (*file, error) {
	tags, err := jinja.Tags(text)
	if err != nil {
		return nil, err
	}
	blanked := []byte(text)
	for _, t := range tags {
		fill := byte('x')
		if t.IsComment() || t.ConfigCall() != "" {
			fill = ' '
		}
		for i := t.Start; i < t.End; i++ {
			blanked[i] = fill
		}
	}
	return &file{text, tags, sqltext.Lex(string(blanked))}, nil
}

// Essence returns a model's tokens with its Jinja, less comments, spacing and config. Two files that have the same one compile alike.
func Essence(text string) (string, error) {
	f, err := parse(strings.TrimPrefix(text, byteOrderMark))
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, t := range f.tokens {
		written := f.text[t.Pos:t.End]
		switch {
		case t.Kind == sqltext.String:
			b.WriteString(strings.ReplaceAll(written, "\r\n", "\n"))
		case !t.Is(";"):
			b.WriteString(strings.Join(strings.Fields(strings.ToLower(written)), ""))
		}
	}
	return b.String(), nil
}

// IsSameSQL reports whether two files have the same Essence.
func IsSameSQL(a, b string) bool {
	x, xErr := Essence(a)
	y, yErr := Essence(b)
	return a == b || xErr == nil && yErr == nil && x == y
}

// IsSameCode reports whether two files differ in nothing but comments and spacing, their calls of config() included.
func IsSameCode(a, b string) bool {
	whole := func(text string) string {
		essence, err := Essence(text)
		if err != nil {
			return text
		}
		tags, _ := jinja.Tags(text) // Essence has read them
		for _, tag := range tags {
			if tag.ConfigCall() != "" {
				essence += strings.Join(strings.Fields(tag.Text), "")
			}
		}
		return essence
	}
	return whole(a) == whole(b)
}

const byteOrderMark = "\ufeff"

// Native gives added text the line ends of a file.
func Native(file, added string) string {
	if strings.Contains(file, "\r\n") {
		return strings.ReplaceAll(added, "\n", "\r\n")
	}
	return added
}

// shouts reports whether the file writes its keywords in capitals.
func (f *file) shouts() bool {
	first := f.tokens.At(f.tokens.Index("select"))
	return f.text[first.Pos:first.End] == "SELECT"
}

// inOwnStyle gives added SQL the file's case of keywords and its line ends.
func (f *file) inOwnStyle(added string) string {
	if parsed, err := parse(added); err == nil && f.shouts() {
		text := []byte(added)
		for _, t := range parsed.tokens {
			if t.IsKeyword() {
				copy(text[t.Pos:], strings.ToUpper(t.Text))
			}
		}
		added = string(text)
	}
	return Native(f.text, added)
}

// lineStart returns the offset of the line that holds an offset.
func (f *file) lineStart(at int) int { return strings.LastIndexByte(f.text[:at], '\n') + 1 }

// indentAt returns the blanks that lead the line which holds an offset.
func (f *file) indentAt(at int) string {
	line := f.text[f.lineStart(at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Indent puts a prefix before each line of a text but the first.
func Indent(text, prefix string) string { return strings.ReplaceAll(text, "\n", "\n"+prefix) }
