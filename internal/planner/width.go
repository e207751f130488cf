package planner

import (
	"github.com/matadvisor/matadvisor/source"
)

// What writing a row takes, in numbers: so much for the row itself, and so much for each text or document in it.
const (
	numbersPerRow      = 4.0
	numbersPerText     = 3.0
	numbersPerDocument = 10.0
)

// widthOf is the work of writing one of a model's rows, or 0 if its columns are not known.
func (p *planner) widthOf(i int) (width float64) {
	columns := p.Graph.Table(p.nodes[i].Relation).Columns
	for _, column := range columns {
		switch column.Class() {
		case source.Text:
			width += numbersPerText
		case source.Opaque:
			width += numbersPerDocument
		default:
			width++
		}
	}
	if width == 0 {
		return 0
	}
	return numbersPerRow + width
}

// findUsualWidth is the mean width of the rows that builds write.
func (p *planner) findUsualWidth() float64 {
	var rows, widths float64
	for i := range p.nodes {
		width := p.widthOf(i)
		for _, b := range p.facts[i].usage.Builds {
			if b.Rows != nil && width > 0 {
				rows += float64(*b.Rows)
				widths += float64(*b.Rows) * width
			}
		}
	}
	return widths / max(rows, 1)
}

// writeRate is the seconds that it takes to write one of a model's rows.
func (p *planner) writeRate(i int, s scenario) float64 {
	rate, width := s.expense(p.Usage.Rates.Write), p.widthOf(i)
	if width == 0 || p.usualWidth == 0 {
		return rate
	}
	return rate * width / p.usualWidth
}
