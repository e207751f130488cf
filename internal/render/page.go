// Package render writes a report's view model as text, Markdown, HTML and CSV. Every string in it may
// come from a user, and stays text. It imports no other package of this module.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Page is a report, ready to show. Savings are in seconds a day.
type Page struct {
	Saved, Low, High      float64
	Money, Basis, Changes string
	Actions               []Action
	Warnings              []string
	Findings              int
	Tables                []Table
}

// Action is one step of the plan.
type Action struct {
	Model, Change, Readiness, Confidence string
	Saved, Low, High                     float64
	Money, Reason, Config, Rollout       string
	Assumptions, Hazards                 []string
	Premises                             []Premise
	Self                                 Node
	Parents, Children                    []Node
}

// Premise is something that an action assumes. Why gives its evidence if it Holds, and else what is missing.
type Premise struct {
	Statement, Why string
	Holds          bool
}

// Node is a box in a picture of the lineage.
type Node struct {
	Name, Kind string
	Seconds    float64
}

// Table is a list of rows. Prose and Trend head the columns of those names, if it has them.
type Table struct {
	Title, Note, Prose, Trend string
	Columns                   []string
	// Bar is the column, other than the first, that is also drawn as a bar.
	Bar  int
	Rows []Row
}

// Row is one row of a Table.
type Row struct {
	Cells []Cell
	Prose string  `json:",omitempty"`
	Trend []int64 `json:",omitempty"`
}

// Cell is a text, with the number that it shows if it does.
type Cell struct {
	Text  string
	Value *float64 `json:",omitempty"`
}

// Add appends a row.
func (t *Table) Add(prose string, cells ...Cell) {
	t.Rows = append(t.Rows, Row{Cells: cells, Prose: prose})
}

// String makes a cell of text.
func String(text string) Cell { return Cell{Text: text} }

// Number makes a cell of a number, or a dash for one that is unknown.
func Number[T int64 | float64](value *T, decimals int) Cell {
	if value == nil {
		return Cell{Text: "-"}
	}
	text := strconv.FormatFloat(float64(*value), 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return Cell{text, new(float64(*value))}
}

// Headline says in a sentence what the plan saves.
func (p Page) Headline() string {
	switch len(p.Actions) {
	case 0:
		return "No change was found that pays for itself."
	case 1:
		return "1 change saves about " + Duration(p.Saved) + " of warehouse time a day."
	}
	return fmt.Sprintf("%d changes save about %s of warehouse time a day.", len(p.Actions), Duration(p.Saved))
}

// Bounds gives the range of the saving, and its worth.
func (p Page) Bounds() string {
	if len(p.Actions) == 0 {
		return ""
	}
	bounds := "Between " + Duration(p.Low) + " and " + Duration(p.High) + "."
	if p.Money != "" {
		bounds += " That is " + p.Money + "."
	}
	return bounds
}

// Duration writes seconds in the unit that suits their size.
func Duration(seconds float64) string {
	switch size := max(seconds, -seconds); {
	case size >= 2*3600:
		return fmt.Sprintf("%.1f hours", seconds/3600)
	case size >= 120:
		return fmt.Sprintf("%.0f minutes", seconds/60)
	}
	return fmt.Sprintf("%.0f seconds", seconds)
}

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
