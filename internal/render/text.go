package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	lineWidth = 100
	// The text report shows this many actions and rows, and counts the rest.
	textActions, textRows = 20, 25
)

// widths measures text the same way in every locale.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

type terminal struct{ strings.Builder }

// paragraph wraps text at spaces, and breaks a word that is too long for a line.
func (t *terminal) paragraph(lead, text string) {
	indent, line := strings.Repeat(" ", len(lead)), ""
	for word := range strings.FieldsSeq(widths.Wrap(strings.ReplaceAll(oneLine(text), " ", "\n"), lineWidth-len(lead))) {
		if line != "" && len(lead)+widths.StringWidth(line+" "+word) > lineWidth {
			t.WriteString(lead + line + "\n")
			lead, line = indent, ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	if line != "" {
		t.WriteString(lead + line + "\n")
	}
}

func (t *terminal) code(indent, text string) {
	for line := range strings.Lines(widths.Wrap(printable(strings.TrimSpace(text)), lineWidth-len(indent))) {
		t.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
	}
}

func (t *terminal) premises(premises []Premise) {
	if len(premises) > 0 {
		t.WriteString("     Premises:\n")
	}
	for _, p := range premises {
		mark := "[ ] "
		if p.Holds {
			mark = "[x] "
		}
		t.paragraph("       "+mark, p.Statement+" "+p.Why)
	}
}

func (t *terminal) more(shown, all int) {
	if all > shown {
		fmt.Fprintf(&t.Builder, "  ... and %d more, in the HTML, JSON and CSV reports\n", all-shown)
	}
}

// Text writes the page for a terminal.
func Text(w io.Writer, p Page) error {
	var t terminal
	t.WriteString("WHAT TO DO\n")
	t.paragraph("  ", p.Headline()+" "+p.Bounds())
	t.paragraph("  ", "From "+p.Basis+" "+p.Changes)
	for i, a := range p.Actions[:min(len(p.Actions), textActions)] {
		t.WriteString("\n")
		t.paragraph(fmt.Sprintf("%3d. ", i+1), fmt.Sprintf("%s: %s, saves %.0f s a day (%.0f to %.0f) [%s]", a.Model, a.Change, a.Saved, a.Low, a.High, a.Readiness))
		if a.Money != "" {
			a.Reason += " It saves " + a.Money + "."
		}
		t.paragraph("     ", a.Reason)
		t.premises(a.Premises)
		t.code("       ", a.Config)
		t.code("     ", "Then: "+a.Rollout)
	}
	t.more(textActions, len(p.Actions))
	if len(p.Warnings) > 0 {
		t.WriteString("\nWARNINGS\n")
	}
	for _, warning := range p.Warnings {
		t.paragraph("  - ", warning)
	}
	for _, table := range p.Tables {
		t.table(table)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *terminal) table(table Table) {
	t.WriteString("\n" + strings.ToUpper(table.Title) + "\n")
	t.paragraph("  ", table.Note)
	t.rows(table)
}

func (t *terminal) rows(table Table) {
	var header Row
	for i, name := range table.Columns {
		header.Cells = append(header.Cells, Cell{name, table.Rows[0].Cells[i].Value})
	}
	rows := append([]Row{header}, table.Rows[:min(len(table.Rows), textRows)]...)
	sizes, total := make([]int, len(table.Columns)), 0
	for i := range sizes {
		for _, row := range rows {
			sizes[i] = min(max(sizes[i], widths.StringWidth(oneLine(row.Cells[i].Text))), lineWidth)
		}
		total += sizes[i] + 2
	}
	for ; total > lineWidth; total-- {
		sizes[slices.Index(sizes, slices.Max(sizes))]--
	}
	for _, row := range rows {
		line := ""
		for i, cell := range row.Cells {
			text := widths.Truncate(oneLine(cell.Text), sizes[i], "…")
			if cell.Value != nil || cell.Text == "-" {
				text = widths.FillLeft(text, sizes[i])
			}
			line += "  " + widths.FillRight(text, sizes[i])
		}
		t.WriteString(strings.TrimRight(line, " ") + "\n")
		t.paragraph("      ", row.Prose)
	}
	t.more(textRows, len(table.Rows))
}
