package render

import (
	"fmt"
	"io"
	"strings"
)

// Note is a short answer that is not a report: a headline, and sections below it.
type Note struct {
	Headline, Detail string
	Sections         []Section
}

// Section has any of a table, a list and some code. One that has none is left out.
type Section struct {
	Title string
	Table Table
	Items []string
	Code  string
}

func (s Section) isEmpty() bool { return len(s.Table.Rows)+len(s.Items)+len(s.Code) == 0 }

// WriteText writes the note for a terminal.
func (n Note) WriteText(w io.Writer) error {
	var t terminal
	t.paragraph("", n.Headline+" "+n.Detail)
	for _, s := range n.Sections {
		if s.isEmpty() {
			continue
		}
		t.WriteString("\n" + strings.ToUpper(oneLine(s.Title)) + "\n")
		if len(s.Table.Rows) > 0 {
			t.rows(s.Table)
		}
		for _, item := range s.Items {
			t.paragraph("  - ", item)
		}
		t.code("    ", s.Code)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// noteRows keeps a note within the length of a pull request's comment.
const noteRows = 25

// WriteMarkdown writes the note for a pull request or a chat message.
func (n Note) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** %s\n", escape(n.Headline), escape(n.Detail))
	for _, s := range n.Sections {
		if s.isEmpty() {
			continue
		}
		fmt.Fprintf(&b, "\n#### %s\n", escape(s.Title))
		if len(s.Table.Rows) > 0 {
			markdownTable(&b, s.Table)
		}
		if len(s.Items) > 0 {
			b.WriteString("\n")
		}
		for _, item := range s.Items[:min(len(s.Items), noteRows)] {
			b.WriteString("- " + escapeUpTo(item, 2*markdownWidth) + "\n")
		}
		if left := max(len(s.Items), len(s.Table.Rows)) - noteRows; left > 0 {
			fmt.Fprintf(&b, "\nThere are %d more in the JSON.\n", left)
		}
		if s.Code != "" {
			fence := strings.Repeat("`", 3+strings.Count(s.Code, "`"))
			fmt.Fprintf(&b, "\n%s\n%s\n%[1]s\n", fence, printable(strings.TrimSpace(s.Code)))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownTable(b *strings.Builder, t Table) {
	columns := t.Columns
	if t.Prose != "" {
		columns = append(columns[:len(columns):len(columns)], t.Prose)
	}
	b.WriteString("\n| " + strings.Join(columns, " | ") + " |\n" + strings.Repeat("|---", len(columns)) + "|\n")
	for _, row := range t.Rows[:min(len(t.Rows), noteRows)] {
		for _, cell := range row.Cells {
			b.WriteString("| " + escape(cell.Text) + " ")
		}
		if t.Prose != "" {
			b.WriteString("| " + escape(row.Prose) + " ")
		}
		b.WriteString("|\n")
	}
}
