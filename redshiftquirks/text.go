package redshiftquirks

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Label marks the statements that this library sends, as their query_group and in a leading comment.
const Label = "matadvisor"

// LabelComment is the comment that leads each statement this library sends or prints.
const LabelComment = "/* " + Label + " */"

const (
	textWidth = 4000
	// A text cut inside a run of blanks is shorter than its column once the padding is gone.
	textSlack = 100
)

// Unpad removes the blanks with which Redshift fills a CHAR column.
func Unpad(s string) string { return strings.TrimSpace(s) }

// QueryText restores sys_query_history.query_text, and reports whether it may have been cut at
// the column's 4,000 characters: the view has no flag for that.
//
// The log stores a newline as a backslash and an n, which would let a line comment swallow the rest
// of the statement. A cut can also split a character; broken UTF-8 becomes U+FFFD. No-break
// spaces, which pasted SQL has, become spaces.
func QueryText[Stored string | []byte](stored Stored) (text string, cut bool) {
	raw := bytes.TrimRight([]byte(stored), " ")
	text = unescape(raw)
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if strings.IndexByte(text, noBreakSpace[0]) >= 0 {
		text = strings.ReplaceAll(text, noBreakSpace, " ")
	}
	return strings.TrimSpace(text), len(raw) > textWidth-textSlack
}

const noBreakSpace = "\u00a0"

var escapes = [256]byte{'n': '\n', 'r': '\r', 't': '\t'}

func unescape(s []byte) string {
	var b strings.Builder
	b.Grow(len(s))
	for i := bytes.IndexByte(s, '\\'); i >= 0 && i+1 < len(s); i = bytes.IndexByte(s, '\\') {
		if c := escapes[s[i+1]]; c != 0 {
			b.Write(s[:i])
			b.WriteByte(c)
		} else {
			b.Write(s[:i+2])
		}
		s = s[i+2:]
	}
	b.Write(s)
	return b.String()
}

// IsOwnStatement reports whether this library sent or printed a logged statement.
func IsOwnStatement(queryLabel, text string) bool {
	return Unpad(queryLabel) == Label || strings.HasPrefix(text, LabelComment)
}
