// Package jinja finds the tags in a dbt file, and the names that they use. It evaluates nothing, and
// imports no other package of this module.
package jinja

import (
	"errors"
	"regexp"
	"strings"
)

// Tag is one piece of Jinja: {{ }}, {% %}, {# #}, or a whole raw block.
type Tag struct {
	Start, End int
	Text       string
	// Depth counts the blocks around it, such as if and for.
	Depth int
}

var (
	tagStart    = regexp.MustCompile(`\{[{%#]`)
	rawBlock    = regexp.MustCompile(`(?s)^\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}`)
	configCall  = regexp.MustCompile(`^\{(\{[-+]?|%[-+]?\s*do\s)\s*config\s*\(`)
	opensBlock  = regexp.MustCompile(`^\{%[-+]?\s*((if|for|call|macro|filter)\b|set\s[^=]*$)`)
	endsBlock   = regexp.MustCompile(`^\{%[-+]?\s*end(if|for|call|macro|filter|set)\b`)
	refCall     = regexp.MustCompile(`(?s)^\{\{[-+]?\s*(ref|source)\s*\((.*)\)\s*-?\}\}$`)
	refArgument = regexp.MustCompile(`^\s*(?:(?:v|version)\s*=\s*)?(?:'([^'\\]*)'|"([^"\\]*)"|([\d.]+))\s*$`)
	closers     = map[byte]string{'{': "}}", '%': "%}", '#': "#}"}
)

// IsComment reports whether the tag is {# #}.
func (t Tag) IsComment() bool { return t.Text[1] == '#' }

// ConfigCall returns the tag's text up to and including "config(", or "" if it is no such call.
func (t Tag) ConfigCall() string { return configCall.FindString(t.Text) }

// Ref reads a tag that is one call of ref() or source() with literal arguments. It returns the function's
// name and then their values, or nil for any other tag.
func (t Tag) Ref() []string {
	call := refCall.FindStringSubmatch(t.Text)
	if call == nil {
		return nil
	}
	parts := []string{call[1]}
	for argument := range strings.SplitSeq(call[2], ",") {
		value := refArgument.FindStringSubmatch(argument)
		if value == nil {
			return nil
		}
		parts = append(parts, value[1]+value[2]+value[3])
	}
	return parts
}

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "{", `\x7b`, "}", `\x7d`)

// Quote writes a string that Jinja takes as text.
//
// dbt reads a simple model without Jinja, and then leaves each backslash in a string as it is. So a
// text that needs one is written as an expression, which makes dbt use Jinja.
func Quote(text string) string {
	escaped := escapes.Replace(text)
	switch {
	case escaped == text:
		return "'" + text + "'"
	case escaped == strings.ReplaceAll(text, "'", `\'`) && !strings.Contains(text, `"`):
		return `"` + text + `"`
	}
	return "'" + escaped + "' ~ ''"
}

// Tags returns the tags of a text, in order.
func Tags(text string) (tags []Tag, err error) {
	for from, depth := 0, 0; ; {
		at := tagStart.FindStringIndex(text[from:])
		if at == nil {
			return tags, nil
		}
		start := from + at[0]
		length := tagLength(text[start:])
		if length < 0 {
			return nil, errors.New("a Jinja tag is not closed")
		}
		from = start + length
		tags = append(tags, Tag{start, from, text[start:from], depth})
		if opensBlock.MatchString(text[start:from]) {
			depth++
		} else if endsBlock.MatchString(text[start:from]) {
			depth--
		}
	}
}

// tagLength measures the tag that a text starts with, or returns -1.
func tagLength(text string) int {
	if raw := rawBlock.FindString(text); raw != "" {
		return len(raw)
	}
	closer := closers[text[1]]
	inside := text[2:]
	var end int
	if closer == "#}" {
		end = strings.Index(inside, closer)
	} else {
		end = SkipCode(inside, 0, func(rest string) bool { return strings.HasPrefix(rest, closer) })
	}
	if end < 0 {
		return -1
	}
	return end + 2*len(closer)
}

// SkipCode moves through Jinja code from i, past strings and brackets, to where stop holds outside them.
// It returns -1 if that is nowhere.
func SkipCode(text string, i int, stop func(rest string) bool) int {
	for depth := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && stop(text[i:]):
			return i
		case c == '\'' || c == '"':
			i = stringEnd(text, i)
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
	}
	return -1
}

// stringEnd returns the offset of the quote that closes the one at i.
func stringEnd(text string, i int) int {
	quote := text[i]
	for i++; i < len(text) && text[i] != quote; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// Names returns the dotted names in the code of a text's tags, such as dbt_utils.star, in order and with
// repeats. It leaves out comments, raw blocks and config(), none of which shape the SQL.
func Names(text string) (names []string, err error) {
	tags, err := Tags(text)
	for _, tag := range tags {
		if !tag.IsComment() && tag.ConfigCall() == "" && !rawBlock.MatchString(tag.Text) {
			names = appendNames(names, tag.Text)
		}
	}
	return names, err
}

func appendNames(names []string, code string) []string {
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case c == '\'' || c == '"':
			i = stringEnd(code, i)
		case isNameByte(c):
			start := i
			for i+1 < len(code) && (isNameByte(code[i+1]) || code[i+1] == '.') {
				i++
			}
			names = append(names, code[start:i+1])
		}
	}
	return names
}

func isNameByte(c byte) bool {
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// LastPart returns what follows the last dot of a name.
func LastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
