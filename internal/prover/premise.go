package prover

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/source"
)

func shortName(r source.Relation) string {
	return source.Relation{Schema: r.Schema, Name: r.Name}.String()
}

// inWords fills in a template's blanks, such as {table}.
func inWords(template string, p evidence.Premise) string {
	var text strings.Builder
	for {
		before, rest, hasBlank := strings.Cut(template, "{")
		text.WriteString(before)
		if !hasBlank {
			return text.String()
		}
		var blank string
		blank, template, _ = strings.Cut(rest, "}")
		switch blank {
		case "table":
			text.WriteString(shortName(p.Relation))
		case "column":
			text.WriteString(strings.Join(p.Columns, " and "))
		case "count":
			text.WriteString(figure.Grouped(p.Count))
		case "by":
			if p.Name != "" {
				text.WriteString(", by " + p.Name)
			}
		case "name":
			text.WriteString(p.Name)
		}
	}
}

// premiseOf words a premise as if it held.
func premiseOf(p evidence.Premise) incremental.Premise {
	return incremental.Premise{
		Statement: inWords(statements[p.Claim], p), Evidence: new(inWords(reasons[p.Ground.Reason], p)),
		Code: source.Code(p.Claim), Relation: &p.Relation, Columns: p.Columns,
	}
}

// with puts a hazard in place of the premise's evidence. If the user has accepted it, the premise rests on their word.
func withHazard(p incremental.Premise, h incremental.Hazard) incremental.Premise {
	if h.Accepted != "" {
		p.Evidence = new(fmt.Sprintf("You accepted %s: %s", h.Code, h.Accepted))
	} else {
		p.Evidence, p.Missing = nil, new(h.Message+" "+h.Remedy)
	}
	return p
}

// hazardAgainst blocks a config that the evidence contradicts, and puts one up for review that only lacks some.
func (d *Definition) hazardAgainst(p evidence.Premise) incremental.Hazard {
	h := d.hazardAt(p.Ground.Hazard, cmp.Or(p.Pos, -1), inWords(reasons[p.Ground.Reason], p))
	h.Severity = incremental.NeedsReview
	if p.Ground.Verdict == evidence.Against {
		h.Severity = incremental.Block
	}
	return h
}
