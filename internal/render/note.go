// Package render writes a report as text, Markdown, CSV, JSON and a page. Every string may come from a user, and stays text.
package render

import (
	"strconv"
	"strings"
)

// Note is a headline, and sections below it.
type Note struct {
	Headline, Detail string
	Sections         []Section
}

// Section has any of these parts, in this order. One that has none is left out.
type Section struct {
	Title string
	// Lead and Foot are paragraphs.
	Lead  []string
	Table Table
	Items []string
	Code  string
	Foot  []string
	// ItemLines cuts each item short in a terminal, unless it is 0.
	ItemLines int
	// IsFlush keeps a terminal from indenting the code, where that would change its meaning.
	IsFlush bool
}

func (s Section) isEmpty() bool {
	return len(s.Lead)+len(s.Table.Rows)+len(s.Items)+len(s.Code)+len(s.Foot) == 0
}

// Table is a list of rows. Without Columns it has no header.
type Table struct {
	Columns []string
	// Prose heads the column of the rows' prose in Markdown, which leaves that out without it.
	Prose string
	// Most is how many rows are shown. The rest are counted. With 0 it is mostRows.
	Most int
	Rows []Row
}

const mostRows = 25

// Row is one row of a Table.
type Row struct {
	Cells []Cell
	Prose string
}

// Cell is a text. An amount is set to the right.
type Cell struct {
	Text     string
	IsAmount bool
}

// Add appends a row.
func (t *Table) Add(prose string, cells ...Cell) {
	t.Rows = append(t.Rows, Row{Cells: cells, Prose: prose})
}

func (t *Table) shown() (rows []Row, left int) {
	most := t.Most
	if most == 0 {
		most = mostRows
	}
	rows = t.Rows[:min(len(t.Rows), most)]
	return rows, len(t.Rows) - len(rows)
}

// String makes a cell of text.
func String(text string) Cell { return Cell{Text: text} }

// Amount makes a cell of a number with its unit.
func Amount(text string) Cell { return Cell{text, true} }

// Number makes a cell of a number, or a dash for one that is unknown.
func Number[T int64 | float64](value *T, decimals int) Cell {
	if value == nil {
		return Amount("-")
	}
	text := strconv.FormatFloat(float64(*value), 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return Amount(text)
}
