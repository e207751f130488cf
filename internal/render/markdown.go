package render

import (
	"fmt"
	"io"
	"strings"
)

// markdownWidth is how much of a cell is shown. A paragraph gets twice that.
const markdownWidth = 240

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

// WriteMarkdown writes the note for a pull request or a chat message.
func (n Note) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	b.WriteString(strings.TrimSpace(fmt.Sprintf("**%s** %s", escape(n.Headline), escape(n.Detail))) + "\n")
	for _, s := range n.Sections {
		if !s.isEmpty() {
			markdownSection(&b, s)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownSection(b *strings.Builder, s Section) {
	if s.Title != "" {
		fmt.Fprintf(b, "\n#### %s\n", escape(s.Title))
	}
	markdownParagraphs(b, s.Lead)
	if len(s.Table.Rows) > 0 {
		markdownTable(b, s.Table)
	}
	if len(s.Items) > 0 {
		b.WriteString("\n")
	}
	for _, item := range s.Items[:min(len(s.Items), mostRows)] {
		b.WriteString("- " + escapeUpTo(item, 2*markdownWidth) + "\n")
	}
	markdownMore(b, len(s.Items)-mostRows)
	if s.Code != "" {
		fence := strings.Repeat("`", 3+strings.Count(s.Code, "`"))
		fmt.Fprintf(b, "\n%s\n%s\n%[1]s\n", fence, printable(strings.TrimSpace(s.Code)))
	}
	markdownParagraphs(b, s.Foot)
}

func markdownParagraphs(b *strings.Builder, paragraphs []string) {
	for _, text := range paragraphs {
		b.WriteString("\n" + escapeUpTo(text, 2*markdownWidth) + "\n")
	}
}

func markdownMore(b *strings.Builder, left int) {
	if left > 0 {
		fmt.Fprintf(b, "\nThe JSON has %d more.\n", left)
	}
}

func markdownTable(b *strings.Builder, t Table) {
	rows, left := t.shown()
	header, rule := "|", "|"
	for i, name := range t.Columns {
		header += " " + name + " |"
		if rows[0].Cells[i].IsAmount {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	if t.Prose != "" {
		header, rule = header+" "+t.Prose+" |", rule+"---|"
	}
	b.WriteString("\n" + header + "\n" + rule + "\n")
	for _, row := range rows {
		for _, cell := range row.Cells {
			b.WriteString("| " + escape(cell.Text) + " ")
		}
		if t.Prose != "" {
			b.WriteString("| " + escape(row.Prose) + " ")
		}
		b.WriteString("|\n")
	}
	markdownMore(b, left)
}
