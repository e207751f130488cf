package render

import (
	"fmt"
	"io"
	"strings"
)

// Markdown shows this many actions and warnings, and this much of any one text.
const markdownActions, markdownWarnings, markdownWidth = 10, 3, 240

// escape keeps text from being markup, HTML, a link or a mention.
func escape(s string) string { return escapeUpTo(s, markdownWidth) }

func escapeUpTo(s string, width int) string {
	var b strings.Builder
	s = widths.Truncate(oneLine(s), width, "…")
	isWord := func(i int) bool {
		return i >= 0 && i < len(s) && (s[i]|0x20 >= 'a' && s[i]|0x20 <= 'z' || s[i] >= '0' && s[i] <= '9')
	}
	for i, r := range s {
		switch {
		case r == '_' && isWord(i-1) && isWord(i+1): // inside a word it is no emphasis
			b.WriteRune(r)
		case strings.ContainsRune("<>&@", r), r == ':' && strings.HasPrefix(s[i:], "://"), r == '.' && strings.HasSuffix(s[:i], "www"):
			fmt.Fprintf(&b, "&#%d;", r)
		case strings.ContainsRune("\\`*_[]|#!~$", r):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Markdown writes a short summary of the page.
func Markdown(w io.Writer, p Page) error {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** %s\n\n", p.Headline(), escape(p.Bounds()))
	if len(p.Actions) > 0 {
		b.WriteString("| Model | Change | Saves s/day | Range | Readiness |\n|---|---|--:|--:|---|\n")
		for _, a := range p.Actions[:min(len(p.Actions), markdownActions)] {
			fmt.Fprintf(&b, "| %s | %s | %.0f | %.0f to %.0f | %s |\n", escape(widths.Truncate(a.Model, 80, "…")), escape(a.Change), a.Saved, a.Low, a.High, escape(a.Readiness))
		}
		b.WriteString("\n")
	}
	if p.Changes != "" {
		b.WriteString(escape(p.Changes) + "\n\n")
	}
	for _, warning := range p.Warnings[:min(len(p.Warnings), markdownWarnings)] {
		b.WriteString("> " + escape(warning) + "\n\n")
	}
	fmt.Fprintf(&b, "From %s The full report has %d actions, %d findings and %d warnings.\n", escape(p.Basis), len(p.Actions), p.Findings, len(p.Warnings))
	_, err := io.WriteString(w, b.String())
	return err
}
