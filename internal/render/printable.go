package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable replaces what would steer a terminal or reorder a line. Newlines stay.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && (unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp)):
			return unicode.ReplacementChar
		}
		return r
	}, spellBidi(s))
}

// spellBidi writes each character that reorders text as its code, such as [U+202E].
func spellBidi(s string) string {
	isBidi := func(r rune) bool { return r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(s, isBidi) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if isBidi(r) {
			fmt.Fprintf(&b, "[%U]", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func oneLine(s string) string { return strings.Join(strings.Fields(printable(s)), " ") }
