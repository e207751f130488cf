package dbtfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// Wrap puts text before and after a model's query.
func Wrap(code, before, after string) (string, error) {
	text, hasMark := strings.CutPrefix(code, byteOrderMark)
	f, err := parse(text)
	if err != nil {
		return "", err
	}
	last := len(f.tokens) - 1
	for f.tokens.At(last).Is(";") {
		last--
	}
	if last < 0 || f.tokens[last].Open || slices.ContainsFunc(f.tokens[:last], func(t sqltext.Token) bool { return t.Is(";") }) {
		return "", errors.New("it is not one query")
	}
	// Semicolons go, and comments after the query stay inside the parentheses, on lines of their own.
	for _, t := range slices.Backward(f.tokens[last+1:]) {
		text = text[:t.Pos] + text[t.End:]
	}
	start := int(f.tokens[0].Pos)
	if line := f.lineStart(start); strings.TrimSpace(text[line:start]) == "" {
		start = line
	} else {
		before = "\n" + before
	}
	// A tag that trims whitespace could pull the wrapper onto the line of a comment.
	body := strings.TrimRight(text[start:], " \t\r\n")
	if strings.HasSuffix(body, "-%}") || strings.HasSuffix(body, "-}}") || strings.HasSuffix(body, "-#}") {
		after = "\n{{ '\\n' }}" + after
	}
	text = text[:start] + f.inOwnStyle(before) + body + f.inOwnStyle(after)
	if hasMark {
		text = byteOrderMark + text
	}
	return text, nil
}
