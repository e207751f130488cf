package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const lineWidth = 100

// widths measures text the same way in every locale.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

type terminal struct{ strings.Builder }

// WriteText writes the note for a terminal.
func (n Note) WriteText(w io.Writer) error {
	var t terminal
	t.paragraph("", n.Headline+" "+n.Detail, 0)
	for _, s := range n.Sections {
		if !s.isEmpty() {
			t.section(s)
		}
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *terminal) section(s Section) {
	if t.Len() > 0 {
		t.WriteString("\n")
	}
	t.paragraph("", strings.ToUpper(s.Title), 0)
	for _, text := range s.Lead {
		t.paragraph("  ", text, 0)
	}
	if len(s.Lead) > 0 && len(s.Table.Rows)+len(s.Code) > 0 {
		t.WriteString("\n")
	}
	if len(s.Table.Rows) > 0 {
		t.table(s.Table)
	}
	for _, item := range s.Items {
		t.paragraph("  - ", item, s.ItemLines)
	}
	if s.IsFlush {
		t.code("", s.Code)
	} else {
		t.code("    ", s.Code)
	}
	if len(s.Foot) > 0 {
		t.WriteString("\n")
	}
	for _, text := range s.Foot {
		t.paragraph("  ", text, 0)
	}
}

// wrap breaks text at spaces, and within a word that is too long for a line.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(widths.Wrap(strings.ReplaceAll(oneLine(text), " ", "\n"), width)) {
		last := len(lines) - 1
		if last < 0 || widths.StringWidth(lines[last]+" "+word) > width {
			lines = append(lines, word)
		} else {
			lines[last] += " " + word
		}
	}
	return lines
}

func (t *terminal) paragraph(lead, text string, mostLines int) {
	width := lineWidth - len(lead)
	lines := wrap(text, width)
	if mostLines > 0 && len(lines) > mostLines {
		lines = lines[:mostLines]
		lines[mostLines-1] = wrap(lines[mostLines-1], width-2)[0] + " …"
	}
	for _, line := range lines {
		t.WriteString(lead + line + "\n")
		lead = strings.Repeat(" ", len(lead))
	}
}

// code is never wrapped, so that it can be copied.
func (t *terminal) code(indent, text string) {
	for line := range strings.Lines(printable(strings.TrimSpace(text))) {
		t.WriteString(strings.TrimRight(indent+line, " \n") + "\n")
	}
}

func (t *terminal) table(table Table) {
	rows, left := table.shown()
	if len(table.Columns) > 0 {
		var header Row
		for i, name := range table.Columns {
			header.Cells = append(header.Cells, Cell{name, rows[0].Cells[i].IsAmount})
		}
		rows = append([]Row{header}, rows...)
	}
	sizes := columnWidths(rows)
	for _, row := range rows {
		line := ""
		for i, cell := range row.Cells {
			text := shortened(oneLine(cell.Text), sizes[i])
			if cell.IsAmount {
				text = widths.FillLeft(text, sizes[i])
			}
			line += "  " + widths.FillRight(text, sizes[i])
		}
		t.WriteString(strings.TrimRight(line, " ") + "\n")
		t.paragraph("      ", row.Prose, 0)
	}
	if left > 0 {
		fmt.Fprintf(&t.Builder, "  ... and %d more, in the HTML and JSON reports\n", left)
	}
}

// shortened takes out the middle, as long names often differ only at their ends.
func shortened(text string, width int) string {
	whole := widths.StringWidth(text)
	if whole <= width {
		return text
	}
	head := widths.Truncate(text, width/2, "…")
	return head + widths.TruncateLeft(text, whole-(width-widths.StringWidth(head)), "")
}

// columnWidths narrows the widest column until all fit in a line.
func columnWidths(rows []Row) []int {
	sizes, total := make([]int, len(rows[0].Cells)), 0
	for i := range sizes {
		for _, row := range rows {
			sizes[i] = min(max(sizes[i], widths.StringWidth(oneLine(row.Cells[i].Text))), lineWidth)
		}
		total += sizes[i] + 2
	}
	for ; total > lineWidth; total-- {
		sizes[slices.Index(sizes, slices.Max(sizes))]--
	}
	return sizes
}
