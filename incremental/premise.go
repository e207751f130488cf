package incremental

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/source"
)

// Premise is something that advice assumes. Advice is ready only when each of its premises has evidence.
type Premise struct {
	Statement string `json:"statement"`
	// Exactly one of these is set. Missing says why there is no evidence, and what would supply it.
	Evidence *string `json:"evidence"`
	Missing  *string `json:"missing"`
	// Code is the kind of premise, and Relation and Columns are what it is about.
	Code     source.Code      `json:"code,omitempty"`
	Relation *source.Relation `json:"table_fqn,omitempty"`
	Columns  []string         `json:"columns,omitempty"`
}

func shortName(r source.Relation) string {
	return source.Relation{Schema: r.Schema, Name: r.Name}.String()
}

func inWords(template string, p evidence.Premise) string {
	return strings.NewReplacer(
		"{table}", shortName(p.Relation), "{column}", strings.Join(p.Columns, " and "),
		"{count}", strconv.FormatInt(p.Count, 10), "{name}", p.Name,
	).Replace(template)
}

// premiseOf words a premise as if it held.
func premiseOf(p evidence.Premise) Premise {
	return Premise{
		Statement: inWords(statements[p.Claim], p), Evidence: new(inWords(reasons[p.Ground.Reason], p)),
		Code: source.Code(p.Claim), Relation: &p.Relation, Columns: p.Columns,
	}
}

// with puts a hazard in place of the premise's evidence. If the user has accepted it, the premise rests on their word.
func (p Premise) with(h Hazard) Premise {
	if h.Accepted != "" {
		p.Evidence = new(fmt.Sprintf("You accepted %s: %s", h.Code, h.Accepted))
	} else {
		p.Evidence, p.Missing = nil, new(h.Message+" "+h.Remedy)
	}
	return p
}

// hazardAgainst blocks a config that the evidence contradicts, and puts one up for review that only lacks some.
func (d *Definition) hazardAgainst(p evidence.Premise) Hazard {
	h := d.hazardAt(p.Ground.Hazard, cmp.Or(p.Pos, -1), inWords(reasons[p.Ground.Reason], p))
	h.Severity = NeedsReview
	if p.Ground.Verdict == evidence.Against {
		h.Severity = Block
	}
	return h
}
